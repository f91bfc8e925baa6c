"""Rules as SQL, in three dialects. Only DuckDB can split words as the model does."""

import datetime
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from selor.data.words import REPLACEMENTS, WORD_PATTERN
from selor.errors import InputError, suggest
from selor.logic.atom import SET_OPS, WORD_OPS, Atom
from selor.logic.levels import Level
from selor.logic.notation import threshold_text


def _quoted(text: str, mark: str) -> str:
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
        return _quoted(value, "'")
    text = repr(value)
    if text in ("inf", "-inf"):
        return f"CAST('{text}' AS DOUBLE PRECISION)"
    # Without an exponent a long literal is a DECIMAL, which may round to another double.
    return f"{text}e0" if isinstance(value, float) and len(text) > 15 and "e" not in text else text


def _nearest_single(cut: float) -> tuple[float, float]:
    """The 32-bit number nearest to a cut: its binary value, and the value that it prints as."""
    with np.errstate(over="ignore"):
        single = np.float32(cut)
    return float(single), float(str(single))


def _strays(cut: float) -> bool:
    """Whether a 32-bit number lies on one side of the cut as stored and on the other as printed."""
    stored, printed = _nearest_single(cut)
    return (stored < cut) != (printed < cut)


@dataclass(frozen=True)
class Dialect(ABC):
    """`doubles` names the columns that are known to need 64 bits."""

    title: ClassVar[str]
    doubles: Collection[str] = ()

    def name(self, column: str) -> str:
        return _quoted(column, '"')

    def value(self, value: Any) -> str:
        return literal(value)

    def condition(self, atom: Atom) -> str:
        name = self.name(atom.column)
        if atom.op == "is missing":
            return f"{name} IS NULL"
        if atom.op in WORD_OPS:
            return self._contains(atom) if atom.op == "contains" else f"NOT {self._contains(atom)}"
        if atom.op in SET_OPS:
            return f"{name} {atom.op.upper()} ({', '.join(map(self.value, atom.value))})"
        if isinstance(atom.value, Level):  # a database would compare the names by the alphabet
            levels = atom.value.passing(atom.op)
            return f"{name} IN ({', '.join(map(self.value, levels))})" if levels else "FALSE"
        if atom.op in ("<", ">="):
            return self._threshold(atom)
        return f"{name} {'=' if atom.op == '==' else '<>'} {self.value(atom.value)}"

    def _threshold(self, atom: Atom) -> str:
        name = self.name(atom.column)
        if atom.kind == "number" and atom.column not in self.doubles and self._misreads(atom.value):
            name = f"CAST(CAST({name} AS TEXT) AS DOUBLE PRECISION)"
        return f"{name} {atom.op} {self.value(atom.value)}"

    @abstractmethod
    def _misreads(self, cut: float) -> bool:
        """Whether a plain comparison could put a 32-bit cell on the other side than `holds`."""

    def _contains(self, atom: Atom) -> str:
        raise self._no_words(atom)

    def in_order(self, atoms: Sequence[Atom]) -> str:
        raise self._no_words(atoms[0])

    def _no_words(self, atom: Atom) -> InputError:
        return InputError(
            f"{self.title} cannot split a text into words as the model does, so it cannot test "
            f"{str(atom)!r}. Use the dialect 'duckdb', or fit without the column {atom.column!r}."
        )

    def case(self, branches: Sequence[tuple[Sequence[Atom], Any]]) -> str:
        """The value of the first branch whose atoms all hold. The last branch has none."""
        *tested, (_, otherwise) = branches
        lines = [
            f"  WHEN {' AND '.join(map(self.condition, atoms)) or 'TRUE'} THEN {self.value(value)}"
            for atoms, value in tested or branches
        ]
        last = self.value(otherwise)
        if isinstance(otherwise, float):  # one double makes doubles of all the decimals
            last = f"CAST({last} AS DOUBLE PRECISION)"
        return "\n".join(["CASE", *lines, f"  ELSE {last}", "END"])


