"""What a rule list learns from: rows with a backbone's predictions, and the loss against them.

The loss is linear in a row's *outcomes*: its probability of each class, or (1, value) in
regression. A rule's loss therefore follows from sums over the rows that it decides. *Soft* outcomes
come from the backbone, and *true* outcomes from the targets.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from sklearn.linear_model import LogisticRegression

from selor.backbones.ensemble.model import EnsembleBackbone
from selor.backbones.fitting import fit_backbone
from selor.backbones.interface import Backbone, BackboneSettings
from selor.data.holding_out import cases_of, fold_numbers
from selor.data.rows import Rows
from selor.errors import InputError
from selor.rules.task import Classification, Regression, Task

Predict = Callable[[Rows], np.ndarray]  # (rows, n_outputs) probabilities or standardised values

_LOG_LOSS_WEIGHT = 0.25  # added to the squared error, which alone would leave low risks unranked
_FLOOR = 0.002  # added to a probability before its logarithm is taken
_RARITY_POWER = 0.25  # a wrong decision costs its class's share to minus this power
_MIN_CLASS_SHARE = 0.02

_MAX_REAL_ROWS = 100_000
_ENOUGH_ROWS = 12_000  # smaller data is filled up to this size with synthetic rows
_COPIES_PER_ROW = 8
_HELD_OUT = 5  # one row in five is held out

_FEW_ROWS = range(200, 2500)  # the data sizes at which a linear backbone is tried
_FOLDS = 4
_MIN_GAIN_SHARE = 0.9  # the share of the trees' held-out gain that a linear backbone must reach


def outcomes(task: Task, values: np.ndarray) -> np.ndarray:
    """Convert encoded targets, or a backbone's (rows, n_outputs) predictions, to outcomes."""
    if isinstance(task, Regression):
        return np.column_stack([np.ones(len(values)), values])
    return np.eye(task.n_outputs)[values] if values.ndim == 1 else values


@dataclass(frozen=True)
class Loss:
    """The loss of a list. A row's `stats` are its soft outcomes, its true ones, and 1 if real."""

    n_outcomes: int
    stakes: np.ndarray | None  # what a wrong decision costs in each class; None in regression

    @classmethod
    def of(cls, task: Task, true: np.ndarray) -> Self:
        """Make mistakes on rare classes cost a little more, or a short list would ignore them."""
        if isinstance(task, Regression):
            return cls(2, None)
        shares = (true.sum(axis=0) / true.sum()).clip(_MIN_CLASS_SHARE)
        return cls(task.n_outputs, shares**-_RARITY_POWER / (shares ** (1 - _RARITY_POWER)).sum())

    def stats(self, soft: np.ndarray, true: np.ndarray) -> np.ndarray:
        """Return (rows, 2 * outcomes + 1) stats. Real rows come first, and alone have targets."""
        stats = np.zeros((len(soft), 2 * self.n_outcomes + 1), np.float32)
        stats[:, : self.n_outcomes] = soft
        stats[: len(true), self.n_outcomes : -1] = true
        stats[: len(true), -1] = 1
        return stats

    def soft(self, stats: np.ndarray) -> np.ndarray:
        return stats[..., : self.n_outcomes]

    def true(self, stats: np.ndarray) -> np.ndarray:
        return stats[..., self.n_outcomes : -1]

    def weights(self, sums: np.ndarray) -> np.ndarray:
        """Return the total weight of the rows behind some summed outcomes, with shape (..., 1)."""
        return sums[..., :1] if self.stakes is None else sums.sum(axis=-1, keepdims=True)

    def outcome_losses(self, soft: np.ndarray, true: np.ndarray | None = None) -> np.ndarray:
        """Return each outcome's loss under a rule whose rows have these summed outcomes.

        The rule's class follows its `true` counts. Its probabilities or value are the backbone's
        mean, as otherwise the search would bend rules until their counts matched that by chance.
        """
        if self.stakes is not None:
            soft = np.maximum(soft, 0)  # an empty rule's sums can round to just below 0
        means = soft / np.maximum(self.weights(soft), 1e-9)
        if self.stakes is None:
            return np.concatenate([means[..., 1:] ** 2, -2 * means[..., 1:]], axis=-1)
        decision = (soft if true is None else true).argmax(axis=-1, keepdims=True)
        squared = (means**2).sum(axis=-1, keepdims=True) + 1 - 2 * means
        wrong = np.arange(self.n_outcomes) != decision
        return squared - _LOG_LOSS_WEIGHT * np.log(means + _FLOOR) + self.stakes * wrong

    def of_rules(self, sums: np.ndarray) -> np.ndarray:
        """Return each outcome's loss under rules with these summed `stats`."""
        return self.outcome_losses(self.soft(sums), self.true(sums))

    def totals(self, sums: np.ndarray) -> np.ndarray:
        return (self.soft(sums) * self.of_rules(sums)).sum(axis=-1)

    def at_stake(self, stats: np.ndarray) -> float:
        """Return how much lower the backbone's loss on these rows is than that of "always"."""
        soft = self.soft(stats).astype(np.float64)
        ideal = (soft * self.outcome_losses(soft)).sum()
        gap = self.totals(stats.sum(axis=0, dtype=np.float64)) - ideal
        return float(max(gap, 1e-3 * stats[:, -1].sum()))


