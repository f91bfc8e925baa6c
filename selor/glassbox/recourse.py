"""Find the fewest and smallest changes to a row that turn its decision, by exhaustive search.

Only the side of each cut matters, so a column has few cells worth trying: the nearest on either
side. They are proposed in the dtype and spelling of the user's column.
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
from selor.columns.kinds import as_series, category_indices, on_number_line
from selor.data.rows import Cells, Rows
from selor.errors import InputError
from selor.glassbox.model import GlassboxModel, step_and_spread
from selor.rules.atom import Atom
from selor.rules.cuts import from_seconds
from selor.rules.notation import threshold_text

MOST_COMBINATIONS = 100_000
_DAY = 86_400  # seconds


@dataclass(frozen=True)
class _Options:
    """The cells that one column may take, in groups that all the rules treat alike."""

    cells: pd.Series
    groups: np.ndarray  # (cells,)
    truths: np.ndarray  # (groups, rules) whether each rule's atoms on this column hold
    row_truths: np.ndarray  # (rows, rules) the same for each row's current cell
    positions: np.ndarray  # (cells,) in standard deviations or share of the levels; else NaN
    row_positions: np.ndarray  # (rows,)

    @classmethod
    def of(cls, model: GlassboxModel, rows: Rows, name: str) -> Self:
        column, current = model.schema.by_name[name], rows.cells[name]
        step, spread = 1.0, 1.0
        if column.kind != "category":
            step, spread = model.measures.get(name) or step_and_spread(current.line, column.kind)
        atoms = [atom for atom in model.pool.atoms if atom.column == name]
        cells = cells_to_try(column, atoms, step, pd.Series(rows.given[name]))
        tried = Cells(column.read(cells), categories=column.categories)

        def locate(values: Cells) -> np.ndarray:
            if column.kind != "category":
                return values.line / spread
            ranks = category_indices(values.series, column.order)
            return np.where(ranks < 0, np.nan, ranks / max(1, len(column.order) - 1))

        truths, groups = np.unique(_truths(model, name, tried), axis=0, return_inverse=True)
        row_truths = _truths(model, name, current)
        return cls(cells, groups, truths, row_truths, locate(tried), locate(current))

    def nearest(self, row: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the index of each group's cell that is nearest to the row's, and its distance."""
        distances = np.nan_to_num(np.abs(self.positions - self.row_positions[row]), nan=1.0)
        order = np.lexsort((distances, self.groups))
        best = order[np.unique(self.groups[order], return_index=True)[1]]
        return best, distances[best]


def _truths(model: GlassboxModel, name: str, cells: Cells) -> np.ndarray:
    """Return a (cells, rules) matrix of whether all of a rule's atoms on one column hold."""
    everyone = np.ones(len(cells.present), bool)
    by_rule = ((a.holds(cells) for a in rule.atoms if a.column == name) for rule in model.rules)
    return np.column_stack([reduce(np.logical_and, truths, everyone) for truths in by_rule])


