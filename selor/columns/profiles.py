"""Summarise a column's training cells, and warn when later cells differ from them."""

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

_QUANTILES = (0.01, 0.1, 0.5, 0.9, 0.99, 1.0)
_MIN_CELLS = 20  # fewer cells do not show their typical magnitude
_OUTLIER_FACTOR = 10  # even one cell is an outlier at this multiple of the largest number at fit
_SIGNIFICANCE = 1e-6  # the chance that ordinary rows get a notice of missing or unseen cells
_MIN_SHARE = 0.05  # the share of such cells that is expected even if training had none
_MIN_TESTABLE = math.log(_SIGNIFICANCE, _MIN_SHARE)  # fewer are never significant


class Profile(NamedTuple):
    """A column's statistics, which expose no single row. Methods take `Column.read`'s cells."""

    missing: float  # the share of missing cells
    unseen: float  # the share of new filled cells that will be none of the known categories
    sizes: tuple[float, ...]  # the `_QUANTILES` of the nonzero absolute values

    @classmethod
    def of(cls, cells: Any, kind: Kind, unseen: float = 1.0) -> "Profile":
        sizes = _sizes(cells) if kind in ("number", "duration") else np.zeros(0)
        quantiles = np.quantile(sizes, _QUANTILES) if len(sizes) >= _MIN_CELLS else ()
        rounded = tuple(float(f"{size:.2g}") for size in quantiles)
        unseen = unseen and max(round(unseen, 4), 1e-4)  # 0 says that every category was kept
        return cls(round(float(_is_blank(cells, kind).mean()), 4), unseen, rounded)

    def compare(
        self, name: str, kind: Kind, known: Sequence[Category], cells: Any, size: int
    ) -> None:
        """Log at most one notice if the cells, of which there are `size`, differ from fit."""
        if size < _MIN_TESTABLE and not self._has_outlier(cells):
            return
        blank = int(_is_blank(cells, kind).sum())
        if blank >= 0.9 * size and is_unlikely(blank, size, self.missing):
            topic = f"Blank in {name!r}"
            detail = (
                f"{blank:,} of {counted(size, 'cell')}, against {self.missing:.0%} at fit. "
                "Check that the column was filled."
            )
        elif kind == "category":
            topic = f"Not among the categories of {name!r} at fit"
            detail = self._unseen_notice(cells, known)
        else:
            topic = f"Another scale in {name!r} than at fit"
            detail = self._scale_notice(kind, cells)
        if detail:
            log.warning(f"{topic}: {detail}", extra={"topic": topic})

    def _has_outlier(self, cells: Any) -> bool:
        limit = _OUTLIER_FACTOR * self.sizes[-1] if self.sizes else None
        return limit is not None and any(abs(value) > limit for value in _as_floats(cells).tolist())

    def _unseen_notice(self, cells: Coded, known: Sequence[Category]) -> str:
        (codes, values), members = cells, set(known)
        new = np.array([value not in members for value in values], bool)
        count, filled = int(new[codes[codes >= 0]].sum()), int((codes >= 0).sum())
        if count <= filled / 2 or not is_unlikely(count, filled, self.unseen):
            return ""
        return (
            f"{count:,} of {counted(filled, 'cell')}, such as {values[new.argmax()]!r}. "
            f"Check how the column is coded: it had {listed(known[:3])}."
        )

    def _scale_notice(self, kind: Kind, cells: Any) -> str:
        if not self.sizes or not len(sizes := _sizes(cells)):
            return ""
        least, *at_fit, most, largest = self.sizes
        quantiles = np.sort(sizes)[[int(share * len(sizes)) for share in _QUANTILES[1:4]]]
        median, ratios = quantiles[1], quantiles / at_fit
        # A few rows may be the extremes of ordinary ones, so they must lie further out.
        changed = median > _OUTLIER_FACTOR * largest
        if len(sizes) >= _MIN_CELLS / 2:
            changed |= not least / 1.25 <= median <= 1.25 * most
        if len(sizes) >= _MIN_CELLS and quantiles[0] < quantiles[2]:
            changed |= ratios.min() >= 5 or ratios.max() <= 1 / 5
        unit = " seconds" if kind == "duration" else ""
        typical = f"its numbers are typically of size {median:.3g}{unit}, against {at_fit[1]:.3g}"
        return f"{typical}. Check their unit." if changed else ""


def _is_blank(cells: Any, kind: Kind) -> np.ndarray:
    if kind == "category":
        return cells.codes < 0
    return np.asarray(pd.isna(cells) | (cells == "") if kind == "text" else pd.isna(cells))


def _as_floats(cells: np.ndarray) -> np.ndarray:
    return cells if cells.dtype == np.float64 else on_number_line(as_series(cells))


def _sizes(cells: np.ndarray) -> np.ndarray:
    sizes = np.abs(_as_floats(cells))
    return sizes[(sizes > 0) & (sizes < math.inf)]


def is_unlikely(count: int, cells: int, share: float) -> bool:
    """Whether `count` of `cells` is far above the `share` at fit, and significantly so."""
    chance = bdtrc(count - 1, cells, max(share, _MIN_SHARE))
    return bool(count > (share + 0.25) * cells and chance < _SIGNIFICANCE)
