"""The one way in which a fit holds rows out, so that the held-out rows are new ones."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from selor.data.repeats import duplicate_groups
from selor.errors import InputError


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
