"""Cells as a user's own model knows them, which need not be as SELOR reads them."""

import datetime
from collections.abc import Callable, Iterable
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from selor.columns.kinds import category_places, plain
from selor.data.frames import OneRow
from selor.data.rows import Rows
from selor.errors import InputError

# The types of cells that JSON lacks, by name, and how each is read back from its text.
_FROM_TEXT: dict[str, Callable[[str], Any]] = {
    "date": datetime.date.fromisoformat,
    "datetime": datetime.datetime.fromisoformat,
    "time": datetime.time.fromisoformat,
    "Timestamp": pd.Timestamp,
    "Timedelta": pd.Timedelta,
    "timedelta": lambda text: pd.Timedelta(text).to_pytimedelta(),
    "Decimal": Decimal,
    "NAType": lambda _: pd.NA,
    "NaTType": lambda _: pd.NaT,
    "float": float,
}


def own_cells(rows: Rows, name: str, dtype: Any) -> pd.Series:
    """A column as it was given, if it has the `dtype` of fit. Else it is read, and cast to that."""
    given = rows.given_cells(name)
    if given is not None:
        if isinstance(dtype, pd.CategoricalDtype):
            if isinstance(given.dtype, pd.CategoricalDtype) and not dtype.ordered:
                # The old categories keep their codes, which some models go by.
                new = given.cat.remove_unused_categories().cat.categories
                if new.dtype == dtype.categories.dtype:
                    return given.cat.set_categories(dtype.categories.union(new, sort=False))
        elif given.dtype == dtype:
            return given
        elif dtype == np.dtype(object) and (isinstance(rows.given, OneRow) or given.dtype == "str"):
            return pd.Series(list(rows.given[name]), dtype=object)
    return cast(rows.frame[name], dtype)


def cast(cells: pd.Series, dtype: Any) -> pd.Series:
    return pd.Series(_in_dtype(cells, dtype))


def keeps_more(dtype: Any) -> bool:
    """Whether cells of this dtype may hold what is lost when they are read and cast back."""
    return not isinstance(dtype, pd.CategoricalDtype) and dtype.kind in "Oiu"


def cells_to_json(name: str, cells: Iterable[Any]) -> list[Any]:
    saved: list[Any] = []
    for cell in (own.item() if isinstance(own, np.generic) else own for own in cells):
        if cell is None or isinstance(cell, str | int):
            saved.append(cell)
        elif (kind := type(cell).__name__) in _FROM_TEXT:
            saved.append([kind, str(cell)])
        else:
            raise InputError(
                f"A saved model cannot hold the {kind} cells of {name!r}, which the frozen model "
                "needs. Fit that model on strings, numbers or dates."
            )
    return saved


def cells_from_json(saved: Iterable[Any]) -> list[Any]:
    return [_FROM_TEXT[cell[0]](cell[1]) if isinstance(cell, list) else cell for cell in saved]


def _in_dtype(cells: pd.Series, dtype: Any) -> Any:
    """Converted cells in the dtype that they had at fit, or the nearest that holds them."""
    if isinstance(dtype, pd.CategoricalDtype):
        if isinstance(cells.dtype, pd.CategoricalDtype):
            places = category_places(cells, map(plain, dtype.categories.tolist()))
        else:
            places = dtype.categories.get_indexer(pd.Index(cells))
        return pd.Categorical.from_codes(places, dtype=dtype)
    if isinstance(dtype, pd.DatetimeTZDtype):
        return cells.dt.tz_localize("UTC").astype(dtype)
    if isinstance(dtype, pd.PeriodDtype):
        return cells.dt.to_period(dtype.freq)
    lacks_gaps = isinstance(dtype, np.dtype) and dtype.kind in "biu" and cells.hasnans
    if dtype.kind == "b" and (lacks_gaps or not set(cells.dropna().unique()) <= {True, False}):
        return cells.astype(object).infer_objects()
    if dtype.kind in "iu":
        limits = np.iinfo(getattr(dtype, "numpy_dtype", dtype))
        if lacks_gaps or (cells % 1).any() or cells.min() < limits.min or cells.max() > limits.max:
            return cells
    return cells.astype(dtype)


def dtype_to_json(name: str, dtype: Any) -> Any:
    if not isinstance(dtype, pd.CategoricalDtype):
        return str(dtype)
    categories = dtype.categories.tolist()
    if categories != list(map(plain, categories)):
        raise InputError(
            f"A saved model cannot hold the {dtype.categories.dtype} categories of {name!r}, which "
            "the frozen model needs. Fit that model with strings or numbers as categories."
        )
    return {"categories": categories, "ordered": bool(dtype.ordered)}
