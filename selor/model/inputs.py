"""The X that an estimator is given, checked.

Some messages hold a phrase that scikit-learn's own estimators use, since callers match on it.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from selor.data.frames import OneRow, are_named_rows, as_frame, is_one_row, with_names
from selor.errors import InputError


def is_lone_column(X: Any) -> bool:
    """Whether X is a list or Series of cells, rather than a table."""
    if isinstance(X, list | tuple):
        return not (X and isinstance(X[0], list | tuple | np.ndarray | pd.Series | Mapping))
    return len(getattr(X, "shape", ())) == 1


def array_names(columns: int) -> list[str]:
    return [f"x{place}" for place in range(columns)]


def training_frame(X: Any) -> pd.DataFrame:
    frame = as_frame(X)
    if not len(frame):
        raise InputError("X has no rows. Give rows to learn from.")
    if not frame.shape[1]:
        raise InputError(
            f"X has 0 feature(s) (shape={frame.shape}) while a minimum of 1 is required. "
            "Give at least one column."
        )
    return frame


def _one_row(X: Any, columns: Sequence[str]) -> OneRow | None:
    if isinstance(X, pd.DataFrame):
        # A row of another dtype has had its cells changed to fit that.
        if len(X) != 1 or (X := X.iloc[0]).dtype != object:
            return None
    elif not is_one_row(X, columns):
        return None
    if isinstance(X, pd.Series):  # NumPy's array is far quicker to go through
        cells = zip(X.index.tolist(), X.to_numpy() if X.dtype == object else X.array, strict=True)
    else:
        cells = X.items()
    row = OneRow({str(name): [cell] for name, cell in cells})
    return row if len(row) == len(X) else None


def aligned(X: Any, columns: Sequence[str], reader: str) -> Any:
    """X under the `columns` of fit: matched by name where both have names, else by position."""
    if (row := _one_row(X, columns)) and row.keys() >= set(columns):
        return row
    if is_one_row(X, columns):
        X = [dict(X.items())]
    if is_lone_column(X):
        return X
    frame = as_frame(X)
    if hasattr(X, "columns") or isinstance(X, Mapping) or are_named_rows(X):
        unnamed = list(columns) == array_names(len(columns))
        if not unnamed or not set(columns).isdisjoint(frame.columns):
            return with_names(frame, columns)
    if frame.shape[1] != len(columns):
        raise InputError(
            f"X has {frame.shape[1]} features, but {reader} is expecting {len(columns)} features "
            "as input. Give the columns that it was fitted on, in their order."
        )
    return frame.set_axis(list(columns), axis=1)


def row_count(X: Any) -> int:
    """The number of rows in a table or a single row, after `aligned`."""
    return 1 if isinstance(X, OneRow) else len(X)


def own_index(X: Any, columns: Sequence[str]) -> pd.Index | None:
    """The labels of X's rows, unless it has none or they only count from 0."""
    if not isinstance(X, pd.DataFrame | pd.Series):
        return None
    index = pd.Index([0 if X.name is None else X.name]) if is_one_row(X, columns) else X.index
    return None if index.name is None and index.equals(pd.RangeIndex(len(index))) else index
