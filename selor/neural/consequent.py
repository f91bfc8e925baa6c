"""The consequent estimator and its pretraining on sampled rules (the paper's appendix B.4).

The estimator predicts a rule's consequent and its coverage, the share of training rows that it
covers. Unlike counting, it is differentiable, so the generator can train through it.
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
from selor.rules.counts import Counts, TrainingCounts
from selor.rules.matrix import TrueMatrix
from selor.rules.pool import NULL
from selor.rules.task import Regression, Task

_RULES_AT_ONCE = 1024
_ROWS_AT_ONCE = 1024
_ERRORS: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "squared": functional.mse_loss,
    "distance": lambda output, target: torch.linalg.vector_norm(output - target, dim=1).mean(),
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


class _EncoderLayer(nn.TransformerEncoderLayer):
    """Torch's encoder layer without its reshaping, which takes a quarter of the time on rules."""

    def forward(self, atoms: Tensor) -> Tensor:  # type: ignore[override]
        attention = self.self_attn
        projected = functional.linear(atoms, attention.in_proj_weight, attention.in_proj_bias)
        projections = projected.unflatten(2, (3, attention.num_heads, -1)).unbind(2)
        query, key, value = (projection.transpose(1, 2) for projection in projections)
        dropout = attention.dropout if self.training else 0.0
        attended = functional.scaled_dot_product_attention(query, key, value, dropout_p=dropout)
        attended = attention.out_proj(attended.transpose(1, 2).flatten(2))
        atoms = self.norm1(atoms + self.dropout1(attended))
        hidden = self.dropout(self.linear1(atoms).relu())
        return self.norm2(atoms + self.dropout2(self.linear2(hidden)))


def _head(size: int, outputs: int, layers: int) -> nn.Sequential:
    hidden = [layer for _ in range(layers - 1) for layer in (nn.Linear(size, size), nn.ReLU())]
    return nn.Sequential(*hidden, nn.Linear(size, outputs))


class ConsequentEstimator(nn.Module):
    """Atom embeddings -> Transformer encoder -> mean -> one head for each estimate."""

    needs_an_atom = True
    citable, nested = True, None  # it judges any atoms together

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
        self.task, self.n_outputs = task, n_outputs
        self.max_length, self.settings = max_length, settings
        self.embeddings = nn.Parameter(embeddings, settings.embeddings == "learned")
        self.positions = nn.Parameter(0.1 * torch.randn(max_length, size)) if ordered else None
        shape = (size, heads, settings.feedforward, settings.dropout)
        layers = (_EncoderLayer(*shape, batch_first=True) for _ in range(settings.layers))
        self.encoder = nn.Sequential(*layers)
        self.consequent = _head(size, n_outputs, settings.head_layers)
        self.coverage = _head(size, 1, settings.head_layers)
        self.spread = _head(size, n_outputs, settings.head_layers) if settings.spread_head else None

    def embed(self, rules: Tensor) -> Tensor:
        return functional.embedding(rules, self.embeddings)

    def forward(self, embedded: Tensor) -> tuple[Tensor, Tensor]:
        """Map (rules, length, size) to (rules, n_outputs) consequents and (rules, 1) coverage."""
        return self.activate(self.logits(embedded))

    def outputs(self, estimates: tuple[Tensor, Tensor], strength: Tensor, counts: Counts) -> Tensor:
        """Return the consequents, smoothed the more the less their estimated coverage is."""
        consequents, coverage = estimates
        return OBJECTIVES[self.task].smooth(consequents, coverage * len(counts), strength)

    def extended(self, rows: Tensor) -> Tensor:
        return rows

    def initialise(self, gru: nn.GRUCell, scorer: nn.Linear) -> None:
        """The paper's generator starts at random."""

    def logits(self, embedded: Tensor) -> Tensor:
        """Return (rules, n_outputs + 1) logits: the consequent's, then the coverage's."""
        return self._heads(self._pooled(embedded))

    def with_spread(self, embedded: Tensor) -> tuple[Tensor, ...]:
        """Return `forward`'s outputs, then the (rules, n_outputs) spread if it has a head."""
        pooled = self._pooled(embedded)
        spread = () if self.spread is None else (functional.softplus(self.spread(pooled)),)
        return *self.activate(self._heads(pooled)), *spread

    def _pooled(self, embedded: Tensor) -> Tensor:
        if self.positions is not None:
            embedded = embedded + self.positions
        return self.encoder(embedded).mean(dim=1)

    @torch.no_grad()
    def shift(self, amount: float) -> None:
        """In regression, add this standardised amount to every estimated mean."""
        self.consequent[-1].get_parameter("bias").add_(amount)

    def _heads(self, pooled: Tensor) -> Tensor:
        return torch.cat([self.consequent(pooled), self.coverage(pooled)], dim=1)

    def activate(self, logits: Tensor) -> tuple[Tensor, Tensor]:
        return OBJECTIVES[self.task].consequents(logits[:, :-1]), logits[:, -1:].sigmoid()

    @torch.no_grad()
    def estimate(self, rules: np.ndarray) -> tuple[Tensor, Tensor]:
        """Estimate in double precision, so that a rule's numbers do not depend on its batch."""
        exact = copy.deepcopy(self).double().eval()
        chunks = torch.tensor(rules, device=device_of(self)).split(_RULES_AT_ONCE)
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
            embeddings = weights["embeddings"].clone()
            estimator = cls(embeddings, task, n_outputs, max_length, ordered, settings)
        estimator.load_state_dict(weights)
        return estimator.requires_grad_(False).eval()


