"""Rows as every stage takes them."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from selor.columns.inference import warn_if_measured
from selor.columns.names import require_columns
from selor.columns.schema import Schema
from selor.data.cells import Cells
from selor.data.frames import OneRow, as_frame
from selor.data.words import Words, with_spellings


class Rows:
    """Columns as a schema reads them. Their frame and their words are made once, on demand."""

    def __init__(self, X: Any, schema: Schema) -> None:
        self.schema = schema
        if not isinstance(X, OneRow):
            X = as_frame(X, next(iter(schema.kinds)) if len(schema.kinds) == 1 else None)
        require_columns(X, schema.kinds)
        self.cells = {
            name: Cells(own.read(X[name]), categories=own.categories)
            for name, own in schema.by_name.items()
        }
        self.given: Any = X  # the cells before they were read, or None
        self.groups: np.ndarray | None = None  # of training rows, to be held out together
        self._size = 1 if isinstance(X, OneRow) else len(X)
        self._words: dict[str, Words] = {}

    @classmethod
    def to_learn_from(cls, frame: pd.DataFrame, text_columns: str | Sequence[str] = "auto") -> Self:
        """Training rows, with the schema by which later rows are read as these were."""
        rows = cls(frame, schema := Schema.infer(frame, text_columns))
        for name in schema.columns("category"):
            if not isinstance(frame[name].dtype, pd.CategoricalDtype):
                warn_if_measured(frame[name])
        columns = schema.by_name.values()
        rows.schema = schema.with_columns(
            own.profiled(rows.cells[own.name].given) for own in columns
        )
        return rows.with_spellings()

    def with_spellings(self) -> Self:
        """These training rows, whose schema has learned how they spell their words."""
        texts = (self.schema.by_name[name] for name in self.schema.columns("text"))
        spelt = [with_spellings(own, self.cells[own.name].series) for own in texts]
        self.schema = self.schema.with_columns(spelt)
        return self

    def with_frame(self, frame: pd.DataFrame, given: Any = None) -> "Rows":
        """Other rows of cells that were read already. A text that was cut to "" stays a text."""
        rows = Rows(frame, Schema(self.schema.kinds))
        rows.schema, rows.given = self.schema, given
        for name, own in self.schema.by_name.items():
            rows.cells[name].categories = own.categories
        return rows

    def given_cells(self, name: str) -> pd.Series | None:
        """A column as the user gave it, if that is known."""
        return None if self.given is None else pd.Series(self.given[name])

    def take(self, places: np.ndarray) -> "Rows":
        rows = self.mixed(dict.fromkeys(self.cells, places))
        rows.groups = None if self.groups is None else self.groups[places]
        return rows

    def mixed(self, places: Mapping[str, np.ndarray]) -> "Rows":
        """Rows whose cells come, in each column, from the rows at that column's `places`."""

        def taken(column: Callable[[str], Any]) -> pd.DataFrame:
            parts = {name: column(name).take(at) for name, at in places.items()}
            return pd.DataFrame({name: part.reset_index(drop=True) for name, part in parts.items()})

        given = None if self.given is None else taken(self.given_cells)
        return self.with_frame(taken(lambda name: self.cells[name].series), given)

    def __len__(self) -> int:
        return self._size

    @cached_property
    def frame(self) -> pd.DataFrame:
        columns = {name: cells.series for name, cells in self.cells.items()}
        return pd.DataFrame(columns, index=pd.RangeIndex(len(self)), copy=False)

    def compare(self) -> None:
        """Give a notice for each column that is blank, on another scale or mostly unseen."""
        for name, own in self.schema.by_name.items():
            if own.profile:
                own.profile.compare(
                    name, own.kind, own.categories, self.cells[name].given, self._size
                )

    def words(self, column: str) -> Words:
        if column not in self._words:
            texts, splitter = self.cells[column].series, self.schema.by_name[column].splitter
            self._words[column] = Words.of(texts.tolist(), splitter)
        return self._words[column]
