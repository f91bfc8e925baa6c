"""The SQL dialects DuckDB, PostgreSQL and SQLite. Only DuckDB can split words as a model does."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from selor.columns.categories import is_typed
from selor.columns.column import Column
from selor.columns.splitting import FOLDING, LINE_ENDS, NEGATIONS, Splitter
from selor.errors import InputError, suggest
from selor.rules.atom import Atom
from selor.rules.notation import Level, threshold_text
from selor.rules.sql import Dialect, literal, nearest_single, quoted, strays

_ESCAPES = {ord(end): f"\\x{{{ord(end):x}}}" for end in LINE_ENDS}  # as RE2 reads them


class DuckDB(Dialect):
    title = "DuckDB"
    is_text = "typeof({0}) = 'VARCHAR'"
    any_nan = "typeof({0}) IN ('FLOAT', 'DOUBLE') AND CAST({0} AS TEXT) LIKE '%nan'"

    def _condition(self, atom: Atom) -> str:
        if not isinstance(atom.value, Level) or atom.value.order:
            return super()._condition(atom)
        # The rule lists no levels, so take their order from the ENUM. Other types raise an error.
        name = self.name(atom.column)
        cell, cut = f"CAST({name} AS TEXT)", literal(str(atom.value))
        return f" {atom.op} ".join(f"list_position(enum_range({name}), {x})" for x in (cell, cut))

    def _misreads(self, cut: float) -> bool:
        if "e" in literal(cut):
            return strays(cut)
        return nearest_single(cut)[1] < cut  # DuckDB rounds a decimal to the column's 32 bits

    def _splitter(self, column: str) -> Splitter:
        return self.columns[column].splitter if column in self.columns else FOLDING

    def _words(self, column: str, words: str, consecutive: bool) -> tuple[str, list[str]]:
        """Return SQL for a text's words, each between spaces, and `words` normalised alike."""
        splitter = self._splitter(column)
        wanted, pattern, signs = splitter.words(words), splitter.pattern, splitter.replacements
        if splitter.sentence_ends and consecutive and wanted[1:] and wanted[0] in NEGATIONS:
            pattern += f"|[{splitter.sentence_ends.translate(_ESCAPES)}]"
        old, new = literal("".join(signs)), literal("".join(signs.values()))
        text = f"lower(translate(nfc_normalize({self.cell(column)}), {old}, {new}))"
        tokens = f"regexp_extract_all(nfc_normalize({text}), {literal(pattern)})"
        text = f"' ' || array_to_string({tokens}, '  ') || ' '"
        wanted = list(map(splitter.fold, wanted))
        foldings = splitter.foldings_into(" ".join(wanted))
        single = {letter: into for letter, into in foldings.items() if len(into) == 1}
        text = f"translate({text}, {literal(''.join(single))}, {literal(''.join(single.values()))})"
        for letter in sorted(foldings.keys() - single):
            text = f"replace({text}, {literal(letter)}, {literal(foldings[letter])})"
        return f"nfc_normalize({text})", wanted

    def _contains(self, atom: Atom) -> str:
        text, words = self._words(atom.column, atom.value, consecutive=True)
        phrase = literal("".join(f" {word} " for word in words))
        # A text without words joins to NULL, but only a missing text should give NULL.
        test = f"coalesce(contains({text}, {phrase}), FALSE)"
        return f"CASE WHEN {self.cell(atom.column)} IS NOT NULL THEN {test} END"

    def in_order(self, atoms: Sequence[Atom]) -> str:
        all_words = " ".join(atom.value for atom in atoms)
        text, words = self._words(atoms[0].column, all_words, consecutive=False)
        # Words never contain LIKE's wildcards.
        return f"{text} LIKE {literal('%' + ''.join(f' {word} %' for word in words))}"


class PostgreSQL(Dialect):
    title = "PostgreSQL"
    is_text = "pg_typeof({0})::text ~ 'text|char'"
    ignores_case = False
    any_nan = "pg_typeof({0})::text ~ 'real|double|numeric' AND {0}::text = 'NaN'"

    def _misreads(self, cut: float) -> bool:
        return strays(cut)


def _code_width(column: Column) -> int:
    """Return the width to which a column's codes are padded with zeros, which a loader may drop."""
    codes = [code for code in column.categories if isinstance(code, str) and code.isdecimal()]
    return min((len(code) for code in codes if code[0] == "0" and code[1:]), default=0)


