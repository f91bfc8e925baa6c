"""Where to cut a column of numbers or dates, at values that are short to print."""

import math
from itertools import pairwise

import numpy as np
import pandas as pd

from selor.data.columns import on_number_line

_SLACK = 0.005  # the share of rows by which a cut may leave its quantile to get shorter
_DAY = 86_400

Window = tuple[float, float, float]  # the range (low, high] that a cut may take, and its best place


def shortest_between(low: float, high: float, near: float) -> float:
    """The number in (low, high] with the fewest digits; among those, the nearest to `near`."""
    if low < 0 <= high:
        return 0.0
    top = math.floor(math.log10(max(abs(low), abs(high))))
    for digits in range(-top, 17 - top):
        step = 10.0**-digits
        around = [round(near + shift * step, digits) for shift in (0, -1, 1)]
        if inside := [number for number in around if low < number <= high]:
            return min(inside, key=lambda number: abs(number - near))
    return high


def quantile_windows(values: np.ndarray, quantiles: int) -> list[Window]:
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) <= quantiles:
        return [(low, high, high) for low, high in pairwise(distinct)]
    if counts.max() > len(values) / 2:
        # Every quantile of a mostly-zero column is zero; those of its other values say more.
        values = values[values != distinct[counts.argmax()]]
    shares = np.arange(1, quantiles)[:, None] / quantiles + [-_SLACK, _SLACK, 0]
    cuts = np.quantile(values, shares.clip(0, 1), method="inverted_cdf")
    # Nothing lies below the minimum, so a cut there moves up to the next value.
    cuts = np.maximum(cuts, distinct[1])
    return [(distinct[distinct.searchsorted(low) - 1], high, near) for low, high, near in cuts]


def _moment(low: float, high: float, near: float) -> pd.Timestamp:
    for unit in (_DAY, 3600, 60, 1):
        for seconds in (near // unit * unit, (near // unit + 1) * unit):
            if low < seconds <= high:
                return pd.Timestamp(int(seconds), unit="s")
    return pd.Timestamp(round(high * 1e6), unit="us")


def short_cuts(
    cells: pd.Series, values: np.ndarray, windows: list[Window]
) -> list[float] | list[pd.Timestamp]:
    """Ascending cuts, each the shortest of its window. No two part the sorted `values` alike."""
    plain = [tuple(map(float, window)) for window in windows]
    if pd.api.types.is_datetime64_any_dtype(cells):
        moments = [_moment(*window) for window in plain]
        return sorted({values.searchsorted(cut.timestamp()): cut for cut in moments}.values())
    numbers = [shortest_between(*window) for window in plain]
    return sorted({values.searchsorted(cut): cut for cut in numbers}.values())


def thresholds(cells: pd.Series, quantiles: int) -> list[float] | list[pd.Timestamp]:
    """Ascending cuts at about the quantiles. No two of them part the cells alike."""
    values = on_number_line(cells)
    values = np.sort(values[np.isfinite(values)])
    return short_cuts(cells, values, quantile_windows(values, quantiles))
