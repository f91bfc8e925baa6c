"""The neural consequent estimator (B.4): a rule in, its consequent and coverage out."""

import copy
from dataclasses import asdict, dataclass
from typing import Literal, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from selor.errors import InputError
from selor.io.files import PathLike
from selor.neural.objectives import OBJECTIVES
from selor.neural.runtime import device_of, load_tensors, save_tensors, seeded
from selor.neural.training import require_choices

_AT_ONCE = 1024


@dataclass(frozen=True)
class EstimatorSettings:
    layers: int = 1
    heads: int = 4  # or the next lower number that divides the embedding size
    feedforward: int = 128
    dropout: float = 0.0
    by_length: bool = False  # train on one length after another, as the paper does
    min_steps: int = 100  # a small sample is repeated until an epoch has this many steps
    loss: Literal["squared", "distance"] = "squared"  # or each rule's Euclidean distance
    head_layers: int = 2
    spread_head: bool = False  # a third head learns the labels' spread, which nothing reads
    embeddings: Literal["learned", "raw"] = "learned"  # raw means are neither scaled nor trained

    def __post_init__(self) -> None:
        require_choices(self, loss=("squared", "distance"), embeddings=("learned", "raw"))
        if self.head_layers < 1:
            raise InputError(f"head_layers is {self.head_layers}. Make it 1 or more.")


class _Layer(nn.TransformerEncoderLayer):
    """Torch's layer without the reshaping that, for a few atoms, takes a quarter of its time."""

    def forward(self, atoms: Tensor) -> Tensor:  # type: ignore[override]
        attention = self.self_attn
        projected = functional.linear(atoms, attention.in_proj_weight, attention.in_proj_bias)
        parts = projected.unflatten(2, (3, attention.num_heads, -1)).unbind(2)
        query, key, value = (part.transpose(1, 2) for part in parts)
        dropout = attention.dropout if self.training else 0.0
        mixed = functional.scaled_dot_product_attention(query, key, value, dropout_p=dropout)
        mixed = attention.out_proj(mixed.transpose(1, 2).flatten(2))
        atoms = self.norm1(atoms + self.dropout1(mixed))
        wide = self.dropout(self.linear1(atoms).relu())
        return self.norm2(atoms + self.dropout2(self.linear2(wide)))


def _head(size: int, outputs: int, layers: int) -> nn.Sequential:
    hidden = [part for _ in range(layers - 1) for part in (nn.Linear(size, size), nn.ReLU())]
    return nn.Sequential(*hidden, nn.Linear(size, outputs))


class ConsequentEstimator(nn.Module):
    """Atom embeddings -> Transformer encoder -> mean -> one head for each estimate."""

    def __init__(
        self,
        embeddings: Tensor,
        task: str,
        width: int,
        max_length: int,
        ordered: bool,
        settings: EstimatorSettings,
    ) -> None:
        super().__init__()
        size = embeddings.shape[1]
        heads = max(n for n in range(1, settings.heads + 1) if size % n == 0)
        self.task, self.width, self.max_length, self.settings = task, width, max_length, settings
        self.embeddings = nn.Parameter(embeddings, settings.embeddings == "learned")
        self.positions = nn.Parameter(0.1 * torch.randn(max_length, size)) if ordered else None
        shape = (size, heads, settings.feedforward, settings.dropout)
        layers = (_Layer(*shape, batch_first=True) for _ in range(settings.layers))
        self.encoder = nn.Sequential(*layers)
        self.consequent = _head(size, width, settings.head_layers)
        self.coverage = _head(size, 1, settings.head_layers)
        self.spread = _head(size, width, settings.head_layers) if settings.spread_head else None

    def embed(self, rules: Tensor) -> Tensor:
        return functional.embedding(rules, self.embeddings)

    def forward(self, embedded: Tensor) -> tuple[Tensor, Tensor]:
        """(rules, width) consequents and (rules, 1) coverage, from (rules, length, size)."""
        return self.activate(self.logits(embedded))

    def logits(self, embedded: Tensor) -> Tensor:
        """(rules, width + 1): those of the consequent, then that of the coverage."""
        return self._heads(self._pooled(embedded))

    def with_spread(self, embedded: Tensor) -> tuple[Tensor, ...]:
        """As a call, followed by the (rules, width) spread if there is a head for it."""
        pooled = self._pooled(embedded)
        spread = () if self.spread is None else (functional.softplus(self.spread(pooled)),)
        return *self.activate(self._heads(pooled)), *spread

    def _pooled(self, embedded: Tensor) -> Tensor:
        if self.positions is not None:
            embedded = embedded + self.positions
        return self.encoder(embedded).mean(dim=1)

    def _heads(self, pooled: Tensor) -> Tensor:
        return torch.cat([self.consequent(pooled), self.coverage(pooled)], dim=1)

    def activate(self, logits: Tensor) -> tuple[Tensor, Tensor]:
        return OBJECTIVES[self.task].consequents(logits[:, :-1]), logits[:, -1:].sigmoid()

    @torch.no_grad()
    def estimate(self, rules: np.ndarray) -> tuple[Tensor, Tensor]:
        """Estimates in double precision, so that a rule's numbers do not depend on its batch."""
        exact = copy.deepcopy(self).double().eval()
        chunks = torch.tensor(rules, device=device_of(self)).split(_AT_ONCE)
        consequents, coverage = zip(*(exact(exact.embed(chunk)) for chunk in chunks), strict=True)
        return torch.cat(consequents), torch.cat(coverage)

    def save(self, path: PathLike) -> None:
        shape = [self.task, self.width, self.max_length, self.positions is not None]
        save_tensors(path, self.state_dict(), {"shape": shape, "settings": asdict(self.settings)})

    @classmethod
    def load(cls, path: PathLike) -> Self:
        weights, saved = load_tensors(path)
        task, width, max_length, ordered = saved["shape"]
        settings = EstimatorSettings(**saved["settings"])
        with seeded(torch.device("cpu"), 0):
            estimator = cls(
                weights["embeddings"].clone(), task, width, max_length, ordered, settings
            )
        estimator.load_state_dict(weights)
        return estimator.requires_grad_(False).eval()
