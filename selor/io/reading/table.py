"""Read a file as typed columns: freely at fit time, and by a stored layout afterwards."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from selor.errors import InputError
from selor.io.files import PathLike
from selor.io.reading.cells import all_cells, cell_batches
from selor.io.reading.conventions import Clues, undecided_order
from selor.io.reading.conversion import Audit, convert
from selor.io.reading.inference import infer_layout
from selor.io.reading.layout import Column, Layout
from selor.io.reading.names import find_columns, match_columns
from selor.io.reading.source import Source, open_source
from selor.io.reading.values import Values


@dataclass(frozen=True, eq=False)
class Table:
    """Typed rows, how they were read, and what the user should be told."""

    frame: pd.DataFrame  # indexed by position among the file's rows, from 0
    layout: Layout
    notices: list[str]
    rows_in_file: int


def read_table(
    path: PathLike, kinds: Mapping[str, str] | None = None, *, encoding: str | None = None
) -> Table:
    """Read a whole file, inferring the kind of each column that `kinds` does not name."""
    with open_source(path, encoding) as source:
        table = {str(name): Values(cells) for name, cells in all_cells(source).items()}
        layout = infer_layout(source, table, kinds or {})
        columns = {}
        for column in layout.columns:
            values = table.pop(column.name).without(column.unit)
            audit = Audit(column)
            audit.add(values)
            source.notices += audit.notices()
            columns[column.name] = convert(column, values)
    frame = pd.DataFrame(columns)
    return Table(frame, layout, source.notices, len(frame))


def read_as(
    path: PathLike,
    layout: Layout,
    rows_per_chunk: int = 50_000,
    optional: Sequence[str] = (),
    encoding: str | None = None,
) -> Iterator[Table]:
    """Read a file's rows in order, a chunk at a time, with the layout's columns and kinds.

    Of the layout's columns, the `optional` ones are left out if the file lacks them.

    A first pass checks the whole file. So a refusal comes before the first chunk, that chunk
    carries all notices, and no value depends on where the chunks end.
    """
    with open_source(path, encoding) as source:
        needed = [name for name in layout.names if name not in optional]
        headers, settled, rows = _survey(source, layout, needed)
        notices, start = list(source.notices), 0
        for batch in cell_batches(source, needed):
            for offset in range(0, len(batch), rows_per_chunk):
                cells = batch.iloc[offset : offset + rows_per_chunk]
                columns = {
                    column.name: convert(column, _values(cells, headers, column))
                    for column in settled.columns
                }
                index = pd.RangeIndex(start, start + len(cells))
                yield Table(pd.DataFrame(columns, index=index), settled, notices, rows)
                notices, start = [], index.stop


def _values(cells: pd.DataFrame, headers: dict[str, str], column: Column) -> Values:
    # JSON objects leave out the keys of their missing cells.
    header = headers[column.name]
    found = cells[header] if header in cells else pd.Series("", cells.index, dtype="str")
    return Values(found).without(column.unit)


def _survey(
    source: Source, layout: Layout, needed: list[str]
) -> tuple[dict[str, str], Layout, int]:
    """The header that stands for each column, the layout with this file's conventions, its rows."""
    present = _headers(source, layout, needed)
    match_columns(needed, present, why=", which the model reads")
    headers = find_columns(layout.names, present)
    layout = layout.select(headers)
    clues, rows = Clues(source), 0
    audits = {column.name: Audit(column) for column in layout.columns}
    for batch in cell_batches(source, needed):
        rows += len(batch)
        for column in layout.columns:
            values = _values(batch, headers, column)
            clues.add(column, values)
            audits[column.name].add(values)
    columns = []
    for column in layout.columns:
        if column.kind == "date" and clues.lacks_order(column):
            doubt = undecided_order(column.name, clues.doubts[column.name])
            raise InputError(f"{doubt} Write dates like 2024-01-31.")
        if column.kind in ("number", "date"):
            convention = clues.convention(column, source.delimiter == layout.delimiter)
            column = replace(column, convention=convention)
        columns.append(column)
        source.notices += audits[column.name].notices()
    return headers, Layout(tuple(columns), source.delimiter), rows


def _headers(source: Source, layout: Layout, needed: list[str]) -> list[str]:
    headers: dict[str, None] = {}
    for batch in cell_batches(source, needed):
        headers.update(dict.fromkeys(batch.columns))
        # Only in JSON can a column first appear further down.
        if source.format != "json" or headers.keys() >= set(layout.names):
            break
    return list(headers)
