"""Rows as every stage takes them."""

from collections.abc import Sequence
from typing import Any, Self

import pandas as pd

from selor.data.columns import Schema
from selor.data.words import Words


class Rows:
    """A frame that conforms to a schema. Its texts are split into words once, on demand."""

    def __init__(self, X: Any, schema: Schema) -> None:
        self.schema = schema
        self.frame: pd.DataFrame = schema.conform(X)
        self._words: dict[str, Words] = {}

    @classmethod
    def to_learn_from(cls, frame: pd.DataFrame, text_columns: str | Sequence[str] = "auto") -> Self:
        """Training rows, with the schema by which later rows are read as these were."""
        rows = cls(frame, Schema.infer(frame, text_columns))
        rows.schema = rows.schema.profiled(frame, rows.frame)
        return rows

    def __len__(self) -> int:
        return len(self.frame)

    def words(self, column: str) -> Words:
        if column not in self._words:
            self._words[column] = Words.of(self.frame[column].tolist())
        return self._words[column]
