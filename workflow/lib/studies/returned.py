"""Read and check the sheets that raters send back."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from selor.columns.names import find_columns
from selor.errors import InputError
from selor.io.files import PathLike
from selor.io.table import read_cells
from workflow.lib.studies.key import ID, Form, Line

_PROBLEMS_SHOWN = 10
_ITEM_NAME = re.compile(r"R\d+-[0-9a-f]+-\d+")
_SPELLINGS = {"y": "yes", "1": "yes", "true": "yes", "n": "no", "0": "no", "false": "no"}

Row = dict[str, str]


def _choice(cell: str, choices: Sequence[str]) -> str | None:
    """Return the choice that a cell means, ignoring case. A spreadsheet may save 3 as 3.0."""
    if cell in choices:
        return cell
    folded = {choice.casefold(): choice for choice in choices}
    plain = re.sub(r"[.,]0+$", "", cell.casefold())
    return folded.get(cell.casefold()) or folded.get(plain) or folded.get(_SPELLINGS.get(plain, ""))


def _folded(text: str) -> str:
    """Reduce a text to the characters that survive any change of encoding or line endings."""
    return re.sub(r"[^a-z0-9]", "", text.replace("_x000D_", "").lower())


def _line_problems(row: Row, line: Line, columns: Sequence[str]) -> Iterator[str]:
    for column in columns:
        cell = row[column]
        if column in line.choices:
            if _choice(cell, line.choices[column]) is None:
                fault = f"holds {cell!r}" if cell else "is empty"
                yield f"'{column}' {fault}. Enter one of: {', '.join(line.choices[column])}."
        elif column not in line.shown:
            if cell:
                yield f"'{column}' holds {cell!r}, but there is nothing to rate there. Clear it."
        elif column.startswith("Explanation") and _folded(cell) != _folded(line.shown[column]):
            yield (
                f"'{column}' is not this item's; it was edited, or columns were sorted apart. "
                "Restore it from the blank sheet, and check the answers."
            )


def _form_of(path: Path, rows: Sequence[Row], forms: Sequence[Form]) -> Form:
    names = {row[ID] for row in rows}
    for form in forms:
        if any(line.id in names for line in form.lines):
            return form
    if not any(map(_ITEM_NAME.fullmatch, names)):
        raise InputError(f"{path} names no items under '{ID}'. Restore them from the blank sheet.")
    raise InputError(
        f"{path} does not match the key: it belongs to another study, or was made from other "
        "explanations or settings. Move it to its study's folder, or use the key that was "
        "written with it."
    )


def _sheet_problems(rows: dict[int, Row], form: Form) -> Iterator[str]:
    lines = {line.id: line for line in form.lines}
    seen: dict[str, int] = {}
    for number, row in rows.items():
        name = row[ID]
        if name in seen:
            yield f"line {number}: item {name} is also on line {seen[name]}. Delete one of them."
        elif name not in lines:
            yield f"line {number}: {name!r} is not an item of this sheet. Correct or delete it."
        else:
            seen[name] = number
            for problem in _line_problems(row, lines[name], form.columns):
                yield f"line {number} (item {name}): {problem}"
    for name in lines:
        if name not in seen:
            yield f"item {name} is missing. Copy its line from the blank sheet, and rate it."


def _read_rows(path: Path, headers: Iterable[str]) -> dict[int, Row]:
    """Read a sheet's non-empty rows, by line number."""
    cells = read_cells(path)
    matches = find_columns(headers, cells.columns)
    cells = cells.rename(columns={theirs: ours for ours, theirs in matches.items()})
    if ID not in cells:
        raise InputError(
            f"{path} has no column '{ID}'. Keep the ratings, with their header, on the first "
            "worksheet; for a CSV, save the worksheet 'Ratings'."
        )
    numbered = zip(cells.index, cells.to_numpy(), strict=True)
    return {
        number: dict(zip(cells.columns, row, strict=True)) for number, row in numbered if any(row)
    }


def _read_sheet(path: Path, forms: Sequence[Form]) -> dict[str, Row]:
    rows = _read_rows(path, dict.fromkeys([ID, *(c for form in forms for c in form.columns)]))
    form = _form_of(path, list(rows.values()), forms)
    if lost := [column for column in form.columns if column not in next(iter(rows.values()))]:
        raise InputError(f"{path} has no column {lost[0]!r}. Restore it from the blank sheet.")
    if not any(row[column] for row in rows.values() for column in form.lines[0].choices):
        raise InputError(f"{path} has not been filled in. Fill it in, or move it away.")
    if problems := list(_sheet_problems(rows, form)):
        listed = [f"{path}, {problem}" for problem in problems[:_PROBLEMS_SHOWN]]
        if len(problems) > _PROBLEMS_SHOWN:
            listed.append(f"... and {len(problems) - _PROBLEMS_SHOWN} more.")
        raise InputError("\n".join(listed))
    by_name = {row[ID]: row for row in rows.values()}
    return {
        line.id: {
            column: str(_choice(by_name[line.id][column], choices))
            for column, choices in line.choices.items()
        }
        for line in form.lines
    }


def read_answers(paths: Sequence[PathLike], forms: Sequence[Form]) -> dict[str, Row]:
    """Read every answer, by line id and column. Each file must be one of `forms`, completed."""
    answers: dict[str, Row] = {}
    files: dict[str, Path] = {}
    for path in map(Path, paths):
        sheet = _read_sheet(path, forms)
        first = next(iter(sheet))
        if first in files:
            raise InputError(
                f"{files[first]} and {path} are copies of one rater's sheet. Keep one, and give "
                "every rater a sheet of their own."
            )
        files[first] = path
        answers |= sheet
    return answers
