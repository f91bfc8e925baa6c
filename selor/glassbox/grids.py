"""What recourse needs to know of the training rows: the values that their columns take."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from selor.columns.column import MIN_ROWS
from selor.data.rows import Rows
from selor.rules.cuts import shortest_between

# Both count digits below the magnitude of a column's interquartile range.
_MAX_STEP_DIGITS = 9
_FALLBACK_STEP_DIGITS = 4  # for cells that are multiples of no step
_FEW_VALUES, _LISTED_SHARE = 200, 0.95  # so many values are listed, if they cover so many rows
_GCD_VALUES = 10  # fewer values may share a large divisor by chance
_MAX_CODES = 3  # at either end of a column
_NINES = re.compile(r"9+\d?")
_ZERO_GAP = 0.15  # of the other values' range
_EXPECTED_OVERLAP = 5  # rows that independent columns would share, for sharing none to count


def _look_like_codes(outer: np.ndarray, counts: np.ndarray, rest: np.ndarray) -> bool:
    """Whether the values at one end of a column lie apart from the `rest`, which run inwards."""
    gap, span = abs(outer[-1] - rest[0]), np.ptp(rest)
    detached = gap > 3 * span / (len(rest) - 1)
    if all(_NINES.fullmatch(f"{abs(value):.15g}") for value in outer):
        return bool(detached)
    is_scale = len(rest) >= _GCD_VALUES or (len(rest) > 2 and not np.ptp(np.diff(rest)))
    # A debt of 0 lies near the other debts, but an age of 0 far from those of adults.
    far = gap > (span if outer.any() else _ZERO_GAP * span)
    return bool(counts.min() >= MIN_ROWS and is_scale and detached and far)


def _codes_among(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return a mask of the sorted, distinct values that look like codes for a missing cell.

    These are a few negative whole numbers among many positive ones, a detached 99 or 999, and a
    recurring value that lies far beyond the others.
    """
    negative = values < 0
    few = negative.sum() <= _MAX_CODES < (~negative).sum() and not (values[negative] % 1).any()
    codes = negative & few
    for end in (slice(None), slice(None, None, -1)):
        for size in range(1, _MAX_CODES + 1):
            outer, rest = np.split(np.flatnonzero(~codes)[end], [size])
            if len(rest) > 1 and _look_like_codes(values[outer], counts[outer], values[rest]):
                codes[outer] = True
                break
    return codes


def step_of(values: np.ndarray) -> float:
    """Return the largest step that divides all these distinct values, apart from float rounding."""
    if len(values) < 2:
        return 1.0
    magnitude = math.floor(math.log10(np.ptp(np.quantile(values, [0.25, 0.75])) or 1))
    for digits in range(max(0, _MAX_STEP_DIGITS - magnitude) + 1):
        scaled = values * 10.0**digits
        if np.abs(scaled).max() < 2**53 and np.allclose(scaled, scaled.round(), 1e-14, 1e-9):
            divisor = np.gcd.reduce(scaled.round().astype(np.int64))
            return float((divisor if len(values) >= _GCD_VALUES else 1) / 10**digits)
    return 10.0 ** (magnitude - _FALLBACK_STEP_DIGITS)


def _round_end(low: float, high: float) -> float:
    return low if low == high else shortest_between(low, high, high)


@dataclass(frozen=True)
class Grid:
    """The values of an ordered column, as numbers or seconds. None of them is one row's alone."""

    step: float
    spread: float  # the standard deviation
    low: float | None = None
    high: float | None = None
    middle: float | None = None
    values: list[float] = field(default_factory=list)  # all of them, if they are few
    has_zeros: bool = False  # beside the range of its other values
    codes: list[float] = field(default_factory=list)  # such as -9, which stand for a missing cell

    @classmethod
    def of(cls, line: np.ndarray, kind: str) -> Self:
        values, counts = np.unique(line[np.isfinite(line)], return_counts=True)
        if not len(values):
            return cls(1.0, 1.0)
        coded = _codes_among(values, counts)
        codes = values[coded & (counts >= MIN_ROWS)].tolist()
        values, counts = values[~coded], counts[~coded]
        line, common = np.repeat(values, counts), counts >= MIN_ROWS
        step = step_of(values)
        if kind != "number":  # few dates share a divisor, but a day is no chance
            step = max([step, *(unit for unit in (86_400, 3600, 60) if not (values % unit).any())])
        spread = float(f"{line.std():.2g}") or 1.0
        listed = common.sum() <= _FEW_VALUES and counts[common].sum() >= _LISTED_SHARE * len(line)
        if has_zeros := bool(not listed and values[0] == 0 and common[0]):
            line = line[line > 0]
        third, half = min(MIN_ROWS, len(line)) - 1, len(line) // 2
        return cls(
            step=float(step),
            spread=spread,
            low=float(_round_end(line[0], line[third])),
            high=float(-_round_end(-line[-1], -line[-1 - third])),
            middle=float(_round_end(line[len(line) * 2 // 5], line[max(half, len(line) * 3 // 5)])),
            values=values[common].tolist() if listed else [],
            has_zeros=has_zeros,
            codes=codes,
        )

    def near(self, marks: Iterable[float]) -> np.ndarray:
        """Return values of the grid, among them the nearest on either side of each mark."""
        if self.values:
            return np.array(self.values)
        ends = [end for end in (self.low, self.middle, self.high) if end is not None]
        steps = np.add.outer([-1, 0, 1], np.ceil(np.divide([*marks, *ends], self.step).round(6)))
        decimals = len(np.format_float_positional(self.step, 12, fractional=False).split(".")[1])
        near = np.unique((steps * self.step).round(decimals))
        if self.low is None or self.high is None:
            return near
        return np.append(
            np.zeros(int(self.has_zeros)), near[(self.low <= near) & (near <= self.high)]
        )


@dataclass(frozen=True)
class OneHot:
    """Columns of 0 and 1, or of Booleans, of which no row has more than one."""

    columns: list[str]
    complete: bool  # whether each row has one


def one_hot_groups(rows: Rows, cited: Iterable[str]) -> list[OneHot]:
    """Find the groups that the `cited` columns belong to."""
    flags, groups = {}, []
    for name in rows.schema.columns("number", "category"):
        cells = rows.cells[name]
        is_number = rows.schema.kinds[name] == "number"
        if is_number or set(map(type, cells.coded.values)) == {bool}:
            ones = cells.line == 1 if is_number else cells.among((True,))
            if ones.any() and (not is_number or (ones | (cells.line == 0)).all()):
                flags[name] = ones
    positions = {name: position for position, name in enumerate(rows.schema.kinds)}
    for name in cited:
        if name not in flags:
            continue
        members, union, overlap = [name], flags[name].copy(), 0.0
        for other in sorted(flags, key=lambda other: abs(positions[other] - positions[name])):
            expected = union.mean() * flags[other].sum()
            same_stem = re.split(r"[\W_]", other)[0] == re.split(r"[\W_]", name)[0]
            completes = (union | flags[other]).all()
            likely = expected >= _EXPECTED_OVERLAP or same_stem or completes
            if likely and not (union & flags[other]).any():
                members.append(other)
                union, overlap = union | flags[other], overlap + expected
        if members[1:] and (union.all() or overlap >= _EXPECTED_OVERLAP):
            groups.append(OneHot(sorted(members, key=positions.__getitem__), bool(union.all())))
            flags = {other: ones for other, ones in flags.items() if other not in members}
    return groups
