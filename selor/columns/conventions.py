"""Decide each column's decimal mark, or its day and month order, from a whole file's values."""

from collections import defaultdict
from collections.abc import Callable

from selor.columns.cells import only
from selor.columns.column import Column
from selor.columns.numbers import COMMA, likely_mark
from selor.columns.values import Values


def undecided_order(name: str, example: str) -> str:
    return f"The day and month order of {name!r} is ambiguous, as in {example}."


class ConventionTracker:
    """Collects the conventions that values prove. A column's own values outrank other columns'."""

    def __init__(self, delimiter: str | None, note: Callable[[str], None]) -> None:
        self._delimiter, self.note = delimiter, note
        self._changed: set[str] = set()  # kinds with a column whose convention differs from fit
        self._by_column: dict[str, set[str]] = defaultdict(set)
        self._by_kind: dict[str, set[str]] = defaultdict(set)
        self._likely: dict[str, tuple[str, bool]] = {}
        self.doubts: dict[str, str] = {}  # column: its first ambiguous cell

    def add(self, column: Column, values: Values) -> None:
        if column.kind not in ("number", "date"):
            return
        parsed = values.parsed(column.kind)
        self._by_column[column.name] |= parsed.proven
        self._by_kind[column.kind] |= parsed.proven
        if parsed.proven - {column.convention}:
            self._changed.add(column.kind)
        if column.name not in self.doubts and parsed.ambiguous.any():
            self.doubts[column.name] = values.example(parsed.ambiguous)
            if column.kind == "number":
                delimiter = self._delimiter
                self._likely[column.name] = likely_mark(values.marked, values.numbers, delimiter)

    def _proven(self, column: Column) -> str | None:
        return only(self._by_column[column.name] or self._by_kind[column.kind])

    def lacks_order(self, column: Column) -> bool:
        """Whether a date column has ambiguous values whose order is still undecided."""
        mixed = len(self._by_column[column.name]) > 1
        undecided = mixed or not (self._proven(column) or column.convention)
        return column.name in self.doubts and undecided

    def convention(self, column: Column, same_dialect: bool) -> str | None:
        """Return this file's convention. `column.convention` is that of the file seen at fit."""
        name, proven = column.name, only(self._by_column[column.name])
        if column.kind == "date":
            order = proven or (column.convention if same_dialect else None) or self._proven(column)
            if name in self.doubts and order and column.convention not in (None, order):
                self.note(
                    f"The dates in {name!r} have another day and month order than at fit; "
                    "followed this file's."
                )
            return (order or column.convention) if proven or name in self.doubts else None
        return self._decimal_mark(column, same_dialect)

    def _decimal_mark(self, column: Column, same_dialect: bool) -> str | None:
        name, marks = column.name, self._by_column[column.name]
        if len(marks) > 1:
            self.note(f"{name!r} mixes decimal points and commas; read each as written.")
        proven, at_fit = self._proven(column), column.convention if same_dialect else None
        if at_fit and column.kind not in self._changed:
            proven = proven and at_fit
        if name not in self.doubts:
            return proven or at_fit
        likely, safe = self._likely[name]
        mark = proven or at_fit or likely
        if mark == likely:
            sure = bool(proven or at_fit) or (safe and len(self._by_kind[column.kind]) < 2)
        else:
            sure = proven == at_fit or (len(marks) == 1 and not safe)
        changed = column.convention not in (None, mark)
        if changed or not sure:
            how = "point, so 1,000 is a thousand and 1.000 is one"
            if mark == COMMA:
                how = "comma, so 1,000 is one and 1.000 is a thousand"
            self.note(
                f"In {name!r}, {self.doubts[name]} is ambiguous; read it with a decimal {how}"
                f"{', unlike at fit' * changed}. If that is wrong, save the file with decimal "
                "points and without thousands marks."
            )
        return mark
