"""Write CSV files and workbooks in which text stays text when a spreadsheet opens them."""

import datetime
import logging
import math
import numbers
import re
from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import Any

import numpy as np
import pandas as pd
from openpyxl import Workbook
from openpyxl.cell import Cell, WriteOnlyCell
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.worksheet import Worksheet

from selor.errors import InputError
from selor.io.files import PathLike, atomic_file, naming, write_text

logger = logging.getLogger(__name__)

MAX_CELL_LENGTH = 32_767
MAX_ROWS, MAX_COLUMNS = 1_048_576, 16_384
_MAX_EXACT_INTEGER = 10**15 - 1

_FORMULA_START = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
# Signed numbers, and labels such as "+" or "--", cannot run anything.
_HARMLESS = re.compile(r" *([+-]+|[+-](\d[\d.,]*|\.\d+)([eE][+-]?\d+)?%?) *")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def _as_text(value: Any) -> Any:
    if isinstance(value, str) and _FORMULA_START.match(value) and not _HARMLESS.fullmatch(value):
        return f"'{value}"
    return value


def csv_text(frame: pd.DataFrame, *, header: bool = True) -> str:
    """Return CSV without the index. Text that looks like a formula gets a leading `'`."""
    safe = frame.copy(deep=False)
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "biufmM":
            cells = [_as_text(cell) for cell in frame.iloc[:, position]]
            safe.isetitem(position, np.fromiter(cells, dtype=object, count=len(cells)))
    safe.columns = pd.Index([_as_text(str(name)) for name in frame.columns])
    # Python 3.11 quotes a cell with a carriage return only if lines end in one. So write them
    # that way, and shorten the line ends outside quotes, which are the even pieces.
    pieces = safe.to_csv(index=False, header=header, lineterminator="\r\n").split('"')
    pieces[::2] = [part.replace("\r\n", "\n") for part in pieces[::2]]
    return '"'.join(pieces)


def csv_parts(frames: Iterable[pd.DataFrame]) -> Iterator[str]:
    """Yield the `csv_text` of a frame that comes in chunks, with one header."""
    return (csv_text(frame, header=not index) for index, frame in enumerate(frames))


def write_csv(frame: pd.DataFrame, path: PathLike) -> None:
    """Write `csv_text(frame)` atomically, as UTF-8."""
    write_text(path, csv_text(frame))


def _storable(value: Any) -> Any:
    """Return the value itself if a spreadsheet can hold it exactly, and otherwise its text."""
    if pd.isna(value) is True:
        return None
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, numbers.Integral):
        return int(value) if abs(int(value)) <= _MAX_EXACT_INTEGER else str(value)
    if isinstance(value, numbers.Real) and math.isfinite(value):
        return float(value)
    if isinstance(value, datetime.date) and value.year >= 1900:
        return str(value) if getattr(value, "tzinfo", None) else value
    return str(value)


def _fill(cell: Cell, value: Any) -> bool:
    """Store a value in a cell, and say whether its text had to change."""
    value = _storable(value)
    if not isinstance(value, str):
        cell.value = value
        return False
    text = _NOT_XML.sub("\ufffd", value)
    units = text.encode("utf-16-le")  # Excel counts UTF-16 units, not characters.
    if len(units) > 2 * MAX_CELL_LENGTH:
        text = units[: 2 * (MAX_CELL_LENGTH - 1)].decode("utf-16-le", "ignore") + "…"
    cell.value = text
    # openpyxl takes "=..." for a formula and "#N/A" for an error. The prefix keeps the cell
    # text when it is edited.
    cell.data_type = "s"
    if _as_text(text) != text:
        cell.quotePrefix = True
    return text != value


def check_sheet_size(rows: int, columns: int) -> None:
    if rows >= MAX_ROWS or columns > MAX_COLUMNS:
        raise InputError(
            f"A worksheet cannot hold {rows:,} rows and {columns:,} columns "
            f"(the limits are {MAX_ROWS - 1:,} and {MAX_COLUMNS:,}). Write a .csv file instead."
        )


def _report_changed(cells: int) -> None:
    if cells:
        logger.warning(
            "%d cell(s) had control characters or more than %d characters, which a workbook "
            "cannot hold; they were replaced or cut short. A .csv file keeps them whole.",
            cells,
            MAX_CELL_LENGTH,
        )


def add_worksheet(workbook: Workbook, frame: pd.DataFrame, title: str) -> Worksheet:
    """Append a worksheet that holds the frame under a bold, frozen header."""
    check_sheet_size(*frame.shape)
    sheet = workbook.create_sheet(title)
    rows: list[Iterable[Any]] = [map(str, frame.columns), *frame.itertuples(index=False, name=None)]
    changed = sum(
        _fill(sheet.cell(line, column), value)
        for line, row in enumerate(rows, start=1)
        for column, value in enumerate(row, start=1)
    )
    _report_changed(changed)
    for column in range(1, frame.shape[1] + 1):
        sheet.cell(1, column).font = Font(bold=True)
    sheet.freeze_panes = "A2"
    return sheet


def new_workbook() -> Workbook:
    """Return a workbook without worksheets."""
    workbook = Workbook()
    workbook.remove(workbook.worksheets[0])
    return workbook


def save_workbook(workbook: Workbook, path: PathLike) -> None:
    with atomic_file(path) as temporary:
        workbook.save(temporary)


def write_workbook(
    frames: pd.DataFrame | Iterable[pd.DataFrame],
    path: PathLike,
    *,
    title: str = "Sheet1",
    widths: Iterable[int] = (),
) -> None:
    """Write a frame, or its parts as they come, atomically as an .xlsx file with one worksheet."""
    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet(title)
    sheet.freeze_panes = "A2"
    for column, width in enumerate(widths, start=1):
        sheet.column_dimensions[get_column_letter(column)].width = width

    def append(values: Iterable[Any], font: Font | None = None) -> int:
        filled = [(WriteOnlyCell(sheet), value) for value in values]
        changed = sum(_fill(cell, value) for cell, value in filled)
        for cell, _ in filled if font else ():
            cell.font = font
        sheet.append([cell for cell, _ in filled])
        return changed

    rows = changed = 0
    with naming(path), closing(sheet):
        for index, frame in enumerate([frames] if isinstance(frames, pd.DataFrame) else frames):
            check_sheet_size(rows := rows + len(frame), frame.shape[1])
            if not index:
                changed += append(map(str, frame.columns), Font(bold=True))
            changed += sum(map(append, frame.itertuples(index=False, name=None)))
    _report_changed(changed)
    save_workbook(workbook, path)
