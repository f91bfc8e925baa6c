"""The fewest and smallest changes of some columns that turn a decision, found by trying all.

Only the side of each cut matters, so a column has a few cells worth trying: the nearest on each.

The cells that a recourse may propose, in the types and spellings of the user's own column.
"""

import datetime
import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import reduce
from typing import Any, Self

import numpy as np
import pandas as pd

from selor.columns.column import Column
from selor.columns.kinds import as_series, category_places, on_number_line
from selor.data.rows import Cells, Rows
from selor.errors import InputError
from selor.glassbox.model import GlassboxModel, measure_of
from selor.rules.atom import Atom
from selor.rules.cuts import in_own_terms
from selor.rules.notation import threshold_text

MOST_COMBINATIONS = 100_000


_DAY = 86_400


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
    def of(cls, model: GlassboxModel, rows: Rows, name: str) -> Self:
        column, given = model.schema.by_name[name], rows.cells[name]
        step, spread = 1.0, 1.0
        if column.kind != "category":
            step, spread = model.measures.get(name) or measure_of(given.line, column.kind)
        atoms = [atom for atom in model.pool.atoms if atom.column == name]
        cells = cells_to_try(column, atoms, step, pd.Series(rows.given[name]))
        tried = Cells(column.read(cells), categories=column.categories)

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


def _truths(model: GlassboxModel, name: str, cells: Cells) -> np.ndarray:
    """(cells, rules): whether all of each rule's atoms on one column hold."""
    everyone = np.ones(len(cells.present), bool)
    held = ((a.holds(cells) for a in rule.atoms if a.column == name) for rule in model.rules)
    return np.column_stack([reduce(np.logical_and, own, everyone) for own in held])


def changes_of(
    model: GlassboxModel, rows: Rows, names: Sequence[str], wanted: int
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
                    changes[name][row] = own.cells.iloc[cells[pick - 1]]
    return changes


def cells_to_try(column: Column, atoms: Sequence[Atom], step: float, like: pd.Series) -> pd.Series:
    """A column's categories, or the cells on both sides of each of the atoms' cuts."""
    dtype = like.dtype
    if isinstance(dtype, pd.CategoricalDtype) and (dtype.ordered or column.kind != "category"):
        cells = pd.Series(dtype.categories)
    elif column.kind == "category":
        cells = _categories(column, like)
    else:
        cells = _typed(_around_cuts(column, atoms, step), column, like)
    return cells[as_series(column.read(cells)).notna().to_numpy()]


def _categories(column: Column, like: pd.Series) -> pd.Series:
    given = like.dropna().drop_duplicates()
    spelt = dict(zip(as_series(column.read(given)), given, strict=True))
    return pd.Series(
        [spelt.get(own, own) for own in column.order or column.categories], dtype=object
    )


def _around_cuts(column: Column, atoms: Sequence[Atom], step: float) -> pd.Series:
    values = pd.Series([atom.value for atom in atoms if atom.value is not None])
    cuts = on_number_line(as_series(Column("", column.kind).read(values))) if len(values) else [0.0]
    steps = np.add.outer([-1, 0, 1], np.ceil(np.divide(cuts, step).round(6)))
    near = np.union1d(cuts, (steps * step).round(max(0, -math.floor(math.log10(step)))))
    if column.kind == "number":
        return pd.Series(near)
    near = near[(near >= 0) & (near < _DAY)] if column.kind == "time" else near
    return pd.Series([in_own_terms(seconds, column.kind) for seconds in near])


def _typed(cells: pd.Series, column: Column, like: pd.Series) -> pd.Series:
    dtype, sample = like.dtype, next(iter(like.dropna()), None)
    if isinstance(dtype, pd.PeriodDtype):
        return pd.concat([cells.dt.to_period(dtype.freq) + shift for shift in (-1, 0, 1)])
    if isinstance(sample, datetime.datetime) and sample.tzinfo:
        return cells.dt.tz_localize("UTC").dt.tz_convert(sample.tzinfo)
    if type(sample) is datetime.date:
        return pd.concat([cells.dt.date, cells.dt.ceil("D").dt.date])
    if isinstance(sample, Decimal):
        return cells.map(lambda number: Decimal(repr(number)))
    if isinstance(sample, str):
        return cells.map(lambda cell: _spelt(cell, column)).astype("str")
    return cells.astype(dtype) if str(dtype).lower() == "float32" else cells


def _spelt(cell: Any, column: Column) -> str:
    if column.kind != "number":
        return threshold_text(cell)
    text = np.format_float_positional(cell, trim="-")
    return text.replace(".", column.convention or ".") + column.unit


def with_cells(cells: pd.Series, new: dict[int, Any]) -> pd.Series:
    """A user's column with new cells at some places, in its own dtype where that holds them."""
    values, dtype = pd.Series(list(new.values()), dtype=object), cells.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        added = [value for value in values.unique() if value not in dtype.categories]
        dtype = cells.cat.add_categories(added).dtype if added else dtype
    changed = cells.astype(object)
    changed.iloc[list(new)] = values.to_numpy()
    with suppress(TypeError, ValueError, OverflowError):
        typed = changed.astype(dtype)
        if (typed.iloc[list(new)].to_numpy(object) == values.to_numpy()).all():
            return typed
    return changed.infer_objects()
