"""Times of day and durations in the usual spellings."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from selor.columns.numbers import ascii_digits

_TIME = r"^(\d\d?):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))? ?(?:([ap])\.?m\.?)?$"
_UNITS = {  # the spellings of each, and its seconds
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


def _parts(values: pd.Series, pattern: str) -> pd.DataFrame:
    short = ascii_digits(values.where(values.str.len() < 50, ""))
    return short.str.lower().astype(object).str.extract(pattern)


def _elapsed(seconds: NDArray[np.float64]) -> NDArray[np.timedelta64]:
    held = np.abs(seconds) < 9e12  # what 64 bits of microseconds hold
    return np.where(held, seconds * 1e6, np.nan).round().astype("m8[us]")


def read_times(values: pd.Series) -> NDArray[np.timedelta64]:
    """Strings such as 22:20 and 9:05:30 PM as the time since midnight; missing for others."""
    parts = _parts(values, _TIME)
    hours, minutes, seconds = parts[[0, 1, 2]].to_numpy(np.float64).T
    hours = np.where(parts[3].notna() & (hours <= 12), hours % 12 + 12 * (parts[3] == "p"), hours)
    total = 3600 * hours + 60 * minutes + np.nan_to_num(seconds)
    return _elapsed(np.where(hours < 24, total, np.nan))


def read_durations(values: pd.Series) -> NDArray[np.timedelta64]:
    """Strings such as 2h 50m, 26:30:00, "1 day, 2:30:00" and PT2H50M; missing for others."""
    parts = _parts(values, _DURATION)
    amounts = parts.iloc[:, 1:].to_numpy(np.float64) * [*_UNITS.values(), 3600, 60, 1]
    named, clock = (np.nansum(part, axis=1) for part in np.split(amounts, [len(_UNITS)], axis=1))
    # Python and pandas write a negative duration as whole days back, and then hours forward.
    back = np.where(named > 0, clock - named, -clock)
    total = np.where(parts[0].notna(), back, named + clock)
    return _elapsed(np.where(np.isnan(amounts).all(axis=1), np.nan, total))


def duration_text(duration: pd.Timedelta) -> str:
    """Such as 2h30m, 3d or -1.5s."""
    parts = abs(duration).components
    fraction = f".{parts.milliseconds:03}{parts.microseconds:03}".rstrip("0").rstrip(".")
    amounts = zip(
        (parts.days, parts.hours, parts.minutes, f"{parts.seconds}{fraction}"), "dhms", strict=True
    )
    text = "".join(f"{amount}{unit}" for amount, unit in amounts if str(amount) != "0")
    return "-" * (duration < pd.Timedelta(0)) + text if text else "0s"
