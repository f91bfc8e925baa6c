"""One column in each form that atoms and guides read it in."""

from collections.abc import Collection, Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from selor.columns.categories import as_known
from selor.columns.column import convert, converted
from selor.columns.kinds import Coded, as_series, on_number_line
from selor.columns.splitting import FOLDING, Splitter

Places = dict[Any, int]


def places_of(values: Iterable[Any]) -> Places:
    return {value: place for place, value in enumerate(dict.fromkeys(values))}


def type_of(category: Any) -> type:
    return type(category) if isinstance(category, str | bool) else float


class Cells:
    """A series, or what `Column.read` gives. Each form is worked out once, on demand."""

    def __init__(
        self, given: Any, splitter: Splitter = FOLDING, categories: Collection[Any] = ()
    ) -> None:
        """`categories` are those that the cells have already been matched to."""
        if isinstance(given, Coded):
            self.coded = given
        elif isinstance(given, np.ndarray) and given.dtype == np.float64:
            self.numbers = self.line = given
        self.given, self.splitter, self.categories = given, splitter, categories

    @cached_property
    def series(self) -> pd.Series:
        return self.given if isinstance(self.given, pd.Series) else as_series(self.given)

    @cached_property
    def present(self) -> np.ndarray:
        if isinstance(self.given, Coded):
            return self.given.codes >= 0
        return ~np.asarray(pd.isna(self.given))

    @cached_property
    def numbers(self) -> np.ndarray:
        return converted(self.series, "number")

    @cached_property
    def line(self) -> np.ndarray:
        """Converted cells that have an order, `on_number_line`."""
        return on_number_line(self.series)

    @cached_property
    def dates(self) -> pd.DatetimeIndex:
        return pd.DatetimeIndex(convert(self.series, "date"))

    @cached_property
    def durations(self) -> pd.TimedeltaIndex:
        return pd.TimedeltaIndex(convert(self.series, "duration"))

    @cached_property
    def times(self) -> np.ndarray:
        """Microseconds since midnight."""
        return (on_number_line(convert(self.series, "time")) * 1e6).round()

    @cached_property
    def coded(self) -> Coded:
        return converted(self.series, "category")

    @cached_property
    def tokens(self) -> list[list[str]]:
        return list(map(self.splitter.tokens, convert(self.series, "text").fillna("")))

    def places(self, known: Places) -> np.ndarray:
        """Each cell's number in `known`: `len(known)` if it is not there, and NaN if missing.

        The values are also found if the column has become another type.
        """
        codes, values = self.coded
        strange = known.keys().isdisjoint(values)
        retyped = strange and set(map(type_of, values)).isdisjoint(map(type_of, known))
        if retyped and not known.keys() <= set(self.categories):
            values = as_known(values, list(known))
        return np.array([known.get(value, len(known)) for value in values] + [np.nan])[codes]

    def among(self, values: tuple[Any, ...]) -> np.ndarray:
        known = places_of(values)
        return self.places(known) < len(known)
