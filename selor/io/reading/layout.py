"""How each column of a file was read, kept with a model so that later files are read alike."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, Self, get_args

from selor.data.conversion import Kind
from selor.errors import InputError, suggest
from selor.io.reading.dates import DAY_FIRST, MONTH_FIRST
from selor.io.reading.names import counted, listed, match_columns
from selor.io.reading.numbers import COMMA

KINDS = (*get_args(Kind), f"date-{DAY_FIRST}", f"date-{MONTH_FIRST}")


@dataclass(frozen=True)
class Column:
    """How one column is read."""

    name: str
    kind: str  # a `Kind`
    convention: str | None = None  # the decimal mark, or "dmy" or "mdy"; None if never shown
    missing: tuple[str, ...] = ()  # what stood for a missing cell, besides a blank
    categories: tuple[str, ...] = ()
    unit: str = ""  # what follows each number, such as " mm"
    chosen: bool = False  # whether the user gave the kind

    @classmethod
    def of_kind(cls, name: str, kind: str) -> Self:
        """A column of a kind that the user names: one of `KINDS`."""
        if kind not in KINDS:
            raise InputError(f"{kind!r} is not a kind of column. {suggest(kind, KINDS)}")
        kind, _, order = kind.partition("-")
        return cls(name, kind, order or None, chosen=True)

    def describe(self) -> str:
        """How it is read, in a few words, such as "number, decimal comma"."""
        wording = {COMMA: "decimal comma", DAY_FIRST: "day first", MONTH_FIRST: "month first"}
        parts = [self.kind]
        if self.convention in wording:
            parts.append(wording[self.convention])
        if self.unit:
            parts.append(f"in {self.unit.strip()}")
        if self.categories:
            parts.append(counted(len(self.categories), "value"))
        if self.missing:
            parts.append(f"missing as {listed(self.missing, 3)}")
        return ", ".join(parts)


@dataclass(frozen=True)
class Layout:
    """How each of a table's columns is read, in their order."""

    columns: tuple[Column, ...]
    delimiter: str | None = None
    gaps: tuple[str, ...] = ()  # codes that the user gave for a missing cell, in any column

    @classmethod
    def from_kinds(
        cls, kinds: Mapping[str, str], categories: Mapping[str, Iterable[object]] | None = None
    ) -> Self:
        """The layout of a frame that came from no file."""
        known = {name: tuple(map(str, values)) for name, values in (categories or {}).items()}
        columns = (
            replace(Column.of_kind(name, kind), categories=known.get(name, ()))
            for name, kind in kinds.items()
        )
        return cls(tuple(columns))

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        columns = (
            Column(**c | {"missing": tuple(c["missing"]), "categories": tuple(c["categories"])})
            for c in stored["columns"]
        )
        return cls(tuple(columns), stored["delimiter"], tuple(stored.get("gaps", ())))

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def kinds(self) -> dict[str, str]:
        return {column.name: column.kind for column in self.columns}

    def select(self, columns: Iterable[str]) -> Self:
        """The layout of these columns only, in the order given."""
        by_name = {column.name: column for column in self.columns}
        names = match_columns(columns, by_name).values()
        return replace(self, columns=tuple(by_name[name] for name in names))

    def __add__(self, other: "Layout") -> Self:
        """Both layouts' columns, as for reading the target along with the rest."""
        return replace(self, columns=self.columns + other.columns)
