"""Atoms: yes/no tests on one cell."""

import datetime
import math
from dataclasses import dataclass
from typing import Any, Literal, Self, get_args

import numpy as np
import pandas as pd

from selor.data.columns import Kind, convert
from selor.data.words import split_words
from selor.errors import InputError, suggest
from selor.logic.notation import atom_text

Op = Literal["<", ">=", "==", "!=", "is missing", "contains", "lacks"]
WORD_OPS = ("contains", "lacks")


def _threshold(value: Any) -> int | float | pd.Timestamp:
    if isinstance(value, datetime.date | np.datetime64):
        moment = pd.Timestamp(value)
        return moment.tz_convert(None) if moment.tz else moment
    if isinstance(value, bool) or not isinstance(value, int | float) or not math.isfinite(value):
        raise InputError(f"A threshold must be a finite number or a date, not {value!r}.")
    return int(value) if value == int(value) and abs(value) < 1e15 else float(value)


def _word(value: Any) -> str:
    words = split_words(value) if isinstance(value, str) else []
    if len(words) != 1:
        raise InputError(f"A word atom tests exactly one word, but {value!r} has {len(words)}.")
    return words[0]


@dataclass(frozen=True)
class Atom:
    """One condition, such as ``age >= 37``. A missing cell satisfies ``is missing`` only.

    Attributes
    ----------
    column : str
    op : {"<", ">=", "==", "!=", "is missing", "contains", "lacks"}
    value : number, date, category or word
        In the column's own units; None for ``is missing``.
    """

    column: str
    op: Op
    value: Any = None

    def __post_init__(self) -> None:
        value = self.value.item() if isinstance(self.value, np.number | np.bool_) else self.value
        if self.op not in get_args(Op):
            raise InputError(f"{self.op!r} is not an operator. {suggest(self.op, get_args(Op))}")
        if self.op in WORD_OPS:
            value = _word(value)
        elif self.op in ("<", ">="):
            value = _threshold(value)
        elif self.op == "is missing":
            value = None
        elif not isinstance(value, str | bool | int | float):
            raise InputError(f"{self.op} compares with a string, Boolean or number, not {value!r}.")
        object.__setattr__(self, "value", value)

    def __str__(self) -> str:
        return atom_text(self.column, self.op, self.value)

    @property
    def kind(self) -> Kind:
        """How the atom reads its column."""
        if self.op in ("<", ">="):
            return "date" if isinstance(self.value, pd.Timestamp) else "number"
        return "text" if self.op in WORD_OPS else "category"

    def holds(self, cells: pd.Series) -> np.ndarray:
        """For each cell of the atom's column, whether it passes the test."""
        present = cells.notna().to_numpy()
        if self.op == "is missing":
            return ~present
        if self.op in WORD_OPS:
            texts = convert(cells, "text").fillna("")
            found = np.array([self.value in split_words(text) for text in texts], dtype=bool)
            return present & (found == (self.op == "contains"))
        if self.op in ("==", "!="):
            equal = (cells == self.value).to_numpy(dtype=bool, na_value=False)
            return present & (equal == (self.op == "=="))
        values = convert(cells, self.kind)
        return (values < self.value if self.op == "<" else values >= self.value).to_numpy()

    def to_dict(self) -> dict[str, Any]:
        """The atom as JSON holds it; a date becomes an ISO string."""
        value = self.value.isoformat() if self.kind == "date" else self.value
        return {"column": self.column, "op": self.op, "value": value}

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> Self:
        value = fields.get("value")
        if fields["op"] in ("<", ">=") and isinstance(value, str):
            value = pd.Timestamp(value)
        return cls(fields["column"], fields["op"], value)
