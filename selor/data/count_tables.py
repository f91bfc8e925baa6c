"""Tell a table of counts from a sample with weights, and list the rows that it stands for."""

import numpy as np
import pandas as pd

_MAX_ROWS = 200_000  # that are listed; beyond that, each stands for several
# A sample of a table's size must be expected to repeat this many of its rows. A smaller table is
# judged as if it had `_LEAST_SIZE` rows.
_REPEATS, _LEAST_SIZE = 10, 100
_EVEN, _MAX_STACKED = 0.8, 12  # this share of the rows recurs equally often, and at most so often


def are_counts(frame: pd.DataFrame, y: np.ndarray, weights: np.ndarray) -> bool:
    """Return whether each weight counts equal rows that were merged into one.

    Then the weights are whole, and no row occurs twice, although the columns have so few values
    that a sample of this size would repeat some rows. In stacked tables, all recur equally often.
    """
    if (weights % 1).any() or weights.max() <= 1:
        return False
    codes = [pd.factorize(cells.astype("str").fillna(""))[0] for _, cells in frame.items()]
    if pd.DataFrame(np.transpose(codes)).duplicated().any():
        codes.append(pd.factorize(y)[0])
    repeats = pd.DataFrame(np.transpose(codes)).value_counts()
    twins = np.prod([np.bincount(each)[each] / len(y) for each in codes], axis=0).sum()  # of a row
    if repeats.max() == 1:
        return bool(twins * max(len(y), _LEAST_SIZE) >= _REPEATS)
    is_even = repeats.value_counts(normalize=True).max() >= _EVEN
    return bool(is_even and twins >= 0.5 and repeats.max() <= _MAX_STACKED and len(repeats) > 4)


def listed_rows(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the table's row for each listed row, and how many rows the listed one stands for."""
    copies = np.ceil(counts * min(1, _MAX_ROWS / counts.sum())).astype(np.int64)
    rows = np.repeat(np.arange(len(counts)), copies)
    return rows, counts[rows] / copies[rows]
