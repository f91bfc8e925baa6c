"""A claim of the paper, and its verdict on our numbers."""

import math
from dataclasses import dataclass

import numpy as np

from workflow.lib.dag.paths import Run
from workflow.lib.present.results import Results

HOLDS, DIFFERS, NEEDS_PEOPLE, NOT_RUN = "holds", "differs", "needs people", "not run"
_RESAMPLES = 1000


@dataclass(frozen=True)
class Claim:
    """It holds if our value lies in the range from `low` to `high`, both excluded."""

    text: str
    measure: str
    low: float = -math.inf
    high: float = math.inf

    @property
    def tolerance(self) -> str:
        bounds = [f"> {self.low:g}"] * (self.low > -math.inf)
        return ", ".join(bounds + [f"< {self.high:g}"] * (self.high < math.inf))

    def verdict(self, value: float) -> str:
        if math.isnan(value):
            return NOT_RUN
        return HOLDS if self.low < value < self.high else DIFFERS

    def is_close(self, value: float, spread: float) -> bool:
        """Whether two spreads either way would turn the verdict."""
        return min(abs(value - self.low), abs(value - self.high)) < 2 * spread


def macro_f1_of(truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Macro-F1 in percent for each row of (samples, rows) weights, over the classes that occur."""
    classes = np.union1d(truth, predicted)
    true, said = truth[:, None] == classes, predicted[:, None] == classes
    totals = weights @ true + weights @ said
    return 100 * (2 * (weights @ (true & said)) / totals.clip(1)).sum(1) / (totals > 0).sum(1)


def gap(results: Results, terms: list[tuple[int, list[Run]]]) -> tuple[float, float, str]:
    """A signed sum of macro-F1 scores, its standard error, and what that error is over.

    Each term has one run for each seed, on the same test rows. One seed has no spread of its own,
    so its test rows are resampled instead.
    """
    rows, seeds = len(results.answers(terms[0][1][0])), len(terms[0][1])
    weights = np.ones((1, rows))
    if seeds == 1:
        resampled = np.random.default_rng(0).multinomial(rows, np.full(rows, 1 / rows), _RESAMPLES)
        weights = np.vstack([weights, resampled])

    def scores(run: Run) -> np.ndarray:
        return macro_f1_of(results.truth(run), results.probabilities(run).argmax(axis=1), weights)

    sums = np.sum([sign * np.array([*map(scores, runs)]) for sign, runs in terms], axis=0)
    if seeds == 1:
        return sums[0, 0], sums[0, 1:].std(ddof=1), "test rows"
    return sums.mean(), sums.std(ddof=1) / math.sqrt(seeds), "seeds"
