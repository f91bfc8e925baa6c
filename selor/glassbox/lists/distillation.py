"""What a list is fitted to: how far what its rules say lies from what the backbone says.

Each loss is linear in a row's *outcomes*: its share of each class, or (1, value) in regression. So
a rule's loss follows from sums over the rows that it decides.

The rows that a list learns from, each with what the backbone says of it.

On few rows, trees pass their noise on to a list, whose counts then promise too much.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from sklearn.linear_model import LogisticRegression

from selor.backbones.ensemble.model import EnsembleBackbone
from selor.backbones.fitting import fit_backbone
from selor.backbones.interface import Backbone, BackboneSettings
from selor.data.holding_out import cases_of, fold_numbers, hold_out
from selor.data.rows import Rows
from selor.errors import InputError
from selor.rules.task import Classification, Regression, Task

_LOG_LOSS = 0.25  # beside the squared error, which alone would leave low risks unranked
_FLOOR = 0.002  # added to a share before its logarithm is taken
_RARITY = 0.25  # a wrong decision costs its class's share to minus this power
_RAREST = 0.02


Predict = Callable[
    [Rows], np.ndarray
]  # (rows, n_outputs): probabilities, or the standardised value

_MOST_REAL = 100_000
_ENOUGH = 12_000  # rows; fewer are made up to this many
_MADE_UP_A_ROW = 8
_SWAPPED = 1 / 3  # of a made-up row's cells
_HELD_OUT = 5  # one row in so many


_FEW_ROWS = range(200, 2500)
_FOLDS = 4
_AS_GOOD = 0.9  # of what the trees gain on held-out rows


def outcomes(task: Task, values: np.ndarray) -> np.ndarray:
    """From encoded targets, or from a backbone's (rows, n_outputs) predictions."""
    if isinstance(task, Regression):
        return np.column_stack([np.ones(len(values)), values])
    return np.eye(task.n_outputs)[values] if values.ndim == 1 else values


@dataclass(frozen=True)
class Loss:
    """A row's `stats` are its soft outcomes, its true ones, and 1 if the row is real."""

    n_outcomes: int
    stakes: np.ndarray | None  # what a wrong decision costs in each class; None in regression

    @classmethod
    def of(cls, task: Task, true: np.ndarray) -> Self:
        """Mistakes on a rarer class cost a little more, or a short list would give it no rule."""
        if isinstance(task, Regression):
            return cls(2, None)
        shares = (true.sum(axis=0) / true.sum()).clip(_RAREST)
        return cls(task.n_outputs, shares**-_RARITY / (shares ** (1 - _RARITY)).sum())

    def stats(self, soft: np.ndarray, true: np.ndarray) -> np.ndarray:
        """(rows, 2 * outcomes + 1). The real rows come first, and only they have true outcomes."""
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
        """(..., 1): how many rows some summed outcomes stand for."""
        return sums[..., :1] if self.stakes is None else sums.sum(axis=-1, keepdims=True)

    def of_saying(self, soft: np.ndarray, true: np.ndarray | None = None) -> np.ndarray:
        """(..., outcomes): each outcome's loss under a rule whose rows have these summed outcomes.

        The rule decides as its `true` counts do. For the rest it is taken to say the backbone's
        mean, or the search would bend rules until their counts matched that by chance.
        """
        if self.stakes is not None:
            soft = np.maximum(soft, 0)  # sums of no rows are differences, and can round below 0
        means = soft / np.maximum(self.weights(soft), 1e-9)
        if self.stakes is None:
            return np.concatenate([means[..., 1:] ** 2, -2 * means[..., 1:]], axis=-1)
        decision = (soft if true is None else true).argmax(axis=-1, keepdims=True)
        squared = (means**2).sum(axis=-1, keepdims=True) + 1 - 2 * means
        wrong = np.arange(self.n_outcomes) != decision
        return squared - _LOG_LOSS * np.log(means + _FLOOR) + self.stakes * wrong

    def of_rules(self, sums: np.ndarray) -> np.ndarray:
        """`of_saying` for rules with these summed `stats`."""
        return self.of_saying(self.soft(sums), self.true(sums))

    def totals(self, sums: np.ndarray) -> np.ndarray:
        return (self.soft(sums) * self.of_rules(sums)).sum(axis=-1)

    def at_stake(self, stats: np.ndarray) -> float:
        """How much less the backbone loses on these rows than the rule "always" does."""
        soft = self.soft(stats).astype(np.float64)
        ideal = (soft * self.of_saying(soft)).sum()
        found = self.totals(stats.sum(axis=0, dtype=np.float64)) - ideal
        return float(max(found, 1e-3 * stats[:, -1].sum()))


