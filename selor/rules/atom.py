"""Atoms: yes/no tests on one cell.

To add a kind of atom:

1. Add the operator to `Op` and its test to `Atom.holds`. mypy reports an operator without a test.
2. Let `notation.py` print and read it, and `sql.py` export it. What differs between databases goes
   in `sql_dialects.py`.
3. Let `pool.py` offer it for the columns that it suits.

An earlier release cannot read a new operator, so the operator also needs a new saved format.
"""

import datetime
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self, assert_never, get_args

import numpy as np
import pandas as pd

from selor.columns.categories import as_known
from selor.columns.kinds import Kind, order_of
from selor.columns.splitting import LITERAL, phrase_positions
from selor.data.rows import Cells
from selor.errors import InputError, suggest
from selor.rules.notation import Level, atom_text, read_threshold, threshold_text

Op = Literal["<", ">=", "==", "!=", "in", "not in", "is missing", "is present", "contains", "lacks"]
PRESENCE_OPS: tuple[Op, ...] = ("is missing", "is present")
WORD_OPS: tuple[Op, ...] = ("contains", "lacks")
SET_OPS: tuple[Op, ...] = ("in", "not in")
_THRESHOLD_KINDS: dict[type, Kind] = {
    pd.Timestamp: "date",
    pd.Timedelta: "duration",
    datetime.time: "time",
    Level: "category",
}


def _threshold(value: Any) -> Any:
    if isinstance(value, datetime.time | Level):
        return value
    if isinstance(value, datetime.timedelta):
        return pd.Timedelta(value)
    if isinstance(value, datetime.date | np.datetime64):
        moment = pd.Timestamp(value)
        return moment.tz_convert(None) if moment.tz else moment
    if isinstance(value, bool) or not isinstance(value, int | float) or not math.isfinite(value):
        raise InputError(
            "A threshold must be a finite number, a date, a time, a duration, or in a printed rule "
            f"an ordered category in quotes, not {value!r}."
        )
    return int(value) if value == int(value) and abs(value) < 1e15 else float(value)


def _category(value: Any, op: str) -> str | bool | int | float:
    value = value.item() if isinstance(value, np.number | np.bool_ | np.str_) else value
    if not isinstance(value, str | bool | int | float) or value != value:
        raise InputError(f"{op} compares with a string, Boolean or number, not {value!r}.")
    return value


def _categories(values: Any, op: str) -> tuple[str | bool | int | float, ...]:
    """Return the distinct categories in sorted order, so that equal sets make equal atoms."""
    if not isinstance(values, tuple | list | set | frozenset) or not values:
        raise InputError(f"{op} takes a tuple of one or more categories, not {values!r}.")
    distinct = {_category(value, op) for value in values}
    return tuple(sorted(distinct, key=lambda value: (isinstance(value, str), value)))


def _phrase(value: Any) -> str:
    words = LITERAL.words(value) if isinstance(value, str) else []
    if not words:
        raise InputError(f"A word atom tests a word or a phrase, but {value!r} has no word.")
    return " ".join(words)


