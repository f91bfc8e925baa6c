"""Rules as SQL, in three dialects. Only DuckDB can split words as the model does."""

import datetime
import logging
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from selor.columns.column import CONVENTIONS, Column
from selor.columns.names import listed
from selor.columns.splitting import (
    FOLDING,
    LINE_ENDS,
    NEGATIONS,
    SENTENCE_ENDS,
    Splitter,
    folded,
    foldings_into,
)
from selor.columns.values import numbers_among
from selor.errors import InputError, suggest
from selor.logic.atom import PRESENCE_OPS, SET_OPS, WORD_OPS, Atom
from selor.logic.levels import Level
from selor.logic.notation import threshold_text

log = logging.getLogger(__name__)

_ESCAPES = {ord(end): f"\\x{{{ord(end):x}}}" for end in LINE_ENDS}  # as RE2 reads them
_NAN = "'NaN'::float8"
_EXACT = 2**53  # the model rounds larger whole numbers to 64-bit floats
_TYPES = {
    "number": "plain numbers",
    "date": "dates like 2024-01-31",
    "time": "times like 22:30:00",
    "duration": "intervals",
}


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


def _gaps_of(column: Column) -> list[Any]:
    """What stands for a missing cell, and fits the type that the column has in a database."""
    if column.holds_strings:
        return list(dict.fromkeys([*column.gaps, *column.missing]))
    numeric = column.kind == "number" or {type(own) for own in column.categories} & {int, float}
    numbers = map(float, numbers_among(column.gaps) if numeric else ())
    return [
        int(number) if number.is_integer() and abs(number) < 1e15 else number for number in numbers
    ]


def _cleaning(column: Column) -> list[str]:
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
    left = [gap for gap in column.missing if not (_gaps_of(column) and numbers_among((gap,)))]
    if left and not column.holds_strings:
        steps.append(f"set {listed(left, 20)} to NULL")
    return steps + [f"set cells that are no {kind} to NULL"] * bool(column.strays)


@dataclass(frozen=True)
class Dialect(ABC):
    """`columns` says how a model reads some columns, and `doubles` which need 64 bits."""

    title: ClassVar[str]
    ignores_case: ClassVar[bool] = True  # of the ASCII letters in names, even in quotes
    any_nan: ClassVar[str | None] = None  # tests a cell of any type for NaN, if there is one
    columns: Mapping[str, Column]
    doubles: Collection[str] = ()

    def name(self, column: str) -> str:
        return _quoted(column, '"')

    def cell(self, name: str) -> str:
        """The column's cell, or NULL where it is a code or spelling of a missing one."""
        cell, column = self.name(name), self.columns.get(name)
        if column and column.padded and column.holds_strings:
            cell = f"TRIM({cell})"
        for gap in _gaps_of(column) if column else ():
            cell = f"NULLIF({cell}, {self.value(gap)})"
        return cell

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
        """A test for NaN, which the model takes for a missing cell. None if it cannot occur."""
        cell, column = self.name(name), self.columns.get(name)
        if column is None:  # it may hold anything, also the string "NaN"
            return self.any_nan and self.any_nan.format(cell)
        numeric = column.kind == "number" or {*map(type, column.categories)} & {int, float}
        return f"{cell} = {_NAN}" if self.any_nan and numeric else None

    def condition(self, atom: Atom) -> str:
        """A database takes NaN for a number, and for the largest."""
        test = self._condition(atom)
        values = atom.value if atom.op in SET_OPS else [atom.value]
        numeric = all(type(value) in (int, float) for value in values)
        if self.any_nan and numeric and atom.op in (">=", "!=", "not in"):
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
        if isinstance(atom.value, Level):  # a database would compare the names by the alphabet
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
            f"  WHEN {self._all(atoms)} THEN {self.value(value)}"
            for atoms, value in tested or branches
        ]
        return "\n".join(["CASE", *lines, f"  ELSE {self._typed(otherwise)}", "END"])

    def total(self, terms: Sequence[tuple[Sequence[Atom], float]]) -> str:
        """The sum of the values of the terms whose atoms all hold. The last term has none."""
        *tested, (_, start) = terms
        lines = [
            f"  + CASE WHEN {self._all(atoms)} THEN {self.value(value)} ELSE 0 END"
            for atoms, value in tested
        ]
        return "\n".join([f"({self._typed(start)}", *lines]) + ")"

    def _all(self, atoms: Sequence[Atom]) -> str:
        return " AND ".join(map(self.condition, atoms)) or "TRUE"

    def _typed(self, value: Any) -> str:
        """One double makes doubles of all the decimals beside it."""
        text = self.value(value)
        return f"CAST({text} AS DOUBLE PRECISION)" if isinstance(value, float) else text


