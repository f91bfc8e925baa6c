"""Read any supported file as typed columns: inferred at fit, and by a model's schema later."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from selor.columns.audit import Audit
from selor.columns.cells import STORED
from selor.columns.column import Column
from selor.columns.conventions import ConventionTracker, undecided_order
from selor.columns.inference import infer_from_file
from selor.columns.names import find_columns, match_columns
from selor.columns.numbers import narrowed
from selor.columns.respelling import with_respellings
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
    kept: pd.DataFrame = field(default_factory=pd.DataFrame)  # extra columns, as raw strings
    headers: Sequence[str] = ()  # of a later file, whether they were read or not


def read_table(
    path: PathLike,
    kinds: Mapping[str, str] | None = None,
    *,
    encoding: str | None = None,
    gaps: Sequence[str] = (),
    target: str | None = None,
    verbatim: Sequence[str] = (),
    sheet: str | None = None,
) -> Table:
    """Read a whole file, inferring the kind of each column that `kinds` does not name.

    A cell that holds one of `gaps` is missing. Of two header rows, the one with `target` counts.
    In the `verbatim` columns, "null" and its like are words, and only a blank is missing.
    """
    wanted, uncleaned = [target] if target else [], dict[str, dict[str, str]]()
    hints = {"wanted": wanted, "needed": wanted, "sheet": sheet, "uncleaned": uncleaned}
    with open_source(path, encoding, known="".join([*wanted, *(kinds or ())]), **hints) as source:
        table = {str(name): Values(strings) for name, strings in all_cells(source).items()}
        kinds = kinds or {}
        chosen = {header: kinds[name] for name, header in match_columns(kinds, table).items()}
        shared = Column("", "text", from_file=True, spelt_gaps=True, gaps=tuple(gaps))
        shared = replace(shared, padded=source.indented, guessed_encoding=source.guessed)
        columns = infer_from_file(
            table, chosen, ConventionTracker(source.delimiter, source.note), shared
        )
        kept = match_columns(verbatim, table).values()
        columns = [replace(col, spelt_gaps=False) if col.name in kept else col for col in columns]
        columns = [
            with_respellings(column, table[column.name], uncleaned[column.name])
            for column in columns
        ]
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
    """Convert a column's cells, with whole numbers as integers and the categories sorted."""
    cells = column.read_values(values)
    if column.kind == "category":
        categories = pd.Index(cells.values or pd.array([], "str"))
        unsorted = pd.Categorical.from_codes(cells.codes, categories)
        return unsorted.reorder_categories(sorted(unsorted.categories, key=str))
    return narrowed(cells) if column.kind == "number" else getattr(cells, "array", cells)


def read_as(
    path: PathLike,
    schema: Schema,
    rows_per_chunk: int = 50_000,
    encoding: str | None = None,
    keep: Sequence[str] = (),
    sheet: str | None = None,
) -> Iterator[Table]:
    """Read a file's rows in order, a chunk at a time, as the schema describes its columns.

    Columns that the model does not read may be absent. Those in `keep` go to `Table.kept`.

    A first pass checks the whole file. So a refusal comes before the first chunk, that chunk
    carries all notices, and no value depends on where the chunks end.
    """
    columns, dialect = schema.described | schema.by_name, schema.dialect
    expected = [name for name in columns if name != schema.target or name in schema.kinds]
    hints = {"usual_encoding": dialect.encoding, "needed": list(schema.kinds), "sheet": sheet}
    known = "".join(str(text) for c in schema.by_name.values() for text in (c.name, *c.categories))
    with open_source(path, encoding, known=known, **hints) as source:
        present = _headers(source, [*columns, *keep], expected)
        kept = list(dict.fromkeys(match_columns([name], present)[name] for name in keep))
        match_columns(schema.kinds, present, why=", which the model reads")
        matches = find_columns(columns, present)
        matched = {header: columns[name] for name, header in matches.items()}
        matched, rows = _first_pass(
            source, matched, expected, source.delimiter == dialect.delimiter
        )
        file_schema, notices, start = Schema.of(matched.values()), list(source.notices), 0
        for batch in cell_batches(source, expected):
            for offset in range(0, len(batch), rows_per_chunk):
                cells = batch.iloc[offset : offset + rows_per_chunk]
                typed = {
                    column.name: typed_array(column, column.bare(Values(_raw(cells, header))))
                    for header, column in matched.items()
                }
                index = pd.RangeIndex(start, start + len(cells))
                texts = {name: _raw(cells, name).str.removeprefix(STORED).array for name in kept}
                frame, extra = pd.DataFrame(typed, index=index), pd.DataFrame(texts, index=index)
                yield Table(frame, file_schema, notices, rows, extra, present)
                notices, start = [], index.stop


def read_cells(path: PathLike) -> pd.DataFrame:
    """Return a file's cells as stripped strings ("" where blank), indexed by line number."""
    with open_source(path) as source:
        cells = all_cells(source)
    return cells.apply(lambda column: column.str.removeprefix(STORED))


def cell_batches(source: Source, expected: Sequence[str] = ()) -> Iterator[pd.DataFrame]:
    """Yield a file's rows as strings, a batch at a time. Stored numbers start with `STORED`."""
    if source.format == "parquet":
        batches = parquet_batches(source)
    elif source.format == "json":
        batches = json_batches(source)
    elif source.format == "xlsx":
        batches = from_records(source, sheet_records(source), expected)
    else:
        batches = from_records(source, delimited.records(source, expected), expected)
    empty = True
    for batch in batches:
        empty = empty and batch.empty
        yield batch
    if empty:
        raise InputError("The file is empty. Export the table again, with a header and rows.")


def all_cells(source: Source) -> pd.DataFrame:
    """Return all batches as one frame, within the limits on what is held in memory."""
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


def _raw(cells: pd.DataFrame, header: str) -> pd.Series:
    # JSON objects leave out the keys of their missing cells.
    return cells[header] if header in cells else pd.Series("", cells.index, dtype="str")


def _first_pass(
    source: Source, columns: dict[str, Column], expected: list[str], same_dialect: bool
) -> tuple[dict[str, Column], int]:
    """Check the file. Return the columns by header, with its conventions, and its row count."""
    # A file can only hold a missing cell as text, such as NA.
    columns = {
        header: replace(c, spelt_gaps=True, guessed_encoding=c.guessed_encoding or source.guessed)
        for header, c in columns.items()
    }
    clues, rows = ConventionTracker(source.delimiter, source.note), 0
    audits = {header: Audit(column) for header, column in columns.items()}
    for batch in cell_batches(source, expected):
        rows += len(batch)
        for header, column in columns.items():
            values = column.bare(Values(_raw(batch, header)))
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
