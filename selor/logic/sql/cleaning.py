"""What a database must do to cells that are written as a model's training cells were."""

from typing import Any

from selor.columns.column import CONVENTIONS, Column
from selor.columns.names import listed
from selor.columns.values import numbers_among

_TYPES = {
    "number": "plain numbers",
    "date": "dates like 2024-01-31",
    "time": "times like 22:30:00",
    "duration": "intervals",
}


def gaps_of(column: Column) -> list[Any]:
    """What stands for a missing cell, and fits the type that the column has in a database."""
    if column.holds_strings:
        return list(dict.fromkeys([*column.gaps, *column.missing]))
    numeric = column.kind == "number" or {type(own) for own in column.categories} & {int, float}
    numbers = map(float, numbers_among(column.gaps) if numeric else ())
    return [
        int(number) if number.is_integer() and abs(number) < 1e15 else number for number in numbers
    ]


def cleaning_steps(column: Column) -> list[str]:
    """What a database's cells need, if they are written as those at fit were."""
    steps, kind, odd = [], column.kind, column.odd_spelling
    if column.unit:
        steps.append(f"drop the unit {column.unit.strip()!r}")
    if kind == "category" and odd:
        steps.append(f"spell each value as the rules do, not as in {odd!r}")
    elif odd:
        how = f" ({CONVENTIONS[column.convention]})" if column.convention in CONVENTIONS else ""
        how += " (5% is 0.05)" if "%" in odd else ""
        steps.append(f"turn cells of the form {odd!r}{how} into {_TYPES[kind]}")
    left = [gap for gap in column.missing if not (gaps_of(column) and numbers_among((gap,)))]
    if left and not column.holds_strings:
        steps.append(f"set {listed(left, 20)} to NULL")
    return steps + [f"set cells that are no {kind} to NULL"] * bool(column.strays)
