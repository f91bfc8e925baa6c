"""Write a rater's workbook: the grid first, then the instructions."""

import pandas as pd
from openpyxl import Workbook
from openpyxl.styles import Alignment, PatternFill
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.datavalidation import DataValidation

from selor.io.files import PathLike
from selor.io.writing import add_worksheet, new_workbook, save_workbook
from workflow.lib.studies.key import ID, Form

_RETURNING = """\
Work alone, and fill in every yellow cell of the worksheet "Ratings". Leave the other cells as \
they are. Send back this workbook, or that worksheet saved as CSV."""

_WIDTHS = {ID: 19, "Input": 60, "Explanation": 32, "Choose": 24}
_DEFAULT_WIDTH = 12
_WRAPPED = Alignment(wrap_text=True, vertical="top")
_YELLOW = PatternFill("solid", start_color="FFF9DB")


def instructions(form: Form) -> str:
    return f"{form.instructions}\n\n{_RETURNING}\n"


def _add_menus(workbook: Workbook, cells: dict[tuple[str, ...], list[str]]) -> None:
    """Add drop-down menus to the grid's `cells`, which are grouped by their choices.

    The choices are on a hidden worksheet, since a list written inline cannot hold a comma.
    """
    lists = pd.DataFrame({number: pd.Series(choices) for number, choices in enumerate(cells)})
    add_worksheet(workbook, lists, "Choices").sheet_state = "hidden"
    for number, (choices, coordinates) in enumerate(cells.items(), start=1):
        column = get_column_letter(number)
        menu = DataValidation(
            type="list",
            formula1=f"Choices!${column}$2:${column}${len(choices) + 1}",
            sqref=" ".join(coordinates),
            showErrorMessage=True,
            error="Choose an answer from the cell's list.",
        )
        workbook.worksheets[0].add_data_validation(menu)


def write_sheet(form: Form, path: PathLike) -> None:
    columns = [ID, *form.columns]
    workbook = new_workbook()
    rows = [{ID: line.id, **line.shown} for line in form.lines]
    grid = add_worksheet(workbook, pd.DataFrame(rows, columns=columns), "Ratings")
    paragraphs = pd.DataFrame({"Instructions": instructions(form).strip().split("\n\n")})
    help_sheet = add_worksheet(workbook, paragraphs, "Instructions")

    to_fill: dict[tuple[str, ...], list[str]] = {}
    for line, cells in zip(form.lines, grid.iter_rows(min_row=2), strict=True):
        for column, cell in zip(columns, cells, strict=True):
            cell.alignment = _WRAPPED
            if column in line.choices:
                cell.fill = _YELLOW
                to_fill.setdefault(line.choices[column], []).append(cell.coordinate)
    _add_menus(workbook, to_fill)
    for number, column in enumerate(columns, start=1):
        width = _WIDTHS.get(column.split()[0], _DEFAULT_WIDTH)
        grid.column_dimensions[get_column_letter(number)].width = width
    help_sheet.column_dimensions["A"].width = 110
    for cell in help_sheet["A"]:
        cell.alignment = _WRAPPED
    save_workbook(workbook, path)
