"""Cutting a column of numbers or dates where the target changes.

Where to cut a column of numbers, dates or the like, at values that are short to print.
"""

import heapq
import math
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import xlogy

from selor.columns.kinds import Kind, kind_on_line, on_number_line
from selor.rules.task import Task

_SLACK = 0.005  # the share of rows by which a cut may leave its quantile to get shorter
_DATE_UNITS = (86_400, 3600, 60, 1)  # seconds
_CLOCK_UNITS = (86_400, 3600, 1800, 900, 300, 60, 10, 1)

Window = tuple[float, float, float]  # the range (low, high] that a cut may take, and its best place


_FEWEST = 3  # rows on either side of a cut
_SURE = 4.0  # the largest squared z score of noise is about this, plus twice log log of the rows
_SCORE_SLACK = 1.0  # of that score, which a cut may lose to get shorter
_TWINS = 0.1  # two cuts are twins if they part under this share of a smaller side's rows
_SHARP = 20.0  # a twin is the end of a narrow band if it gains this, and 1 for each row between
_IDLE_PARTS, _FEWEST_PARTS = 1000, 4  # for all columns where the target never changes, and of each
_APART = 0.1  # the share of rows between a quantile and the other cuts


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


def _purities(classes: np.ndarray) -> np.ndarray:
    """For the first 1, 2, ... rows, twice the log likelihood of their own class shares."""
    order = np.argsort(classes.astype(np.min_scalar_type(classes.max())), kind="stable")
    sizes, earlier = np.bincount(classes), np.empty(len(classes), np.int64)
    earlier[order] = np.arange(len(classes)) - np.repeat(sizes.cumsum() - sizes, sizes)
    counts = np.arange(len(classes) + 1)
    terms = xlogy(counts, counts)
    return 2 * (np.diff(terms)[earlier].cumsum() - terms[1:])


def _gains(targets: np.ndarray, regression: bool) -> np.ndarray:
    """For a cut after the first 1, 2, ... rows, how surely its sides differ: a squared z score."""
    if regression:
        rows, before = len(targets), np.arange(1, len(targets))
        sums = (targets - targets.mean()).cumsum()[:-1]
        return sums**2 * rows / (before * (rows - before)) / max(targets.var(), 1e-12)
    ahead, behind = _purities(targets), _purities(targets[::-1])
    return ahead[:-1] + behind[-2::-1] - ahead[-1]


def _best_cut(
    values: np.ndarray, targets: np.ndarray, regression: bool
) -> tuple[float, int, Window] | None:
    """The gain of the best cut of sorted values, the rows before it, and where else it may lie."""
    places = np.flatnonzero(values[1:] > values[:-1]) + 1
    places = places[(places >= _FEWEST) & (places <= len(values) - _FEWEST)]
    if not len(places):
        return None
    gains = _gains(targets, regression)[places - 1]
    best = int(gains.argmax())
    freedom = 0 if regression else np.count_nonzero(np.bincount(targets)) - 2
    if gains[best] < _SURE + 2 * math.log(1 + math.log(len(places))) + 1.5 * max(0, freedom):
        return None
    far = np.abs(places - places[best]) > _TWINS * min(places[best], len(values) - places[best])
    worse = np.r_[-1, np.flatnonzero(far | (gains < gains[best] - _SCORE_SLACK)), len(gains)]
    after = worse.searchsorted(best)
    first, last, place = places[[worse[after - 1] + 1, worse[after] - 1, best]]
    return gains[best], place, (values[first - 1], values[last], values[place])


def _changes(
    values: np.ndarray, targets: np.ndarray, regression: bool, most: int
) -> list[tuple[float, Window]]:
    """Cut the sorted values, and then their parts, each time where the gain is largest."""
    waiting: list[tuple[float, int, int, int, Window]] = []
    windows: list[tuple[float, Window]] = []
    parts = [(0, len(values))]
    while len(windows) < most:
        for start, end in parts:
            if found := _best_cut(values[start:end], targets[start:end], regression):
                gain, place, window = found
                heapq.heappush(waiting, (-gain, start, start + place, end, window))
        if not waiting:
            break
        loss, start, middle, end, window = heapq.heappop(waiting)
        windows.append((-loss, window))
        parts = [(start, middle), (middle, end)]
    return windows


def target_cuts(
    cells: pd.Series, parts: int, targets: np.ndarray, task: Task, columns: int = 1
) -> list[Any]:
    """Ascending cuts into about `parts` at most: where the target changes, and in wide gaps.

    Quantiles fill the gaps, since a column may matter there beside another. A column in which the
    target never changes keeps them all, or fewer if it is one of very many `columns`.
    """
    values = on_number_line(cells)
    finite = np.flatnonzero(np.isfinite(values))
    order = finite[np.argsort(values[finite], kind="stable")]
    values = values[order]
    changes = _changes(values, targets[order], task.n_outputs == 1, parts - 1)
    if not changes:
        parts = min(parts, max(_FEWEST_PARTS, _IDLE_PARTS // columns))
    windows, taken = [], [0, len(values)]
    for gain, window in [*changes, *((0.0, own) for own in quantile_windows(values, parts))]:
        place = int(values.searchsorted(window[2]))
        side = min(place, len(values) - place)
        apart = _TWINS * side if gain else _APART * len(values)
        between = min(abs(other - place) for other in taken)
        if not changes or between >= apart or gain > _SHARP + between:
            windows.append(window)
            taken.append(place)
    return short_cuts(cells, values, windows)
