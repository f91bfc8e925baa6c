"""One column's cells, held as distinct values so that each is read once."""

from collections.abc import Sequence
from functools import cache, cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from selor.io.reading.ambiguity import Parsed
from selor.io.reading.categories import MISSING_AMONG_NUMBERS
from selor.io.reading.clock import read_durations, read_times
from selor.io.reading.dates import Dates, read_dates
from selor.io.reading.header import STORED
from selor.io.reading.names import listed
from selor.io.reading.numbers import POINT, Numbers, read_numbers


@cache
def numbers_among(codes: tuple[str, ...]) -> tuple[float, ...]:
    numbers = read_numbers(pd.Series(codes, dtype="str")).resolve(POINT)
    return tuple(numbers[~np.isnan(numbers)])


class Values:
    """Its arrays have one entry for each distinct value; `codes` spreads them to the rows."""

    def __init__(self, cells: pd.Series) -> None:
        self.lines = cells.index
        self.codes, distinct = pd.factorize(cells)
        self.marked = pd.Series(distinct, dtype="str")
        self.texts = self.marked.str.removeprefix(STORED)
        self.counts = np.bincount(self.codes, minlength=len(distinct))

    def with_gaps(self, codes: Sequence[str]) -> "Values":
        """The same cells, blank where they hold one of the codes, or its number spelt otherwise."""
        if not codes:
            return self
        gaps = self.texts.isin(codes).to_numpy()
        if numbers := numbers_among(tuple(codes)):
            gaps = gaps | np.isin(self.numbers.resolve(POINT), numbers)
        if not gaps.any():
            return self
        return Values(self.marked.mask(gaps, "").take(self.codes).set_axis(self.lines))

    def without(self, unit: str) -> "Values":
        """The same cells with a unit taken off their ends."""
        if not unit:
            return self
        return Values(self.marked.str.removesuffix(unit).take(self.codes).set_axis(self.lines))

    @cached_property
    def filled(self) -> NDArray[np.bool_]:
        """The values that should be readable if this is a column of numbers or dates."""
        short = self.texts.where(self.texts.str.len() < 10, "long")
        return ~short.str.lower().isin(MISSING_AMONG_NUMBERS).to_numpy()

    @cached_property
    def numbers(self) -> Numbers:
        return read_numbers(self.marked)

    @cached_property
    def dates(self) -> Dates:
        return read_dates(self.texts, from_numbers=True)

    @cached_property
    def times(self) -> Parsed:
        return Parsed({"": read_times(self.texts)})

    @cached_property
    def durations(self) -> Parsed:
        return Parsed({"": read_durations(self.texts)})

    def parsed(self, kind: str) -> Parsed:
        """The values as a "number", "date", "time" or "duration"."""
        return getattr(self, f"{kind}s")

    def mostly(self, readable: NDArray[np.bool_]) -> bool:
        """Whether the unreadable values are slips or marks of a gap, rather than categories."""
        strays = self.filled & ~readable
        share = self.rows(strays) / self.rows(self.filled)
        if readable.sum() <= 10:
            # Beside 1, 2 and 3, a recurring "4+" is a category.
            return share <= 0.1 and self.rows(strays) == strays.sum()
        return share <= (0.5 if strays.sum() <= 2 else 0.1)

    def rows(self, mask: NDArray[np.bool_]) -> int:
        return int(self.counts[mask].sum())

    def example(self, mask: NDArray[np.bool_]) -> str:
        """The first cell of these values, with its line."""
        row = int(np.argmax(mask[self.codes]))
        return f"{listed([self.texts.iloc[self.codes[row]]])} on line {self.lines[row]}"
