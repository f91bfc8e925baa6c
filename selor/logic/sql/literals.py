"""Values as SQL writes them."""

import datetime
from typing import Any

import numpy as np
import pandas as pd

from selor.errors import InputError


def quoted(text: str, mark: str) -> str:
    if "\0" in text:
        raise InputError(f"SQL cannot hold the NUL character in {text!r}. Remove it from the data.")
    return mark + text.replace(mark, mark * 2) + mark


def literal(value: Any) -> str:
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    if isinstance(value, pd.Timestamp):
        return f"TIMESTAMP '{value.isoformat(sep=' ')}'"
    if isinstance(value, datetime.time):
        return f"TIME '{value.isoformat()}'"
    if isinstance(value, pd.Timedelta):
        seconds = f"{value / pd.Timedelta(seconds=1):.6f}".rstrip("0").rstrip(".")
        return f"INTERVAL '{seconds} seconds'"
    if isinstance(value, str):
        return quoted(value, "'")
    text = repr(value)
    if text in ("inf", "-inf"):
        return f"CAST('{text}' AS DOUBLE PRECISION)"
    # Without an exponent a long literal is a DECIMAL, which may round to another double.
    return f"{text}e0" if isinstance(value, float) and len(text) > 15 and "e" not in text else text


def nearest_single(cut: float) -> tuple[float, float]:
    """The 32-bit number nearest to a cut: its binary value, and the value that it prints as."""
    with np.errstate(over="ignore"):
        single = np.float32(cut)
    return float(single), float(str(single))


def strays(cut: float) -> bool:
    """Whether a 32-bit number lies on one side of the cut as stored and on the other as printed."""
    stored, printed = nearest_single(cut)
    return (stored < cut) != (printed < cut)
