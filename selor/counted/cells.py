"""Numbers, dates and categories as trees read them: one number for each cell."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from selor.data.columns import on_number_line
from selor.data.rows import Rows

_CATEGORIES = 250
_STEPS = 1024


@dataclass(frozen=True)
class CellRanks:
    """A number's rank among a column's steps, or a category's by frequency; NaN if missing.

    Ranks are small whole numbers, so single precision holds them, whatever the column's range.
    """

    steps: dict[str, list[float]]
    categories: dict[str, list[Any]]

    @classmethod
    def fit(cls, rows: Rows) -> Self:
        steps, categories = {}, {}
        for name in rows.schema.columns("number", "date"):
            values = on_number_line(rows.frame[name])
            values = np.sort(values[np.isfinite(values)])
            distinct = np.unique(values)
            if not len(distinct):
                continue
            # Each step lies halfway to the value below it, where a tree would cut.
            above = np.arange(1, len(distinct))
            if len(above) > _STEPS:
                above = np.unique(distinct.searchsorted(values[:: len(values) // _STEPS]))[1:]
            steps[name] = (distinct[above - 1] / 2 + distinct[above] / 2).tolist()
        for name in rows.schema.columns("category"):
            counts = rows.frame[name].value_counts()
            if len(counts):
                categories[name] = counts.index[counts > 1][:_CATEGORIES].tolist()
        return cls(steps, categories)

    def __len__(self) -> int:
        return len(self.steps) + len(self.categories)

    def transform(self, rows: Rows) -> np.ndarray:
        """(rows, columns). Rare and unseen categories share the last rank."""
        ranks = np.empty((len(rows), len(self)), np.float32)
        for place, (name, steps) in enumerate(self.steps.items()):
            values = on_number_line(rows.frame[name])
            ranks[:, place] = np.where(np.isnan(values), np.nan, np.searchsorted(steps, values))
        for place, (name, known) in enumerate(self.categories.items(), len(self.steps)):
            cells = rows.frame[name].cat
            found = pd.Index(known, dtype=object).get_indexer(cells.categories)
            ranks[:, place] = np.append(np.where(found < 0, len(known), found), np.nan)[cells.codes]
        return ranks
