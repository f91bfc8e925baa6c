"""The fewest and smallest changes of some columns that turn a decision, found by trying all.

Only the side of each cut matters, so a column has a few cells worth trying: the nearest on each.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, Self

import numpy as np
import pandas as pd

from selor.columns.column import Column
from selor.columns.kinds import category_places, on_number_line
from selor.data.cells import Cells
from selor.data.rows import Rows
from selor.errors import InputError
from selor.lists.rule_list import RuleList, measure_of
from selor.logic.atom import Atom
from selor.logic.thresholds import in_own_terms

MOST_COMBINATIONS = 100_000
_DAY = 86_400


def _cells_on_a_line(column: Column, atoms: Sequence[Atom], step: float) -> pd.Series:
    """The cells just below and from each of the atoms' values, in whole steps."""
    values = [atom.value for atom in atoms if atom.value is not None]
    cuts = on_number_line(Cells(column.read(pd.Series(values))).series) if values else np.zeros(1)
    firsts = np.ceil((cuts / step).round(6))
    digits = max(0, -math.floor(math.log10(step)))
    near = np.union1d(cuts, (np.add.outer([-1, 0, 1], firsts) * step).round(digits))
    if column.kind == "number":
        return pd.Series(near)
    near = near[(near >= 0) & (near < _DAY)] if column.kind == "time" else near
    return pd.Series([in_own_terms(seconds, column.kind) for seconds in near])


@dataclass(frozen=True)
class _Options:
    """The cells that one column may take, in groups that all the rules treat alike."""

    cells: pd.Series
    groups: np.ndarray  # (cells,)
    truths: np.ndarray  # (groups, rules) whether each rule's atoms on this column hold
    own: np.ndarray  # (rows, rules) the same for each row's present cell
    places: np.ndarray  # (cells,) where each lies, in the column's spreads; NaN without an order
    own_places: np.ndarray  # (rows,)

    @classmethod
    def of(cls, model: RuleList, rows: Rows, name: str) -> Self:
        column, given = model.schema.by_name[name], rows.cells[name]
        if column.kind == "category":
            cells = pd.Series(column.order or column.categories, dtype=object)
        else:
            step, spread = model.measures.get(name) or measure_of(given.line)
            cells = _cells_on_a_line(
                column, [a for a in model.pool.atoms if a.column == name], step
            )
        cells = cells[Cells(column.read(cells)).present].reset_index(drop=True)
        tried = Cells(column.read(cells))

        def places(own: Cells) -> np.ndarray:
            if column.kind != "category":
                return own.line / spread
            ranks = category_places(own.series, column.order)
            return np.where(ranks < 0, np.nan, ranks / max(1, len(column.order) - 1))

        truths, groups = np.unique(_truths(model, name, tried), axis=0, return_inverse=True)
        return cls(cells, groups, truths, _truths(model, name, given), places(tried), places(given))

    def nearest(self, row: int) -> tuple[np.ndarray, np.ndarray]:
        """For each group, its cell that is nearest to the row's, and how far away that is."""
        distances = np.nan_to_num(np.abs(self.places - self.own_places[row]), nan=1.0)
        order = np.lexsort((distances, self.groups))
        best = order[np.unique(self.groups[order], return_index=True)[1]]
        return best, distances[best]


def _truths(model: RuleList, name: str, cells: Cells) -> np.ndarray:
    """(cells, rules): whether all of each rule's atoms on one column hold."""
    everyone = np.ones(len(cells.present), bool)
    held = ((a.holds(cells) for a in rule.atoms if a.column == name) for rule in model.rules)
    return np.column_stack([reduce(np.logical_and, own, everyone) for own in held])


def changes_of(
    model: RuleList, rows: Rows, names: Sequence[str], wanted: int
) -> dict[str, dict[int, Any]]:
    """By column and row, the new cells that give a row the class numbered `wanted`."""
    if texts := [name for name in names if model.schema.kinds[name] == "text"]:
        raise InputError(f"{texts[0]!r} is a text, which has no smallest change. Leave it out.")
    options = [_Options.of(model, rows, name) for name in names]
    if (size := math.prod(len(own.truths) + 1 for own in options)) > MOST_COMBINATIONS:
        raise InputError(
            f"These columns have {size:,} combinations of cells to try, and the limit is "
            f"{MOST_COMBINATIONS:,}. Name fewer columns in change."
        )
    fixed = np.ones((len(rows), len(model.rules)), bool)
    for name in model.schema.kinds.keys() - set(names):
        fixed &= _truths(model, name, rows.cells[name])
    now = reduce(np.logical_and, (own.own for own in options), fixed)

    changes: dict[str, dict[int, Any]] = {name: {} for name in names}
    for row in np.flatnonzero(model.decisions(now) != wanted).tolist() if names else ():
        # Each column keeps its cell, which is its option 0, or takes the nearest of a group.
        holds, changed, distance = fixed[row][None], np.zeros(1), np.zeros(1)
        nearest = [own.nearest(row) for own in options]
        for own, (_, distances) in zip(options, nearest, strict=True):
            truths = np.vstack([own.own[row], own.truths])
            holds = (holds[:, None] & truths).reshape(-1, holds.shape[1])
            changed = np.add.outer(changed, np.arange(len(truths)) > 0).ravel()
            distance = np.add.outer(distance, np.append(0, distances)).ravel()
        if len(turning := np.flatnonzero(model.decisions(holds) == wanted)):
            best = turning[np.lexsort((distance[turning], changed[turning]))[0]]
            picks = np.unravel_index(best, [len(own.truths) + 1 for own in options])
            for name, own, (cells, _), pick in zip(names, options, nearest, picks, strict=True):
                if pick:
                    changes[name][row] = own.cells[cells[pick - 1]]
    return changes


def with_cells(cells: pd.Series, new: dict[int, Any]) -> pd.Series:
    """A user's column with new cells at some places, in its own dtype where that holds them."""
    values, dtype = pd.Series(list(new.values())), cells.dtype
    if isinstance(dtype, pd.DatetimeTZDtype):
        values = values.dt.tz_localize("UTC").dt.tz_convert(dtype.tz)
    elif isinstance(dtype, pd.CategoricalDtype):
        dtype = cells.cat.add_categories(pd.Index(values).difference(dtype.categories)).dtype
    changed = cells.astype(object)
    changed.iloc[list(new)] = values.astype(object).to_numpy()
    try:
        typed = changed.astype(dtype)
    except (TypeError, ValueError, OverflowError):
        return changed.infer_objects()
    exact = (typed.iloc[list(new)].to_numpy(object) == values.to_numpy(object)).all()
    return typed if exact else changed.infer_objects()
