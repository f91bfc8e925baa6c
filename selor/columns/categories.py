"""Match the different spellings of a category, and recognise those of a missing cell."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import pandas as pd

from selor.columns.names import fold
from selor.columns.numbers import COMMA, POINT, read_numbers

# Matched exactly, so that Na, Nan and None stay an element, a name and an answer.
MISSING = frozenset(
    {"", "?", "NA", "N/A", "n/a", "N/a", "n.a.", "N.A.", "#N/A", "<NA>", "\\N"}
    | {"NaN", "nan", "NaT", "NULL", "null"}
)
# Among numbers and dates these can mean nothing else. Matched in any letter case.
MISSING_AMONG_NUMBERS = frozenset(
    {spelling.lower() for spelling in MISSING}
    | {"none", "nil", "missing", "unknown", "-", "--", "–", "—", ".", "..", "??"}
)
_BOOLEANS = {"true": True, "false": False}
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]{1,15})?")
_LOOKALIKES = str.maketrans("’–—‐−", "'----")
_REGIONS = {"EU", "EMEA", "APAC", "LATAM"}


def missing_spellings(values: Sequence[str]) -> frozenset[str]:
    """Return the spellings that mean a missing cell here. Among country codes, NA does not."""
    others = [value for value in values if value not in MISSING]
    codes = sum(len(value) == 2 and bool(re.fullmatch("[A-Z]{2}", value)) for value in others)
    are_regions = codes > len(others) / 2 or not _REGIONS.isdisjoint(others)
    return MISSING - {"NA"} if are_regions else MISSING


def _key(value: str) -> str:
    key = fold(value).translate(_LOOKALIKES).removesuffix(" 00:00:00")
    if key[:1] in "([":  # one missing cell turns a column's interval (1, 2] into (1.0, 2.0]
        key = re.sub(r"\.0\b", "", key)
    return key[:-1] if len(key) > 2 and key[-1] == "." and key[-2] != "." else key


def usual_spellings(counts: pd.Series) -> tuple[str, ...]:
    """Return the most frequent of values that differ only in case, spacing or a final full stop."""
    ranked = counts.sort_index().sort_values(ascending=False, kind="stable").index.tolist()
    return tuple(sorted({_key(value): value for value in reversed(ranked)}.values()))


def respell(values: Sequence[str], categories: Sequence[str]) -> list[str]:
    """Replace each value by the category that it stands for, if there is one."""
    exact = set(categories)
    unmatched = [value for value in values if value not in exact]
    if not unmatched:
        return list(values)
    by_key = _by_unique_key(list(map(_key, categories)), categories)
    # Spreadsheets save the code 007 as 7, and 1 as 1.0 or 1,0.
    by_number = _by_unique_key(_as_numbers(categories, POINT), categories)
    matches = {
        value: by_key.get(_key(value)) or by_number.get(point) or by_number.get(comma) or value
        for value, point, comma in zip(
            unmatched, _as_numbers(unmatched, POINT), _as_numbers(unmatched, COMMA), strict=True
        )
    }
    return [str(matches.get(value, value)) for value in values]


def _by_unique_key(keys: Sequence[Any], categories: Sequence[str]) -> dict[Any, str]:
    counts, pairs = Counter(keys), zip(keys, categories, strict=True)
    return {key: label for key, label in pairs if counts[key] == 1 and key is not None}


def as_known(values: Sequence[Any], categories: Sequence[Any]) -> list[Any]:
    """Apply `respell` to values and categories that may be Booleans or numbers. Keep None."""
    if not (values and categories):
        return list(values)
    by_text = {spelling(category): category for category in categories}
    spelt = respell(list(map(spelling, values)), list(by_text))
    return [v if v is None else by_text.get(text, v) for text, v in zip(spelt, values, strict=True)]


def typed_value(text: str) -> str | bool | int | float:
    """Convert a cell as pandas would, except that a code with a leading zero stays text."""
    if number := _NUMBER.fullmatch(text):
        return float(text) if number[2] else int(text)
    return _BOOLEANS.get(text.lower(), text)


def is_typed(values: Sequence[Any]) -> bool:
    """Whether values are all Booleans, or all different numbers."""
    types = set(map(type, values))
    return (types == {bool} or types <= {int, float}) and 0 < len(set(values)) == len(values)


def spelling(value: Any) -> str:
    """Return a category as a file would hold it, so that 7.0 becomes "7"."""
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _as_numbers(values: Sequence[str], mark: str) -> list[float | None]:
    texts = [{"true": "1", "false": "0"}.get(v.strip().lower(), v.strip()) for v in values]
    exact = [text if re.fullmatch(r"-?[0-9.,]{1,15}", text) else "" for text in texts]
    if not any(exact):  # the usual case; parsing would take longer than explaining a row
        return [None] * len(values)
    numbers = read_numbers(pd.Series(exact, dtype="str")).resolve(mark)
    return [None if pd.isna(number) else number for number in numbers.tolist()]
