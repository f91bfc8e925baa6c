"""The columns that a model reads, and the file that they came from."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import pandas as pd

from selor.columns.categories import as_known
from selor.columns.column import Column
from selor.columns.frame_inference import infer_from_frame
from selor.columns.kinds import Kind
from selor.columns.names import match_columns, require_columns


@dataclass(frozen=True)
class Dialect:
    """How the training file was written, which is the best guess for later files too."""

    delimiter: str | None = None
    encoding: str | None = None  # only one that is not Unicode


@dataclass(frozen=True)
class Schema:
    """A model's columns. `kinds` has those it reads; `described` may add others of their file."""

    kinds: dict[str, Kind]
    described: dict[str, Column] = field(default_factory=dict)
    target: str | None = None  # the described column with the true values
    dialect: Dialect = Dialect()
    dtypes: dict[str, Any] = field(default_factory=dict, compare=False)  # as given; never saved

    @classmethod
    def of(cls, columns: Iterable[Column], **others: Any) -> Self:
        described = {column.name: column for column in columns}
        return cls({name: col.kind for name, col in described.items()}, described, **others)

    @classmethod
    def infer(cls, frame: pd.DataFrame, text_columns: str | Sequence[str] = "auto") -> Self:
        detect = isinstance(text_columns, str) and text_columns == "auto"
        named = [] if detect else [text_columns] if isinstance(text_columns, str) else text_columns
        require_columns(frame, named)
        columns = (
            Column(name, "text") if name in named else infer_from_frame(frame[name], detect)
            for name in frame.columns
        )
        return cls.of(columns, dtypes=dict(frame.dtypes))

    @cached_property
    def by_name(self) -> dict[str, Column]:
        """The description of each column that is read."""
        lookup = self.described.get
        return {name: lookup(name) or Column(name, kind) for name, kind in self.kinds.items()}

    def columns(self, *kinds: Kind) -> list[str]:
        return [name for name, kind in self.kinds.items() if kind in kinds]

    def order(self, name: str) -> tuple[Any, ...]:
        """Return the levels of an ordered category, lowest first, or none for other columns."""
        return self.by_name[name].order if self.kinds[name] == "category" else ()

    def select(self, names: Iterable[str]) -> Self:
        """Return the schema of these columns only, in this order. Names are matched loosely."""
        matched = match_columns(names, self.kinds).values()
        return self.of((self.by_name[name] for name in matched), dialect=self.dialect)

    def with_columns(self, columns: Iterable[Column]) -> Self:
        """Add or replace these descriptions, without changing which columns are read."""
        return replace(self, described=self.described | {col.name: col for col in columns})

    def with_spellings_of(self, file: "Schema") -> Self:
        """Add to this schema of typed rows the spellings of the file that they were read from."""

        def joined(from_file: Column) -> Column:
            if from_file.name == file.target:
                return from_file
            typed = self.by_name.get(from_file.name) or Column(from_file.name, from_file.kind)
            learned = ("categories", "profile", "splitting", "spellings")
            column = replace(from_file, **{name: getattr(typed, name) for name in learned})
            kept = {*map(str, column.categories), *column.missing, ""}
            if column.kind == "category":  # a model forgets the rare ones
                pairs = tuple(pair for pair in column.respellings if pair[1] in kept)
                column = replace(column, respellings=pairs)
            (meant,) = as_known([column.odd_spelling], column.categories)
            is_rare = column.kind == "category" and meant not in column.categories
            return replace(column, odd_spelling="") if is_rare else column

        described = {name: joined(column) for name, column in file.described.items()}
        return replace(self, described=described, target=file.target, dialect=file.dialect)

    def to_dict(self) -> dict[str, Any]:
        columns = [column.to_dict() for column in (self.described | self.by_name).values()]
        file = {"target": self.target, "dialect": vars(self.dialect)}
        return {"read": list(self.kinds), "columns": columns} | file

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        described = {entry["name"]: Column.from_dict(entry) for entry in saved["columns"]}
        kinds = {name: described[name].kind for name in saved["read"]}
        return cls(kinds, described, saved["target"], Dialect(**saved["dialect"]))