def find_recourse(
    model: GlassboxModel, rows: Rows, names: Sequence[str], wanted: int
) -> dict[str, dict[int, Any]]:
    """Return the new cells, by column and row, that move each row to the class index `wanted`."""
    if texts := [name for name in names if model.schema.kinds[name] == "text"]:
        raise InputError(f"{texts[0]!r} is a text, which has no smallest change. Leave it out.")
    options = [_Options.of(model, rows, name) for name in names]
    if (size := math.prod(len(column.truths) + 1 for column in options)) > MOST_COMBINATIONS:
        raise InputError(
            f"These columns have {size:,} combinations of cells to try, and the limit is "
            f"{MOST_COMBINATIONS:,}. Name fewer columns in change."
        )
    fixed = np.ones((len(rows), len(model.rules)), bool)
    for name in model.schema.kinds.keys() - set(names):
        fixed &= _truths(model, name, rows.cells[name])
    current = reduce(np.logical_and, (column.row_truths for column in options), fixed)

    changes: dict[str, dict[int, Any]] = {name: {} for name in names}
    for row in np.flatnonzero(model.decisions(current) != wanted).tolist() if names else ():
        # Each column keeps its cell, which is its option 0, or takes the nearest of a group.
        holds, changed, distance = fixed[row][None], np.zeros(1), np.zeros(1)
        nearest = [column.nearest(row) for column in options]
        for column, (_, distances) in zip(options, nearest, strict=True):
            truths = np.vstack([column.row_truths[row], column.truths])
            holds = (holds[:, None] & truths).reshape(-1, holds.shape[1])
            changed = np.add.outer(changed, np.arange(len(truths)) > 0).ravel()
            distance = np.add.outer(distance, np.append(0, distances)).ravel()
        if len(turning := np.flatnonzero(model.decisions(holds) == wanted)):
            best = turning[np.lexsort((distance[turning], changed[turning]))[0]]
            picks = np.unravel_index(best, [len(column.truths) + 1 for column in options])
            for name, column, (cells, _), pick in zip(names, options, nearest, picks, strict=True):
                if pick:
                    changes[name][row] = column.cells.iloc[cells[pick - 1]]
    return changes


def cells_to_try(
    column: Column, atoms: Sequence[Atom], step: float, original: pd.Series
) -> pd.Series:
    """Return a column's categories, or the cells on both sides of each of the atoms' cuts."""
    dtype = original.dtype
    if isinstance(dtype, pd.CategoricalDtype) and (dtype.ordered or column.kind != "category"):
        cells = pd.Series(dtype.categories)
    elif column.kind == "category":
        cells = _categories(column, original)
    else:
        cells = _in_original_type(_around_cuts(column, atoms, step), column, original)
    return cells[as_series(column.read(cells)).notna().to_numpy()]


def _categories(column: Column, original: pd.Series) -> pd.Series:
    distinct = original.dropna().drop_duplicates()
    spellings = dict(zip(as_series(column.read(distinct)), distinct, strict=True))
    categories = column.order or column.categories
    return pd.Series([spellings.get(value, value) for value in categories], dtype=object)


def _around_cuts(column: Column, atoms: Sequence[Atom], step: float) -> pd.Series:
    values = pd.Series([atom.value for atom in atoms if atom.value is not None])
    cuts = on_number_line(as_series(Column("", column.kind).read(values))) if len(values) else [0.0]
    steps = np.add.outer([-1, 0, 1], np.ceil(np.divide(cuts, step).round(6)))
    near = np.union1d(cuts, (steps * step).round(max(0, -math.floor(math.log10(step)))))
    if column.kind == "number":
        return pd.Series(near)
    near = near[(near >= 0) & (near < _DAY)] if column.kind == "time" else near
    return pd.Series([from_seconds(seconds, column.kind) for seconds in near])


def _in_original_type(cells: pd.Series, column: Column, original: pd.Series) -> pd.Series:
    dtype, sample = original.dtype, next(iter(original.dropna()), None)
    if isinstance(dtype, pd.PeriodDtype):
        return pd.concat([cells.dt.to_period(dtype.freq) + shift for shift in (-1, 0, 1)])
    if isinstance(sample, datetime.datetime) and sample.tzinfo:
        return cells.dt.tz_localize("UTC").dt.tz_convert(sample.tzinfo)
    if type(sample) is datetime.date:
        return pd.concat([cells.dt.date, cells.dt.ceil("D").dt.date])
    if isinstance(sample, Decimal):
        return cells.map(lambda number: Decimal(repr(number)))
    if isinstance(sample, str):
        return cells.map(lambda cell: _as_text(cell, column)).astype("str")
    return cells.astype(dtype) if str(dtype).lower() == "float32" else cells


def _as_text(cell: Any, column: Column) -> str:
    if column.kind != "number":
        return threshold_text(cell)
    text = np.format_float_positional(cell, trim="-")
    return text.replace(".", column.convention or ".") + column.unit


def replace_cells(cells: pd.Series, new: dict[int, Any]) -> pd.Series:
    """Return a copy of a column with new cells at some positions, in its dtype if they fit it."""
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
