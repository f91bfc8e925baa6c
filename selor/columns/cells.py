"""Turn cells into clean strings, and hold the results of parsing them by two conventions.

A convention is a decimal mark or a day and month order: 1.234 and 01/02/2024 each read two ways.
"""

import datetime
import json
import math
import unicodedata
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

# This prefix marks a cell stored as a number, so that its point is not taken for a thousands mark.
# Unicode reserves this code point for a program's internal use.
STORED = "\ufdd0"

_LONGEST_LABEL = 500  # bytes
_INVISIBLE = dict.fromkeys(map(ord, "\x00\x1a\u200b\ufeff")) | {0xA0: " ", 0x202F: " "}


def clean(cell: str) -> str:
    """Strip outer spaces and invisible characters, and join accents to their letters."""
    if cell.isascii() and cell.isprintable():
        return cell.strip()
    return unicodedata.normalize("NFC", cell.replace("\r\n", "\n").translate(_INVISIBLE)).strip()


def clean_all(column: pa.Array) -> pa.Array:
    """Apply `clean` to a whole array at once. A null becomes an empty string."""
    cells = pc.utf8_trim_whitespace(column.cast(pa.large_string()).fill_null(""))
    unusual = pc.match_substring_regex(cells, rf"[^\t\n -~{STORED}]")
    if not pc.any(unusual).as_py():
        return cells
    coded = cells.filter(unusual).dictionary_encode()
    spellings = pa.array(map(clean, coded.dictionary.to_pylist()), pa.large_string())
    return pc.replace_with_mask(cells, unusual, spellings.take(coded.indices))


def changed_cells(column: pa.Array, cleaned: pa.Array) -> dict[str, str]:
    """Map each short cell that `clean_all` changed to what it became."""
    raw = column.cast(pa.large_string())
    changed = pc.and_(pc.not_equal(raw, cleaned), pc.less(pc.binary_length(raw), _LONGEST_LABEL))
    return {cell: clean(cell) for cell in raw.filter(changed).unique().to_pylist()}


def stored_cell(value: object) -> str:
    """Return a typed value as a string that cannot be misread."""
    match value:
        case str():
            return value
        case None:
            return ""
        case bool():
            return str(value)
        case float() if math.isnan(value):
            return ""
        case Real() | Decimal():
            return STORED + str(value).removesuffix(".0")
        case datetime.datetime():
            return value.isoformat(" ").removesuffix(" 00:00:00")
        case list() | dict():
            return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


@dataclass(frozen=True)
class Parsed:
    """Distinct values as each of two conventions reads them; missing where one cannot."""

    by_convention: dict[str, NDArray[Any]]

    @cached_property
    def readable(self) -> NDArray[np.bool_]:
        return pd.notna(self.resolve(None))

    @cached_property
    def ambiguous(self) -> NDArray[np.bool_]:
        first, second = self.by_convention.values()
        return pd.notna(first) & pd.notna(second) & (first != second)

    @cached_property
    def proven(self) -> set[str]:
        """The conventions without which some value could not be read."""
        return {
            convention
            for convention, values in self.by_convention.items()
            for other in self.by_convention.values()
            if (pd.notna(values) & pd.isna(other)).any()
        }

    def resolve(self, convention: str | None) -> NDArray[Any]:
        """Return each value by the given convention, or by the other if only that one reads it."""
        order = sorted(self.by_convention, key=lambda name: name != convention)
        preferred, other = self.by_convention[order[0]], self.by_convention[order[-1]]
        return np.where(pd.isna(preferred), other, preferred)


def only(conventions: set[str]) -> str | None:
    """Return the single convention in the set, or None if it has none or several."""
    return next(iter(conventions)) if len(conventions) == 1 else None
