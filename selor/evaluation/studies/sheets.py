"""Write a rater's workbook: the grid first, then the instructions."""

import pandas as pd
from openpyxl import Workbook
from openpyxl.styles import Alignment, PatternFill
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.datavalidation import DataValidation

from selor.data.writing import add_worksheet, new_workbook, save_workbook
from selor.evaluation.studies.key import ID, Form
from selor.files import PathLike

_RETURNING = """\
Work alone, and fill in every yellow cell of the worksheet "Ratings". Leave the other cells as \
they are. Send back this workbook, or that worksheet saved as CSV."""

_WIDTHS = {ID: 19, "Input": 60, "Explanation": 32, "Choose": 24}
_DEFAULT_WIDTH = 12
_WRAPPED = Alignment(wrap_text=True, vertical="top")
_YELLOW = PatternFill("solid", start_color="FFF9DB")


def instructions(form: Form) -> str:
    return f"{form.instructions}\n\n{_RETURNING}\n"


def _add_menus(workbook: Workbook, form: Form) -> dict[tuple[str, ...], DataValidation]:
    """A drop-down menu for each set of choices.

    The choices lie on a hidden worksheet, since a list written inline cannot hold a comma.
    """
    sets = sorted({choices for line in form.lines for choices in line.choices.values()})
    lists = pd.DataFrame({number: pd.Series(choices) for number, choices in enumerate(sets)})
    add_worksheet(workbook, lists, "Choices").sheet_state = "hidden"
    menus = {}
    for number, choices in enumerate(sets, start=1):
        column = get_column_letter(number)
        menus[choices] = DataValidation(
            type="list",
            formula1=f"Choices!${column}$2:${column}${len(choices) + 1}",
            showErrorMessage=True,
            error="Choose an answer from the cell's list.",
        )
    return menus


def write_sheet(form: Form, path: PathLike) -> None:
    columns = [ID, *form.columns]
    workbook = new_workbook()
    rows = [{ID: line.id, **line.shown} for line in form.lines]
    grid = add_worksheet(workbook, pd.DataFrame(rows, columns=columns), "Ratings")
    paragraphs = pd.DataFrame({"Instructions": instructions(form).strip().split("\n\n")})
    guide = add_worksheet(workbook, paragraphs, "Instructions")
    menus = _add_menus(workbook, form)

    for line, cells in zip(form.lines, grid.iter_rows(min_row=2), strict=True):
        for column, cell in zip(columns, cells, strict=True):
            cell.alignment = _WRAPPED
            if column in line.choices:
                cell.fill = _YELLOW
                menus[line.choices[column]].add(cell.coordinate)
    for menu in menus.values():
        grid.add_data_validation(menu)
    for number, column in enumerate(columns, start=1):
        width = _WIDTHS.get(column.split()[0], _DEFAULT_WIDTH)
        grid.column_dimensions[get_column_letter(number)].width = width
    guide.column_dimensions["A"].width = 110
    for cell in guide["A"]:
        cell.alignment = _WRAPPED
    save_workbook(workbook, path)
