"""A column's cells in the one form that its kind has, whatever dtype they come in."""

import datetime
import logging
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types

from selor.errors import InputError
from selor.io.reading.names import counted, listed
from selor.io.reading.numbers import POINT
from selor.io.reading.values import Values

log = logging.getLogger(__name__)

Kind = Literal["number", "category", "date", "time", "duration", "text"]
ON_A_LINE: tuple[Kind, ...] = ("number", "date", "time", "duration")
Category = str | bool | int | float

STRAY_SHARE = 0.1  # of a column's cells, which may be unreadable and then count as missing
_TIME = pd.ArrowDtype(pa.time64("us"))


def plain(value: Any) -> Category:
    """A category as a value that JSON keeps unchanged."""
    if type(value) is str:
        return value
    if isinstance(value, np.bool_ | np.number | np.str_):
        value = value.item()
    return value if isinstance(value, str | bool | int | float) else str(value)


class Coded(NamedTuple):
    """Categories. It is a `pd.Categorical` that takes no time to make."""

    codes: np.ndarray  # each cell's place among the values; -1 if it is missing
    values: list[Any]

    def to_pandas(self) -> pd.Categorical:
        values = pd.Index(np.fromiter(self.values, object), dtype=object, copy=False)
        dtype = pd.CategoricalDtype(values)
        return pd.Categorical.from_codes(self.codes, dtype=dtype, validate=False)


def coded(values: list[Any]) -> Coded:
    """The values that occur, in the order in which they first do. None is a missing cell."""
    places: dict[Any, int] = {}
    codes = [-1 if value is None else places.setdefault(value, len(places)) for value in values]
    return Coded(np.array(codes, np.intp), list(places))


def recoded(codes: np.ndarray, values: list[Any]) -> Coded:
    """The cells with `values[code]` in place of each code."""
    renumbered, distinct = coded([*values, None])
    return Coded(renumbered[codes], distinct)


def _categories(cells: pd.Series) -> Coded:
    if isinstance(given := cells.array, pd.Categorical):
        codes, used = pd.factorize(given.codes)
        known = given.categories.tolist()
        return recoded(codes, [None if code < 0 else plain(known[code]) for code in used.tolist()])
    codes, values = given.factorize()
    return recoded(codes, list(map(plain, values.tolist())))


def spelt_values(cells: pd.Series) -> Values:
    """Any cells as the reader of files takes them."""
    return Values(cells.astype("str").fillna("").str.strip())


def _read_spelt(cells: pd.Series, kind: Kind) -> np.ndarray:
    """Read cells from their spelling, as in a file. A few unreadable ones become missing."""
    values = spelt_values(cells)
    parsed = values.parsed(kind)
    found = parsed.resolve(POINT)
    if kind == "number":
        truths = values.texts.str.lower().map(
            {"true": 1, "false": 0, "inf": np.inf, "-inf": -np.inf}
        )
        found = np.where(truths.notna(), truths.to_numpy(np.float64), found)
        if (doubtful := parsed.ambiguous & values.texts.str.contains(",").to_numpy()).any():
            raise ValueError(f"the comma in {listed(values.texts[doubtful], 1)} is ambiguous")
    if (strays := values.filled & pd.isna(found)).any():
        count, examples = values.rows(strays), listed(values.texts[strays], 3)
        if count > STRAY_SHARE * values.rows(values.filled):
            raise ValueError(f"it holds {examples}")
        log.warning(
            f"Read as missing in {cells.name!r}, for not being a {kind}: "
            f"{counted(count, 'cell')}, such as {examples}."
        )
    return found[values.codes]


def as_printed(singles: np.ndarray) -> np.ndarray:
    """Single precision through its printed form, or 0.7 would satisfy `< 0.7`."""
    return pa.array(singles).cast(pa.string()).cast(pa.float64()).to_numpy().copy()


