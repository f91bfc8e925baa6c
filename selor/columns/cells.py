"""A cell as a clean string, whichever way its file or frame stores it."""

import datetime
import json
import math
import unicodedata
from decimal import Decimal
from numbers import Real

import pyarrow as pa
import pyarrow.compute as pc

# Leads a cell that is stored as a number, so that no mark in it is taken for a thousands mark.
# Unicode reserves this code point for a program's internal use.
STORED = "\ufdd0"

_INVISIBLE = dict.fromkeys(map(ord, "\x00\x1a\u200b\ufeff")) | {0xA0: " ", 0x202F: " "}


def clean(cell: str) -> str:
    """A cell without outer spaces and invisible marks, with accents joined to their letters."""
    if cell.isascii() and cell.isprintable():
        return cell.strip()
    return unicodedata.normalize("NFC", cell.replace("\r\n", "\n").translate(_INVISIBLE)).strip()


def clean_all(column: pa.Array) -> pa.Array:
    """The same as `clean` on each cell, but faster. A null becomes a blank."""
    cells = pc.utf8_trim_whitespace(column.cast(pa.large_string()).fill_null(""))
    unusual = pc.match_substring_regex(cells, rf"[^\t\n -~{STORED}]")
    if not pc.any(unusual).as_py():
        return cells
    coded = cells.filter(unusual).dictionary_encode()
    spellings = pa.array(map(clean, coded.dictionary.to_pylist()), pa.large_string())
    return pc.replace_with_mask(cells, unusual, spellings.take(coded.indices))


def stored_cell(value: object) -> str:
    """A value that is stored with a type, as a cell that cannot be misread."""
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