class SQLite(Dialect):
    """SQLite stores dates and times as ISO strings, and widens 32-bit floats to 64 bits."""

    title = "SQLite"
    extremes = "MAX", "MIN"
    is_text = "typeof({0}) = 'text'"

    def cell(self, name: str) -> str:
        """SQLite imports blanks or a whole file as text, and silently sorts it above numbers."""
        cell, column = self.name(name), self.columns.get(name)
        if column and not self.cleaned and (width := _code_width(column)):
            is_number, code = (
                f"typeof({cell}) IN ('integer', 'real')",
                f"printf('%0{width}d', {cell})",
            )
            return f"CASE WHEN {is_number} THEN {code} ELSE {super().cell(name)} END"
        if not column or self.cleaned or column.holds_strings or self.reads_numbers(name):
            return super().cell(name)
        if column.kind == "number":
            cell = f"CASE WHEN CAST({cell} AS NUMERIC) = {cell} THEN {cell} + 0 END"
        elif {*map(type, column.categories)} == {bool}:
            cases = "WHEN 'true' THEN 1 WHEN '1' THEN 1 WHEN 'false' THEN 0 WHEN '0' THEN 0"
            cell = f"CASE lower(trim({cell})) {cases} END"
        elif column.kind == "category" and is_typed(column.categories):
            cell = self.plain_number(f"TRIM({cell})")
        else:
            cell = f"TRIM({cell})" if column.padded else cell
            cell = f"NULLIF({cell}, '')" if column.blanks else cell
        for gap in column.typed_gaps:
            cell = f"NULLIF({cell}, {self.value(gap)})"
        return cell

    def plain_number(self, text: str) -> str:
        # Beside a CAST, SQLite converts a text if it is a whole, well-formed number.
        return f"CASE WHEN CAST({text} AS NUMERIC) = {text} THEN CAST({text} AS REAL) END"

    def name(self, column: str) -> str:
        # In double quotes, the name of an absent column would be read as a string.
        return quoted(column, "`")

    def value(self, value: Any) -> str:
        if value in (np.inf, -np.inf):
            return "9e999" if value > 0 else "-9e999"
        return literal(value)

    def _misreads(self, cut: float) -> bool:
        return strays(cut)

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
        stored, printed = nearest_single(atom.value)
        if (printed < atom.value) == (atom.op == "<"):
            return f"({plain} OR {name} = {literal(stored)})"
        return f"({plain} AND {name} <> {literal(stored)})"

    def _date_threshold(self, name: str, op: str, cut: pd.Timestamp) -> str:
        # Given the whole cell, datetime() would round 23:59:59.9999 up to the next day, and would
        # not read the offsets +0100 and +01.
        zone = f"ltrim(substr({name}, 11), 'T :.0123456789')"
        local = f"substr({name}, 1, min(19, length({name}) - length({zone})))"
        minutes = f"substr({zone}, 1, 1) || substr(replace({zone}, ':', ''), 4, 2)"
        to_utc = f"-60 * CAST(substr({zone}, 1, 3) AS INT) - CAST({minutes} AS INT)"
        utc = f"datetime({local}, ({to_utc}) || ' minutes')"
        second, _, fraction = cut.isoformat(sep=" ").partition(".")
        if not fraction:
            return f"{utc} {op} '{second}'"
        return f"({utc}, CAST('0' || substr({name}, 20) AS REAL)) {op} ('{second}', 0.{fraction})"


DIALECTS: dict[str, type[Dialect]] = {"duckdb": DuckDB, "sqlite": SQLite, "postgresql": PostgreSQL}


def _as_cleaned(column: Column) -> Column:
    return replace(column, respellings=(), is_respelt=False)


def dialect_named(
    name: str, columns: Mapping[str, Column], cleaned: bool, doubles: Collection[str] = ()
) -> Dialect:
    """Return the dialect. Unless the cells are `cleaned`, refuse any that SQL cannot read."""
    if str(name).lower() not in DIALECTS:
        raise InputError(f"{name!r} is not a dialect of SQL. {suggest(name, DIALECTS)}")
    if cleaned:
        columns = {key: _as_cleaned(column) for key, column in columns.items()}
    unread = [
        f"In {column.name!r}, {'; '.join(steps)}."
        for column in ([] if cleaned else columns.values())
        if not (column.is_respelt and (column.kind == "number" or column.holds_strings))
        and (steps := column.cleaning_steps())
    ]
    if unread:
        raise InputError(
            "SQL cannot read the cells as they were written at fit. Clean the table, and "
            f"ask again with cleaned=True, or --cleaned. {' '.join(unread)}"
        )
    return DIALECTS[name.lower()](columns, doubles, cleaned)
