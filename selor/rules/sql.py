"""Write atoms, rule lists and scorecards as SQL: the parts that all dialects share.

- A 32-bit number is compared as it prints, so some thresholds get a cast or a second test. SQLite
  stores all numbers in 64 bits, so there a cell that is exactly a widened 32-bit 0.7 counts as 0.7.
  A list or card leaves this out for a column whose training numbers needed 64 bits.
- NaN is a missing cell, but DuckDB and PostgreSQL take it for the largest number, so some tests
  exclude it.
- Whole numbers past 2^53 are rounded to 64-bit floats, as the model rounds them.
- DuckDB and SQLite ignore the case of names, so they refuse a column whose name differs from
  another's only in that.
"""

import datetime
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from selor.columns.column import Column
from selor.columns.numbers import PLAIN_NUMBER
from selor.errors import InputError
from selor.rules.atom import PRESENCE_OPS, SET_OPS, WORD_OPS, Atom
from selor.rules.notation import Level

_NAN = "'NaN'::float8"
_EXACT = 2**53  # the model rounds larger whole numbers to 64-bit floats


def quoted(text: str, mark: str) -> str:
    if "\0" in text:
        raise InputError(f"SQL cannot hold the NUL character in {text!r}. Remove it from the data.")
    return mark + text.replace(mark, mark * 2) + mark


def literal(value: Any) -> str:
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    if isinstance(value, pd.Timestamp):
        return f"TIMESTAMP '{value.isoformat(sep=' ')}'"
    if isinstance(value, datetime.time):
        return f"TIME '{value.isoformat()}'"
    if isinstance(value, pd.Timedelta):
        seconds = f"{value / pd.Timedelta(seconds=1):.6f}".rstrip("0").rstrip(".")
        return f"INTERVAL '{seconds} seconds'"
    if isinstance(value, str):
        return quoted(value, "'")
    text = repr(value)
    if text in ("inf", "-inf"):
        return f"CAST('{text}' AS DOUBLE PRECISION)"
    # Without an exponent a long literal is a DECIMAL, which may round to another double.
    return f"{text}e0" if isinstance(value, float) and len(text) > 15 and "e" not in text else text


def nearest_single(cut: float) -> tuple[float, float]:
    """Return the 32-bit float nearest to a cut: its exact value, and the value it prints as."""
    with np.errstate(over="ignore"):
        single = np.float32(cut)
    return float(single), float(str(single))


def strays(cut: float) -> bool:
    """Whether a 32-bit number lies on one side of the cut as stored and on the other as printed."""
    stored, printed = nearest_single(cut)
    return (stored < cut) != (printed < cut)


