"""Read the table of an xlsx workbook."""

import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from typing import Any

import openpyxl

from selor.columns.cells import stored_cell
from selor.columns.names import squeeze
from selor.errors import InputError
from selor.io.reading import limits
from selor.io.reading.header import Record
from selor.io.reading.source import Source

_TOP_ROWS = 40


def sheet_records(source: Source, expected: Sequence[str]) -> Iterator[Record]:
    """The rows of a workbook's first visible sheet that holds a table."""
    try:
        with zipfile.ZipFile(source.file) as archive:
            if not any(name.startswith("xl/") for name in archive.namelist()):
                raise InputError(
                    "This is a zip archive but no xlsx workbook. Unpack it, or save it as xlsx."
                )
            unpacked = sum(member.file_size for member in archive.infolist())
        limits.check_size(unpacked)
        limits.check_packing(unpacked, source.packed_size)
        yield from _sheet_rows(source, expected)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # openpyxl has no one error for a damaged workbook
        raise InputError(f"The workbook is damaged ({error}). Save it again.") from error


def _sheets(source: Source, results: bool) -> dict[str, Any]:
    with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
        book = openpyxl.load_workbook(source.file, read_only=True, data_only=results)
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # some programs record them wrongly
    return {sheet.title: sheet for sheet in book.worksheets if sheet.sheet_state == "visible"}


def _merit(sheet: Any, expected: Sequence[str]) -> tuple[bool, bool, bool]:
    """Whether a sheet has the expected columns, a table rather than a cover note, or anything."""
    top = sheet.iter_rows(max_row=_TOP_ROWS, values_only=True)
    rows = [[squeeze(str(cell)) for cell in row if cell is not None] for row in top]
    wanted = set(map(squeeze, expected))
    has_wanted = bool(wanted) and any(wanted.issubset(row) for row in rows)
    return has_wanted, sum(len(row) > 1 for row in rows) > 1, any(rows)


def _sheet_rows(source: Source, expected: Sequence[str]) -> Iterator[Record]:
    sheets = _sheets(source, results=False)
    title = max(sheets, key=lambda title: _merit(sheets[title], expected))
    if len(sheets) > 1:
        source.note(f"Read the sheet {title!r}, one of {len(sheets)}.")
    results = None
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
