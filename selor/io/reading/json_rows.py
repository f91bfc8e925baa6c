"""Read JSON Lines, or one JSON array of objects."""

import json
import re
from collections.abc import Iterator
from typing import Any

import pandas as pd
import pyarrow as pa

from selor.columns.cells import clean, stored_cell
from selor.errors import InputError
from selor.io.reading import limits
from selor.io.reading.batches import BATCH_CELLS, BATCH_CHARACTERS, to_frame
from selor.io.reading.header import column_names
from selor.io.reading.source import JSON_ASIDE, Source


def json_batches(source: Source) -> Iterator[pd.DataFrame]:
    """Batches of JSON objects. A batch has the columns that its own objects name."""
    rows: dict[int, dict[str, str]] = {}
    cells = size = 0
    for line, row in _json_objects(source):
        if not isinstance(row, dict):
            raise InputError(f"Line {line} is not a JSON object. Write one object a row.")
        rows[line] = {key: stored_cell(value) for key, value in row.items()}
        cells += len(row) + 1
        size += sum(map(len, rows[line].values()))
        if cells >= BATCH_CELLS or size >= BATCH_CHARACTERS:
            yield _json_frame(rows)
            rows, cells, size = {}, 0, 0
    if rows:
        yield _json_frame(rows)


def _json_frame(rows: dict[int, dict[str, str]]) -> pd.DataFrame:
    keys = list(dict.fromkeys(key for row in rows.values() for key in row))
    names = column_names([clean(key) for key in keys])
    columns = {
        # Half of an escaped emoji, as cut-off posts end in, is not text.
        name: pa.array([row.get(key, "").encode(errors="replace") for row in rows.values()])
        for name, key in zip(names, keys, strict=True)
    }
    return to_frame(columns, list(rows))


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    row = dict(pairs)
    if len(row) < len(pairs):
        column_names([key for key, _ in pairs])
    return row


def _json_objects(source: Source) -> Iterator[tuple[int, Any]]:
    decode = json.JSONDecoder(object_pairs_hook=_without_repeats, strict=False).decode
    line = 1
    try:
        if source.start.startswith("["):
            limits.check_size(source.file.seek(0, 2))
            yield from enumerate(decode("".join(source.lines(longest=limits.MAX_BYTES))), 1)
            return
        for line, text in enumerate(source.lines(), 1):
            if text.strip() and not re.match(JSON_ASIDE, text):
                yield line, decode(text.rstrip().removesuffix(","))
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        line += getattr(error, "lineno", 1) - 1
        raise InputError(
            f"Line {line} is not valid JSON ({getattr(error, 'msg', error)}). "
            "Write one whole object a line."
        ) from error
