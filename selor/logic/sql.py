"""Rules as SQL conditions. Tests on cells are standard SQL; tests on words are DuckDB's."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from selor.data.words import REPLACEMENTS, WORD_PATTERN
from selor.logic.atom import WORD_OPS, Atom


def _name(column: str) -> str:
    return '"' + column.replace('"', '""') + '"'


def _literal(value: Any) -> str:
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    if isinstance(value, pd.Timestamp):
        return f"TIMESTAMP '{value.isoformat(sep=' ')}'"
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    text = repr(value)
    if text in ("inf", "-inf"):
        return f"CAST('{text}' AS DOUBLE PRECISION)"
    # Without an exponent a long literal is a DECIMAL, which may round to another double.
    return f"{text}e0" if isinstance(value, float) and len(text) > 15 and "e" not in text else text


def _words(column: str) -> str:
    old, new = "".join(REPLACEMENTS), "".join(REPLACEMENTS.values())
    text = f"lower(translate(nfc_normalize({_name(column)}), {_literal(old)}, {_literal(new)}))"
    return f"regexp_extract_all(nfc_normalize({text}), {_literal(WORD_PATTERN)})"


def _spaced(column: str) -> str:
    # No word holds a space or a LIKE wildcard. Two spaces give each word one on either side.
    return f"(' ' || array_to_string({_words(column)}, '  ') || ' ')"


def _contains(atom: Atom) -> str:
    if len(atom.words) == 1:
        return f"list_contains({_words(atom.column)}, {_literal(atom.value)})"
    phrase = "".join(f" {word} " for word in atom.words)
    # A text without words joins to NULL, which only a missing text may give.
    found = f"coalesce(contains({_spaced(atom.column)}, {_literal(phrase)}), FALSE)"
    return f"CASE WHEN {_name(atom.column)} IS NOT NULL THEN {found} END"


def condition(atom: Atom) -> str:
    if atom.op == "is missing":
        return f"{_name(atom.column)} IS NULL"
    if atom.op in WORD_OPS:
        return _contains(atom) if atom.op == "contains" else f"NOT {_contains(atom)}"
    op = {"==": "=", "!=": "<>"}.get(atom.op, atom.op)
    return f"{_name(atom.column)} {op} {_literal(atom.value)}"


def in_order(atoms: Sequence[Atom]) -> str:
    pattern = "%" + "".join(f" {atom.value} %" for atom in atoms)
    return f"{_spaced(atoms[0].column)} LIKE {_literal(pattern)}"