@dataclass(frozen=True)
class DistillationSet:
    """The real rows in random order and, on small data, synthetic rows with swapped cells."""

    rows: Rows
    loss: Loss
    stats: np.ndarray  # (rows, stats), see `Loss.stats`
    origins: np.ndarray  # (rows,) the real row that each one is, or was made from
    taken: np.ndarray  # (real rows,) the index of each among the training rows
    folds: np.ndarray  # (folds, real rows) masks of rows to hold out; the first chooses the size

    @classmethod
    def of(
        cls,
        rows: Rows,
        targets: np.ndarray,
        task: Task,
        backbone: Predict,
        rng: np.random.Generator,
    ) -> Self:
        taken = rng.permutation(len(rows))[:_MAX_REAL_ROWS]
        rows, n_real = rows.take(taken), len(taken)
        extra = min(_COPIES_PER_ROW * n_real, max(0, _ENOUGH_ROWS - n_real))
        extra = extra if len(rows.cells) > 1 else 0
        augmented = rows.with_swapped_cells(extra, rng)
        predictions = backbone(augmented)
        if (
            predictions.shape != (len(augmented), task.n_outputs)
            or not np.isfinite(predictions).all()
        ):
            raise InputError(
                f"The backbone must predict {task.n_outputs} finite number(s) for each row, but "
                "did not. Check the rows for extreme values, or use backbone='auto'."
            )
        soft = outcomes(task, predictions) * n_real / len(augmented)
        true = outcomes(task, targets[taken])
        if isinstance(task, Classification) and task.weights:
            # The backbone's probabilities include the class weights, but the row's total does not.
            soft = soft / (predictions @ np.reciprocal(task.weights))[:, None]
            true = task.apply_weights(true)
        loss = Loss.of(task, true)
        cases = cases_of(rows.frame, targets[taken], rows.groups)
        numbers = fold_numbers(task.groups(targets[taken]), cases, _HELD_OUT, rng)
        folds = numbers == np.arange(numbers.max() if n_real >= _HELD_OUT else -1, -1, -1)[:, None]
        origins = np.arange(len(augmented)) % n_real
        return cls(augmented, loss, loss.stats(soft, true), origins, taken, folds)

    def without(self, held: np.ndarray) -> np.ndarray:
        """Return `stats` with zeros for the `held` rows and the synthetic rows made from them."""
        return self.stats * ~held[self.origins, None]


def linear_if_as_good(
    backbone: Backbone, rows: Rows, targets: np.ndarray, task: Task, seed: int
) -> Backbone:
    """Replace the default backbone with a logistic regression if that predicts about as well.

    On few rows, trees pass their noise on to a list, whose training counts are then too optimistic.
    """
    if not (isinstance(backbone, EnsembleBackbone) and isinstance(task, Classification)):
        return backbone
    if not backbone.gain or len(rows) not in _FEW_ROWS or rows.schema.columns("text"):
        return backbone
    linear = BackboneSettings(LogisticRegression(C=0.3, max_iter=1000))
    unweighted = replace(task, weights=None)
    cases = cases_of(rows.frame, targets, rows.groups)
    folds = fold_numbers(targets, cases, _FOLDS, np.random.default_rng(seed))
    shares, gains = np.bincount(targets) / len(targets), []
    for fold in np.unique(folds[folds >= 0]):
        rest, held_out = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        model = fit_backbone(linear, rows.take(rest), targets[rest], unweighted, seed)[0]
        likelihoods = model.predict(rows.take(held_out))[
            np.arange(len(held_out)), targets[held_out]
        ]
        gains += np.log(likelihoods.clip(1e-9) / shares[targets[held_out]]).tolist()
    if gains and np.mean(gains) >= _MIN_GAIN_SHARE * backbone.gain:
        return fit_backbone(linear, rows, targets, task, seed)[0]
    return backbone
