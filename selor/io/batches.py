"""Gather records into batches of cleaned cells under the header."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from selor.columns.cells import changed_cells, clean, clean_all
from selor.columns.names import counted, find_columns
from selor.errors import InputError
from selor.io import header, limits
from selor.io.header import Record
from selor.io.source import Source

BATCH_CELLS = 200_000
BATCH_CHARACTERS = 2**25
_HEAD_ROWS = 100


def to_frame(source: Source, columns: dict[str, pa.Array], lines: Sequence[int]) -> pd.DataFrame:
    """Return columns of strings as a frame of cleaned cells, indexed by line number."""
    cleaned = {}
    for name, column in columns.items():
        cells = clean_all(column)
        too_long = pc.greater(pc.utf8_length(cells), limits.MAX_CELL_CHARACTERS)
        if pc.any(too_long).as_py():
            raise limits.too_long(lines[pc.index(too_long, True).as_py()])
        if source.uncleaned is not None:
            source.uncleaned.setdefault(name, {}).update(changed_cells(column, cells))
        cleaned[name] = pd.array(cells, dtype="str")
    return pd.DataFrame(cleaned, index=pd.Index(np.asarray(lines, dtype=np.int64), name="line"))


def _is_empty(row: list[str]) -> bool:
    """Whether a row holds nothing, or only the fence of a Markdown code block."""
    text = clean("".join(row))
    return not text or (text.startswith("```") and len(text) < 10 and not any(row[1:]))


def from_records(
    source: Source, records: Iterator[Record], expected: Sequence[str]
) -> Iterator[pd.DataFrame]:
    """Find the header of a delimited file or a sheet, and yield batches of its data rows."""
    buffered: list[Record] = []
    head: list[Record] = []
    for line, row in records:
        limits.check_columns(len(row))
        if not _is_empty(row):
            head.append((line, [clean(cell) for cell in row]))
        if head:
            limits.check_rows(len(buffered))
            buffered.append((line, row))
        if len(head) == _HEAD_ROWS or len(buffered) > BATCH_CELLS:
            break
    if not head:
        return
    position = header.find_header(head, expected)
    titles, start = head[position][1], position + 1
    body = [row for _, row in head[start:]]
    if not body:
        raise InputError("There is a header but no rows under it. Export the table with its rows.")
    if position:
        source.note(
            f"Skipped what stands above the table, which starts on line {head[position][0]}."
        )
    while len(body) > 1:
        line, units = head[start][0], header.is_units_row(body[0], body[1:])
        named = find_columns(source.wanted, body[0]) and not find_columns(source.wanted, titles)
        if not (units or header.is_second_header(body[0], body[1:], bool(named))):
            break
        if named:
            source.note(f"Took the names from line {line}, the second of two header rows.")
            titles = body[0]
        else:
            what = "a row of units" if units else "a second header row"
            source.note(f"Skipped line {line}, which looks like {what}.")
        start, body = start + 1, body[1:]
    if source.format == "xlsx":
        titles = titles + [""] * (max(map(len, body)) - len(titles))
    row_width = Counter(map(len, body)).most_common(1)[0][0]
    rows = chain((record for record in buffered if record[0] >= head[start][0]), records)
    yield from _batches(source, _even_rows(source, rows, titles, row_width), titles)


def _even_rows(
    source: Source, records: Iterator[Record], titles: list[str], row_width: int
) -> Iterator[Record]:
    """Yield rows as wide as the header, skipping empty rows and repeats of the header."""
    width = len(titles)
    named = max((i + 1 for i, title in enumerate(titles) if title), default=width)
    pending = skipped = 0
    for line, row in records:
        if len(row) != width or not row[0].strip() or width == 1:
            # A lone column writes a missing cell as "", which is a row all the same.
            if _is_empty(row) and not (width == 1 and row == [""] and source.format != "xlsx"):
                pending += 1
                continue
            # Only a separator that ends every row is harmless: one more in a single row
            # means that its cells have shifted.
            regular = source.format == "xlsx" or named <= len(row) <= width or len(row) == row_width
            short = len(row) < named and source.format != "xlsx"
            if short or not regular or "".join(row[width:]).strip():
                raise InputError(
                    f"Line {line} has {counted(len(row), 'cell')}, but the header has {width}. "
                    "Give each row one cell a column, and quote cells that hold the separator."
                )
            row = (row + [""] * width)[:width]
        if row == titles and width > 1:
            source.note("Skipped repeats of the header among the rows.")
            continue
        skipped, pending = skipped + pending, 0
        yield line, row
    if skipped:
        source.note(f"Skipped {counted(skipped, 'empty row')} among the data.")


def _batches(source: Source, rows: Iterator[Record], titles: list[str]) -> Iterator[pd.DataFrame]:
    names = header.column_names(titles)
    lines: list[int] = []
    cells: list[str] = []
    size = 0
    earlier: list[pd.DataFrame] = []

    def frame() -> pd.DataFrame:
        flat = pa.array(cells, pa.large_string())
        columns = {n: flat.take(np.arange(i, len(flat), len(names))) for i, n in enumerate(names)}
        return to_frame(source, columns, lines)

    # Wide tables get more cells a batch, as every column has a fixed cost.
    most_cells = max(BATCH_CELLS, 500 * len(names))
    for line, row in rows:
        if len(cells) >= most_cells or size >= BATCH_CHARACTERS:
            earlier = [frame()]
            yield earlier[0]
            lines, cells, size = [], [], 0
        lines.append(line)
        cells += row
        size += len("".join(row))
    last = frame()
    tail = pd.concat([*earlier, last]).tail(_HEAD_ROWS).to_numpy().tolist()
    if tail and header.is_totals_row(tail[-1], tail[:-1]):
        source.note(f"Skipped line {lines[-1]}, which looks like a row of totals.")
        last = last.iloc[:-1]
    yield last
