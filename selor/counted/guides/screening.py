"""Which columns tell the target by one cut, and so are worth boosting on in a wide table."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import chdtrc, xlogy

_WIDE, _AT_LEAST = 64, 32  # columns: a table with more is screened, and keeps so many
_BINS = 32
_CHANCE = 0.002  # that one cut of a noise column parts the target so well
_MOST_ROWS = 20_000


def _summing(ranks: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """A function from the rows' amounts to their (columns, cuts) sums below each cut.

    Missing cells lie above all others.
    """
    columns, missing = ranks.shape[1], np.isnan(ranks)
    low = np.where(missing, np.inf, ranks).min(axis=0)
    span = (np.where(missing, -np.inf, ranks).max(axis=0) - low).clip(1e-9)
    bins = np.where(missing, _BINS, (ranks - low) / span * (_BINS - 1)).astype(np.int64)
    bins = (bins + np.arange(columns) * (_BINS + 1)).ravel()

    def up_to_each_bin(amounts: np.ndarray) -> np.ndarray:
        sums = np.bincount(bins, np.repeat(amounts, columns), columns * (_BINS + 1))
        return sums.reshape(columns, -1).cumsum(axis=1)

    return up_to_each_bin


def one_cut_tells(ranks: np.ndarray, classes: np.ndarray) -> bool:
    """Whether a cut of one column parts a class from the rest, beyond the chance of all such tests.

    The test is of the likelihood ratio, which does not overrate a few rows of a rare class.
    """
    below, rows = _summing(ranks), len(ranks)
    sizes, labels = below(np.ones(rows)), np.unique(classes)

    def likelihood(hits: Any, count: Any) -> np.ndarray:
        return xlogy(hits, hits) + xlogy(count - hits, count - hits) - xlogy(count, count)

    def best(own: np.ndarray) -> float:
        hits, total = below(own), own.sum()
        parted = likelihood(hits, sizes) + likelihood(total - hits, rows - sizes)
        return 2 * float((parted - likelihood(total, rows)).max())

    statistic = max(best((classes == label).astype(np.float64)) for label in labels)
    return bool(chdtrc(1, statistic) * sizes.size * (len(labels) - 1) < _CHANCE)


def _chances(ranks: np.ndarray, targets: np.ndarray, width: int) -> np.ndarray:
    """For each column, the p value of its best cut."""
    (rows, columns), up_to_each_bin = ranks.shape, _summing(ranks)
    outcomes = [targets] if width == 1 else [targets == label for label in np.unique(targets)]
    sizes, scores = up_to_each_bin(np.ones(rows)), np.zeros((columns, _BINS + 1))
    for own in outcomes:
        scale = own.var() if width == 1 else own.mean()
        scores += up_to_each_bin(own - own.mean()) ** 2 / max(scale, 1e-12)
    scores *= rows / (sizes * (rows - sizes)).clip(1)
    return chdtrc(max(1, len(outcomes) - 1), scores.max(axis=1))


def informative_columns(
    ranks: np.ndarray, targets: np.ndarray, width: int, rows: np.ndarray
) -> np.ndarray:
    """All columns that tell the target of `rows` beyond chance, and the next best if few do."""
    if ranks.shape[1] <= _WIDE:
        return np.arange(ranks.shape[1])
    rows = rows[:: 1 + len(rows) // _MOST_ROWS]
    chances = _chances(ranks[rows], targets[rows], width)
    kept = max(_AT_LEAST, np.count_nonzero(chances < _CHANCE))
    return np.sort(np.argsort(chances, kind="stable")[:kept])
