"""The cells that recourse may propose for a column: within the user's limits, in their own type."""

import datetime
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api import types
from pandas.tseries.api import guess_datetime_format

from selor.base.parameters import names_in
from selor.columns.categories import MISSING_AMONG_NUMBERS, missing_spellings
from selor.columns.column import Column
from selor.columns.dates import DAY_FIRST, SERIAL_RANGES
from selor.columns.kinds import as_series, category_indices, on_number_line
from selor.columns.names import listed
from selor.errors import InputError
from selor.glassbox.grids import Grid
from selor.rules.atom import Atom
from selor.rules.cuts import from_seconds
from selor.rules.notation import threshold_text

_DAY = 86_400  # seconds
_DIRECTIONS = {"up": 1, "down": -1}
_NO_ANSWERS = (MISSING_AMONG_NUMBERS - {"none", "nil", "na", "nan"}) | {
    *("not given", "not stated", "not known", "not provided", "not specified", "unspecified"),
    *("no answer", "prefer not to say", "(blank)", "(missing)", "blank", "no data"),
    *("refused", "declined", "undisclosed", "not disclosed", "unk", "xna", "don't know"),
}


@dataclass(frozen=True)
class Limit:
    """What the user allows a column to become."""

    bounds: tuple[Any, Any] = (None, None)
    allowed: list[Any] | None = None
    direction: int = 0

    @classmethod
    def of(cls, name: str, given: Any) -> Self:
        if given is None:
            return cls()
        if isinstance(given, str) and given in _DIRECTIONS:
            return cls(direction=_DIRECTIONS[given])
        if isinstance(given, tuple) and len(given) == 2:
            if all(isinstance(end, Real) for end in given) and not given[0] <= given[1]:
                raise InputError(f"The bounds of {name!r} are {given!r}. Give the lower first.")
            return cls(bounds=given)
        is_list = types.is_list_like(given) and not isinstance(given, tuple | Mapping)
        if is_list and (allowed := list(given)) and not any(map(types.is_list_like, allowed)):
            return cls(allowed=allowed)
        raise InputError(
            f"The limit of {name!r} is {given!r}. Give bounds as a pair such as (3000, None), "
            "allowed values as a list such as [36, 60], 'up', 'down', or None for no limit."
        )


def limits_of(change: Any) -> dict[str, Limit]:
    """Check `recourse`'s argument `change`."""
    if isinstance(change, Mapping):
        return {str(name): Limit.of(str(name), given) for name, given in change.items()}
    return dict.fromkeys(names_in(change), Limit())


def positions_of(column: Column, cells: pd.Series) -> np.ndarray:
    """Return where the cells lie in their column's order, or NaN. `cells` have been read."""
    if column.kind != "category":
        return on_number_line(cells)
    ranks = category_indices(cells, _order(column))
    return np.where(ranks < 0, np.nan, ranks)


def _order(column: Column) -> Sequence[Any]:
    return (False, True) if set(map(type, column.categories)) == {bool} else column.order


def _read(column: Column, given: Sequence[Any]) -> pd.Series:
    """Read the values of a limit as cells, and refuse those that the column cannot hold."""
    try:
        cells = as_series(column.read(pd.Series(list(given))))
    except InputError as error:
        raise InputError(
            f"The limit of {column.name!r} has {listed(given)}, but the column holds "
            f"{column.kind}s. Write the limit as its cells are written."
        ) from error
    wrong = cells.isna() | (column.kind == "category" and ~cells.isin(column.categories))
    if wrong.any():
        known = f" It has {listed(column.categories)}." if column.categories else ""
        raise InputError(
            f"The limit of {column.name!r} has {given[int(wrong.argmax())]!r}, which is no value "
            f"of that column.{known}"
        )
    return cells


def bounds_of(column: Column, limit: Limit) -> tuple[float, float]:
    """Return a limit's bounds as positions."""
    ordered = column.kind != "category" or _order(column)
    if not ordered and (limit.direction or limit.bounds != (None, None)):
        raise InputError(
            f"{column.name!r} has no order, so it takes no bounds and no direction. Give its "
            f"allowed values as a list, such as {list(column.categories[:2])}."
        )
    low, high = (
        default
        if end is None or end == default
        else float(positions_of(column, _read(column, [end]))[0])
        for end, default in zip(limit.bounds, (-np.inf, np.inf), strict=True)
    )
    if low > high:
        raise InputError(f"The bounds of {column.name!r} are {limit.bounds}. Give the lower first.")
    return low, high


