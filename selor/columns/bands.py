"""Find the order of categories that are bands of numbers, such as "650-659" and "65 and over"."""

import math
import re
from collections.abc import Collection
from itertools import pairwise
from typing import Any

from selor.columns.names import fold
from selor.columns.numbers import CURRENCY, FOREIGN_SIGN

MAX_BANDS = 200
_MAX_OTHERS = 2  # categories such as "unknown", which have no place in the order
_AMOUNT = rf"(?:[$]|(?![≤≥]){FOREIGN_SIGN})? ?(-?\d+(?:[ ,.']\d{{3}})*(?:[.,]\d+)?) ?(k\b)?"
_UNIT = rf" ?(?:%|{CURRENCY}|(?!to |and |or )[^\W\d]+\.?)?"
_END = _AMOUNT + _UNIT
_BETWEEN = re.compile(rf"[(\[]?(?:from |between )?{_END} ?(?:[-–—~]|to|and|,(?= )) ?{_END}[)\]]?")
_BELOW = re.compile(
    rf"(?:<=?|≤|under|below|less than|fewer than|up to) ?{_END}"
    rf"|{_END} (?:or|and) (?:less|fewer|under|below|younger)"
)
_ABOVE = re.compile(
    rf"(?:>=?|≥|over|above|more than) ?{_END}"
    rf"|{_END} ?(?:\+|plus|(?:or|and) (?:more|over|above|older|up)){_UNIT}"
)
_SINGLE = re.compile(_END)
_WHOLE_BAND = re.compile(r"(\d+)(\D+)(\d+)")


def _numbers(match: re.Match[str]) -> list[float]:
    pairs = zip(match.groups()[::2], match.groups()[1::2], strict=True)
    return [
        float(re.sub(r"[ ,.'](?=\d{3}(?!\d))", "", text).replace(",", ".")) * (1000 if k else 1)
        for text, k in pairs
        if text
    ]


def _ends(label: str) -> tuple[float, float] | None:
    text = fold(label) if len(label) < 50 else ""
    if match := _BETWEEN.fullmatch(text):
        low, high = _numbers(match)
        low *= 1000 if match[4] and not match[2] and 1000 * low < high else 1  # as in 10-20k
        return (low, high) if low < high else None
    if match := _BELOW.fullmatch(text):
        return -math.inf, _numbers(match)[0]
    if match := _ABOVE.fullmatch(text):
        return _numbers(match)[0], math.inf
    return (_numbers(match)[0],) * 2 if (match := _SINGLE.fullmatch(text)) else None


def _with_gaps_filled(bands: list[str]) -> list[str]:
    """Add the bands that a regular series skips, so that later rows may have them."""
    filled = bands[:1]
    for before, after in pairwise(bands):
        first, second = _WHOLE_BAND.fullmatch(before), _WHOLE_BAND.fullmatch(after)
        if first and second:
            low, high, next_low, next_high = map(int, (*first.group(1, 3), *second.group(1, 3)))
            step = high - low + (high - low) % 5 // 4  # 650-659 is followed by 660, 10-20 by 20
            if next_high - next_low == high - low > 1 and not (next_low - low) % step:
                starts = range(low + step, next_low, step)[:MAX_BANDS]
                filled += [f"{start}{first[2]}{start + high - low}" for start in starts]
        filled.append(after)
    return filled if len(filled) <= 2 * len(bands) else bands


def band_order(labels: Collection[Any]) -> tuple[str, ...]:
    """Return the bands among these categories, lowest first, or none if they are not bands."""
    if len(labels) > MAX_BANDS or not all(isinstance(label, str) for label in labels):
        return ()
    bands = sorted((ends, label) for label in labels if (ends := _ends(label)))
    if len(bands) < max(3, len(labels) - _MAX_OTHERS) or all(a == b for (a, b), _ in bands):
        return ()
    if any(lower[1] > upper[0] or lower == upper for (lower, _), (upper, _) in pairwise(bands)):
        return ()
    return tuple(_with_gaps_filled([label for _, label in bands]))
