"""The cells that a recourse may propose, in the types and spellings of the user's own column."""

import datetime
import math
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from selor.columns.column import Column
from selor.columns.kinds import as_series, on_number_line
from selor.logic.atom import Atom
from selor.logic.notation import threshold_text
from selor.logic.thresholds import in_own_terms

_DAY = 86_400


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
