"""The neural consequent estimator (B.4): a rule in, its consequent and coverage out.

Teaching the consequent estimator the counts of sampled rules (B.4).
"""

import copy
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Literal, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from selor.backbones.networks.base_model import OBJECTIVES
from selor.backbones.networks.runtime import device_of, load_tensors, save_tensors, seeded
from selor.backbones.networks.training import (
    Execution,
    History,
    TrainingSettings,
    require_choices,
    train,
)
from selor.errors import InputError
from selor.io.files import PathLike
from selor.neural.sampling import RuleSample
from selor.rules.counts import TrainingCounts
from selor.rules.matrix import TrueMatrix
from selor.rules.pool import NULL
from selor.rules.task import Regression, Task

_AT_ONCE = 1024


_ROWS_AT_ONCE = 1024
_ERRORS: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "squared": functional.mse_loss,
    "distance": lambda found, wanted: torch.linalg.vector_norm(found - wanted, dim=1).mean(),
}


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
        n_outputs: int,
        max_length: int,
        ordered: bool,
        settings: EstimatorSettings,
    ) -> None:
        super().__init__()
        size = embeddings.shape[1]
        heads = max(n for n in range(1, settings.heads + 1) if size % n == 0)
        self.task, self.n_outputs, self.max_length, self.settings = (
            task,
            n_outputs,
            max_length,
            settings,
        )
        self.embeddings = nn.Parameter(embeddings, settings.embeddings == "learned")
        self.positions = nn.Parameter(0.1 * torch.randn(max_length, size)) if ordered else None
        shape = (size, heads, settings.feedforward, settings.dropout)
        layers = (_Layer(*shape, batch_first=True) for _ in range(settings.layers))
        self.encoder = nn.Sequential(*layers)
        self.consequent = _head(size, n_outputs, settings.head_layers)
        self.coverage = _head(size, 1, settings.head_layers)
        self.spread = _head(size, n_outputs, settings.head_layers) if settings.spread_head else None

    def embed(self, rules: Tensor) -> Tensor:
        return functional.embedding(rules, self.embeddings)

    def forward(self, embedded: Tensor) -> tuple[Tensor, Tensor]:
        """(rules, n_outputs) consequents and (rules, 1) coverage, from (rules, length, size)."""
        return self.activate(self.logits(embedded))

    def logits(self, embedded: Tensor) -> Tensor:
        """(rules, n_outputs + 1): those of the consequent, then that of the coverage."""
        return self._heads(self._pooled(embedded))

    def with_spread(self, embedded: Tensor) -> tuple[Tensor, ...]:
        """As a call, followed by the (rules, n_outputs) spread if there is a head for it."""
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
        shape = [self.task, self.n_outputs, self.max_length, self.positions is not None]
        save_tensors(path, self.state_dict(), {"shape": shape, "settings": asdict(self.settings)})

    @classmethod
    def load(cls, path: PathLike) -> Self:
        weights, saved = load_tensors(path)
        task, n_outputs, max_length, ordered = saved["shape"]
        settings = EstimatorSettings(**saved["settings"])
        with seeded(torch.device("cpu"), 0):
            estimator = cls(
                weights["embeddings"].clone(), task, n_outputs, max_length, ordered, settings
            )
        estimator.load_state_dict(weights)
        return estimator.requires_grad_(False).eval()


