"""What a column was like at fit: later cells are read by it, and compared with it."""

import logging
import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.special import bdtrc

from selor.data.cells import Cells
from selor.data.conversion import (
    Category,
    Coded,
    Kind,
    as_printed,
    is_single,
    plain,
    recoded,
)
from selor.io.reading.categories import MISSING, as_known, missing_spellings
from selor.io.reading.names import counted, listed

log = logging.getLogger(__name__)

_MOST_CATEGORIES = 10_000
_SIZE_SHARES = (0.01, 0.1, 0.5, 0.9, 0.99, 1.0)
_ENOUGH = 20  # cells, to tell their usual size
_OUTLYING = 10  # times the largest number at fit, which even one cell may not be
_CHANCE = 1e-6  # that ordinary rows get a notice of blank or unseen cells
_LEAST_SHARE = 0.05  # of those that later rows may have, though the training rows had none
_TELLING_CELLS = math.log(_CHANCE, _LEAST_SHARE)  # fewer are never beyond chance


@dataclass(frozen=True)
class Profile:
    """A value of a single training row is kept only where it could be mistaken for another."""

    missing: float | None = None  # the share of cells; None where the training rows are not known
    categories: tuple[Category, ...] = ()
    unseen: float = 1.0  # the share of new filled cells that will be none of `categories`
    order: tuple[Category, ...] = ()  # the levels of ordered categories, lowest first
    sizes: tuple[float, ...] = ()  # at `_SIZE_SHARES` of the numbers other than 0, without sign
    single: bool = False  # whether the numbers had 32 bits

    @classmethod
    def of(cls, cells: Cells, kind: Kind, given: pd.Series) -> Self:
        """From converted training cells, and the same cells as they were given."""
        missing = round(float(_blank(cells, kind).mean()), 4)
        if kind in ("number", "duration"):
            sizes = _sizes(cells)
            found = np.quantile(sizes, _SIZE_SHARES) if len(sizes) >= _ENOUGH else ()
            rounded = tuple(float(f"{size:.2g}") for size in found)
            return cls(missing, sizes=rounded, single=is_single(given.dtype))
        if kind != "category":
            return cls(missing)
        counts, order = cells.series.value_counts(), order_of(given)
        order = order if len(order) > 2 else ()  # between two, `==` says the same
        values, often = counts.index.tolist(), min(int((counts > 1).sum()), _MOST_CATEGORIES)
        known, rare = list(dict.fromkeys([*values[:often], *order])), values[often:]
        meant = as_known(rare, known)
        known += [v for v, m in zip(rare, meant, strict=True) if v != m or v in MISSING]
        # A new row is like a training row that was left out, which then has one twin fewer.
        unseen = 1 - counts[counts > 2].iloc[:often].sum() / max(1, counts.sum())
        return cls(missing, tuple(known), round(float(unseen), 4), order)

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        fields: dict[str, Any] = {
            k: tuple(v) if isinstance(v, list) else v for k, v in saved.items()
        }
        return cls(**fields)

    @cached_property
    def _known(self) -> dict[Category, Category]:
        return {value: value for value in self.categories}

    def read(self, cells: Any) -> Any:
        """Converted cells, with the precision, types and spellings that they had at fit."""
        if self.single:
            with np.errstate(over="ignore"):
                singles = cells.astype(np.float32)
            return np.where(singles == cells, as_printed(singles), cells)
        if not self.categories:
            return cells
        values = cells.values
        meant: list[Any] = [self._known.get(value) for value in values]
        if strangers := [place for place, value in enumerate(meant) if value is None]:
            gaps = missing_spellings(list(map(str, self.categories))) if self.missing else ()
            found = as_known([values[place] for place in strangers], self.categories)
            for place, value in zip(strangers, found, strict=True):
                meant[place] = None if value in gaps and value not in self._known else value
        elif list(map(type, meant)) == list(map(type, values)):
            return cells
        return recoded(cells.codes, meant)

    def compare(self, name: str, kind: Kind, cells: Cells, size: int) -> None:
        """Give at most one notice, if `size` cells that were `read` are unlike those at fit."""
        if self.missing is None or (size < _TELLING_CELLS and not self._has_outlier(cells)):
            return
        blank = int(_blank(cells, kind).sum())
        if blank >= 0.9 * size and _unlikely(blank, size, self.missing):
            topic = f"Blank in {name!r}"
            found = (
                f"{blank:,} of {counted(size, 'cell')}, against {self.missing:.0%} at fit. "
                "Check that the column was filled."
            )
        elif kind == "category":
            topic, found = f"Not among the categories of {name!r} at fit", self._unseen(cells.coded)
        else:
            topic, found = f"Another scale in {name!r} than at fit", self._rescaled(kind, cells)
        if found:
            log.warning(f"{topic}: {found}", extra={"topic": topic})

    def _has_outlier(self, cells: Cells) -> bool:
        bar = _OUTLYING * self.sizes[-1] if self.sizes else None
        return bar is not None and any(abs(value) > bar for value in cells.line.tolist())

    def _unseen(self, cells: Coded) -> str:
        codes, values = cells
        new = np.array([value not in self._known for value in values], bool)
        count, filled = int(new[codes[codes >= 0]].sum()), int((codes >= 0).sum())
        if count <= filled / 2 or not _unlikely(count, filled, self.unseen):
            return ""
        return (
            f"{count:,} of {counted(filled, 'cell')}, such as {values[new.argmax()]!r}. "
            f"Check how the column is coded: it had {listed(self.categories[:3])}."
        )

    def _rescaled(self, kind: Kind, cells: Cells) -> str:
        if not self.sizes or not len(sizes := _sizes(cells)):
            return ""
        least, *usual, most, largest = self.sizes
        found = np.sort(sizes)[[int(share * len(sizes)) for share in _SIZE_SHARES[1:4]]]
        middle, ratios = found[1], found / usual
        # A few rows may be the extremes of ordinary ones, so they must lie further out.
        changed = middle > _OUTLYING * largest
        if len(sizes) >= _ENOUGH / 2:
            changed |= not least / 1.25 <= middle <= 1.25 * most
        if len(sizes) >= _ENOUGH and found[0] < found[2]:
            changed |= ratios.min() >= 5 or ratios.max() <= 1 / 5
        unit = " seconds" if kind == "duration" else ""
        typical = f"its numbers are typically of size {middle:.3g}{unit}, against {usual[1]:.3g}"
        return f"{typical}. Check their unit." if changed else ""


def _blank(cells: Cells, kind: Kind) -> np.ndarray:
    return np.asarray(~cells.present | (cells.series == "") if kind == "text" else ~cells.present)


def _sizes(cells: Cells) -> np.ndarray:
    sizes = np.abs(cells.line)
    return sizes[(sizes > 0) & (sizes < math.inf)]


def _unlikely(count: int, cells: int, share: float) -> bool:
    """Whether so many of the cells are well beyond the share at fit, and beyond chance."""
    chance = bdtrc(count - 1, cells, max(share, _LEAST_SHARE))
    return bool(count > (share + 0.25) * cells and chance < _CHANCE)


def order_of(cells: pd.Series) -> tuple[Category, ...]:
    """The levels of ordered categories or of intervals, lowest first. Other cells have none."""
    if isinstance(cells.dtype, pd.IntervalDtype):
        cells = cells.astype("category").cat.as_ordered()
    elif getattr(getattr(cells.dtype, "pyarrow_dtype", None), "ordered", False):
        cells = pa.array(cells).to_pandas()
    ordered = isinstance(cells.dtype, pd.CategoricalDtype) and cells.dtype.ordered
    return tuple(map(plain, cells.cat.categories.tolist())) if ordered else ()
