"""Prediction intervals for regression, calibrated on held-out rows (split conformal prediction).

A held-out row's score is its error, divided by a scale that grows with its rule's spread. A new
row's score is as likely to have any rank among those scores as any other. So it lies between the
k-th lowest and the k-th highest of n scores with a probability of 1 - 2k / (n + 1).
"""

import math
from bisect import bisect_right
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, Protocol, Self

import numpy as np

from selor.errors import InputError
from selor.rules.task import Regression

if TYPE_CHECKING:
    from selor.base.explanations import Explanations

_MOST_RANKS = 200  # that are kept on each side
_FLOOR_SHARE = 0.5  # of the root mean square error; a few alike rows do not make a rule certain
_DIGITS = 3
_MASS_SHARE, _MASS_ROWS = 0.05, 3  # that must share the lowest target, for it to count as a limit
_NEAR_LIMIT = 0.05  # in standard deviations


class Intervals(Protocol):
    def bounds(self, explanations: "Explanations", level: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the low and the high end for each distinct rule, in the target's units."""

    def to_dict(self) -> dict[str, Any] | None: ...


def _rounded_up(score: float, digits: int = _DIGITS) -> float:
    step = 10.0 ** (math.floor(math.log10(abs(score) or 1)) + 1 - digits)
    return float(f"{math.ceil(score / step) * step:.{digits + 1}g}")


@dataclass(frozen=True)
class ConformalIntervals:
    """Rounded scores at some ranks. They belong to no row that could be named."""

    n_rows: int  # that were held out
    ranks: list[int]  # ascending from 1, counted from either end
    lows: list[float]
    highs: list[float]
    floor: float | None  # the least scale, in standard deviations; None if all scales are 1
    limit: float | None = None  # a standardised lowest target that many rows have, as with 0 claims

    @classmethod
    def of(
        cls,
        errors: np.ndarray,
        spreads: np.ndarray | None = None,
        targets: np.ndarray | None = None,
    ) -> Self:
        """Calibrate on held-out rows' targets less their predictions, and their rules' spreads.

        Both are in standard deviations. The standardised training `targets` give the `limit`.
        """
        floor = limit = None
        if targets is not None and len(targets):
            at_lowest = np.sum(targets == targets.min())
            if at_lowest >= max(_MASS_ROWS, _MASS_SHARE * len(targets)):
                limit = float(targets.min())
        if spreads is not None and len(errors):
            floor = _rounded_up(max(_FLOOR_SHARE * np.sqrt(np.mean(errors**2)), 1e-9))
            errors = errors / _scales(spreads, floor)
        scores, half = np.sort(errors).tolist(), len(errors) // 2
        ranks = list(range(1, half + 1, max(2, half // _MOST_RANKS)))
        # The most extreme scores are those of rows that stand out, so they keep only one digit.
        digits = {rank: _DIGITS if rank > 1 else 1 for rank in ranks}
        lows = [-_rounded_up(-scores[rank - 1], digits[rank]) for rank in ranks]
        highs = [_rounded_up(scores[-rank], digits[rank]) for rank in ranks]
        return cls(len(errors), ranks, lows, highs, floor, limit)

    def bounds(self, explanations: "Explanations", level: float) -> tuple[np.ndarray, np.ndarray]:
        rank = math.floor((self.n_rows + 1) * (1 - level) / 2 + 1e-9)
        if not (kept := bisect_right(self.ranks, rank)):
            needed, most = math.ceil(2 / (1 - level) - 1 - 1e-9), 100 - 200 / (self.n_rows + 1)
            fix = f"Ask for {math.floor(most)}% at most, or fit" if self.ranks else "Fit"
            note = "" if self.n_rows else " A neural model holds out a tenth, from 300 rows up."
            raise InputError(
                f"An interval of {100 * level:.10g}% needs {needed:,} held-out rows, but this "
                f"model's fit had {self.n_rows:,}. {fix} it on more rows.{note}"
            )
        task = explanations.counts.task
        assert isinstance(task, Regression)
        scales = np.full(len(explanations.sums), task.scale)
        if self.floor is not None:
            scales *= _scales(task.spread(explanations.sums) / task.scale, self.floor)
        centres = explanations.predictions
        low, high = centres + self.lows[kept - 1] * scales, centres + self.highs[kept - 1] * scales
        if self.limit is None:
            return low, high
        # An end that lay just above the limit would miss all the rows there at once.
        limit = float(f"{task.decode(np.array([[self.limit]]))[0]:.12g}")
        return np.where(low < limit + _NEAR_LIMIT * task.scale, limit, low), high.clip(limit)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def _scales(spreads: np.ndarray, floor: float) -> np.ndarray:
    """A rule that covers no row has the spread of all the targets."""
    return np.hypot(np.nan_to_num(spreads, nan=1.0), floor)


def spreads_without(sums: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return the spread of each row's rule as a new row would find it: without its own target."""
    n, total, squares = (sums - targets[:, None] ** np.arange(3)).T
    n = np.where(n > 0, n, np.nan)
    return np.sqrt((squares / n - (total / n) ** 2).clip(0))