def embed_atoms(row_embeddings: np.ndarray, matrix: TrueMatrix) -> np.ndarray:
    """Each atom's mean embedding over the training rows that satisfy it.

    Only the first rows may have embeddings. An atom that none of them satisfies gets their mean.
    """
    embedded = len(row_embeddings)
    totals = np.zeros((len(matrix.bits), row_embeddings.shape[1]))
    counts = np.zeros((len(matrix.bits), 1))
    for rows in np.array_split(np.arange(embedded), 1 + embedded // _ROWS_AT_ONCE):
        truth = matrix.truth(rows).T.astype(np.float32)
        totals += truth @ row_embeddings[rows]
        counts += truth.sum(axis=1, keepdims=True)
    return np.where(counts > 0, totals / counts.clip(1), totals[NULL] / counts[NULL])


def _spread(task: Task, sums: np.ndarray) -> np.ndarray:
    """(rules, n_outputs): the standard deviation of the covered one-hot or standardised labels."""
    if isinstance(task, Regression):
        return np.nan_to_num(task.spread(sums) / task.scale)[:, None]
    shares = task.consequents(sums)
    return np.sqrt(shares * (1 - shares))


class _RuleSample:
    """Rules with their counted targets. Each head's error weighs 1 / (2 var of its target)."""

    def __init__(
        self,
        sample: RuleSample,
        taken: np.ndarray,
        counts: TrainingCounts,
        settings: EstimatorSettings,
        execution: Execution,
    ) -> None:
        self.min_steps = settings.min_steps
        sums = sample.sums[taken]
        coverage = counts.task.support(sums)[:, None] / len(counts)
        if (cited := sample.lengths[taken] > 0).any():
            # Among rare words, the coverage of "always" would be all of the variance and the loss.
            coverage = coverage.clip(max=coverage[cited].max())
        targets = [counts.task.consequents(sums), coverage]
        if settings.spread_head:
            targets.append(_spread(counts.task, sums))
        self.rules = torch.tensor(sample.rules[taken], device=execution.device)
        self.targets = [
            torch.tensor(t, dtype=torch.float32, device=execution.device) for t in targets
        ]
        self.weights = [0.5 / max(float(t.var(axis=0).mean()), 1e-6) for t in targets]

    def batches(
        self, size: int, rng: np.random.Generator | None, group_by_length: bool = True
    ) -> list[np.ndarray]:
        order = np.arange(len(self.rules))
        if rng:
            passes = max(1, self.min_steps // -(-len(order) // size))
            size = min(size, len(order))
            order = np.concatenate([rng.permutation(order) for _ in range(passes)])
        return [order[start : start + size] for start in range(0, len(order), size)]


def pretrain_estimator(
    row_embeddings: np.ndarray,
    counts: TrainingCounts,
    sample: RuleSample,
    settings: EstimatorSettings,
    training: TrainingSettings,
    execution: Execution,
    longest: int | None = None,
) -> tuple[ConsequentEstimator, History]:
    """Fit to the sample's rules of up to `longest` atoms, apart from those held out; freeze."""
    task, max_length = counts.task, sample.rules.shape[1]
    embeddings = embed_atoms(row_embeddings, counts.matrix)
    if settings.embeddings == "learned":
        # Means over many rows lie close together. Centred and scaled, they can be told apart.
        embeddings = embeddings - embeddings[NULL]
        embeddings /= embeddings.std() or 1.0
    with seeded(execution.device, execution.seed):
        estimator = ConsequentEstimator(
            torch.tensor(embeddings, dtype=torch.float32),
            *(task.name, task.n_outputs, max_length, counts.connective.ordered, settings),
        )
    lengths = sample.lengths.clip(1)
    usable = ~sample.held_out & (lengths <= (longest or max_length))
    typical = torch.tensor(task.support(sample.sums[usable]).mean() / len(counts))
    nn.init.constant_(estimator.coverage[-1].get_parameter("bias"), typical.logit(1e-6).item())
    error = _ERRORS[settings.loss]

    def loss(rule_sample: _RuleSample, rows: np.ndarray) -> Tensor:
        estimates = estimator.with_spread(estimator.embed(rule_sample.rules[rows]))
        parts = zip(estimates, rule_sample.targets, rule_sample.weights, strict=True)
        return torch.stack([w * error(e, t[rows]) for e, t, w in parts]).sum()

    rule_samples = {"estimator": usable}
    if settings.by_length:
        rule_samples = {
            f"estimator_{n}": usable & (lengths == n) for n in np.unique(lengths[usable])
        }
    history = []
    for name, taken in rule_samples.items():
        rule_sample = _RuleSample(sample, taken, counts, settings, execution)
        history += train(name, estimator, loss, rule_sample, None, training, execution)
    return estimator.requires_grad_(False), history