@dataclass(frozen=True)
class Dialect(ABC):
    """Writes SQL. `columns` says how a model reads its columns, and `doubles` which are 64-bit."""

    title: ClassVar[str]
    ignores_case: ClassVar[bool] = True  # of the ASCII letters in names, even in quotes
    any_nan: ClassVar[str | None] = None  # a NaN test for a cell of any type, if NaN can occur
    is_text: ClassVar[str]  # a test of a cell's type
    extremes: ClassVar[tuple[str, str]] = "GREATEST", "LEAST"
    columns: Mapping[str, Column]
    doubles: Collection[str] = ()
    cleaned: bool = False  # whether each cell is sure to have its column's type

    def name(self, column: str) -> str:
        return quoted(column, '"')

    def reads_numbers(self, name: str) -> bool:
        """Whether the SQL takes a column's numbers from text."""
        column = self.columns.get(name)
        return bool(column and column.kind == "number" and column.is_respelt)

    def cell(self, name: str) -> str:
        """Return SQL for the column's cell as the model reads it, and NULL if it is missing."""
        cell = self.name(name)
        if not (column := self.columns.get(name)):
            return cell
        gaps = column.typed_gaps
        if self.reads_numbers(name):
            cell = self.number(cell, column.respellings)
        elif column.holds_strings:
            cell = f"TRIM({cell})" if column.padded else cell
            if pairs := column.respellings:
                cases = " ".join(f"WHEN {literal(old)} THEN {literal(new)}" for old, new in pairs)
                cell = f"CASE {cell} {cases} ELSE {cell} END"
            gaps += [""] * column.blanks
        for gap in gaps:
            cell = f"NULLIF({cell}, {self.value(gap)})"
        return cell

    def number(self, cell: str, replacements: Sequence[tuple[str, str]]) -> str:
        """Return SQL for the number in a cell of text or of a numeric type, or else NULL."""
        text = stored = f"CAST({cell} AS TEXT)"
        for old, new in replacements:
            text = f"REPLACE({text}, {literal(old)}, {literal(new)})"
        if "." in dict(replacements):  # the point of a stored number is no thousands mark
            text = f"CASE WHEN {self.is_text.format(cell)} THEN {text} ELSE {stored} END"
        number = self.plain_number(f"TRIM({text})")
        if "%" in dict(replacements):
            return f"{number} / CASE REPLACE({stored}, '%', '') WHEN {stored} THEN 1 ELSE 100 END"
        return number

    def plain_number(self, text: str) -> str:
        pattern = literal(f"^{PLAIN_NUMBER}$")
        return f"CASE WHEN {text} ~ {pattern} THEN CAST({text} AS DOUBLE PRECISION) END"

    def value(self, value: Any) -> str:
        return literal(value)

    def require_distinct(self, cited: Iterable[str], columns: Iterable[str]) -> None:
        """Refuse to cite a column whose name the database cannot tell from another's."""
        for name, other in product(cited, columns) if self.ignores_case else ():
            if name != other and name.encode().lower() == other.encode().lower():
                raise InputError(
                    f"{self.title} ignores the case of names, so it cannot tell the column "
                    f"{name!r} from {other!r}. Rename one and fit again, or use 'postgresql'."
                )

    def _is_nan(self, name: str) -> str | None:
        """Return a test for NaN, which the model reads as missing; None if NaN cannot occur."""
        cell, column = self.name(name), self.columns.get(name)
        if column is None:  # an unknown column may hold anything, even the string "NaN"
            return self.any_nan and self.any_nan.format(cell)
        numeric = column.kind == "number" or {*map(type, column.categories)} & {int, float}
        return (
            f"{cell} = {_NAN}"
            if self.any_nan and numeric and not self.reads_numbers(name)
            else None
        )

    def condition(self, atom: Atom) -> str:
        """Return the atom as SQL. Guard against NaN, which a database sorts above all numbers."""
        test = self._condition(atom)
        values = atom.value if atom.op in SET_OPS else [atom.value]
        numeric = all(type(value) in (int, float) for value in values)
        may_be_nan = self.any_nan and numeric and not self.reads_numbers(atom.column)
        if may_be_nan and atom.op in (">=", "!=", "not in"):
            return f"{test} AND {self.name(atom.column)} <> {_NAN}"
        return test

    def _condition(self, atom: Atom) -> str:
        name = self.cell(atom.column)
        if atom.op in PRESENCE_OPS:
            nan = self._is_nan(atom.column)
            missing = f"({name} IS NULL OR {nan})" if nan else f"{name} IS NULL"
            return missing if atom.op == "is missing" else f"NOT {missing}"
        if atom.op in WORD_OPS:
            return self._contains(atom) if atom.op == "contains" else f"NOT {self._contains(atom)}"
        if atom.op in SET_OPS:
            return f"{name} {atom.op.upper()} ({', '.join(map(self.value, atom.value))})"
        if isinstance(atom.value, Level):  # a database would compare the names alphabetically
            levels = atom.value.passing(atom.op)
            return f"{name} IN ({', '.join(map(self.value, levels))})" if levels else "FALSE"
        if atom.op in ("<", ">=") and atom.kind == "number" and _EXACT <= abs(atom.value) < 2**64:
            return f"CAST({name} AS DOUBLE PRECISION) {atom.op} {atom.value:.16e}"
        if atom.op in ("<", ">="):
            return self._threshold(atom)
        return f"{name} {'=' if atom.op == '==' else '<>'} {self.value(atom.value)}"

    def _threshold(self, atom: Atom) -> str:
        name = self.cell(atom.column)
        if atom.kind == "number" and atom.column not in self.doubles and self._misreads(atom.value):
            name = f"CAST(CAST({name} AS TEXT) AS DOUBLE PRECISION)"
        return f"{name} {atom.op} {self.value(atom.value)}"

    @abstractmethod
    def _misreads(self, cut: float) -> bool:
        """Whether a plain comparison could disagree with `Atom.holds` on a 32-bit cell."""

    def _contains(self, atom: Atom) -> str:
        raise self._words_error(atom)

    def in_order(self, atoms: Sequence[Atom]) -> str:
        raise self._words_error(atoms[0])

    def _words_error(self, atom: Atom) -> InputError:
        return InputError(
            f"{self.title} cannot split a text into words as the model does, so it cannot test "
            f"{str(atom)!r}. Use the dialect 'duckdb', or fit without the column {atom.column!r}."
        )

    def case(self, branches: Sequence[tuple[Sequence[Atom], Any]]) -> str:
        """Return SQL for the value of the first branch whose atoms all hold. The last has none."""
        *tested, (_, otherwise) = branches
        lines = [
            f"  WHEN {self.conjunction(atoms)} THEN {self.value(value)}"
            for atoms, value in tested or branches
        ]
        return "\n".join(["CASE", *lines, f"  ELSE {self._typed(otherwise)}", "END"])

    def total(self, start: float, terms: Iterable[str]) -> str:
        return "\n  + ".join([f"({self._typed(start)}", *terms]) + ")"

    def limited(self, amount: str, low: float | None, high: float | None) -> str:
        for function, end in zip(self.extremes, (low, high), strict=True):
            amount = amount if end is None else f"{function}({self._typed(float(end))}, {amount})"
        return amount

    def conjunction(self, atoms: Sequence[Atom]) -> str:
        return " AND ".join(map(self.condition, atoms)) or "TRUE"

    def _typed(self, value: Any) -> str:
        """Cast a float to a double, which makes doubles of the other decimals beside it too."""
        text = self.value(value)
        return f"CAST({text} AS DOUBLE PRECISION)" if isinstance(value, float) else text
