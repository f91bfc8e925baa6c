"""Read the formats that store typed values: Parquet, JSON (Lines, or one array) and xlsx."""

import json
import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from selor.columns.cells import STORED, clean, stored_cell
from selor.columns.names import fold, listed, squeeze
from selor.errors import InputError, suggest
from selor.io import limits
from selor.io.batches import BATCH_CELLS, BATCH_CHARACTERS, to_frame
from selor.io.header import Record, column_names, find_header, is_second_header
from selor.io.source import JSON_ASIDE, Source

_TOP_ROWS = 40


def parquet_batches(source: Source) -> Iterator[pd.DataFrame]:
    """Yield batches of a Parquet file, with rows numbered from 1."""
    try:
        schema = pq.read_schema(source.file)
        column_names(schema.names)
        kept = [name for name in schema.names if not name.startswith("__index_level_")]
        names = column_names([clean(name) for name in kept])
        # Repeated strings stay packed until their full size is known.
        flat = [field.name for field in schema if not field.type.num_fields]
        file = pq.ParquetFile(source.file, read_dictionary=flat)
        source.rows = file.metadata.num_rows
        start = 1
        for batch in file.iter_batches(max(500, BATCH_CELLS // max(1, len(kept))), columns=kept):
            size = sum(map(_unpacked_size, batch.columns))
            step = max(1, len(batch) * BATCH_CHARACTERS // max(size, 1))
            limits.check_packing(size, source.packed_size)
            for offset in range(0, len(batch), step):
                part = batch.slice(offset, step)
                columns = dict(zip(names, map(_strings, part.columns), strict=True))
                yield to_frame(source, columns, range(start, start + len(part)))
                start += len(part)
    except pa.ArrowException as error:
        raise InputError(f"The Parquet file cannot be read ({error}). Save it again.") from error


def _unpacked_size(column: pa.Array) -> int:
    if pa.types.is_dictionary(column.type) and not pa.types.is_primitive(column.type.value_type):
        return pc.sum(pc.binary_length(column.dictionary).take(column.indices)).as_py() or 0
    return column.nbytes


def _strings(column: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    kind = column.type
    if pa.types.is_floating(kind):
        column = pc.if_else(pc.is_nan(column), None, column)
    if pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_decimal(kind):
        return pc.binary_join_element_wise(STORED, column.cast(pa.string()), "")
    if pa.types.is_timestamp(kind):
        return pc.replace_substring_regex(column.cast(pa.string()), r" 00:00:00(\.0+)?$", "")
    if pa.types.is_duration(kind):  # Arrow would spell it as a count without a unit
        return pa.array(column.to_pandas().astype("str"), pa.large_string(), from_pandas=True)
    if pa.types.is_boolean(kind):
        return pc.if_else(column, "True", "False")
    if pa.types.is_nested(kind) or isinstance(kind, pa.BaseExtensionType):
        return pa.array(map(stored_cell, column.to_pylist()), pa.large_string())
    return column


def json_batches(source: Source) -> Iterator[pd.DataFrame]:
    """Yield batches of JSON objects. A batch has the columns that its own objects name."""
    rows: dict[int, dict[str, str]] = {}
    cells = size = 0
    for line, row in _json_objects(source):
        if not isinstance(row, dict):
            raise InputError(f"Line {line} is not a JSON object. Write one object a row.")
        rows[line] = {key: stored_cell(value) for key, value in row.items()}
        cells += len(row) + 1
        size += sum(map(len, rows[line].values()))
        if cells >= BATCH_CELLS or size >= BATCH_CHARACTERS:
            yield _json_frame(source, rows)
            rows, cells, size = {}, 0, 0
    if rows:
        yield _json_frame(source, rows)


def _json_frame(source: Source, rows: dict[int, dict[str, str]]) -> pd.DataFrame:
    keys = list(dict.fromkeys(key for row in rows.values() for key in row))
    names = column_names([clean(key) for key in keys])
    columns = {
        # A truncated post may end in half of an escaped emoji, which is not valid Unicode.
        name: pa.array([row.get(key, "").encode(errors="replace") for row in rows.values()])
        for name, key in zip(names, keys, strict=True)
    }
    return to_frame(source, columns, list(rows))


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


def sheet_records(source: Source) -> Iterator[Record]:
    """Yield the rows of a workbook's sheet."""
    try:
        with zipfile.ZipFile(source.file) as archive:
            if not any(name.startswith("xl/") for name in archive.namelist()):
                raise InputError(
                    "This is a zip archive but no xlsx workbook. Unpack it, or save it as xlsx."
                )
            unpacked = sum(member.file_size for member in archive.infolist())
        limits.check_size(unpacked)
        limits.check_packing(unpacked, source.packed_size)
        yield from _sheet_rows(source)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # openpyxl has no one error for a damaged workbook
        raise InputError(f"The workbook is damaged ({error}). Save it again.") from error


def _sheets(source: Source, results: bool) -> dict[str, Any]:
    with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
        book = openpyxl.load_workbook(source.file, read_only=True, data_only=results)
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # some programs record them wrongly
    return {sheet.title: sheet for sheet in book.worksheets}


def _sheet_rank(sheet: Any, needed: Sequence[str]) -> tuple[bool, int, bool, bool]:
    """Rank a sheet: is it visible, and has it the needed columns, a table, or any cell at all?

    A legend names the columns too, but in its rows rather than in its header.
    """
    top = enumerate(sheet.iter_rows(max_row=_TOP_ROWS, values_only=True))
    head = [(n, cells) for n, row in top if any(cells := [clean(stored_cell(c)) for c in row])]
    rows, named = [cells for _, cells in head], 0
    with suppress(InputError):  # it has no header
        if rows[1:]:
            names, *body = rows[find_header(head, ()) :]
            names = names + (
                body[0] if body[1:] and is_second_header(body[0], body[1:], True) else []
            )
            named = len(set(map(squeeze, needed)).intersection(map(squeeze, names)))
    is_table = sum(sum(map(bool, row)) > 1 for row in rows) > 1
    return sheet.sheet_state == "visible", named, is_table, bool(rows)


def _sheet_title(source: Source, sheets: dict[str, Any]) -> str:
    """Return the sheet that the user named, or else the one that has the needed columns."""
    if (name := source.sheet) is not None:
        if not (
            titles := [name] if name in sheets else [t for t in sheets if fold(t) == fold(name)]
        ):
            raise InputError(f"There is no sheet {name!r}. {suggest(name, sheets)}")
        return titles[0]
    ranks = {title: _sheet_rank(sheet, source.needed) for title, sheet in sheets.items()}
    best = max(ranks.values())
    title, *others = (title for title, rank in ranks.items() if rank == best)
    if others and source.needed and (best[1] or best[2]):
        having = "have the needed columns" if best[1] else "hold tables, but not the needed columns"
        raise InputError(
            f"The sheets {listed([title, *others])} {having}. Name the one to read with --sheet."
        )
    if (visible := sum(rank[0] for rank in ranks.values())) > 1:
        source.note(f"Read the sheet {title!r}, one of {visible}. --sheet names another.")
    return title


def _sheet_rows(source: Source) -> Iterator[Record]:
    sheets = _sheets(source, results=False)
    title, results = _sheet_title(source, sheets), None
    for line, row in enumerate(sheets[title].iter_rows(), 1):
        limits.check_rows(line)
        if any(cell.data_type == "f" for cell in row):
            results = results or enumerate(_sheets(source, results=True)[title].iter_rows(), 1)
            computed = next(cells for number, cells in results if number == line)
            # A formula that was never computed stays its text instead of passing for a blank.
            row = tuple(
                cell if result.value is None and result.data_type == "n" else result
                for cell, result in zip(row, computed, strict=True)
            )
        cells = [_sheet_cell(cell) for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        yield line, cells


def _sheet_cell(cell: Any) -> str:
    if type(cell.value) is int and re.fullmatch("00+", cell.number_format):
        return str(cell.value).zfill(len(cell.number_format))  # a code, shown with leading zeros
    return stored_cell(cell.value).replace("_x000D_", "")  # how a workbook spells a carriage return
