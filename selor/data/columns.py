"""Column kinds, and the conversion of whatever a user passes to a frame of those kinds."""

import datetime
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types

from selor.errors import InputError, suggest

Kind = Literal["number", "category", "date", "text"]

DEFAULT_TEXT_COLUMN = "text"
_UNSPACED = "[\u3040-\u30ff\u3400-\u9fff]"  # Japanese and Chinese, where a word is about 2 signs


def looks_like_text(cells: pd.Series) -> bool:
    """Whether strings are free text rather than categories: several words, and varied."""
    present = cells.dropna().astype(str)
    present = present[present != ""]
    distinct = present.drop_duplicates()
    if len(distinct) <= 100 and len(distinct) <= len(present) / 2:
        return False
    sample = distinct.iloc[:: max(1, len(distinct) // 1000)]
    words = (sample.str.count(r"\S+") + sample.str.count(_UNSPACED) / 2).mean()
    return bool(words >= 6 or (words >= 2.5 and len(distinct) > len(present) / 2))


def as_frame(X: Any, single: str | None = None) -> pd.DataFrame:
    """X as a pandas frame with string headers. `single` names a lone column of strings."""
    if hasattr(X, "toarray"):
        raise InputError(
            "Sparse input is not supported. Pass the raw table or texts, or use X.toarray()."
        )
    if hasattr(X, "to_pandas"):
        X = X.to_pandas()
    if isinstance(X, pd.DataFrame):
        frame = X.reset_index(drop=True)
        frame.columns = pd.Index(names := [str(name) for name in X.columns.tolist()])
        if len(set(names)) < len(names):
            repeated = frame.columns[frame.columns.duplicated()][0]
            raise InputError(f"The column {repeated!r} occurs twice. Rename or drop one.")
        return frame
    cells = np.asarray(X, dtype=object if isinstance(X, list | tuple) else None)
    if cells.ndim == 2:
        return pd.DataFrame(cells, columns=[f"x{i}" for i in range(cells.shape[1])])
    if cells.ndim == 1 and types.infer_dtype(cells[pd.notna(cells)]) in ("string", "empty"):
        name = single or getattr(X, "name", None) or DEFAULT_TEXT_COLUMN
        return pd.DataFrame({str(name): cells})
    raise InputError(
        f"X has {cells.ndim} dimension(s). Reshape your data to a DataFrame, a 2-D array, or a "
        "list of strings; a single text goes in a list of one."
    )


def require_columns(frame: pd.DataFrame, names: Iterable[str]) -> None:
    for name in names:
        if name not in frame.columns:
            raise InputError(f"There is no column {name!r}. {suggest(name, frame.columns)}")


def _infer_kind(cells: pd.Series, detect_text: bool) -> Kind:
    found = types.infer_dtype(cells.dropna())
    if found == "complex":
        raise InputError(f"Complex data not supported: column {cells.name!r}. Use real numbers.")
    if found in ("integer", "floating", "mixed-integer-float", "decimal"):
        return "number"
    if found in ("datetime64", "datetime", "date"):
        return "date"
    return "text" if found == "string" and detect_text and looks_like_text(cells) else "category"


def _plain(value: Any) -> str | bool | int | float:
    """A category as a value that JSON keeps unchanged."""
    if type(value) is str:
        return value
    if isinstance(value, np.bool_ | np.number | np.str_):
        value = value.item()
    return value if isinstance(value, str | bool | int | float) else str(value)


def _categories(cells: pd.Series) -> pd.Categorical:
    """The values that occur, in the order in which they first do."""
    if isinstance(given := cells.array, pd.Categorical):
        codes, values = given.codes, given.categories
        used = pd.unique(codes[codes >= 0])
    else:
        codes, values = pd.factorize(cells)
        used = np.arange(len(values))
    places: dict[Any, int] = {}
    renumbered = np.full(len(values) + 1, -1)
    renumbered[used] = [places.setdefault(_plain(v), len(places)) for v in values[used].tolist()]
    dtype = pd.CategoricalDtype(pd.Index(np.fromiter(places, object), dtype=object, copy=False))
    return pd.Categorical.from_codes(renumbered[codes], dtype=dtype, validate=False)


def _numbers(cells: pd.Series) -> np.ndarray:
    if isinstance(cells.dtype, np.dtype) and (cells.dtype.kind in "iu" or cells.dtype == float):
        return cells.to_numpy().astype(np.float64)
    numbers = pd.to_numeric(cells)
    if str(numbers.dtype).lower() not in ("float32", "float[pyarrow]"):
        return numbers.to_numpy(dtype=np.float64, na_value=np.nan, copy=True)
    # Through its printed form, or a single-precision 0.7 would satisfy `< 0.7`.
    printed = pa.array(numbers.to_numpy(dtype=np.float32, na_value=np.nan)).cast(pa.string())
    return printed.cast(pa.float64()).to_numpy().copy()


def _dates(cells: pd.Series) -> pd.Series:
    if types.is_numeric_dtype(cells) and cells.notna().any():
        raise ValueError("it holds numbers")
    if types.infer_dtype(cells.dropna()) == "date":
        cells = cells.map(datetime.date.isoformat, na_action="ignore")
    return pd.to_datetime(cells, utc=True, format="ISO8601").dt.tz_localize(None).dt.as_unit("us")


def _cells(cells: pd.Series, kind: Kind) -> np.ndarray | pd.Categorical | pd.Series:
    try:
        if kind == "number":
            if types.is_datetime64_any_dtype(cells) or types.is_complex_dtype(cells):
                raise ValueError(f"it holds {cells.dtype}")
            return _numbers(cells)
        if kind == "date":
            return _dates(cells)
        return _categories(cells) if kind == "category" else cells.astype("str")
    except (ValueError, TypeError) as error:
        raise InputError(
            f"Column {cells.name!r} must hold a {kind} in each cell, or be missing there "
            f"({str(error).splitlines()[0]}). Convert or clear the other cells."
        ) from error


def convert(cells: pd.Series, kind: Kind) -> pd.Series:
    """Cells as float64, a categorical of plain values, naive UTC dates, or strings."""
    return pd.Series(_cells(cells, kind), copy=False)


@dataclass(frozen=True)
class Schema:
    """The columns that a model reads, each with its kind."""

    kinds: dict[str, Kind]

    @classmethod
    def infer(cls, frame: pd.DataFrame, text_columns: str | Sequence[str] = "auto") -> Self:
        detect = isinstance(text_columns, str) and text_columns == "auto"
        named = [] if detect else [text_columns] if isinstance(text_columns, str) else text_columns
        require_columns(frame, named)
        return cls(
            {
                name: "text" if name in named else _infer_kind(frame[name], detect)
                for name in frame.columns
            }
        )

    def columns(self, *kinds: Kind) -> list[str]:
        return [name for name, kind in self.kinds.items() if kind in kinds]

    def conform(self, X: Any) -> pd.DataFrame:
        """The schema's columns of X, converted. Other columns are ignored."""
        frame = as_frame(X, next(iter(self.kinds)) if len(self.kinds) == 1 else None)
        require_columns(frame, self.kinds)
        converted = {name: _cells(frame[name], kind) for name, kind in self.kinds.items()}
        return pd.DataFrame(converted, index=frame.index, copy=False)


def on_number_line(cells: pd.Series) -> np.ndarray:
    """Converted numbers as they are, converted dates as seconds since 1970; NaN if missing."""
    if types.is_datetime64_any_dtype(cells):
        return (cells.to_numpy("datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "s")
    return cells.to_numpy(np.float64)


def category_places(cells: pd.Series, known: Iterable[Any]) -> np.ndarray:
    """Each converted cell's place among the `known` categories; -1 if it is missing or unknown."""
    places = pd.Index(list(known), dtype=object).get_indexer(cells.cat.categories)
    return np.append(places, -1).astype(np.int32)[np.asarray(cells.cat.codes)]
