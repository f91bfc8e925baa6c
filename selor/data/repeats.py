"""Rows that are copies of others, as oversampling or a join makes them."""

import logging

import numpy as np
import pandas as pd

log = logging.getLogger(__name__)

_NOTED_SHARE = 0.2
_FEWEST_DISTINCT = 30  # rows; fewer are a table of cases, which has to be learned by heart
_FINE = 100  # distinct fractions or texts, among which two rows seldom meet by chance
_EXPECTED_TWINS = 0.5
_FEW_TWINS = 4  # rows, beyond twice as many as chance gives a twin
_DISAGREEMENT = 0.1  # of what unrelated rows' targets show


def _joined(groups: np.ndarray, codes: np.ndarray) -> np.ndarray:
    return pd.factorize(groups * (codes.max() + 1) + codes)[0]


def _sizes(groups: np.ndarray) -> np.ndarray:
    return np.bincount(groups)[groups]


def _is_fine(cells: pd.Series, distinct: int) -> bool:
    if distinct < _FINE or isinstance(cells.dtype, pd.CategoricalDtype):
        return False
    if pd.api.types.is_numeric_dtype(cells):
        return bool((cells % 1 > 0).any())
    return cells.dtype.kind in "mM" or bool(cells.astype("str").str.contains(" ").mean() > 0.5)


def duplicate_groups(frame: pd.DataFrame, targets: np.ndarray) -> np.ndarray:
    """For each row, the first row of which it is a copy, with its target; else the row itself.

    Where columns are few and coarse, different cases share all their cells too. So equal rows are
    copies only if chance would seldom make them equal, and if such rows agree on the target.
    """
    own = np.arange(len(frame))
    groups, columns = np.zeros(len(frame), np.int64), []
    for _, cells in frame.items():
        codes = pd.factorize(cells, use_na_sentinel=False)[0]
        groups = _joined(groups, codes)
        if groups.max() + 1 == len(frame):
            return own
        columns.append((cells, codes))
    if groups.max() + 1 < _FEWEST_DISTINCT:
        return own

    sizes, twins = _sizes(groups), np.full(len(frame), float(len(frame)))
    for cells, codes in columns:
        others = _sizes(codes) - sizes * _is_fine(cells, codes.max() + 1)
        twins *= others / len(frame)
    suspect = (sizes > 1) & (twins < _EXPECTED_TWINS)
    if suspect.sum() <= 2 * twins[twins < _EXPECTED_TWINS].sum() + _FEW_TWINS:
        return own
    labels = pd.factorize(targets)[0]
    whole = _joined(groups, labels)
    disagreement = np.mean((sizes - _sizes(whole))[suspect] / (sizes[suspect] - 1))
    if disagreement > _DISAGREEMENT * (1 - _sizes(labels).mean() / len(frame)):
        return own
    return np.where(suspect, np.unique(whole, return_index=True)[1][whole], own)


def note_copies(frame: pd.DataFrame, targets: np.ndarray) -> None:
    copies = len(frame) - len(np.unique(duplicate_groups(frame, targets)))
    if copies > _NOTED_SHARE * len(frame):
        log.warning(
            f"{copies:,} of the {len(frame):,} rows repeat another row, and a rule's counts "
            "include them. If you oversampled a rare class, use class weights instead.",
            extra={"topic": "rows repeat another row"},
        )
