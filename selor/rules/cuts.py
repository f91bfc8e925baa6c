"""Choose short thresholds for ordered columns, at quantiles or where the target changes."""

import heapq
import math
from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import xlogy

from selor.columns.column import MIN_ROWS
from selor.columns.kinds import Kind, kind_of_ordered, on_number_line
from selor.rules.task import Task

Window = tuple[float, float, float]  # the range (low, high] allowed for a cut, and its best value

_DATE_UNITS = (86_400, 3600, 60, 1)  # seconds
_CLOCK_UNITS = (86_400, 3600, 1800, 900, 300, 60, 10, 1)
_QUANTILE_SLACK = 0.005  # the share of rows by which a cut may leave its quantile to print shorter
_GAIN_SLACK = 1.0  # the gain that a cut may lose to print shorter
_MIN_ROWS = 3  # on either side of a cut
_NOISE_GAIN = 4.0  # the largest squared z score of noise is about this plus 2 log log rows
_NEAR_SHARE = 0.1  # two cuts are near if less than this share of the smaller side lies between
_SHARP_GAIN = 20.0  # a near cut is kept if its gain exceeds this plus the rows between the two
_SHARP_SPLITS = 3  # the most that are sought in a column
_QUANTILE_GAP = 0.1  # the least share of rows between a quantile and any other cut
_FLAT_BINS = 1000  # shared among the columns, for those in which the target never changes
_MIN_FLAT_BINS = 4  # of each such column


def shortest_between(low: float, high: float, near: float) -> float:
    """Return the number in (low, high] with the fewest digits, and of those the nearest `near`."""
    if low < 0 <= high:
        return 0.0
    top = math.floor(math.log10(max(abs(low), abs(high))))
    for digits in range(-top, 17 - top):
        step = 10.0**-digits
        around = [round(near + shift * step, digits) for shift in (0, -1, 1)]
        if inside := [number for number in around if low < number <= high]:
            return min(inside, key=lambda number: abs(number - near))
    return high


def round_steps(values: np.ndarray, limit: int, splits: Sequence[int] = ()) -> list[float]:
    """Return about `limit` round numbers at most, which part the sorted values into small runs.

    Each run has at least `MIN_ROWS` values. A value that equals a step belongs to the run below.
    A run starts at each of the indices in `splits`, which must lie that far apart.
    """
    stride = len(values) // limit if len(np.unique(values)) > limit else 0
    starts = np.array(splits, np.intp)
    marks = np.unique(np.r_[values[:: max(stride, MIN_ROWS)], values[starts - 1], values[starts]])
    low, high = marks[:-1] / 2, marks[1:] / 2  # halves cannot overflow
    # The middle of two marks is rounded as coarsely as is sure to keep it between them.
    with np.errstate(all="ignore"):
        digits = -np.floor(np.log10(high - low) + math.log10(1.8))
        up, down = 10 ** digits.clip(min=0), 10 ** -digits.clip(max=0)
        rounded = np.round((low + high) * up / down) * down / up
    candidates = np.where(np.isfinite(rounded), rounded, low + high)
    steps, last = [], 0
    below = values.searchsorted(candidates, side="right")
    gaps = np.abs(below[:, None] - starts)
    clear = ((gaps == 0) | (gaps >= MIN_ROWS)).all(axis=1)
    for step, count in zip(candidates[clear].tolist(), below[clear].tolist(), strict=True):
        if last + MIN_ROWS <= count <= len(values) - MIN_ROWS:
            steps.append(step)
            last = count
    return steps


def quantile_windows(values: np.ndarray, quantiles: int) -> list[Window]:
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) <= quantiles:
        return [(low, high, high) for low, high in pairwise(distinct)]
    if counts.max() > len(values) / 2:
        # Every quantile of a mostly-zero column is zero; use the quantiles of its other values.
        values = values[values != distinct[counts.argmax()]]
    shares = np.arange(1, quantiles)[:, None] / quantiles + [-_QUANTILE_SLACK, _QUANTILE_SLACK, 0]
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


def from_seconds(seconds: float, kind: Kind) -> Any:
    microseconds = round(seconds * 1e6)
    if kind == "duration":
        return pd.Timedelta(microseconds, unit="us")
    whole = not seconds % 1
    moment = (
        pd.Timestamp(int(seconds), unit="s") if whole else pd.Timestamp(microseconds, unit="us")
    )
    return moment.time() if kind == "time" else moment


def short_cuts(cells: pd.Series, values: np.ndarray, windows: list[Window]) -> list[Any]:
    """Return each window's shortest cut, ascending. No two split the sorted `values` alike."""
    kind, bounds = kind_of_ordered(cells), [tuple(map(float, window)) for window in windows]
    units = _DATE_UNITS if kind == "date" else _CLOCK_UNITS
    shortest = shortest_between if kind == "number" else partial(_round_seconds, units=units)
    candidates = (shortest(*window) for window in bounds)
    cuts = sorted({values.searchsorted(cut): cut for cut in candidates}.values())
    return cuts if kind == "number" else [from_seconds(cut, kind) for cut in cuts]


