"""What a column's cells were like at fit, and notices of later cells that are unlike them."""

import logging
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from selor.columns.kinds import Category, Coded, Kind, as_series, on_number_line
from selor.columns.names import counted, listed

log = logging.getLogger(__name__)

_SIZE_SHARES = (0.01, 0.1, 0.5, 0.9, 0.99, 1.0)
_ENOUGH = 20  # cells, to tell their usual size
_OUTLYING = 10  # times the largest number at fit, which even one cell may not be
_CHANCE = 1e-6  # that ordinary rows get a notice of blank or unseen cells
_LEAST_SHARE = 0.05  # of those that later rows may have, though the training rows had none
_TELLING_CELLS = math.log(_CHANCE, _LEAST_SHARE)  # fewer are never beyond chance


class Profile(NamedTuple):
    """It holds nothing of a single row. Its methods take cells as `Column.read` gives them."""

    missing: float  # the share of cells
    unseen: float  # the share of new filled cells that will be none of the known categories
    sizes: tuple[float, ...]  # at `_SIZE_SHARES` of the numbers other than 0, without sign

    @classmethod
    def of(cls, cells: Any, kind: Kind, unseen: float = 1.0) -> "Profile":
        sizes = _sizes(cells) if kind in ("number", "duration") else np.zeros(0)
        found = np.quantile(sizes, _SIZE_SHARES) if len(sizes) >= _ENOUGH else ()
        rounded = tuple(float(f"{size:.2g}") for size in found)
        return cls(round(float(_blank(cells, kind).mean()), 4), round(unseen, 4), rounded)

    def compare(
        self, name: str, kind: Kind, known: Sequence[Category], cells: Any, size: int
    ) -> None:
        """Give at most one notice, if `size` cells are unlike those at fit."""
        if size < _TELLING_CELLS and not self._has_outlier(cells):
            return
        blank = int(_blank(cells, kind).sum())
        if blank >= 0.9 * size and is_unlikely(blank, size, self.missing):
            topic = f"Blank in {name!r}"
            found = (
                f"{blank:,} of {counted(size, 'cell')}, against {self.missing:.0%} at fit. "
                "Check that the column was filled."
            )
        elif kind == "category":
            topic, found = f"Not among the categories of {name!r} at fit", self._new(cells, known)
        else:
            topic, found = f"Another scale in {name!r} than at fit", self._rescaled(kind, cells)
        if found:
            log.warning(f"{topic}: {found}", extra={"topic": topic})

    def _has_outlier(self, cells: Any) -> bool:
        bar = _OUTLYING * self.sizes[-1] if self.sizes else None
        return bar is not None and any(abs(value) > bar for value in _line(cells).tolist())

    def _new(self, cells: Coded, known: Sequence[Category]) -> str:
        (codes, values), members = cells, set(known)
        new = np.array([value not in members for value in values], bool)
        count, filled = int(new[codes[codes >= 0]].sum()), int((codes >= 0).sum())
        if count <= filled / 2 or not is_unlikely(count, filled, self.unseen):
            return ""
        return (
            f"{count:,} of {counted(filled, 'cell')}, such as {values[new.argmax()]!r}. "
            f"Check how the column is coded: it had {listed(known[:3])}."
        )

    def _rescaled(self, kind: Kind, cells: Any) -> str:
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


def _blank(cells: Any, kind: Kind) -> np.ndarray:
    if kind == "category":
        return cells.codes < 0
    return np.asarray(pd.isna(cells) | (cells == "") if kind == "text" else pd.isna(cells))


def _line(cells: np.ndarray) -> np.ndarray:
    return cells if cells.dtype == np.float64 else on_number_line(as_series(cells))


def _sizes(cells: np.ndarray) -> np.ndarray:
    sizes = np.abs(_line(cells))
    return sizes[(sizes > 0) & (sizes < math.inf)]


def is_unlikely(count: int, cells: int, share: float) -> bool:
    """Whether so many of the cells are well beyond the share at fit, and beyond chance."""
    chance = bdtrc(count - 1, cells, max(share, _LEAST_SHARE))
    return bool(count > (share + 0.25) * cells and chance < _CHANCE)
