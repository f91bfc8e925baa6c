"""Rows as every stage takes them."""

from typing import Any

import pandas as pd

from selor.data.columns import Schema
from selor.data.words import Words


class Rows:
    """A frame that conforms to a schema. Its texts are split into words once, on demand."""

    def __init__(self, X: Any, schema: Schema) -> None:
        self.schema = schema
        self.frame: pd.DataFrame = schema.conform(X)
        self._words: dict[str, Words] = {}

    def __len__(self) -> int:
        return len(self.frame)

    def words(self, column: str) -> Words:
        if column not in self._words:
            self._words[column] = Words.of(self.frame[column].tolist())
        return self._words[column]
