"""Categories of many values that each have few rows, and that together tell the target.

No one value stands out from chance there, so the column is judged as a whole.
"""

import numpy as np
import pandas as pd

from selor.data.sparse import count_cells
from selor.logic.informative_terms import term_sums

_FEWEST_VALUES = 30  # that recur
_FEW_ROWS = 100
_THIN_SHARE = 1 / 3  # of the rows, which must lie in values of few rows
_SURE = 5.0  # standard errors


def value_sums(cells: pd.Series, targets: np.ndarray, width: int) -> np.ndarray:
    """The `term_sums` of a converted column's categories."""
    found = pd.Categorical(cells)
    filled = np.flatnonzero(found.codes >= 0)
    held = count_cells(filled, found.codes[filled].astype(int), (len(cells), len(found.categories)))
    return term_sums(held, targets, width)


def explained_share(sums: np.ndarray) -> float:
    """From `value_sums`, the share of the target's variance that such a column explains."""
    sums = sums[sums[:, 0] > 1]
    rows, total = sums[:, :1], sums[:, 0].sum()
    if len(sums) < _FEWEST_VALUES or rows[rows < _FEW_ROWS].sum() < _THIN_SHARE * total:
        return 0.0
    own = sums[:, 1:][:, sums[:, 1:].any(axis=0)]
    means, amounts = own.sum(axis=0) / total, sums.shape[1] == 2  # an amount is standardised
    freedom = (len(sums) - 1) * (1 if amounts else own.shape[1] - 1)
    expected = rows * (1.0 if amounts else means)
    excess = ((own - rows * means) ** 2 / expected).sum() - freedom  # Pearson's statistic
    # It varies more where a class expects under one row of a value.
    variance = 2 * freedom + (0 if amounts else (1 / expected).sum())
    if not freedom or excess < _SURE * np.sqrt(variance):
        return 0.0
    return float(min(1, excess / freedom / (total / len(sums) - 1)))
