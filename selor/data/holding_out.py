"""Choose held-out rows and folds, keeping duplicate rows and groups on one side of a split."""

import logging
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from selor.errors import InputError

log = logging.getLogger(__name__)

_TARGET_BINS = 10
_WARNING_SHARE = 0.2  # a larger share of copies gives a warning
_MIN_DISTINCT_ROWS = 30  # fewer distinct rows are a lookup table, which has to be memorised
_MANY_VALUES = 100  # among this many distinct fractions or texts, two rows seldom match by chance
_MAX_EXPECTED = 0.5  # a row is a suspected copy if chance gives it fewer equal rows
_MIN_EXCESS = 4  # suspected copies must exceed twice the number due to chance by this many
_FEW_COPIES = 10
_MAX_DISAGREEMENT = 0.1  # of copies' targets, relative to that of unrelated rows


def group_numbers(groups: Any, rows: int) -> np.ndarray | None:
    """Check a user's `groups`, and return a group number for each row."""
    if groups is None:
        return None
    cells = np.asarray(groups, dtype=object)
    if cells.shape not in ((rows,), (rows, 1)):
        described = f"{groups!r}" if not cells.ndim else f"of the shape {cells.shape}"
        raise InputError(
            f"groups is {described}, but X has {rows:,} rows. Give a group for each row, such as "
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
    """Return the first row of each row's case. A case joins copies, and the rows of a group."""
    firsts = duplicate_groups(frame, targets)
    if groups is None:
        return firsts
    rows = np.arange(len(frame))
    links = np.tile(rows, 2), np.append(firsts, _first_rows(groups))
    graph = sparse.coo_array((np.ones(2 * len(rows)), links), shape=(len(rows), len(rows)))
    return _first_rows(connected_components(graph, directed=False)[1])


def _first_rows(labels: np.ndarray) -> np.ndarray:
    _, firsts, inverse = np.unique(labels, return_index=True, return_inverse=True)
    return firsts[inverse]


def fold_numbers(
    classes: np.ndarray, cases: np.ndarray, parts: int, rng: np.random.Generator
) -> np.ndarray:
    """Assign each row to one of `parts` stratified folds. The rows of a case share their fold.

    No fold holds all the rows of a class. Rows that are never held out for this reason get -1.
    """
    _, cases = np.unique(cases, return_inverse=True)
    rarest_first = np.argsort(np.bincount(classes)[classes], kind="stable")
    strata = classes[rarest_first[np.unique(cases[rarest_first], return_index=True)[1]]]
    order = rng.permutation(len(strata))
    order = order[np.argsort(strata[order], kind="stable")]
    order = order[np.bincount(strata)[strata[order]] > 1]
    case_folds = np.full(len(strata), -1)
    case_folds[order] = np.arange(len(order)) % parts
    folds = case_folds[cases]
    n_folds = pd.Series(folds).groupby(classes).nunique()
    case_folds[cases[np.isin(classes, n_folds.index[n_folds == 1])]] = -1
    return case_folds[cases]


def hold_out(
    classes: np.ndarray, cases: np.ndarray, parts: int, rng: np.random.Generator
) -> np.ndarray:
    """Return a mask of one of `parts` folds. With fewer rows than folds, no row is held out."""
    folds = fold_numbers(classes, cases, parts, rng)
    return (folds == max(0, folds.max())) & (len(classes) >= parts)


def design_effect(values: np.ndarray, cases: np.ndarray) -> float:
    """Return how many rows are worth one independent row, for the sum of these values."""
    centred = values - values.mean()
    sums = np.bincount(cases, centred)
    return max(1.0, float(sums @ sums / max(centred @ centred, 1e-300)))


def strata(labels: pd.Series, task: str) -> np.ndarray:
    """Return each row's class, or in regression its decile of the target, as 0, 1, ..."""
    if task == "regress":
        labels = (labels.rank(method="first") - 1) * _TARGET_BINS // len(labels)
    return pd.factorize(labels, sort=True)[0]


def _subdivide(groups: np.ndarray, codes: np.ndarray) -> np.ndarray:
    return pd.factorize(groups * (codes.max() + 1) + codes)[0]


def _group_sizes(groups: np.ndarray) -> np.ndarray:
    return np.bincount(groups)[groups]


def _is_fine_grained(cells: pd.Series, distinct: int) -> bool:
    if distinct < _MANY_VALUES or isinstance(cells.dtype, pd.CategoricalDtype):
        return False
    if pd.api.types.is_numeric_dtype(cells):
        return bool((cells % 1 > 0).any())
    return cells.dtype.kind in "mM" or bool(cells.astype("str").str.contains(" ").mean() > 0.5)


def duplicate_groups(frame: pd.DataFrame, targets: np.ndarray) -> np.ndarray:
    """Return for each row the first row that it copies, target included, or else its own index.

    With few, coarse columns, unrelated rows can be equal too. So equal rows count as copies only
    if chance would seldom make them equal, and if such rows agree on the target.
    """
    no_copies = np.arange(len(frame))
    groups, columns = np.zeros(len(frame), np.int64), []
    for _, cells in frame.items():
        codes = pd.factorize(cells, use_na_sentinel=False)[0]
        groups = _subdivide(groups, codes)
        if groups.max() + 1 == len(frame):
            return no_copies
        columns.append((cells, codes))
    if groups.max() + 1 < _MIN_DISTINCT_ROWS:
        return no_copies

    sizes, expected = _group_sizes(groups), np.full(len(frame), float(len(frame)))
    for cells, codes in columns:
        others = _group_sizes(codes) - sizes * _is_fine_grained(cells, codes.max() + 1)
        expected *= others / len(frame)
    suspect = (sizes > 1) & (expected < _MAX_EXPECTED)
    if suspect.sum() <= 2 * expected[expected < _MAX_EXPECTED].sum() + _MIN_EXCESS:
        return no_copies
    labels = pd.factorize(targets)[0]
    with_target = _subdivide(groups, labels)
    disagreement = np.mean((sizes - _group_sizes(with_target))[suspect] / (sizes[suspect] - 1))
    if disagreement > _MAX_DISAGREEMENT * (1 - _group_sizes(labels).mean() / len(frame)):
        return no_copies
    return np.where(suspect, np.unique(with_target, return_index=True)[1][with_target], no_copies)


def first_copies(frame: pd.DataFrame, targets: np.ndarray) -> np.ndarray:
    """Return `duplicate_groups`, but without asking for evidence where that could expose a person.

    If most rows are unique, a row that occurs a few times is taken for one person's.
    """
    hashes = pd.util.hash_pandas_object(frame, index=False).to_numpy()
    _, firsts, groups, sizes = np.unique(hashes, True, True, True)
    few = (sizes[groups] <= _FEW_COPIES) & (2 * np.sum(sizes == 1) > len(frame))
    return np.where(few, firsts[groups], duplicate_groups(frame, targets))


def note_copies(frame: pd.DataFrame, targets: np.ndarray) -> None:
    copies = len(frame) - len(np.unique(duplicate_groups(frame, targets)))
    if copies > _WARNING_SHARE * len(frame):
        log.warning(
            f"{copies:,} of the {len(frame):,} rows repeat another row, and a rule's counts "
            "include them. If you oversampled a rare class, use class weights instead.",
            extra={"topic": "rows repeat another row"},
        )
