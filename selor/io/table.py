"""Read a file as typed columns: freely at fit time, and by a model's schema afterwards.

Read any supported file as strings under its header.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from selor.columns.audit import Audit
from selor.columns.cells import STORED
from selor.columns.column import Column
from selor.columns.conventions import Clues, undecided_order
from selor.columns.inference import infer_from_file
from selor.columns.names import find_columns, match_columns
from selor.columns.numbers import narrowed
from selor.columns.schema import Dialect, Schema
from selor.columns.values import Values
from selor.errors import InputError
from selor.io import delimited, limits
from selor.io.batches import from_records
from selor.io.files import PathLike
from selor.io.header import unnamed
from selor.io.source import Source, open_source
from selor.io.typed_files import json_batches, parquet_batches, sheet_records


@dataclass(frozen=True, eq=False)
class Table:
    """Typed rows, how they were read, and what the user should be told."""

    frame: pd.DataFrame  # indexed by position among the file's rows, from 0
    schema: Schema
    notices: list[str]
    rows_in_file: int
    kept: pd.DataFrame = field(default_factory=pd.DataFrame)  # further cells, as they are spelt


def read_table(
    path: PathLike,
    kinds: Mapping[str, str] | None = None,
    *,
    encoding: str | None = None,
    gaps: Sequence[str] = (),
    target: str | None = None,
    verbatim: Sequence[str] = (),
) -> Table:
    """Read a whole file, inferring the kind of each column that `kinds` does not name.

    A cell that holds one of `gaps` is missing. Of two header rows, the one with `target` counts.
    In the `verbatim` columns, "null" and its like are words, and only a blank is missing.
    """
    with open_source(path, encoding, wanted=[target] if target else []) as source:
        table = {str(name): Values(own) for name, own in all_cells(source).items()}
        given = {
            own: (kinds or {})[name] for name, own in match_columns(kinds or {}, table).items()
        }
        shared = Column("", "text", from_file=True, spelt_gaps=True, gaps=tuple(gaps))
        shared = replace(shared, padded=source.padded, guessed_encoding=source.guessed)
        columns = infer_from_file(table, given, Clues(source.delimiter, source.note), shared)
        kept = match_columns(verbatim, table).values()
        columns = [replace(own, spelt_gaps=False) if own.name in kept else own for own in columns]
        cells = {}
        for column in columns:
            values, audit = column.bare(table.pop(column.name)), Audit(column)
            audit.add(values)
            source.notices += audit.notices()
            cells[column.name] = typed_array(column, values)
        schema = Schema.of(columns, dialect=Dialect(source.delimiter, source.code_page))
    frame = pd.DataFrame(cells)
    return Table(frame, schema, source.notices, len(frame))


def typed_array(column: Column, values: Values) -> Any:
    """The column's cells for a table, where whole numbers are integers and categories sorted."""
    cells = column.read_values(values)
    if column.kind == "category":
        found = pd.Categorical.from_codes(
            cells.codes, pd.Index(cells.values or pd.array([], "str"))
        )
        return found.reorder_categories(sorted(found.categories, key=str))
    return narrowed(cells) if column.kind == "number" else getattr(cells, "array", cells)


def read_as(
    path: PathLike,
    schema: Schema,
    rows_per_chunk: int = 50_000,
    encoding: str | None = None,
    keep: Sequence[str] = (),
) -> Iterator[Table]:
    """Read a file's rows in order, a chunk at a time, as the schema describes its columns.

    Columns that it only describes may be absent. Those in `keep` come as `Table.kept`.

    A first pass checks the whole file. So a refusal comes before the first chunk, that chunk
    carries all notices, and no value depends on where the chunks end.
    """
    columns, usual = schema.described | schema.by_name, schema.dialect
    expected = [name for name in columns if name != schema.target or name in schema.kinds]
    known = {"usual_encoding": usual.encoding, "favours_western": usual.favours_western}
    with open_source(path, encoding, **known) as source:
        present = _headers(source, [*columns, *keep], expected)
        kept = list(dict.fromkeys(match_columns([name], present)[name] for name in keep))
        match_columns(schema.kinds, present, why=", which the model reads")
        found = {header: columns[name] for name, header in find_columns(columns, present).items()}
        found, rows = _survey(source, found, expected, source.delimiter == usual.delimiter)
        settled, notices, start = Schema.of(found.values()), list(source.notices), 0
        for batch in cell_batches(source, expected):
            for offset in range(0, len(batch), rows_per_chunk):
                cells = batch.iloc[offset : offset + rows_per_chunk]
                typed = {
                    column.name: typed_array(column, column.bare(Values(_spelt(cells, header))))
                    for header, column in found.items()
                }
                index = pd.RangeIndex(start, start + len(cells))
                spelt = {name: _spelt(cells, name).str.removeprefix(STORED).array for name in kept}
                frames = pd.DataFrame(typed, index=index), pd.DataFrame(spelt, index=index)
                yield Table(frames[0], settled, notices, rows, frames[1])
                notices, start = [], index.stop


def _spelt(cells: pd.DataFrame, header: str) -> pd.Series:
    # JSON objects leave out the keys of their missing cells.
    return cells[header] if header in cells else pd.Series("", cells.index, dtype="str")


def _survey(
    source: Source, columns: dict[str, Column], expected: list[str], same_dialect: bool
) -> tuple[dict[str, Column], int]:
    """By header, the columns with this file's conventions; and the number of its rows."""
    # A file has no other way to hold a missing cell than to spell it.
    columns = {
        header: replace(
            own, spelt_gaps=True, guessed_encoding=own.guessed_encoding or source.guessed
        )
        for header, own in columns.items()
    }
    clues, rows = Clues(source.delimiter, source.note), 0
    audits = {header: Audit(column) for header, column in columns.items()}
    for batch in cell_batches(source, expected):
        rows += len(batch)
        for header, column in columns.items():
            values = column.bare(Values(_spelt(batch, header)))
            clues.add(column, values)
            audits[header].add(values)
    for header, column in columns.items():
        if column.kind == "date" and clues.lacks_order(column):
            doubt = undecided_order(column.name, clues.doubts[column.name])
            raise InputError(f"{doubt} Write dates like 2024-01-31.")
        if column.kind in ("number", "date"):
            columns[header] = replace(column, convention=clues.convention(column, same_dialect))
        source.notices += audits[header].notices()
    return columns, rows


def _headers(source: Source, wanted: list[str], expected: list[str]) -> list[str]:
    headers: dict[str, None] = {}
    for batch in cell_batches(source, expected):
        headers.update(dict.fromkeys(batch.columns))
        # Only in JSON can a column first appear further down.
        if source.format != "json" or headers.keys() >= set(wanted):
            break
    return list(headers)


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
