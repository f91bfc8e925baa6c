"""Dates in the usual spellings, parsed by pandas without regard to the computer's time zone.

The formats are listed because pandas can guess none for 1/31/24 or 01-FEB-24.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from selor.columns.ambiguity import Parsed
from selor.columns.numbers import ascii_digits

DAY_FIRST, MONTH_FIRST = "dmy", "mdy"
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
_PARTS = r"^(.*?)(?:(?:t|,? +|,? at )(\d\d?:\d\d.*?)( \d{4})?)?$"
# What formats cannot express: weekdays, ordinals, optional punctuation and unusual hours.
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
# By unit, (least, most, origin): spreadsheet days, Unix seconds and milliseconds
_COUNTS: dict[Literal["D", "s", "ms"], tuple[float, float, str]] = {
    "D": (1e4, 8e4, "1899-12-30"),
    "s": (1e8, 5e9, "unix"),
    "ms": (1e11, 5e12, "unix"),
}


@dataclass(frozen=True)
class Dates(Parsed):
    """Each value as read with the day first and with the month first."""

    shifted: bool  # whether a time was moved to UTC


def read_dates(values: pd.Series, from_numbers: bool) -> Dates:
    """Read distinct strings as dates; with `from_numbers` also 20240131 and serial numbers."""
    texts = ascii_digits(values.where(values.str.len() < 50, "")).str.lower()
    days = texts.str.replace(_PARTS, r"\1\3", regex=True)
    clocks = texts.str.replace(_PARTS, r"\2", regex=True)
    # pandas puts a bare time on the first day of 1900. 24:00 is the end of the day.
    times = _parse(clocks, _CLOCKS, _CLOCK_EDITS) - pd.Timestamp("1900-01-01")
    times += pd.to_timedelta(clocks.str.startswith("24:").astype(int), unit="D")
    sure = _parse(days, (*_UNAMBIGUOUS, "%Y%m%d") if from_numbers else _UNAMBIGUOUS, _DAY_EDITS)
    if from_numbers:
        counts = pd.to_numeric(texts[sure.isna()], errors="coerce").astype(float)
        for unit, (least, most, origin) in _COUNTS.items():
            within = counts[counts.between(least, most, inclusive="left")]
            sure = sure.fillna(pd.to_datetime(within, unit=unit, origin=origin).dt.round("ms"))
    by_order = {
        order: (sure.fillna(_parse(days[sure.isna()], formats, {})) + times).to_numpy("M8[us]")
        for order, formats in _BY_ORDER.items()
    }
    return Dates(by_order, shifted=bool(clocks.str.contains("[-+][0:]*[1-9]").any()))


def _parse(texts: pd.Series, formats: Iterable[str], edits: dict[str, str]) -> pd.Series:
    """Each text by the first format that fits it, in UTC; missing where none does."""
    codes, distinct = pd.factorize(texts)
    left = pd.Series(distinct)
    parsed = pd.Series(pd.NaT, left.index, dtype="M8[us]")
    for pattern, replacement in edits.items():
        left = left.str.replace(pattern, replacement, regex=True)
    # A format that fails is slow, so pass over what cannot be a date, and begin with the format
    # of the first text. No text fits two of the formats.
    left = left[left.str.contains(r"^(?:\w{1,9}[-/.: 年].*\d|\d{8}$)")]
    if len(left) > 1000:
        first = left.iloc[:1]
        formats = sorted(formats, key=lambda f: pd.to_datetime(first, "coerce", format=f).hasnans)
    for form in formats:
        if left.empty:
            break
        found = pd.to_datetime(left, format=form, errors="coerce", utc=True).dropna()
        if form in _EASILY_MISTAKEN:
            padded = found.dt.strftime(form) == left[found.index]
            found = found[padded & found.dt.year.between(1900, 2099)]
        parsed[found.index] = found.dt.tz_localize(None).dt.round("us")
        left = left.drop(found.index)
    return parsed.take(codes).set_axis(texts.index)
