"""The kinds of column, and the standard form to which each kind's cells are converted."""

import datetime
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types

Kind = Literal["number", "category", "date", "time", "duration", "text"]
ORDERED_KINDS: tuple[Kind, ...] = ("number", "date", "time", "duration")
Category = str | bool | int | float

TIME = pd.ArrowDtype(pa.time64("us"))
ISO_DATE = r"\d{4}-\d\d-\d\d(?:[T ]\d\d:[\d:.+Z-]+)?"


def plain(value: Any) -> Category:
    """Return a category as a value that JSON keeps unchanged."""
    if type(value) is str:
        return value
    if isinstance(value, np.bool_ | np.number | np.str_):
        value = value.item()
    return value if isinstance(value, str | bool | int | float) else str(value)


class Coded(NamedTuple):
    """Categorical cells, like a `pd.Categorical` but much faster to create."""

    codes: np.ndarray  # each cell's index into `values`; -1 if it is missing
    values: list[Any]

    def to_pandas(self) -> pd.Categorical:
        values = pd.Index(np.fromiter(self.values, object), dtype=object, copy=False)
        dtype = pd.CategoricalDtype(values)
        return pd.Categorical.from_codes(self.codes, dtype=dtype, validate=False)


def coded(values: list[Any]) -> Coded:
    """Encode values by their order of first appearance. None is a missing cell."""
    indices: dict[Any, int] = {}
    codes = [-1 if value is None else indices.setdefault(value, len(indices)) for value in values]
    return Coded(np.array(codes, np.intp), list(indices))


def recoded(codes: np.ndarray, values: list[Any]) -> Coded:
    """Replace each code by `values[code]`, and encode the result."""
    renumbered, distinct = coded([*values, None])
    return Coded(renumbered[codes], distinct)


def categories_of(cells: pd.Series) -> Coded:
    if isinstance(array := cells.array, pd.Categorical):
        codes, used = pd.factorize(array.codes)
        levels = array.categories.tolist()
        return recoded(codes, [None if code < 0 else plain(levels[code]) for code in used.tolist()])
    codes, values = array.factorize()
    return recoded(codes, list(map(plain, values.tolist())))


def category_indices(cells: pd.Series, known: Iterable[Any]) -> np.ndarray:
    """Return each converted cell's index in `known`, or -1 if it is missing or unknown."""
    indices = pd.Index(list(known), dtype=object).get_indexer(cells.cat.categories)
    return np.append(indices, -1).astype(np.int32)[np.asarray(cells.cat.codes)]


def order_of(cells: pd.Series) -> tuple[Category, ...]:
    """Return the levels of ordered categories or intervals, lowest first; otherwise none."""
    if isinstance(cells.dtype, pd.IntervalDtype):
        cells = cells.astype("category").cat.as_ordered()
    elif getattr(getattr(cells.dtype, "pyarrow_dtype", None), "ordered", False):
        cells = pa.array(cells).to_pandas()
    ordered = isinstance(cells.dtype, pd.CategoricalDtype) and cells.dtype.ordered
    return tuple(map(plain, cells.cat.categories.tolist())) if ordered else ()


def as_printed(singles: np.ndarray) -> np.ndarray:
    """Widen float32 values through their printed form, or else 0.7 would satisfy `< 0.7`."""
    return pa.array(singles).cast(pa.string()).cast(pa.float64()).to_numpy().copy()


def is_single(dtype: Any) -> bool:
    return str(dtype).lower() in ("float32", "float[pyarrow]")


def _numbers(cells: pd.Series) -> np.ndarray | None:
    if isinstance(cells.dtype, np.dtype) and (cells.dtype.kind in "iu" or cells.dtype == float):
        return np.array(cells.values, np.float64)
    if cells.dtype.kind in "mMc" and cells.notna().any():
        raise ValueError(f"it holds {cells.dtype}")
    if is_single(cells.dtype):
        return as_printed(cells.to_numpy(dtype=np.float32, na_value=np.nan))
    if types.is_numeric_dtype(cells):
        return cells.to_numpy(dtype=np.float64, na_value=np.nan, copy=True)
    if set(map(type, cells.dropna())) <= {float, int, bool}:
        return cells.astype(object).to_numpy(dtype=np.float64, na_value=np.nan)
    return None


def iso_dates(cells: pd.Series, errors: Literal["raise", "coerce"] = "raise") -> np.ndarray:
    moments = pd.to_datetime(cells, errors, utc=True, format="ISO8601")
    return moments.dt.tz_localize(None).dt.as_unit("us").to_numpy()


def _dates(cells: pd.Series, from_numbers: bool) -> np.ndarray | None:
    if types.is_numeric_dtype(cells) and cells.notna().any():
        if from_numbers:
            return None
        raise ValueError("it holds numbers")
    inferred = types.infer_dtype(cells.dropna())
    if inferred == "period":
        cells = cells.infer_objects().dt.start_time
    elif inferred == "date":
        cells = cells.map(datetime.date.isoformat, na_action="ignore")
    elif inferred == "string" and cells.dropna().str.fullmatch(ISO_DATE).all():
        dates = iso_dates(cells, "coerce")  # many times faster than trying every spelling
        return dates if np.isnat(dates).sum() == cells.isna().sum() else None
    elif inferred in ("string", "mixed", "mixed-integer"):
        return None
    return iso_dates(cells)


def typed_cells(cells: pd.Series, kind: Kind, dates_from_numbers: bool) -> np.ndarray | None:
    """Return numbers, naive UTC dates or durations, or None if the cells need parsing as text."""
    if isinstance(cells.dtype, pd.CategoricalDtype):
        cells = cells.astype(object)
    if kind == "duration" and cells.dtype.kind == "m":
        return cells.astype("m8[us]").to_numpy()
    if kind == "date":
        return _dates(cells, dates_from_numbers)
    return _numbers(cells) if kind == "number" else None


def times_of_day(elapsed: np.ndarray) -> Any:
    """Convert durations since midnight to an array of clock times."""
    counts = pa.array(elapsed.astype("m8[us]").view(np.int64), mask=np.isnat(elapsed))
    return pd.arrays.ArrowExtensionArray(counts.cast(TIME.pyarrow_dtype))


def as_series(cells: Any) -> pd.Series:
    """Wrap converted cells, which may be an array, a `Coded` or a series, in a series."""
    return pd.Series(cells.to_pandas() if isinstance(cells, Coded) else cells, copy=False)


def kind_of_ordered(cells: pd.Series) -> Kind:
    """Return which of `ORDERED_KINDS` the converted cells have."""
    if cells.dtype == TIME:
        return "time"
    code = cells.dtype.kind
    return "date" if code == "M" else "duration" if code == "m" else "number"


def on_number_line(cells: pd.Series) -> np.ndarray:
    """Return converted numbers as they are, other `ORDERED_KINDS` as seconds, and NaN if missing.

    Dates count from 1970, and clock times from midnight.
    """
    match kind_of_ordered(cells):
        case "date":
            elapsed = cells.to_numpy("datetime64[us]") - np.datetime64(0, "us")
        case "duration":
            elapsed = cells.to_numpy("timedelta64[us]")
        case "time":
            return np.asarray(pa.array(cells).cast(pa.int64()), np.float64) / 1e6
        case _:
            return cells.to_numpy(np.float64)
    return elapsed / np.timedelta64(1, "s")
