"""What a list is fitted to: how far what its rules say lies from what the backbone says.

Each loss is linear in a row's *outcomes*: its share of each class, or (1, value) in regression. So
a rule's loss follows from sums over the rows that it decides.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from selor.logic.task import Regression, Task

_LOG_LOSS = 0.25  # beside the squared error, which alone would leave low risks unranked
_FLOOR = 0.002  # added to a share before its logarithm is taken
_RARITY = 0.25  # a wrong decision costs its class's share to minus this power
_RAREST = 0.02


def outcomes(task: Task, values: np.ndarray) -> np.ndarray:
    """From encoded targets, or from a backbone's (rows, width) predictions."""
    if isinstance(task, Regression):
        return np.column_stack([np.ones(len(values)), values])
    return np.eye(task.width)[values] if values.ndim == 1 else values


@dataclass(frozen=True)
class Loss:
    """A row's `stats` are its soft outcomes, its true ones, and 1 if the row is real."""

    width: int
    stakes: np.ndarray | None  # what a wrong decision costs in each class; None in regression

    @classmethod
    def of(cls, task: Task, true: np.ndarray) -> Self:
        """Mistakes on a rarer class cost a little more, or a short list would give it no rule."""
        if isinstance(task, Regression):
            return cls(2, None)
        shares = (true.sum(axis=0) / true.sum()).clip(_RAREST)
        return cls(task.width, shares**-_RARITY / (shares ** (1 - _RARITY)).sum())

    def stats(self, soft: np.ndarray, true: np.ndarray) -> np.ndarray:
        """(rows, 2 * width + 1). The real rows come first, and only they have true outcomes."""
        stats = np.zeros((len(soft), 2 * self.width + 1), np.float32)
        stats[:, : self.width] = soft
        stats[: len(true), self.width : -1] = true
        stats[: len(true), -1] = 1
        return stats

    def soft(self, stats: np.ndarray) -> np.ndarray:
        return stats[..., : self.width]

    def true(self, stats: np.ndarray) -> np.ndarray:
        return stats[..., self.width : -1]

    def weights(self, sums: np.ndarray) -> np.ndarray:
        """(..., 1): how many rows some summed outcomes stand for."""
        return sums[..., :1] if self.stakes is None else sums.sum(axis=-1, keepdims=True)

    def of_saying(self, soft: np.ndarray, true: np.ndarray | None = None) -> np.ndarray:
        """(..., width): each outcome's loss under a rule whose rows have these summed outcomes.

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
        wrong = np.arange(self.width) != decision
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
