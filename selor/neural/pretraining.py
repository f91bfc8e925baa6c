"""Teaching the consequent estimator the counts of sampled rules (B.4)."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from selor.logic.evidence import Evidence
from selor.logic.matrix import TrueMatrix
from selor.logic.pool import NULL
from selor.logic.sampling import RuleSample
from selor.logic.task import Regression, Task
from selor.neural.consequent_estimator import ConsequentEstimator, EstimatorSettings
from selor.neural.runtime import seeded
from selor.neural.training import Execution, History, TrainingSettings, train

_ROWS_AT_ONCE = 1024
_ERRORS: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "squared": functional.mse_loss,
    "distance": lambda found, wanted: torch.linalg.vector_norm(found - wanted, dim=1).mean(),
}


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
    """(rules, width): the standard deviation of the covered one-hot or standardised labels."""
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
        evidence: Evidence,
        settings: EstimatorSettings,
        execution: Execution,
    ) -> None:
        self.min_steps = settings.min_steps
        sums = sample.sums[taken]
        coverage = evidence.task.support(sums)[:, None] / len(evidence)
        if (cited := sample.lengths[taken] > 0).any():
            # Among rare words, the coverage of "always" would be all of the variance and the loss.
            coverage = coverage.clip(max=coverage[cited].max())
        targets = [evidence.task.consequents(sums), coverage]
        if settings.spread_head:
            targets.append(_spread(evidence.task, sums))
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
    evidence: Evidence,
    sample: RuleSample,
    settings: EstimatorSettings,
    training: TrainingSettings,
    execution: Execution,
    longest: int | None = None,
) -> tuple[ConsequentEstimator, History]:
    """Fit to the sample's rules of up to `longest` atoms, apart from those held out; freeze."""
    task, max_length = evidence.task, sample.rules.shape[1]
    embeddings = embed_atoms(row_embeddings, evidence.matrix)
    if settings.embeddings == "learned":
        # Means over many rows lie close together. Centred and scaled, they can be told apart.
        embeddings = embeddings - embeddings[NULL]
        embeddings /= embeddings.std() or 1.0
    with seeded(execution.device, execution.seed):
        estimator = ConsequentEstimator(
            torch.tensor(embeddings, dtype=torch.float32),
            *(task.name, task.width, max_length, evidence.connective.ordered, settings),
        )
    lengths = sample.lengths.clip(1)
    usable = ~sample.held_out & (lengths <= (longest or max_length))
    typical = torch.tensor(task.support(sample.sums[usable]).mean() / len(evidence))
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
        rule_sample = _RuleSample(sample, taken, evidence, settings, execution)
        history += train(name, estimator, loss, rule_sample, None, training, execution)
    return estimator.requires_grad_(False), history
