"""Dates in the usual spellings, read without regard to the computer's locale or time zone."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from selor.io.reading.ambiguity import Readings
from selor.io.reading.header import STORED
from selor.io.reading.numbers import ascii_digits

DAY_FIRST, MONTH_FIRST = "dmy", "mdy"
_NEVER = np.datetime64("NaT", "us")
_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    spelling: str(number)
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for spelling in (name, name[:3], name[:4])
}
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_TIME = (
    r"(?:(?:t|,? +|,? at )(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))?"
    r" ?(?:(?P<half>[ap])\.?m\.?)? ?(?:z|utc|gmt)?"
    r"(?:(?P<sign>[-+])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?)?)?"
)
_EITHER_ORDER = rf"(?P<day>\d\d?)[-/](?P<month>\d\d?)[-/]{_YEAR}{_TIME}"
_SPELLINGS = (
    rf"(?P<year>\d{{4}})[-/.年] ?(?P<month>\d\d?)[-/.月] ?(?P<day>\d\d?)日?{_TIME}",
    _EITHER_ORDER,
    # Where dates have dots, the day comes first. 1.2.10 is more likely a version.
    rf"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?(?P<year>\d{{4}}){_TIME}",
    rf"(?P<day>\d\d)\.(?P<month>\d\d)\.(?P<year>\d\d){_TIME}",
    rf"{_WEEKDAY}{_DAY}[-/ ]?{_MONTH},?[-/ ]?{_YEAR}{_TIME}",
    rf"{_WEEKDAY}{_MONTH}[-/ ]+{_DAY},?[-/ ]{_YEAR}{_TIME}",
    rf"{_WEEKDAY}{_MONTH} +{_DAY}{_TIME} (?P<year>\d{{4}})",
    rf"{_MONTH}[- ](?P<year>\d{{4}})",
    r"(?P<year>(?:19|20)\d\d)-(?P<month>\d\d)",
)
_COMPACT = r"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)"
# (least, most, origin, microseconds a unit): spreadsheet days, Unix seconds and milliseconds
_COUNTS = (
    (10_000, 80_000, "1899-12-30", 86_400e6),
    (1e8, 5e9, "1970-01-01", 1e6),
    (1e11, 5e12, "1970-01-01", 1e3),
)


@dataclass(frozen=True)
class Dates(Readings):
    """Each value as read with the day first and with the month first."""

    shifted: bool  # whether a time was moved to UTC


def read_dates(values: pd.Series, from_numbers: bool) -> Dates:
    """Read distinct strings as dates; with `from_numbers` also 20240131 and serial numbers."""
    values = values.str.removeprefix(STORED).where(values.str.len() < 50, "")
    texts = pa.array(ascii_digits(values).str.lower(), pa.large_string())
    if isinstance(texts, pa.ChunkedArray):
        texts = texts.combine_chunks()
    day_first, month_first = np.full((2, len(texts)), _NEVER)
    left = np.flatnonzero(values.str.contains(r"\d"))
    shifted = False
    for spelling in (*_SPELLINGS, _COMPACT) if from_numbers else _SPELLINGS:
        found = pc.extract_regex(texts.take(left), f"^{spelling}$")
        matched = found.is_valid().to_numpy(zero_copy_only=False)
        if not matched.any():
            continue
        found, rows, left = found.filter(matched), left[matched], left[~matched]
        parts = {field.name: found.field(field.name) for field in found.type}
        day, month = _part(parts, "day", 1), _part(parts, "month", 1)
        day_first[rows] = _assemble(parts, month, day)
        swapped = spelling == _EITHER_ORDER
        month_first[rows] = _assemble(parts, day, month) if swapped else day_first[rows]
        shifted |= bool(np.any(_part(parts, "zone_hour", 0)))
    if from_numbers:
        counts = pd.to_numeric(values.iloc[left], errors="coerce").to_numpy(np.float64)
        for least, most, origin, unit in _COUNTS:
            within = (counts >= least) & (counts < most)
            elapsed = np.round(counts[within] * unit, -3).astype("timedelta64[us]")
            day_first[left[within]] = month_first[left[within]] = np.datetime64(origin) + elapsed
    return Dates({DAY_FIRST: day_first, MONTH_FIRST: month_first}, shifted)


def _part(parts: dict[str, pa.Array], name: str, default: int) -> NDArray[np.float64]:
    if name not in parts:
        return np.full(len(parts["year"]), float(default))
    coded = parts[name].dictionary_encode()
    numbers = [float(_MONTHS.get(text, text) or default) for text in coded.dictionary.to_pylist()]
    return np.array(numbers)[coded.indices.to_numpy()]


def _equals(parts: dict[str, pa.Array], name: str, text: str) -> NDArray[np.bool_]:
    if name not in parts:
        return np.zeros(len(parts["year"]), dtype=bool)
    return pc.equal(parts[name], text).to_numpy(zero_copy_only=False)


def _assemble(
    parts: dict[str, pa.Array], month: NDArray[np.float64], day: NDArray[np.float64]
) -> NDArray[np.datetime64]:
    year = _part(parts, "year", 0)
    year = year + np.select([year < 69, year < 100], [2000, 1900], 0)  # as POSIX has it
    months = ((year - 1970) * 12 + month - 1).astype(np.int64).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (day - 1).astype(np.int64)
    hour, minute, second = (_part(parts, name, 0) for name in ("hour", "minute", "second"))
    valid = (month >= 1) & (month <= 12) & (days.astype("datetime64[M]") == months)
    valid &= (hour <= 24) & (minute < 60) & (second < 61)
    after_noon = _equals(parts, "half", "p")
    hour = np.where(after_noon | _equals(parts, "half", "a"), hour % 12 + 12 * after_noon, hour)
    zone = 60 * _part(parts, "zone_hour", 0) + _part(parts, "zone_minute", 0)
    minute = minute + np.where(_equals(parts, "sign", "-"), zone, -zone)
    clock = np.round((3600 * hour + 60 * minute + second) * 1e6).astype("timedelta64[us]")
    return np.where(valid, days + clock, _NEVER)
