"""Atoms: yes/no tests on one cell."""

import datetime
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self, assert_never, get_args

import numpy as np
import pandas as pd

from selor.data.conversion import Kind, convert, on_number_line
from selor.data.profiles import order_of
from selor.data.words import phrase_starts, split_words
from selor.errors import InputError, suggest
from selor.io.reading.categories import as_known
from selor.logic.levels import Level
from selor.logic.notation import atom_text, read_threshold, threshold_text

Op = Literal["<", ">=", "==", "!=", "in", "not in", "is missing", "contains", "lacks"]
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
    """Each once and sorted, so that equal sets make equal atoms."""
    if not isinstance(values, tuple | list | set | frozenset) or not values:
        raise InputError(f"{op} takes a tuple of one or more categories, not {values!r}.")
    distinct = {_category(value, op) for value in values}
    return tuple(sorted(distinct, key=lambda value: (isinstance(value, str), value)))


def _type_of(category: Any) -> type:
    return type(category) if isinstance(category, str | bool) else float


def _phrase(value: Any) -> str:
    words = split_words(value) if isinstance(value, str) else []
    if not words:
        raise InputError(f"A word atom tests a word or a phrase, but {value!r} has no word.")
    return " ".join(words)


@dataclass(frozen=True)
class Cells:
    """A column, converted once for all the atoms that test it."""

    series: pd.Series

    @cached_property
    def present(self) -> np.ndarray:
        return self.series.notna().to_numpy()

    @cached_property
    def numbers(self) -> np.ndarray:
        return convert(self.series, "number").to_numpy()

    @cached_property
    def dates(self) -> pd.DatetimeIndex:
        return pd.DatetimeIndex(convert(self.series, "date"))

    @cached_property
    def durations(self) -> pd.TimedeltaIndex:
        return pd.TimedeltaIndex(convert(self.series, "duration"))

    @cached_property
    def times(self) -> np.ndarray:
        """Microseconds since midnight."""
        return (on_number_line(convert(self.series, "time")) * 1e6).round()

    @cached_property
    def _types(self) -> set[type]:
        return set(map(_type_of, self.categories[1]))

    def among(self, values: tuple[Any, ...]) -> np.ndarray:
        """Whether each cell is one of the values, also if the column has become another type."""
        codes, numbers = self.categories
        if values and self._types.isdisjoint(map(_type_of, values)):
            meant = as_known(list(numbers), values)
            values = tuple(cell for cell, own in zip(numbers, meant, strict=True) if own in values)
        found = [numbers[value] for value in values if value in numbers]
        return codes == found[0] if len(found) == 1 else np.isin(codes, found)

    @cached_property
    def categories(self) -> tuple[np.ndarray, dict[Any, int]]:
        """Each cell's code, and each value's."""
        found = self.series.array
        if not (isinstance(found, pd.Categorical) and found.categories.inferred_type == "string"):
            found = pd.Categorical(convert(self.series, "category"))
        return found.codes, {value: code for code, value in enumerate(found.categories.tolist())}

    @cached_property
    def words(self) -> list[list[str]]:
        return [split_words(text) for text in convert(self.series, "text").fillna("")]


@dataclass(frozen=True)
class Atom:
    """One condition, such as ``age >= 37``. A missing cell satisfies ``is missing`` only.

    Attributes
    ----------
    column : str
    op : {"<", ">=", "==", "!=", "in", "not in", "is missing", "contains", "lacks"}
        Only rule lists cite ``in`` and ``not in``.
    value : number, date, time, duration, category, tuple of categories, word or phrase
        In the column's own units; None for ``is missing``. A phrase is words with spaces between
        them, which a text must have in a row.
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
        elif self.op == "is missing":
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
        """How the atom reads its column."""
        if self.op in ("<", ">="):
            return _THRESHOLD_KINDS.get(type(self.value), "number")
        return "text" if self.op in WORD_OPS else "category"

    @property
    def words(self) -> list[str]:
        """Its word, or those of its phrase. A test of a cell has none."""
        return self.value.split(" ") if self.op in WORD_OPS else []

    @property
    def categories(self) -> tuple[Any, ...]:
        """The values that it compares a cell with for equality."""
        if self.op in SET_OPS:
            return self.value
        return (self.value,) if self.op in ("==", "!=") else ()

    def holds(self, cells: "pd.Series | Cells") -> np.ndarray:
        """For each cell of the atom's column, whether it passes the test."""
        cells = cells if isinstance(cells, Cells) else Cells(cells)
        match self.op:
            case "is missing":
                return ~cells.present
            case "contains" | "lacks":
                first = self.words[0]
                starts = (first in text and phrase_starts(self.value, text) for text in cells.words)
                found = np.fromiter(map(bool, starts), bool)
                return cells.present & (found == (self.op == "contains"))
            case "==" | "!=" | "in" | "not in":
                return cells.present & (cells.among(self.categories) == (self.op in ("==", "in")))
            case "<" | ">=":
                return self._passes(cells)
        assert_never(self.op)

    def _passes(self, cells: Cells) -> np.ndarray:
        cut = self.value
        if isinstance(cut, Level):
            level = cut if cut.order else Level.of(cut, order_of(cells.series))
            found, passing = list(cells.categories[1]), set(level.passing(self.op))
            meant = zip(found, as_known(found, level.order), strict=True)
            return cells.among(tuple(cell for cell, own in meant if own in passing))
        if isinstance(cut, datetime.time):
            cut = ((cut.hour * 60 + cut.minute) * 60 + cut.second) * 10**6 + cut.microsecond
        values = getattr(cells, f"{self.kind}s")
        return values < cut if self.op == "<" else values >= cut

    def to_dict(self) -> dict[str, Any]:
        """The atom as JSON holds it; a date becomes an ISO string, a time or duration its text."""
        value = self.value.isoformat() if self.kind == "date" else self.value
        if isinstance(value, Level):
            fields = {"column": self.column, "op": self.op, "value": str(value)}
            return fields | {"order": list(value.order)}
        value = threshold_text(value) if self.kind in ("time", "duration") else value
        value = list(value) if self.op in SET_OPS else value
        return {"column": self.column, "op": self.op, "value": value}

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> Self:
        value = fields.get("value")
        if "order" in fields:
            value = Level.of(value, fields["order"])
        elif fields["op"] in ("<", ">=") and isinstance(value, str):
            value = read_threshold(value)
            value = pd.Timestamp(value) if isinstance(value, str) else value
        return cls(fields["column"], fields["op"], value)