def cells_to_try(
    column: Column, atoms: Sequence[Atom], grid: Grid | None, limit: Limit, original: pd.Series
) -> pd.Series:
    """Return the allowed values, the categories, or cells on both sides of each cut and bound."""
    low, high = bounds_of(column, limit)
    allowed = None if limit.allowed is None else _read(column, limit.allowed)
    if grid is None:
        cells = _spelt(column, _answers(column) if allowed is None else allowed, original)
    elif allowed is not None:
        cells = _in_original_type(on_number_line(allowed), column, original)
    elif isinstance(original.dtype, pd.CategoricalDtype) and grid.low is None:
        cells = pd.Series(original.dtype.categories)
    else:
        values = [atom.value for atom in atoms if atom.value is not None]
        cuts = on_number_line(_read(Column("", column.kind), values)) if values else np.zeros(0)
        near = grid.near([*cuts, *filter(np.isfinite, (low, high))])
        near = near[(near >= 0) & (near < _DAY)] if column.kind == "time" else near
        cells = _in_original_type(near, column, original)
    read = as_series(column.read(cells))
    positions = positions_of(column, read)
    kept = read.notna().to_numpy() & ~(positions < low) & ~(positions > high)
    if grid and allowed is not None:
        kept &= np.isin(positions, on_number_line(allowed))
    return cells[kept]


def _answers(column: Column) -> list[Any]:
    """Return a column's categories, the most frequent first, without any that says "missing"."""
    blanks = missing_spellings(list(map(str, column.categories)))
    texts = ((value, str(value).strip()) for value in column.categories)
    return [v for v, text in texts if text not in blanks and text.lower() not in _NO_ANSWERS]


def _spelt(column: Column, categories: Any, original: pd.Series) -> pd.Series:
    """Return the categories as the user's column spells them."""
    distinct = original.dropna().drop_duplicates()
    if isinstance(original.dtype, pd.CategoricalDtype):
        distinct = pd.Series(original.dtype.categories)
    spellings = dict(zip(as_series(column.read(distinct)), distinct, strict=True))
    return pd.Series([spellings.get(value, value) for value in categories], dtype=object)


def _in_original_type(line: np.ndarray, column: Column, original: pd.Series) -> pd.Series:
    cells = pd.Series(line)
    if column.kind != "number":
        cells = pd.Series([from_seconds(seconds, column.kind) for seconds in line])
    dtype, sample = original.dtype, next(iter(original.dropna()), None)
    if cells.empty:
        return cells.astype(object)
    if isinstance(sample, pd.Period):
        return cells.dt.to_period(sample.freq)
    if isinstance(sample, datetime.datetime) and sample.tzinfo:
        return cells.dt.tz_localize("UTC").dt.tz_convert(sample.tzinfo)
    if type(sample) is datetime.date:
        return cells.dt.date
    if isinstance(sample, Decimal):
        return cells.map(lambda number: Decimal(repr(number)))
    if column.kind == "date" and isinstance(sample, str | Real):
        return _dates_like(sample, cells, column)
    if isinstance(sample, str):
        return cells.map(lambda cell: _as_text(cell, column)).astype("str")
    if isinstance(sample, Integral) and not (line % 1).any():
        return cells.astype(np.int64)
    return cells.astype(dtype) if str(dtype).lower() == "float32" else cells


def _dates_like(sample: Any, dates: pd.Series, column: Column) -> pd.Series:
    """Write dates in the form of a sample, such as 31/01/2024, 20240131 or a spreadsheet's day."""
    text = str(sample).removesuffix(".0")
    writers: list[Callable[[pd.Series], pd.Series]] = []
    with warnings.catch_warnings(action="ignore"):  # of a year that comes before the day
        if form := guess_datetime_format(text, column.convention == DAY_FIRST):
            writers.append(lambda cells: cells.dt.strftime(form))
    for unit, (_, _, origin) in SERIAL_RANGES.items():
        start, length = pd.Timestamp(0 if origin == "unix" else origin), pd.Timedelta(1, unit)
        writers.append(partial(_serial_numbers, start=start, length=length))
    read = as_series(column.read(pd.Series([sample])))
    for write in writers:
        with suppress(ValueError):
            if write(read).iloc[0] == text and as_series(column.read(write(dates))).equals(
                dates.astype(read.dtype)
            ):
                return write(dates) if isinstance(sample, str) else pd.to_numeric(write(dates))
    return dates.map(threshold_text).astype("str")


def _serial_numbers(dates: pd.Series, start: pd.Timestamp, length: pd.Timedelta) -> pd.Series:
    return ((dates - start) / length).astype("str").str.removesuffix(".0")


def _as_text(cell: Any, column: Column) -> str:
    """Write a cell with the signs that the column had at fit."""
    if column.kind != "number":
        return threshold_text(cell)
    form, percent = column.odd_spelling, "%" * ("%" in column.odd_spelling)
    grouping = "," * (column.convention == "." and "," in form)
    text = f"{Decimal(repr(cell)).scaleb(2 * len(percent)).normalize():{grouping}f}"
    sign = column.sign or "$" * ("$" in form)
    return sign + text.replace(".", column.convention or ".") + percent + column.unit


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
