"""Where to cut a column of numbers, dates or the like, at values that are short to print."""

import math
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from selor.columns.kinds import Kind, kind_on_line, on_number_line

_SLACK = 0.005  # the share of rows by which a cut may leave its quantile to get shorter
_DATE_UNITS = (86_400, 3600, 60, 1)  # seconds
_CLOCK_UNITS = (86_400, 3600, 1800, 900, 300, 60, 10, 1)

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


def _round_seconds(low: float, high: float, near: float, units: tuple[int, ...]) -> float:
    for unit in units:
        for seconds in (near // unit * unit, (near // unit + 1) * unit):
            if low < seconds <= high:
                return seconds
    return high


def in_own_terms(seconds: float, kind: Kind) -> Any:
    microseconds = round(seconds * 1e6)
    if kind == "duration":
        return pd.Timedelta(microseconds, unit="us")
    whole = not seconds % 1
    moment = (
        pd.Timestamp(int(seconds), unit="s") if whole else pd.Timestamp(microseconds, unit="us")
    )
    return moment.time() if kind == "time" else moment


def short_cuts(cells: pd.Series, values: np.ndarray, windows: list[Window]) -> list[Any]:
    """Ascending cuts, each the shortest of its window. No two part the sorted `values` alike."""
    kind, plain = kind_on_line(cells), [tuple(map(float, window)) for window in windows]
    units = _DATE_UNITS if kind == "date" else _CLOCK_UNITS
    rounded = shortest_between if kind == "number" else partial(_round_seconds, units=units)
    found = (rounded(*window) for window in plain)
    cuts = sorted({values.searchsorted(cut): cut for cut in found}.values())
    return cuts if kind == "number" else [in_own_terms(cut, kind) for cut in cuts]


def thresholds(cells: pd.Series, quantiles: int) -> list[Any]:
    """Ascending cuts at about the quantiles. No two of them part the cells alike."""
    values = on_number_line(cells)
    values = np.sort(values[np.isfinite(values)])
    return short_cuts(cells, values, quantile_windows(values, quantiles))
