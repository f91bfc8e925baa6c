"""A high-cardinality category as each value's mean target, which trees can cut in one place."""

from typing import Any

import numpy as np
import pandas as pd

from selor.data.holding_out import fold_numbers
from selor.data.rows import Rows
from selor.logic.high_cardinality import explained_share, value_sums

Means = dict[str, Any]  # "values", and "means": a line for each, and a last one for other cells

_FOLDS = 10


def _means(sums: np.ndarray, share: float) -> np.ndarray:
    """Pulled towards the mean of all, the more so the less the column tells."""
    pull, own = max(0.5, 1 / share - 1), sums[:, 2:] if sums.shape[1] == 3 else sums[:, 1:]
    usual = own.sum(axis=0) / max(1, sums[:, 0].sum())
    return np.vstack([(own + pull * usual) / (sums[:, :1] + pull), usual])


def fit_means(
    rows: Rows, targets: np.ndarray, cases: np.ndarray, width: int, rng: np.random.Generator
) -> tuple[dict[str, Means], np.ndarray]:
    """Each such column's means, and the training rows' own, taken from other cases alone."""
    found, held_out = {}, [np.zeros((len(rows), 0))]
    for name in rows.schema.columns("category"):
        cells = rows.frame[name]
        sums = value_sums(cells, targets, width)
        if not (share := explained_share(sums)):
            continue
        means, codes = _means(sums, share), pd.Categorical(cells).codes
        found[name] = {"values": cells.cat.categories.tolist(), "means": means.tolist()}
        held_out.append(np.empty((len(rows), means.shape[1])))
        numbers = fold_numbers(np.zeros(len(rows), np.int64), cases, _FOLDS, rng)
        for fold in (np.flatnonzero(numbers == number) for number in np.unique(numbers)):
            others = sums - value_sums(cells.take(fold), targets[fold], width)
            held_out[-1][fold] = _means(others, share)[codes[fold]]
    return found, np.hstack(held_out)