class DuckDB(Dialect):
    title = "DuckDB"

    def _misreads(self, cut: float) -> bool:
        if "e" in literal(cut):
            return _strays(cut)
        return _nearest_single(cut)[1] < cut  # DuckDB rounds a decimal to the column's 32 bits

    def _words(self, column: str) -> str:
        old, new = literal("".join(REPLACEMENTS)), literal("".join(REPLACEMENTS.values()))
        text = f"lower(translate(nfc_normalize({self.name(column)}), {old}, {new}))"
        return f"regexp_extract_all(nfc_normalize({text}), {literal(WORD_PATTERN)})"

    def _spaced(self, column: str) -> str:
        # No word holds a space or a LIKE wildcard. Two spaces give each word one on either side.
        return f"(' ' || array_to_string({self._words(column)}, '  ') || ' ')"

    def _contains(self, atom: Atom) -> str:
        if len(atom.words) == 1:
            return f"list_contains({self._words(atom.column)}, {literal(atom.value)})"
        phrase = "".join(f" {word} " for word in atom.words)
        # A text without words joins to NULL, which only a missing text may give.
        found = f"coalesce(contains({self._spaced(atom.column)}, {literal(phrase)}), FALSE)"
        return f"CASE WHEN {self.name(atom.column)} IS NOT NULL THEN {found} END"

    def in_order(self, atoms: Sequence[Atom]) -> str:
        pattern = "%" + "".join(f" {atom.value} %" for atom in atoms)
        return f"{self._spaced(atoms[0].column)} LIKE {literal(pattern)}"


class PostgreSQL(Dialect):
    title = "PostgreSQL"

    def _misreads(self, cut: float) -> bool:
        return _strays(cut)


class SQLite(Dialect):
    """Dates and times are ISO strings here, and a 32-bit number is widened when it is stored."""

    title = "SQLite"

    def name(self, column: str) -> str:
        # In double quotes, the name of a column that is not there would pass as a string.
        return _quoted(column, "`")

    def value(self, value: Any) -> str:
        if value in (np.inf, -np.inf):
            return "9e999" if value > 0 else "-9e999"
        return literal(value)

    def _misreads(self, cut: float) -> bool:
        return _strays(cut)

    def _threshold(self, atom: Atom) -> str:
        name = self.name(atom.column)
        if atom.kind == "date":
            return self._date_threshold(name, atom.op, atom.value)
        if atom.kind == "time":  # the shortest spelling sorts before all others of that time
            return f"{name} {atom.op} '{threshold_text(atom.value)}'"
        if atom.kind == "duration":
            raise InputError(
                f"SQLite has no type for durations, so it cannot test {str(atom)!r}. Use another "
                f"dialect, or fit on {atom.column!r} as a number, such as its seconds."
            )
        plain = f"{name} {atom.op} {self.value(atom.value)}"
        if atom.column in self.doubles or not self._misreads(atom.value):
            return plain
        stored, printed = _nearest_single(atom.value)
        if (printed < atom.value) == (atom.op == "<"):
            return f"({plain} OR {name} = {literal(stored)})"
        return f"({plain} AND {name} <> {literal(stored)})"

    def _date_threshold(self, name: str, op: str, cut: pd.Timestamp) -> str:
        # datetime() applies a time zone, but would round 23:59:59.9999 up to the next day.
        whole = f"datetime(substr({name}, 1, 19) || ltrim(substr({name}, 20), '.0123456789'))"
        second, _, fraction = cut.isoformat(sep=" ").partition(".")
        if not fraction:
            return f"{whole} {op} '{second}'"
        return f"({whole}, CAST('0' || substr({name}, 20) AS REAL)) {op} ('{second}', 0.{fraction})"


DIALECTS: dict[str, type[Dialect]] = {"duckdb": DuckDB, "sqlite": SQLite, "postgresql": PostgreSQL}


def dialect_named(name: str, doubles: Collection[str] = ()) -> Dialect:
    if str(name).lower() not in DIALECTS:
        raise InputError(f"{name!r} is not a dialect of SQL. {suggest(name, DIALECTS)}")
    return DIALECTS[name.lower()](doubles)