class DuckDB(Dialect):
    title = "DuckDB"
    any_nan = "typeof({0}) IN ('FLOAT', 'DOUBLE') AND CAST({0} AS TEXT) LIKE '%nan'"

    def _condition(self, atom: Atom) -> str:
        if not isinstance(atom.value, Level) or atom.value.order:
            return super()._condition(atom)
        # Only an ENUM has the order that such a rule lacks. DuckDB refuses this for other types.
        name = self.name(atom.column)
        cell, cut = f"CAST({name} AS TEXT)", literal(str(atom.value))
        return f" {atom.op} ".join(f"list_position(enum_range({name}), {x})" for x in (cell, cut))

    def _misreads(self, cut: float) -> bool:
        if "e" in literal(cut):
            return _strays(cut)
        return _nearest_single(cut)[1] < cut  # DuckDB rounds a decimal to the column's 32 bits

    def _splitter(self, column: str) -> Splitter:
        return self.columns[column].splitter if column in self.columns else FOLDING

    def _words(self, column: str, words: str, in_a_row: bool) -> tuple[str, list[str]]:
        """SQL for a text's words, each between two spaces, and `words` as it would have them."""
        splitter = self._splitter(column)
        wanted, pattern, signs = splitter.words(words), splitter.pattern, splitter.replacements
        if splitter.folds and in_a_row and wanted[1:] and wanted[0] in NEGATIONS:
            pattern += f"|[{SENTENCE_ENDS.translate(_ESCAPES)}]"
        old, new = literal("".join(signs)), literal("".join(signs.values()))
        text = f"lower(translate(nfc_normalize({self.cell(column)}), {old}, {new}))"
        found = f"regexp_extract_all(nfc_normalize({text}), {literal(pattern)})"
        text = f"' ' || array_to_string({found}, '  ') || ' '"
        if not splitter.folds:
            return f"({text})", wanted
        wanted = list(map(folded, wanted))
        foldings = foldings_into(" ".join(wanted))
        single = {letter: own for letter, own in foldings.items() if len(own) == 1}
        text = f"translate({text}, {literal(''.join(single))}, {literal(''.join(single.values()))})"
        for letter in sorted(foldings.keys() - single):
            text = f"replace({text}, {literal(letter)}, {literal(foldings[letter])})"
        return f"nfc_normalize({text})", wanted

    def _contains(self, atom: Atom) -> str:
        text, words = self._words(atom.column, atom.value, in_a_row=True)
        phrase = literal("".join(f" {word} " for word in words))
        # A text without words joins to NULL, which only a missing text may give.
        found = f"coalesce(contains({text}, {phrase}), FALSE)"
        return f"CASE WHEN {self.cell(atom.column)} IS NOT NULL THEN {found} END"

    def in_order(self, atoms: Sequence[Atom]) -> str:
        all_words = " ".join(atom.value for atom in atoms)
        text, words = self._words(atoms[0].column, all_words, in_a_row=False)
        # No word holds a wildcard.
        return f"{text} LIKE {literal('%' + ''.join(f' {word} %' for word in words))}"


class PostgreSQL(Dialect):
    title = "PostgreSQL"
    ignores_case = False
    any_nan = "pg_typeof({0})::text ~ 'real|double|numeric' AND {0}::text = 'NaN'"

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
        name = self.cell(atom.column)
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
        # Given the whole cell, datetime() would round 23:59:59.9999 up to the next day, and would
        # not read the offsets +0100 and +01.
        zone = f"ltrim(substr({name}, 11), 'T :.0123456789')"
        local = f"substr({name}, 1, min(19, length({name}) - length({zone})))"
        minutes = f"substr({zone}, 1, 1) || substr(replace({zone}, ':', ''), 4, 2)"
        back = f"-60 * CAST(substr({zone}, 1, 3) AS INT) - CAST({minutes} AS INT)"
        whole = f"datetime({local}, ({back}) || ' minutes')"
        second, _, fraction = cut.isoformat(sep=" ").partition(".")
        if not fraction:
            return f"{whole} {op} '{second}'"
        return f"({whole}, CAST('0' || substr({name}, 20) AS REAL)) {op} ('{second}', 0.{fraction})"


DIALECTS: dict[str, type[Dialect]] = {"duckdb": DuckDB, "sqlite": SQLite, "postgresql": PostgreSQL}


def dialect_named(
    name: str, columns: Mapping[str, Column], doubles: Collection[str] = ()
) -> Dialect:
    """The dialect, after a notice of each of the `columns` that SQL cannot read as a model does."""
    if str(name).lower() not in DIALECTS:
        raise InputError(f"{name!r} is not a dialect of SQL. {suggest(name, DIALECTS)}")
    for column in columns.values():
        if steps := _cleaning(column):
            log.warning(
                f"SQL cannot read {column.name!r} as the model does, if it is written as it was "
                f"at fit. Clean it first: {'; '.join(steps)}."
            )
    return DIALECTS[name.lower()](columns, doubles)
