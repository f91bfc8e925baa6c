"""Rows as every stage takes them."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import pandas as pd

from selor.data.cells import Cells
from selor.data.columns import Schema
from selor.data.frames import OneRow, as_frame
from selor.data.words import Words


class Rows:
    """Columns as a schema reads them. Their frame and their words are made once, on demand."""

    def __init__(self, X: Any, schema: Schema) -> None:
        self.schema = schema
        if not isinstance(X, OneRow):
            X = as_frame(X, next(iter(schema.kinds)) if len(schema.kinds) == 1 else None)
        self.cells: dict[str, Cells] = schema.read(X)
        self._size = 1 if isinstance(X, OneRow) else len(X)
        self._words: dict[str, Words] = {}

    @classmethod
    def to_learn_from(cls, frame: pd.DataFrame, text_columns: str | Sequence[str] = "auto") -> Self:
        """Training rows, with the schema by which later rows are read as these were."""
        rows = cls(frame, Schema.infer(frame, text_columns))
        rows.schema = rows.schema.profiled(frame, rows.cells)
        return rows

    def __len__(self) -> int:
        return self._size

    @cached_property
    def frame(self) -> pd.DataFrame:
        columns = {name: cells.series for name, cells in self.cells.items()}
        return pd.DataFrame(columns, index=pd.RangeIndex(len(self)), copy=False)

    def compare(self) -> None:
        """Give a notice for each column that is blank, on another scale or mostly unseen."""
        for name, profile in self.schema.profiles.items():
            profile.compare(name, self.schema.kinds[name], self.cells[name], len(self))

    def words(self, column: str) -> Words:
        if column not in self._words:
            self._words[column] = Words.of(self.cells[column].series.tolist())
        return self._words[column]
