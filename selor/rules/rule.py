"""Rules as values: print, parse, compare, apply, export."""

from collections.abc import Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from selor.columns.column import Column
from selor.columns.frame_inference import infer_from_frame
from selor.columns.names import require_columns
from selor.columns.splitting import FOLDING, Splitter
from selor.data.frames import as_frame, with_names
from selor.data.rows import Cells
from selor.errors import InputError, suggest
from selor.rules.atom import PRESENCE_OPS, Atom
from selor.rules.notation import ALWAYS, JOINERS, read_rule
from selor.rules.sql_dialects import dialect_named


@dataclass(frozen=True, eq=False, init=False)
class Rule:
    """Atoms joined by one connective. The rule without atoms, "always", covers every row.

    Rules are equal when they have the same atoms and connective; order matters only for
    ``ordered_and``. A rule that comes from a model reads cells as that model does.

    Examples
    --------
    >>> import pandas as pd
    >>> rule = Rule.parse("age < 28 AND married == False")
    >>> rule.covers(pd.DataFrame({"age": [22, 40], "married": [False, False]})).tolist()
    [True, False]
    >>> print(rule.to_sql())
    "age" < 28 AND "married" = FALSE
    """

    atoms: tuple[Atom, ...]
    connective: str
    _columns: ClassVar[Mapping[str, Column]] = {}  # not a field: it is not part of the value
    _names: ClassVar[Collection[str]] = ()  # all the columns that the rule's model reads

    def __init__(self, atoms: Iterable[Atom] = (), connective: str = "and") -> None:
        object.__setattr__(self, "atoms", tuple(atoms))
        object.__setattr__(self, "connective", connective)
        if connective not in JOINERS:
            raise InputError(f"{connective!r} is not a connective. {suggest(connective, JOINERS)}")
        if self._ordered and any(
            (atom.column, atom.op, len(atom.words)) != (self.atoms[0].column, "contains", 1)
            for atom in self.atoms
        ):
            raise InputError(
                "ordered_and joins only words that one and the same column contains, each alone."
            )

    def _read_by(self, columns: Mapping[str, Column]) -> "Rule":
        vars(self)["_columns"] = {atom.column: columns[atom.column] for atom in self.atoms}
        vars(self)["_names"] = columns
        return self

    def _cells(self, cells: pd.Series) -> Cells:
        column = self._columns.get(name := str(cells.name))
        tests_presence = any(atom.column == name and atom.op in PRESENCE_OPS for atom in self.atoms)
        if column is None and cells.dtype == object and tests_presence:
            column = infer_from_frame(cells, detect_text=False)  # as `fit` reads "?" among numbers
        if column is None:
            return Cells(cells, self._splitter(name))
        return Cells(column.read(cells), self._splitter(name), column.categories)

    def _splitter(self, column: str) -> Splitter:
        return self._columns[column].splitter if column in self._columns else FOLDING

    @property
    def _ordered(self) -> bool:
        return self.connective == "ordered_and" and len(self.atoms) > 1

    @property
    def _identity(self) -> Hashable:
        atoms = self.atoms if self._ordered else frozenset(self.atoms)
        return atoms, self.connective if len(atoms) > 1 else None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Rule) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    def __str__(self) -> str:
        return f" {JOINERS[self.connective]} ".join(map(str, self.atoms)) or ALWAYS

    def __repr__(self) -> str:
        return f"Rule.parse({str(self)!r})"

    @classmethod
    def parse(cls, text: str) -> Self:
        """Return the rule that prints as `text`."""
        atoms, connective = read_rule(text)
        return cls((Atom(*fields) for fields in atoms), connective)

    def covers(self, X: Any) -> np.ndarray:
        """Return whether the rule is true of each row of X."""
        columns = [atom.column for atom in self.atoms]
        frame = with_names(as_frame(X, columns[0] if columns else None), columns)
        require_columns(frame, columns)
        if not self.atoms:
            return np.ones(len(frame), dtype=bool)
        if self._ordered:
            # Each `in` consumes the iterator up to its match, so later words must come later.
            texts = self._cells(frame[columns[0]])
            words = texts.splitter.words(" ".join(atom.value for atom in self.atoms))
            streams = map(iter, texts.tokens)
            return np.array([all(word in stream for word in words) for stream in streams], bool)
        cells = {column: self._cells(frame[column]) for column in columns}
        truths = [atom.holds(cells[atom.column]) for atom in self.atoms]
        return np.any(truths, axis=0) if self.connective == "or" else np.all(truths, axis=0)

    def to_dict(self) -> dict[str, Any]:
        """Return the rule as JSON data."""
        return {"connective": self.connective, "atoms": [atom.to_dict() for atom in self.atoms]}

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> Self:
        return cls(map(Atom.from_dict, fields["atoms"]), fields["connective"])

    def to_sql(self, dialect: str = "duckdb", *, cleaned: bool = False) -> str:
        """Return a condition for a WHERE clause that selects the rows that the rule covers.

        `dialect` is "duckdb", "sqlite" or "postgresql". Only DuckDB can test words. A model's
        rule reads cells as they were written at fit, or is refused, unless they are `cleaned`.
        """
        writer = dialect_named(dialect, self._columns, cleaned)
        cited = [atom.column for atom in self.atoms]
        writer.require_distinct(cited, [*cited, *self._names])
        if self._ordered:
            return writer.in_order(self.atoms)
        conditions = [writer.condition(atom) for atom in self.atoms]
        if self.connective == "or" and len(conditions) > 1:
            return f"({' OR '.join(conditions)})"
        return " AND ".join(conditions) or "TRUE"
