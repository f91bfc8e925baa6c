"""One column's cells, held as distinct values so that each is read once."""

from collections.abc import Sequence
from functools import cache, cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from selor.columns.categories import MISSING_AMONG_NUMBERS
from selor.columns.cells import STORED, Parsed, clean_all, stored_cell
from selor.columns.dates import Dates, read_dates, read_durations, read_times
from selor.columns.names import listed
from selor.columns.numbers import POINT, Numbers, read_bounds, read_numbers


@cache
def numbers_among(codes: tuple[str, ...]) -> tuple[float, ...]:
    numbers = read_numbers(pd.Series(codes, dtype="str")).resolve(POINT)
    return tuple(numbers[~np.isnan(numbers)])


class Values:
    """A column's cells. Each array has one entry per distinct value; `codes` maps rows to them."""

    def __init__(self, cells: pd.Series) -> None:
        self.lines = cells.index
        self.codes, distinct = pd.factorize(cells)
        self.marked = pd.Series(distinct, dtype="str")
        self.texts = self.marked.str.removeprefix(STORED)
        self.counts = np.bincount(self.codes, minlength=len(distinct))

    @classmethod
    def of(cls, cells: pd.Series) -> "Values":
        """Convert a frame's cells of any type to the strings that a file would hold."""
        if cells.dtype != "str":
            cells = cells.astype(object).map(stored_cell, na_action="ignore").astype("str")
        spelt = clean_all(pa.table({"cells": cells})[0].combine_chunks())
        return cls(pd.Series(spelt, dtype="str"))

    def _respelt(self, marked: pd.Series) -> "Values":
        if marked.equals(self.marked):
            return self
        return Values(marked.take(self.codes).set_axis(self.lines))

    def among(self, codes: Sequence[str]) -> NDArray[np.bool_]:
        """Return a mask of the values that equal one of the codes, as text or as a number."""
        mask = self.texts.isin(codes).to_numpy()
        if (numbers := numbers_among(tuple(codes))) and self.texts.str.match(r"\W*\d").any():
            mask = mask | np.isin(self.numbers.resolve(POINT), numbers) & ~self.numbers.ambiguous
        return mask

    def with_gaps(self, codes: Sequence[str]) -> "Values":
        """Return the cells with blanks where they are `among` the codes."""
        return self._respelt(self.marked.mask(self.among(codes), "")) if codes else self

    def without(self, unit: str) -> "Values":
        """Return the cells with a unit removed from their ends."""
        if not unit:
            return self
        bare = self.marked.str.removesuffix(unit).str.rstrip()
        return self._respelt(bare.where(bare.str.contains(r"\d"), self.marked))

    def without_sign(self, pattern: str) -> "Values":
        """Return the cells without a sign that stands before their digits."""
        before = rf"^([-+(]?)(?:{pattern}) ?([-.,]?\d)"
        return self._respelt(self.marked.str.replace(before, r"\1\2", regex=True))

    @cached_property
    def filled(self) -> NDArray[np.bool_]:
        """A mask of the values that are not missing, if this is a column of numbers or dates."""
        short = self.texts.where(self.texts.str.len() < 10, "long")
        return ~short.str.lower().isin(MISSING_AMONG_NUMBERS).to_numpy()

    @cached_property
    def numbers(self) -> Numbers:
        return read_numbers(self.marked)

    @cached_property
    def bounds(self) -> Numbers:
        return read_bounds(self.texts)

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
        """Parse the values as a "number", "date", "time" or "duration"."""
        return getattr(self, f"{kind}s")

    def mostly(self, readable: NDArray[np.bool_]) -> bool:
        """Whether the unreadable values are typos or missing cells, rather than categories."""
        strays = self.filled & ~readable
        share = self.rows(strays) / self.rows(self.filled)
        if readable.sum() <= 10:
            # Beside 1, 2 and 3, a recurring "4+" is a category.
            return share <= 0.1 and self.rows(strays) == strays.sum()
        return share <= (0.5 if strays.sum() <= 2 else 0.1)

    def rows(self, mask: NDArray[np.bool_]) -> int:
        return int(self.counts[mask].sum())

    def example(self, mask: NDArray[np.bool_]) -> str:
        """Quote the first cell that has one of the masked values, with its line number."""
        row = int(np.argmax(mask[self.codes]))
        return f"{listed([self.texts.iloc[self.codes[row]]])} on line {self.lines[row]}"