@dataclass(frozen=True)
class DistillationSet:
    """Real rows in random order and then, on small data, rows made by swapping their cells."""

    rows: Rows
    loss: Loss
    stats: np.ndarray  # (rows, stats), as `Loss.stats` has them
    origins: np.ndarray  # (rows,) the real row that each one is, or was made from
    held: np.ndarray  # (real rows,) whether each is kept from the search that chooses the size

    @classmethod
    def of(
        cls,
        rows: Rows,
        targets: np.ndarray,
        task: Task,
        backbone: Predict,
        rng: np.random.Generator,
    ) -> Self:
        taken = rng.permutation(len(rows))[:_MOST_REAL]
        rows, real = rows.take(taken), len(taken)
        more = min(_MADE_UP_A_ROW * real, max(0, _ENOUGH - real)) if len(rows.cells) > 1 else 0
        origins = np.append(np.arange(real), np.arange(more) % real)
        donors = np.append(np.arange(real), rng.integers(real, size=more))
        swapped = {name: rng.random(len(origins)) < _SWAPPED for name in rows.cells}
        shown = rows.mixed({name: np.where(own, donors, origins) for name, own in swapped.items()})
        said = backbone(shown)
        if said.shape != (len(shown), task.n_outputs) or not np.isfinite(said).all():
            raise InputError(
                f"The backbone must predict {task.n_outputs} finite number(s) for each row, but did "
                "not. Check the rows for extreme values, or use backbone='auto'."
            )
        soft = outcomes(task, said) * real / len(shown)
        true = outcomes(task, targets[taken])
        if isinstance(task, Classification) and task.weights:
            # The backbone's shares are weighted already, but not yet the row as a whole.
            soft, true = (
                soft / (said @ np.reciprocal(task.weights))[:, None],
                task.weighed(true),
            )
        loss = Loss.of(task, true)
        cases = cases_of(rows.frame, targets[taken], rows.groups)
        held = hold_out(task.groups(targets[taken]), cases, _HELD_OUT, rng)
        return cls(shown, loss, loss.stats(soft, true), origins, held)

    def without_held_rows(self) -> np.ndarray:
        """`stats`, in which the held-out rows and those made from them count for nothing."""
        return self.stats * ~self.held[self.origins, None]


def linear_if_as_good(
    backbone: Backbone, rows: Rows, targets: np.ndarray, task: Task, seed: int
) -> Backbone:
    """A logistic regression in place of the default backbone, if it predicts about as well."""
    if not (
        isinstance(backbone, EnsembleBackbone)
        and isinstance(task, Classification)
        and backbone.gain
    ):
        return backbone
    if len(rows) not in _FEW_ROWS or rows.schema.columns("text"):
        return backbone
    linear, plain = (
        BackboneSettings(LogisticRegression(C=0.3, max_iter=1000)),
        replace(task, weights=None),
    )
    cases = cases_of(rows.frame, targets, rows.groups)
    folds = fold_numbers(targets, cases, _FOLDS, np.random.default_rng(seed))
    shares, gains = np.bincount(targets) / len(targets), []
    for fold in np.unique(folds[folds >= 0]):
        rest, held = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        said = fit_backbone(linear, rows.take(rest), targets[rest], plain, seed).predict(
            rows.take(held)
        )
        own = said[np.arange(len(held)), targets[held]]
        gains += np.log(own.clip(1e-9) / shares[targets[held]]).tolist()
    if gains and np.mean(gains) >= _AS_GOOD * backbone.gain:
        return fit_backbone(linear, rows, targets, task, seed)
    return backbone
