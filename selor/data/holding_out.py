"""The one way in which a fit holds rows out, so that the held-out rows are new ones.

Rows that are copies of others, as oversampling or a join makes them.
"""

import logging
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from selor.errors import InputError

log = logging.getLogger(__name__)


_TARGET_BINS = 10


_NOTED_SHARE = 0.2
_FEWEST_DISTINCT = 30  # rows; fewer are a table of cases, which has to be learned by heart
_FINE = 100  # distinct fractions or texts, among which two rows seldom meet by chance
_EXPECTED_TWINS = 0.5
_FEW_TWINS = 4  # rows, beyond twice as many as chance gives a twin
_DISAGREEMENT = 0.1  # of what unrelated rows' targets show


def group_numbers(groups: Any, rows: int) -> np.ndarray | None:
    """A user's `groups`, checked, as a number for each row."""
    if groups is None:
        return None
    cells = np.asarray(groups, dtype=object)
    if cells.shape not in ((rows,), (rows, 1)):
        given = f"{groups!r}" if not cells.ndim else f"of the shape {cells.shape}"
        raise InputError(
            f"groups is {given}, but X has {rows:,} rows. Give a group for each row, such as "
            "X['patient']."
        )
    numbers, names = pd.factorize(cells.ravel())
    if (numbers < 0).any():
        raise InputError(
            f"The group is missing in {(numbers < 0).sum():,} row(s), first at position "
            f"{numbers.argmin()}. Give each such row a group, if need be one of its own."
        )
    if len(names) < 2:
        raise InputError("All rows are in one group, so none can be held out. Give other groups.")
    return numbers


def cases_of(frame: pd.DataFrame, targets: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """For each row, the first row of its case. Copies are one case, and so is a group."""
    firsts = duplicate_groups(frame, targets)
    if groups is None:
        return firsts
    rows = np.arange(len(frame))
    links = np.tile(rows, 2), np.append(firsts, _first_rows(groups))
    graph = sparse.coo_array((np.ones(2 * len(rows)), links), shape=(len(rows), len(rows)))
    return _first_rows(connected_components(graph, directed=False)[1])


def _first_rows(labels: np.ndarray) -> np.ndarray:
    _, firsts, places = np.unique(labels, return_index=True, return_inverse=True)
    return firsts[places]


def fold_numbers(
    classes: np.ndarray, cases: np.ndarray, parts: int, rng: np.random.Generator
) -> np.ndarray:
    """For each row, one of so many stratified folds. A case's rows share their fold.

    No fold holds all the rows of a class. Those that are never held out for this reason get -1.
    """
    _, cases = np.unique(cases, return_inverse=True)
    rarest_first = np.argsort(np.bincount(classes)[classes], kind="stable")
    strata = classes[rarest_first[np.unique(cases[rarest_first], return_index=True)[1]]]
    order = rng.permutation(len(strata))
    order = order[np.argsort(strata[order], kind="stable")]
    order = order[np.bincount(strata)[strata[order]] > 1]
    of_case = np.full(len(strata), -1)
    of_case[order] = np.arange(len(order)) % parts
    folds = of_case[cases]
    spans = pd.Series(folds).groupby(classes).nunique()
    of_case[cases[np.isin(classes, spans.index[spans == 1])]] = -1
    return of_case[cases]


def hold_out(
    classes: np.ndarray, cases: np.ndarray, parts: int, rng: np.random.Generator
) -> np.ndarray:
    """A mask of one of so many folds. With fewer rows than `parts`, it holds none."""
    folds = fold_numbers(classes, cases, parts, rng)
    return (folds == max(0, folds.max())) & (len(classes) >= parts)


def design_effect(values: np.ndarray, cases: np.ndarray) -> float:
    """How many rows are worth one independent row, for the sum of these values."""
    centred = values - values.mean()
    sums = np.bincount(cases, centred)
    return max(1.0, float(sums @ sums / max(centred @ centred, 1e-300)))


def strata(labels: pd.Series, task: str) -> np.ndarray:
    """Each row's class, or for regression its decile of the target, as 0, 1, ..."""
    if task == "regress":
        labels = (labels.rank(method="first") - 1) * _TARGET_BINS // len(labels)
    return pd.factorize(labels, sort=True)[0]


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
