"""Parse dates, times of day and durations, independently of the computer's time zone.

The date formats are listed because pandas cannot guess one for 1/31/24 or 01-FEB-24.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from selor.columns.cells import Parsed
from selor.columns.numbers import ascii_digits

DAY_FIRST, MONTH_FIRST = "dmy", "mdy"
LAST_SHORT_YEAR = 2068  # pandas reads a year of two digits as one of the hundred up to this
_BY_ORDER = {
    DAY_FIRST: ("%d/%m/%Y", "%d/%m/%y", "%d-%m-%Y", "%d-%m-%y"),
    MONTH_FIRST: ("%m/%d/%Y", "%m/%d/%y", "%m-%d-%Y", "%m-%d-%y"),
}
# Where dates have dots, the day comes first.
_NUMERIC = ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y年%m月%d", "%d.%m.%Y", "%d.%m.%y", "%Y-%m")
_NAMED = ("%d %b %Y", "%d %b %y", "%b %d %Y", "%b %d %y", "%b %Y")
_UNAMBIGUOUS = (*_NUMERIC, *_NAMED, *(form.replace("%b", "%B") for form in _NAMED))
# These need their zeros and a likely century: 1.2.10 is a version, and 1234-05 a code.
_EASILY_MISTAKEN = ("%d.%m.%y", "%Y-%m", "%Y%m%d")
_HOURS = ("%H:%M:%S", "%H:%M", "%H:%M:%S.%f", "%I:%M:%S%p", "%I:%M%p", "%I:%M:%S.%f%p")
_CLOCKS = (*_HOURS, *(f"{form}%z" for form in _HOURS))
# Groups: the day, the clock, and a year that follows the clock.
_DAY_AND_CLOCK = r"^(.*?)(?:(?:t|,? +|,? at )(\d\d?:\d\d.*?)( \d{4})?)?$"
# These edits handle what formats cannot: weekdays, ordinals, optional punctuation and odd hours.
_DAY_EDITS = {
    r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ": "",
    r"^(\d\d?)(?:st|nd|rd|th|\.)?[-/ ]?([a-z]+)\.?,?[-/ ]?": r"\1 \2 ",
    r"^([a-z]+)\.?[-/ ]+(?:(\d\d?)(?:st|nd|rd|th|\.)?,?[-/ ])?": r"\1 \2 ",
    r"sept ": "sep ",
    r"([.年月]) |日$": r"\1",
}
_CLOCK_EDITS = {
    r"^$": "00:00",
    r" |z$|utc|gmt": "",
    r"([ap])\.?m\.?": r"\1m",
    r"^0?0:(.*[ap]m)": r"12:\1",
    r"^(1[3-9]|2[0-3])(:.*)pm": r"\1\2",
    r"^24:": "00:",
    r"([-+]\d\d)$": r"\1:00",
}
# Dates written as numbers, as (least, most, origin): spreadsheet days, Unix seconds, milliseconds.
SERIAL_RANGES: dict[Literal["D", "s", "ms"], tuple[float, float, str]] = {
    "D": (1e4, 8e4, "1899-12-30"),
    "s": (1e8, 5e9, "unix"),
    "ms": (1e11, 5e12, "unix"),
}

_TIME = r"^(\d\d?):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))? ?(?:([ap])\.?m\.?)?$"
_UNITS = {  # each unit's spellings, and its length in seconds
    "w|weeks?": 604_800.0,
    "d|days?": 86_400.0,
    "h|hrs?|hours?": 3600.0,
    "m|mins?|minutes?": 60.0,
    "s|secs?|seconds?": 1.0,
    "ms": 0.001,
}
# pandas' own parser takes 5 for nanoseconds, and P1M, a month, for a minute.
_DURATION = (
    r"^(?!p[^t]*m)(-)?p?"
    + "".join(rf"(?:t?(\d+(?:\.\d+)?) ?(?:{unit}),? ?)?" for unit in _UNITS)
    + r"(?:\+?(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?)?$"
)
HOURS_OR_MINUTES = r"\d+:\d\d"


@dataclass(frozen=True)
class Dates(Parsed):
    """Each value as read with the day first and with the month first."""

    shifted: bool  # whether a time was moved to UTC
    short_years: NDArray[np.bool_]  # the values whose year has two digits

    def not_after(self, dates: NDArray[np.datetime64], last_year: int) -> NDArray[np.datetime64]:
        """Move back a century each short year after this one or, given 0, after today."""
        end = pd.Timestamp(last_year + 1, 1, 1) if last_year else pd.Timestamp.now()
        earlier = (pd.DatetimeIndex(dates) - pd.DateOffset(years=100)).to_numpy("M8[us]")
        return np.where(self.short_years & (dates >= end.to_datetime64()), earlier, dates)


def read_dates(values: pd.Series, from_numbers: bool) -> Dates:
    """Read distinct strings as dates; with `from_numbers` also 20240131 and serial numbers."""
    texts = ascii_digits(values.where(values.str.len() < 50, "")).str.lower()
    days = texts.str.replace(_DAY_AND_CLOCK, r"\1\3", regex=True)
    clocks = texts.str.replace(_DAY_AND_CLOCK, r"\2", regex=True)
    # pandas puts a bare time on the first day of 1900. 24:00 is the end of the day.
    times = _parse(clocks, _CLOCKS, _CLOCK_EDITS) - pd.Timestamp("1900-01-01")
    times += pd.to_timedelta(clocks.str.startswith("24:").astype(int), unit="D")
    sure = _parse(days, (*_UNAMBIGUOUS, "%Y%m%d") if from_numbers else _UNAMBIGUOUS, _DAY_EDITS)
    if from_numbers:
        serials = pd.to_numeric(texts[sure.isna()], errors="coerce").astype(float)
        for unit, (least, most, origin) in SERIAL_RANGES.items():
            within = serials[serials.between(least, most, inclusive="left")]
            sure = sure.fillna(pd.to_datetime(within, unit=unit, origin=origin).dt.round("ms"))
    by_order = {
        order: (sure.fillna(_parse(days[sure.isna()], formats, {})) + times).to_numpy("M8[us]")
        for order, formats in _BY_ORDER.items()
    }
    short_years = ~days.str.contains(r"\d{4}")
    shifted = bool(clocks.str.contains("[-+][0:]*[1-9]").any())
    return Dates(by_order, shifted, short_years.to_numpy())


def last_short_year(years: Iterable[int], reach: int) -> int:
    """Return the last year that two digits should mean, given the `years` that pandas read.

    A year lies in the future if a run of years leads there from today, in steps of at most `reach`.
    """
    last, distinct = pd.Timestamp.now().year, sorted(set(years))
    today = last
    for year in distinct:
        last = year if last < year <= last + reach else last
    if last >= LAST_SHORT_YEAR - 2 and distinct[0] <= LAST_SHORT_YEAR - 97:
        last = today  # the run goes on in 1969, so it began in the last century
    past = [year for year in distinct if year > last]
    return (last + past[0]) // 2 if past else LAST_SHORT_YEAR


def _parse(texts: pd.Series, formats: Iterable[str], edits: dict[str, str]) -> pd.Series:
    """Parse each text as UTC by the first format that fits it, or as NaT if none does."""
    codes, distinct = pd.factorize(texts)
    pending = pd.Series(distinct)
    parsed = pd.Series(pd.NaT, pending.index, dtype="M8[us]")
    for pattern, replacement in edits.items():
        pending = pending.str.replace(pattern, replacement, regex=True)
    # A format that fails is slow, so pass over what cannot be a date, and begin with the format
    # of the first text. No text fits two of the formats.
    pending = pending[pending.str.contains(r"^(?:\w{1,9}[-/.: 年].*\d|\d{8}$)")]
    if len(pending) > 1000:
        first = pending.iloc[:1]
        formats = sorted(formats, key=lambda f: pd.to_datetime(first, "coerce", format=f).hasnans)
    for form in formats:
        if pending.empty:
            break
        dates = pd.to_datetime(pending, format=form, errors="coerce", utc=True).dropna()
        if form in _EASILY_MISTAKEN:
            padded = dates.dt.strftime(form) == pending[dates.index]
            dates = dates[padded & dates.dt.year.between(1900, 2099)]
        parsed[dates.index] = dates.dt.tz_localize(None).dt.round("us")
        pending = pending.drop(dates.index)
    return parsed.take(codes).set_axis(texts.index)


def _match_groups(values: pd.Series, pattern: str) -> pd.DataFrame:
    short = ascii_digits(values.where(values.str.len() < 50, ""))
    return short.str.lower().astype(object).str.extract(pattern)


def _as_timedelta(seconds: NDArray[np.float64]) -> NDArray[np.timedelta64]:
    in_range = np.abs(seconds) < 9e12  # what 64 bits of microseconds hold
    return np.where(in_range, seconds * 1e6, np.nan).round().astype("m8[us]")


def read_times(values: pd.Series) -> NDArray[np.timedelta64]:
    """Read strings such as 22:20 and 9:05:30 PM as the time since midnight, and others as NaT."""
    groups = _match_groups(values, _TIME)
    hours, minutes, seconds = groups[[0, 1, 2]].to_numpy(np.float64).T
    hours = np.where(groups[3].notna() & (hours <= 12), hours % 12 + 12 * (groups[3] == "p"), hours)
    total = 3600 * hours + 60 * minutes + np.nan_to_num(seconds)
    return _as_timedelta(np.where(hours < 24, total, np.nan))


def read_durations(values: pd.Series) -> NDArray[np.timedelta64]:
    """Read strings such as 2h 50m, 26:30:00, "1 day, 2:30:00" and PT2H50M, and others as NaT."""
    groups = _match_groups(values, _DURATION)
    amounts = groups.iloc[:, 1:].to_numpy(np.float64) * [*_UNITS.values(), 3600, 60, 1]
    named, clock = (np.nansum(half, axis=1) for half in np.split(amounts, [len(_UNITS)], axis=1))
    # Python and pandas write a negative duration as whole days back, and then hours forward.
    negative = np.where(named > 0, clock - named, -clock)
    total = np.where(groups[0].notna(), negative, named + clock)
    return _as_timedelta(np.where(np.isnan(amounts).all(axis=1), np.nan, total))


def duration_text(duration: pd.Timedelta) -> str:
    """Format a duration compactly, as in 2h30m, 3d or -1.5s."""
    parts = abs(duration).components
    fraction = f".{parts.milliseconds:03}{parts.microseconds:03}".rstrip("0").rstrip(".")
    amounts = zip(
        (parts.days, parts.hours, parts.minutes, f"{parts.seconds}{fraction}"), "dhms", strict=True
    )
    text = "".join(f"{amount}{unit}" for amount, unit in amounts if str(amount) != "0")
    return "-" * (duration < pd.Timedelta(0)) + text if text else "0s"
