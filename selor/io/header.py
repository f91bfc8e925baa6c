"""Find a table's header, and recognise the rows of titles, units and totals around its data."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from selor.columns.categories import MISSING_AMONG_NUMBERS
from selor.columns.cells import STORED
from selor.columns.names import fold, listed, squeeze
from selor.errors import InputError
from selor.io import limits

Record = tuple[int, list[str]]  # (line, cells)

_MAX_TITLE_ROWS = 30
_NUMBER = re.compile(STORED + r".*|[-+−($€£]*\s?[.,]?\d[\d.,'\s]*([eE][-+]?\d+)?[-)%€]?")
_DIGIT_FIRST = re.compile(STORED + r"|\W{0,3}\d")  # as numbers, dates and times are
_TOTAL = re.compile(r"(grand )?(totals?|totale|totaal|sum|summe|gesamt|итого|合计|合計):?")
_UNIT = re.compile(r"[(\[].{1,12}[)\]]|[^\s\d][^\s]{0,7}")


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def _filled(row: Sequence[str]) -> int:
    return sum(map(bool, row))


def _column(rows: Sequence[list[str]], position: int) -> list[str]:
    return [row[position] for row in rows if position < len(row) and row[position]]


def _looks_like_data(row: list[str], below: Sequence[list[str]], strict: bool) -> bool:
    """Whether half the cells, or if strict any, are numbers or recur in their column."""
    below = [other for other in below if other != row]
    numbers = [cell.lstrip(STORED) for cell in row if is_number(cell)]
    recurring = sum(
        cell in _column(below, i) for i, cell in enumerate(row) if cell and not is_number(cell)
    )
    if strict:
        return bool(numbers or recurring)
    # A column may be named after one of its values, as in a header "text,spam".
    if recurring == 1 and not numbers and all(len(cell.split()) < 5 for cell in row):
        return False
    # Years, positions and long runs of wavelengths name columns too, and they rise.
    spelling = r"\d+(\.\d+)?" if len(numbers) >= 10 else r"\d+"
    values = [float(cell) for cell in numbers if re.fullmatch(spelling, cell)]
    rising = len(values) == len(numbers) and all(a < b for a, b in pairwise(values))
    if rising and not recurring and (len(values) > 1 or all(1900 <= n <= 2100 for n in values)):
        return False
    return len(numbers) + recurring >= _filled(row) / 2


def _past_titles(rows: list[list[str]]) -> int:
    """Return the index of the first row that is about as full as the table's rows."""
    # Rows of an odd length are ragged, and say nothing about the table's width.
    width = Counter(map(len, rows[len(rows) // 2 :])).most_common(1)[0][0]
    fullest = max(_filled(row) for row in rows if len(row) == width)
    for i, row in enumerate(rows[:_MAX_TITLE_ROWS]):
        # The header of an exported index is blank.
        complete = _filled(row) + (not row[0]) >= fullest
        if complete or _filled(row) > max(2, (fullest + 1) // 2):
            return i
    return 0


def _past_details(head: list[Record], start: int) -> int:
    """Skip export details as wide as the table: name and value pairs that end at an empty row."""
    rows = [row for _, row in head]
    for i in range(start + 1, min(len(rows) - 1, _MAX_TITLE_ROWS)):
        if _filled(rows[i - 1]) > 2:
            break
        spaced = head[i][0] - head[i - 1][0] > 1 + "".join(rows[i - 1]).count("\n")
        if not spaced:
            continue
        labelled = all(row[0].endswith(":") for row in rows[start:i])
        # Details hold none of the values that keep coming back in the table's columns.
        columns = [_column(rows[i + 1 :], k) for k in range(len(rows[i]))]
        foreign = i > start + 1 and any(
            len(values) >= 10
            and len(set(values)) <= len(values) / 4
            and not set(_column(rows[start : i + 1], k)).intersection(values)
            and len(set(_column(rows[start : i + 1], k))) > i - start
            for k, values in enumerate(columns)
        )
        return i if labelled or foreign else start
    return start


def find_header(head: list[Record], expected: Sequence[str]) -> int:
    """Return the header's position among a file's first non-empty records."""
    rows = [row for _, row in head]
    wanted = {squeeze(name) for name in expected}
    hits = [len(wanted.intersection(map(squeeze, row))) for row in rows[:_MAX_TITLE_ROWS]]
    if max(hits) > len(wanted) / 2:
        return hits.index(max(hits))
    start = _past_titles(rows)
    # A first row of several cells may be a header that is too short, so skipping it takes more.
    strict = _filled(rows[0]) > 1
    for position in (_past_details(head, start), start):
        if position and not _looks_like_data(rows[position], rows[position + 1 :], strict):
            return position
    if _looks_like_data(rows[0], rows[1:], strict=False):
        cells = listed(cell.lstrip(STORED) for cell in rows[0])
        raise InputError(
            f"Line {head[0][0]} looks like data, not column names ({cells}). Add a header row."
        )
    return 0


def unnamed(position: int) -> str:
    return f"unnamed {position + 1}"


def column_names(header: Sequence[str]) -> list[str]:
    """Turn the header's cells into one-line names. Name the blank ones, and refuse duplicates."""
    limits.check_columns(len(header))
    names = [" ".join(cell.lstrip(STORED).split()) or unnamed(i) for i, cell in enumerate(header)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f"The header has duplicate column names: {listed(repeated)}. "
            "Give each column a name of its own."
        )
    return names


def is_units_row(row: list[str], below: Sequence[list[str]]) -> bool:
    """Whether a row has short words over columns of numbers, and nothing over the others."""
    for i, cell in enumerate(row):
        if cell:
            values = _column(below, i)
            numeric = sum(map(is_number, values)) > len(values) / 2
            unit = _UNIT.fullmatch(cell) and not is_number(cell) and cell not in values
            if not (numeric and unit) and cell != "-":
                return False
    return len(below) >= 3 and not {"?", "na", "n/a", "nan", "null"} & set(map(fold, row))


def is_second_header(row: list[str], below: Sequence[list[str]], wanted: bool) -> bool:
    """Whether a row has only new words, over several columns of numbers or of a few categories.

    One such column is enough if the row holds a name that is `wanted`.
    """
    numeric = coded = 0
    for i, cell in enumerate(row):
        if not cell:
            continue
        values = [value for value in _column(below, i) if fold(value) not in MISSING_AMONG_NUMBERS]
        worded = re.search(r" [^\W\d]{3}", cell) and all(map(is_number, values))  # as "2019 sales"
        recurs = fold(cell) in {*MISSING_AMONG_NUMBERS, *map(fold, values)}
        if recurs or (_DIGIT_FIRST.match(cell) and not worded):
            return False
        if sum(bool(_DIGIT_FIRST.match(value)) for value in values) > 0.8 * len(values):
            numeric += 1
        elif len(values) >= 20 and len(set(values)) <= len(values) / 4:
            coded += 1
    return numeric + coded >= (1 if wanted else 2 if numeric else 3)


def is_totals_row(row: list[str], above: Sequence[list[str]]) -> bool:
    """Whether a last row holds a word for "total", new to its column, and otherwise numbers."""
    others = [(i, cell) for i, cell in enumerate(row) if cell and not is_number(cell)]
    if len(others) != 1 or len(above) < 2 or _filled(row) < 2:
        return False
    position, word = others[0]
    return (
        bool(_TOTAL.fullmatch(fold(word)))
        and not any(row[:position])
        and (word not in _column(above, position))
    )