def is_single(dtype: Any) -> bool:
    return str(dtype).lower() in ("float32", "float[pyarrow]")


def _numbers(cells: pd.Series) -> np.ndarray:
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
    return _read_spelt(cells, "number")


def _dates(cells: pd.Series) -> pd.Series:
    if types.is_numeric_dtype(cells) and cells.notna().any():
        raise ValueError("it holds numbers")
    found = types.infer_dtype(cells.dropna())
    if found == "period":
        cells = cells.infer_objects().dt.start_time
    elif found == "date":
        cells = cells.map(datetime.date.isoformat, na_action="ignore")
    elif found in ("string", "mixed"):
        values = spelt_values(cells)
        cells = cells.where(values.filled[values.codes])
    return pd.to_datetime(cells, utc=True, format="ISO8601").dt.tz_localize(None).dt.as_unit("us")


def _durations(cells: pd.Series) -> np.ndarray:
    if cells.dtype.kind == "m":
        return cells.astype("m8[us]").to_numpy()
    return _read_spelt(cells, "duration")


def times_of_day(elapsed: np.ndarray) -> Any:
    """The array of clock times that lie these durations after midnight."""
    counts = pa.array(elapsed.astype("m8[us]").view(np.int64), mask=np.isnat(elapsed))
    return pd.arrays.ArrowExtensionArray(counts.cast(_TIME.pyarrow_dtype))


def converted(cells: pd.Series, kind: Kind) -> Any:
    """What `convert` gives: numbers as a NumPy array, categories `Coded`, the rest in a series."""
    if kind == "category":
        return _categories(cells)
    if kind == "text":
        return cells.astype("str")
    if isinstance(cells.dtype, pd.CategoricalDtype):
        cells = cells.astype(object)
    try:
        if kind == "time":
            return cells if cells.dtype == _TIME else times_of_day(_read_spelt(cells, kind))
        return {"number": _numbers, "date": _dates, "duration": _durations}[kind](cells)
    except (ValueError, TypeError) as error:
        raise InputError(
            f"Column {cells.name!r} must hold a {kind} in each cell, or be missing there "
            f"({str(error).splitlines()[0]}). Convert or clear the other cells."
        ) from error


def convert(cells: pd.Series, kind: Kind) -> pd.Series:
    """Cells as float64, plain categories, naive UTC dates, clock times, durations or strings."""
    return as_series(converted(cells, kind))


def as_series(cells: Any) -> pd.Series:
    return pd.Series(cells.to_pandas() if isinstance(cells, Coded) else cells, copy=False)


def converted_list(cells: list[Any], kind: Kind, name: str) -> Any:
    """`converted` for Python's values, of which plain numbers and strings need no pandas."""
    found = set(map(type, cells))
    if kind == "number" and found <= {int, float, np.int64, np.float64}:
        return np.array(cells, np.float64)
    if kind == "category" and found == {str}:
        return coded(cells)
    return converted(pd.Series(cells, name=name), kind)


def kind_on_line(cells: pd.Series) -> Kind:
    """Which of `ON_A_LINE` converted cells are."""
    if cells.dtype == _TIME:
        return "time"
    return (
        "date" if cells.dtype.kind == "M" else "duration" if cells.dtype.kind == "m" else "number"
    )


def on_number_line(cells: pd.Series) -> np.ndarray:
    """Converted numbers as they are, and the rest of `ON_A_LINE` as seconds; NaN if missing.

    Dates count from 1970, and clock times from midnight.
    """
    match kind_on_line(cells):
        case "date":
            elapsed = cells.to_numpy("datetime64[us]") - np.datetime64(0, "us")
        case "duration":
            elapsed = cells.to_numpy("timedelta64[us]")
        case "time":
            return np.asarray(pa.array(cells).cast(pa.int64()), np.float64) / 1e6
        case _:
            return cells.to_numpy(np.float64)
    return elapsed / np.timedelta64(1, "s")