@dataclass(frozen=True)
class Atom:
    """One condition, such as ``age >= 37``. A missing cell satisfies ``is missing`` only.

    Attributes
    ----------
    column : str
    op : {"<", ">=", "==", "!=", "in", "not in", "is missing", "is present", "contains", "lacks"}
        Only lists and scorecards cite ``in`` and ``not in``, and only scorecards ``is present``.
    value : number, date, time, duration, category, tuple of categories, word or phrase
        In the column's own units; None for a test of presence. A phrase is words with spaces
        between them, which must be consecutive in a text.
    """

    column: str
    op: Op
    value: Any = None

    def __post_init__(self) -> None:
        value = pd.Timedelta(self.value) if isinstance(self.value, np.timedelta64) else self.value
        value = value.item() if isinstance(value, np.number | np.bool_) else value
        if self.op not in get_args(Op):
            raise InputError(f"{self.op!r} is not an operator. {suggest(self.op, get_args(Op))}")
        if self.op in WORD_OPS:
            value = _phrase(value)
        elif self.op in ("<", ">="):
            value = _threshold(value)
        elif self.op in PRESENCE_OPS:
            value = None
        elif self.op in SET_OPS:
            value = _categories(value, self.op)
        else:
            value = _category(value, self.op)
        object.__setattr__(self, "value", value)

    def __str__(self) -> str:
        return self._text

    @cached_property
    def _text(self) -> str:
        return atom_text(self.column, self.op, self.value)

    @property
    def kind(self) -> Kind:
        """The kind of column that the atom reads its cells as."""
        if self.op in ("<", ">="):
            return _THRESHOLD_KINDS.get(type(self.value), "number")
        return "text" if self.op in WORD_OPS else "category"

    @property
    def words(self) -> list[str]:
        """The atom's word, or the words of its phrase. Empty unless the atom tests a text."""
        return self.value.split(" ") if self.op in WORD_OPS else []

    @property
    def categories(self) -> tuple[Any, ...]:
        """The values that the atom compares a cell with for equality."""
        if self.op in SET_OPS:
            return self.value
        return (self.value,) if self.op in ("==", "!=") else ()

    def without_levels(self) -> "Atom":
        """Return the same atom, printed without the list of an ordered category's levels."""
        if not isinstance(self.value, Level):
            return self
        return Atom(self.column, self.op, Level.of(self.value, self.value.order, listed=False))

    def holds(self, cells: pd.Series | Cells) -> np.ndarray:
        """Return whether each cell of the atom's column passes the test."""
        cells = cells if isinstance(cells, Cells) else Cells(cells)
        match self.op:
            case "is missing" | "is present":
                return cells.present == (self.op == "is present")
            case "contains" | "lacks":
                phrase = cells.splitter.words(self.value)
                occurs = [bool(phrase_positions(phrase, tokens)) for tokens in cells.tokens]
                return cells.present & (np.array(occurs, bool) == (self.op == "contains"))
            case "==" | "!=" | "in" | "not in":
                return cells.present & (cells.among(self.categories) == (self.op in ("==", "in")))
            case "<" | ">=":
                return self._passes_threshold(cells)
        assert_never(self.op)

    def _passes_threshold(self, cells: Cells) -> np.ndarray:
        cut = self.value
        if isinstance(cut, Level):
            level = cut if cut.order else Level.of(cut, order_of(cells.series))
            categories, passing = cells.coded.values, set(level.passing(self.op))
            matched = zip(categories, as_known(categories, level.order), strict=True)
            return cells.among(tuple(cell for cell, name in matched if name in passing))
        if isinstance(cut, datetime.time):
            cut = ((cut.hour * 60 + cut.minute) * 60 + cut.second) * 10**6 + cut.microsecond
        values = getattr(cells, f"{self.kind}s")
        return values < cut if self.op == "<" else values >= cut

    def to_dict(self) -> dict[str, Any]:
        """Return the atom as JSON data, with dates in ISO form and times or durations as text."""
        value = self.value.isoformat() if self.kind == "date" else self.value
        if isinstance(value, Level):
            fields = {"column": self.column, "op": self.op, "value": str(value)}
            listed = {"listed": True} if value.listed else {}
            return fields | {"order": list(value.order)} | listed
        value = threshold_text(value) if self.kind in ("time", "duration") else value
        value = list(value) if self.op in SET_OPS else value
        return {"column": self.column, "op": self.op, "value": value}

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> Self:
        value = fields.get("value")
        if "order" in fields:
            value = Level.of(value, fields["order"], "listed" in fields)
        elif fields["op"] in ("<", ">=") and isinstance(value, str):
            value = read_threshold(value)
            value = pd.Timestamp(value) if isinstance(value, str) else value
        return cls(fields["column"], fields["op"], value)
