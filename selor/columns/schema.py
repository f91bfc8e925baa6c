"""The columns that a model reads, and the file that they came from."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import pandas as pd

from selor.columns.column import Column
from selor.columns.inference import infer_from_frame
from selor.columns.kinds import Kind
from selor.columns.names import match_columns, require_columns


@dataclass(frozen=True)
class Dialect:
    """How a file was written, which is the likeliest way for later files too."""

    delimiter: str | None = None
    encoding: str | None = None  # only one that is not Unicode
    favours_western: bool = True  # whether Windows-1252 gets a head start in detection


@dataclass(frozen=True)
class Schema:
    """`kinds` has the columns that are read. `described` may also have others of their file."""

    kinds: dict[str, Kind]
    described: dict[str, Column] = field(default_factory=dict)
    target: str | None = None  # the described column with the true values
    dialect: Dialect = Dialect()
    dtypes: dict[str, Any] = field(default_factory=dict, compare=False)  # as given; never saved

    @classmethod
    def of(cls, columns: Iterable[Column], **others: Any) -> Self:
        described = {column.name: column for column in columns}
        return cls({name: own.kind for name, own in described.items()}, described, **others)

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
        known = self.described
        return {name: known.get(name) or Column(name, kind) for name, kind in self.kinds.items()}

    def columns(self, *kinds: Kind) -> list[str]:
        return [name for name, kind in self.kinds.items() if kind in kinds]

    def order(self, name: str) -> tuple[Any, ...]:
        """The levels of an ordered category, lowest first; none for any other column."""
        return self.by_name[name].order if self.kinds[name] == "category" else ()

    def select(self, names: Iterable[str]) -> Self:
        """The schema of these columns only, in the order given, however they are typed."""
        found = match_columns(names, self.kinds).values()
        return self.of((self.by_name[name] for name in found), dialect=self.dialect)

    def with_columns(self, columns: Iterable[Column]) -> Self:
        """With these descriptions. Which columns are read stays as it is."""
        return replace(self, described=self.described | {own.name: own for own in columns})

    def with_spellings_of(self, file: "Schema") -> Self:
        """This schema of typed rows, with the spellings of the file that they were read from."""

        def joined(spelt: Column) -> Column:
            if spelt.name == file.target:
                return spelt
            own = self.by_name.get(spelt.name) or Column(spelt.name, spelt.kind)
            learned = ("categories", "profile", "folds", "spellings")
            return replace(spelt, **{name: getattr(own, name) for name in learned})

        described = {name: joined(column) for name, column in file.described.items()}
        return replace(self, described=described, target=file.target, dialect=file.dialect)

    def to_dict(self) -> dict[str, Any]:
        columns = [column.to_dict() for column in (self.described | self.by_name).values()]
        file = {"target": self.target, "dialect": vars(self.dialect)}
        return {"read": list(self.kinds), "columns": columns} | file

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        described = {own["name"]: Column.from_dict(own) for own in saved["columns"]}
        kinds = {name: described[name].kind for name in saved["read"]}
        return cls(kinds, described, saved["target"], Dialect(**saved["dialect"]))
