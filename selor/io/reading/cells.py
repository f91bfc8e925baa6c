"""Read any supported file as strings under its header."""

from collections.abc import Iterator, Sequence

import pandas as pd

from selor.columns.cells import STORED
from selor.errors import InputError
from selor.io.files import PathLike
from selor.io.reading import delimited, limits
from selor.io.reading.batches import from_records
from selor.io.reading.header import unnamed
from selor.io.reading.json_rows import json_batches
from selor.io.reading.parquet import parquet_batches
from selor.io.reading.sheets import sheet_records
from selor.io.reading.source import Source, open_source


def read_cells(path: PathLike) -> pd.DataFrame:
    """A file's cells as stripped strings ("" where blank), indexed by the line of each row."""
    with open_source(path) as source:
        cells = all_cells(source)
    return cells.apply(lambda column: column.str.removeprefix(STORED))


def cell_batches(source: Source, expected: Sequence[str] = ()) -> Iterator[pd.DataFrame]:
    """A file's rows, a batch at a time. Stored numbers start with `STORED`."""
    if source.format == "parquet":
        batches = parquet_batches(source)
    elif source.format == "json":
        batches = json_batches(source)
    elif source.format == "xlsx":
        batches = from_records(source, sheet_records(source, expected), expected)
    else:
        batches = from_records(source, delimited.records(source, expected), expected)
    empty = True
    for batch in batches:
        empty = empty and batch.empty
        yield batch
    if empty:
        raise InputError("The file is empty. Export the table again, with a header and rows.")


def all_cells(source: Source) -> pd.DataFrame:
    """All batches as one frame, within the limits on what is held in memory."""
    if source.format != "parquet":
        limits.check_size(source.packed_size)
    batches = []
    columns: set[str] = set()
    rows = size = 0
    for batch in cell_batches(source):
        batches.append(batch)
        columns.update(batch.columns)
        rows += len(batch)
        size += sum(column.array.nbytes for _, column in batch.items())
        limits.check_rows(max(rows, source.rows))
        limits.check_columns(len(columns))
        limits.check_size(max(size, 8 * rows * len(columns)))
    cells = pd.concat(batches).fillna("")
    blank = [n for i, n in enumerate(cells) if n == unnamed(i) and (cells[n] == "").all()]
    return cells.drop(columns=blank)