def embed_atoms(row_embeddings: np.ndarray, matrix: TrueMatrix) -> np.ndarray:
    """Return each atom's mean embedding over the training rows that satisfy it.

    `row_embeddings` may cover only the first rows. An atom true of none of them gets their mean.
    """
    n_embedded = len(row_embeddings)
    totals = np.zeros((len(matrix.bits), row_embeddings.shape[1]))
    counts = np.zeros((len(matrix.bits), 1))
    for rows in np.array_split(np.arange(n_embedded), 1 + n_embedded // _ROWS_AT_ONCE):
        truth = matrix.truth(rows).T.astype(np.float32)
        totals += truth @ row_embeddings[rows]
        counts += truth.sum(axis=1, keepdims=True)
    return np.where(counts > 0, totals / counts.clip(1), totals[NULL] / counts[NULL])


def standardised(atom_embeddings: np.ndarray) -> np.ndarray:
    """Centre and scale these means, which lie too close together to be told apart."""
    centred = atom_embeddings - atom_embeddings[NULL]
    return centred / (centred.std() or 1.0)


def _spread(task: Task, sums: np.ndarray) -> np.ndarray:
    """Return the (rules, n_outputs) standard deviations of one-hot or standardised labels."""
    if isinstance(task, Regression):
        return np.nan_to_num(task.spread(sums) / task.scale)[:, None]
    shares = task.consequents(sums)
    return np.sqrt(shares * (1 - shares))


class _PretrainingSet:
    """Rules with their counted targets. A head's error is weighted by 1 / (2 var(target))."""

    def __init__(
        self,
        sample: RuleSample,
        selected: np.ndarray,
        counts: TrainingCounts,
        settings: EstimatorSettings,
        execution: Execution,
    ) -> None:
        self.min_steps = settings.min_steps
        sums = sample.sums[selected]
        coverage = counts.task.support(sums)[:, None] / len(counts)
        if (has_atoms := sample.lengths[selected] > 0).any():
            # With rare atoms such as words, the coverage of "always" would dominate the loss.
            coverage = coverage.clip(max=coverage[has_atoms].max())
        targets = [counts.task.consequents(sums), coverage]
        if settings.spread_head:
            targets.append(_spread(counts.task, sums))
        self.rules = torch.tensor(sample.rules[selected], device=execution.device)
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
    """Fit and freeze an estimator on the rules of up to `longest` atoms that are not held out."""
    task, max_length = counts.task, sample.rules.shape[1]
    embeddings = embed_atoms(row_embeddings, counts.matrix)
    if settings.embeddings == "learned":
        embeddings = standardised(embeddings)
    with seeded(execution.device, execution.seed):
        estimator = ConsequentEstimator(
            torch.tensor(embeddings, dtype=torch.float32),
            *(task.name, task.n_outputs, max_length, counts.connective.ordered, settings),
        )
    lengths = sample.lengths.clip(1)
    usable = ~sample.held_out & (lengths <= (longest or max_length))
    average = torch.tensor(task.support(sample.sums[usable]).mean() / len(counts))
    nn.init.constant_(estimator.coverage[-1].get_parameter("bias"), average.logit(1e-6).item())
    error = _ERRORS[settings.loss]

    def loss(rule_sample: _PretrainingSet, rows: np.ndarray) -> Tensor:
        estimates = estimator.with_spread(estimator.embed(rule_sample.rules[rows]))
        heads = zip(estimates, rule_sample.targets, rule_sample.weights, strict=True)
        return torch.stack([w * error(e, t[rows]) for e, t, w in heads]).sum()

    phases = {"estimator": usable}
    if settings.by_length:
        phases = {f"estimator_{n}": usable & (lengths == n) for n in np.unique(lengths[usable])}
    history = []
    for name, selected in phases.items():
        rule_sample = _PretrainingSet(sample, selected, counts, settings, execution)
        history += train(name, estimator, loss, rule_sample, None, training, execution)
    return estimator.requires_grad_(False), history
