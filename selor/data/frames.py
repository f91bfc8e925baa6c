"""Convert whatever a user passes as rows to a DataFrame with string column names."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from selor.errors import InputError

DEFAULT_TEXT_COLUMN = "text"


class OneRow(dict[str, list[Any]]):
    """One row as {column: [cell]}. Building a DataFrame would take longer than explaining it."""


def is_one_row(X: Any, columns: Iterable[str]) -> bool:
    """Whether X is a single row with named cells: a dict, or a Series with one of `columns`."""
    if isinstance(X, Mapping):
        return not any(map(types.is_list_like, X.values()))
    if not isinstance(X, pd.Series):
        return False
    names = set(columns)
    if X.index.inferred_type == "integer":  # an integer index usually means a column, not a row
        return len(names) > 1 and len(X) == len(names) and names == set(map(str, X.index))
    return not names.isdisjoint(map(str, X.index))


def are_named_rows(X: Any) -> bool:
    """Whether X is a list of rows with named cells."""
    if not (isinstance(X, list | tuple) and X):
        return False
    if isinstance(X[0], pd.Series):
        return all(isinstance(row, pd.Series) for row in X) and X[0].index.inferred_type == "string"
    return all(isinstance(row, Mapping) for row in X)


def with_names(frame: pd.DataFrame, names: Iterable[str]) -> pd.DataFrame:
    """Rename the columns that differ from an absent one of `names` only in their whitespace."""
    if not (absent := set(names).difference(frame.columns.tolist())):
        return frame
    tidy = pd.Series({header: " ".join(header.split()) for header in frame.columns}, dtype=object)
    return frame.rename(columns=tidy[tidy.isin(absent)].drop_duplicates(keep=False).to_dict())


def as_frame(X: Any, single: str | None = None) -> pd.DataFrame:
    """Return X as a DataFrame with string headers, maybe uncopied. `single` names a lone column."""
    if hasattr(X, "toarray"):
        raise InputError(
            "Sparse input is not supported. Pass the raw table or texts, or use X.toarray()."
        )
    if hasattr(X, "to_pandas"):
        X = X.to_pandas()
    if is_one_row(X, [single] if single else []):
        X = [dict(X.items())]
    if are_named_rows(X):
        X = pd.DataFrame([dict(row.items()) for row in X])
    elif isinstance(X, Mapping):
        if len({len(cells) for cells in X.values() if types.is_list_like(cells)}) > 1:
            raise InputError("The columns of X differ in length. Give each a cell for every row.")
        X = pd.DataFrame(X)
    if isinstance(X, pd.DataFrame):
        numbered = isinstance(X.index, pd.RangeIndex) and X.index.start == X.index.step - 1 == 0
        frame = X if numbered and X.index.name is None else X.reset_index(drop=True)
        names = list(map(str, headers := X.columns.tolist()))
        if names != headers or X.columns.name is not None:
            frame = frame.set_axis(names, axis=1)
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
    if cells.ndim == 1 and any(texts := [isinstance(cell, str) for cell in cells]):
        index = int((pd.notna(cells) & ~np.array(texts)).argmax())
        raise InputError(
            f"X is read as a list of texts, but holds {cells[index]!r} at position {index}. Make "
            "each a string. If X is one row of a table, give it as a dict."
        )
    raise InputError(
        f"X has {cells.ndim} dimension(s). Reshape your data to a DataFrame, a 2-D array, or a "
        "list of strings; a single text goes in a list of one."
    )
