"""Read a file as typed columns: freely at fit time, and by a stored layout afterwards."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from selor.errors import InputError
from selor.io.files import PathLike
from selor.io.reading.cells import all_cells, cell_batches
from selor.io.reading.conventions import Clues, undecided_order
from selor.io.reading.conversion import Audit, convert
from selor.io.reading.header import STORED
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
    kept: pd.DataFrame = field(default_factory=pd.DataFrame)  # further cells, as they are spelt


def read_table(
    path: PathLike,
    kinds: Mapping[str, str] | None = None,
    *,
    encoding: str | None = None,
    gaps: Sequence[str] = (),
) -> Table:
    """Read a whole file, inferring the kind of each column that `kinds` does not name.

    A cell that holds one of `gaps` is missing.
    """
    with open_source(path, encoding) as source:
        cells = all_cells(source)
        table = {str(name): Values(own).with_gaps(gaps) for name, own in cells.items()}
        del cells
        layout = replace(infer_layout(source, table, kinds or {}), gaps=tuple(gaps))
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
    keep: Sequence[str] = (),
) -> Iterator[Table]:
    """Read a file's rows in order, a chunk at a time, with the layout's columns and kinds.

    Of the layout's columns, the `optional` ones are left out if the file lacks them. The
    columns in `keep` come as `Table.kept`.

    A first pass checks the whole file. So a refusal comes before the first chunk, that chunk
    carries all notices, and no value depends on where the chunks end.
    """
    with open_source(path, encoding) as source:
        needed = [name for name in layout.names if name not in optional]
        present = _headers(source, [*layout.names, *keep], needed)
        kept = list(dict.fromkeys(match_columns([name], present)[name] for name in keep))
        headers, settled, rows = _survey(source, layout, needed, present)
        notices, start = list(source.notices), 0
        for batch in cell_batches(source, needed):
            for offset in range(0, len(batch), rows_per_chunk):
                cells = batch.iloc[offset : offset + rows_per_chunk]
                columns = {
                    column.name: convert(column, _values(cells, headers, column, layout.gaps))
                    for column in settled.columns
                }
                index = pd.RangeIndex(start, start + len(cells))
                spelt = {name: _spelt(cells, name).str.removeprefix(STORED).array for name in kept}
                frames = pd.DataFrame(columns, index=index), pd.DataFrame(spelt, index=index)
                yield Table(frames[0], settled, notices, rows, frames[1])
                notices, start = [], index.stop


def _spelt(cells: pd.DataFrame, header: str) -> pd.Series:
    # JSON objects leave out the keys of their missing cells.
    return cells[header] if header in cells else pd.Series("", cells.index, dtype="str")


def _values(
    cells: pd.DataFrame, headers: dict[str, str], column: Column, gaps: Sequence[str]
) -> Values:
    return Values(_spelt(cells, headers[column.name])).with_gaps(gaps).without(column.unit)


def _survey(
    source: Source, layout: Layout, needed: list[str], present: list[str]
) -> tuple[dict[str, str], Layout, int]:
    """The header that stands for each column, the layout with this file's conventions, its rows."""
    match_columns(needed, present, why=", which the model reads")
    headers = find_columns(layout.names, present)
    layout = layout.select(headers)
    clues, rows = Clues(source), 0
    audits = {column.name: Audit(column) for column in layout.columns}
    for batch in cell_batches(source, needed):
        rows += len(batch)
        for column in layout.columns:
            values = _values(batch, headers, column, layout.gaps)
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
    return headers, Layout(tuple(columns), source.delimiter, layout.gaps), rows


def _headers(source: Source, wanted: list[str], needed: list[str]) -> list[str]:
    headers: dict[str, None] = {}
    for batch in cell_batches(source, needed):
        headers.update(dict.fromkeys(batch.columns))
        # Only in JSON can a column first appear further down.
        if source.format != "json" or headers.keys() >= set(wanted):
            break
    return list(headers)