def thresholds(cells: pd.Series, quantiles: int) -> list[Any]:
    """Return ascending cuts near the quantiles. No two of them split the cells alike."""
    values = on_number_line(cells)
    values = np.sort(values[np.isfinite(values)])
    return short_cuts(cells, values, quantile_windows(values, quantiles))


def _log_likelihoods(classes: np.ndarray) -> np.ndarray:
    """Return twice the log likelihood of the first 1, 2, ... rows under their class shares."""
    order = np.argsort(classes.astype(np.min_scalar_type(classes.max())), kind="stable")
    sizes, earlier = np.bincount(classes), np.empty(len(classes), np.int64)
    earlier[order] = np.arange(len(classes)) - np.repeat(sizes.cumsum() - sizes, sizes)
    counts = np.arange(len(classes) + 1)
    terms = xlogy(counts, counts)
    return 2 * (np.diff(terms)[earlier].cumsum() - terms[1:])


def _gains(targets: np.ndarray, regression: bool) -> np.ndarray:
    """Return the squared z score between the sides of a cut after the first 1, 2, ... rows."""
    if regression:
        rows, before = len(targets), np.arange(1, len(targets))
        sums = (targets - targets.mean()).cumsum()[:-1]
        return sums**2 * rows / (before * (rows - before)) / max(targets.var(), 1e-12)
    ahead, behind = _log_likelihoods(targets), _log_likelihoods(targets[::-1])
    return ahead[:-1] + behind[-2::-1] - ahead[-1]


def _best_cut(
    values: np.ndarray, targets: np.ndarray, regression: bool
) -> tuple[float, int, Window] | None:
    """Return the best cut of sorted values: its gain, index and window. None if it is noise."""
    splits = np.flatnonzero(values[1:] > values[:-1]) + 1
    splits = splits[(splits >= _MIN_ROWS) & (splits <= len(values) - _MIN_ROWS)]
    if not len(splits):
        return None
    gains = _gains(targets, regression)[splits - 1]
    best = int(gains.argmax())
    extra_dof = 0 if regression else np.count_nonzero(np.bincount(targets)) - 2
    noise = _NOISE_GAIN + 2 * math.log(1 + math.log(len(splits))) + 1.5 * max(0, extra_dof)
    if gains[best] < noise:
        return None
    smaller_side = min(splits[best], len(values) - splits[best])
    far = np.abs(splits - splits[best]) > _NEAR_SHARE * smaller_side
    worse = np.r_[-1, np.flatnonzero(far | (gains < gains[best] - _GAIN_SLACK)), len(gains)]
    after = worse.searchsorted(best)
    first, last, split = splits[[worse[after - 1] + 1, worse[after] - 1, best]]
    return gains[best], split, (values[first - 1], values[last], values[split])


def _change_points(
    values: np.ndarray, targets: np.ndarray, regression: bool, max_cuts: int
) -> list[tuple[float, Window]]:
    """Split the sorted values recursively, largest gain first. Return each gain and window."""
    heap: list[tuple[float, int, int, int, Window]] = []
    windows: list[tuple[float, Window]] = []
    segments = [(0, len(values))]
    while len(windows) < max_cuts:
        for start, end in segments:
            if best := _best_cut(values[start:end], targets[start:end], regression):
                gain, split, window = best
                heapq.heappush(heap, (-gain, start, start + split, end, window))
        if not heap:
            break
        negative_gain, start, middle, end, window = heapq.heappop(heap)
        windows.append((-negative_gain, window))
        segments = [(start, middle), (middle, end)]
    return windows


def sharp_splits(values: np.ndarray, targets: np.ndarray, task: Task) -> list[int]:
    """Return the indices of the sorted values at which the target changes, and at no neighbour."""
    changes = _change_points(values, targets, task.n_outputs == 1, _SHARP_SPLITS)
    ends = (values.searchsorted([np.nextafter(low, np.inf), high]) for _, (low, high, _) in changes)
    return [int(first) for first, last in ends if first == last]


def target_cuts(
    cells: pd.Series, parts: int, targets: np.ndarray, task: Task, columns: int = 1
) -> list[Any]:
    """Return ascending cuts at the target's change points, for at most about `parts` bins.

    Quantiles fill wide gaps, since the column may interact with another there. A column in which
    the target never changes keeps all its quantiles, or fewer if there are very many `columns`.
    """
    values = on_number_line(cells)
    finite = np.flatnonzero(np.isfinite(values))
    order = finite[np.argsort(values[finite], kind="stable")]
    values = values[order]
    changes = _change_points(values, targets[order], task.n_outputs == 1, parts - 1)
    if not changes:
        parts = min(parts, max(_MIN_FLAT_BINS, _FLAT_BINS // columns))
    windows, splits = [], [0, len(values)]
    quantiles = [(0.0, window) for window in quantile_windows(values, parts)]
    for gain, window in [*changes, *quantiles]:
        split = int(values.searchsorted(window[2]))
        side = min(split, len(values) - split)
        min_gap = _NEAR_SHARE * side if gain else _QUANTILE_GAP * len(values)
        gap = min(abs(other - split) for other in splits)
        if not changes or gap >= min_gap or gain > _SHARP_GAIN + gap:
            windows.append(window)
            splits.append(split)
    return short_cuts(cells, values, windows)
