"""Taking banned columns out of a fitted backbone's decisions, without fitting it again."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from selor.backbones.interface import Attributions, Backbone
from selor.backbones.occlusion import Occlusion
from selor.columns.column import convert
from selor.data.hiding import with_columns
from selor.data.rows import Rows

_DRAWS = 8  # a column's stand-ins have shares that are multiples of one in eight


def without_columns(backbone: Any, columns: tuple[str, ...]) -> Any:
    """Return a backbone whose predictions and attributions do not depend on these columns."""
    if not columns:
        return backbone
    if occlusion := getattr(backbone, "occlusion", None):
        return Averaged(backbone, occlusion, columns)
    return backbone.without(columns)


@dataclass(frozen=True)
class Averaged:
    """A backbone that can only be asked, averaged over typical cells of the banned columns.

    A column without stand-ins is left blank.
    """

    backbone: Backbone
    occlusion: Occlusion
    columns: tuple[str, ...]

    @cached_property
    def _draws(self) -> Counter[tuple[Any, ...]]:
        """Each combination of cells, and how often it is drawn. Columns are shuffled apart."""
        rng, by_column = np.random.default_rng(0), []
        for name in self.columns:
            cells, shares = zip(*self.occlusion.stand_ins.get(name) or [(None, 1.0)], strict=True)
            edges = np.cumsum(shares) / sum(shares)
            drawn = edges.searchsorted((rng.permutation(_DRAWS) + 0.5) / _DRAWS)
            by_column.append([cells[index] for index in drawn])
        return Counter(zip(*by_column, strict=True))

    def predict(self, rows: Rows) -> np.ndarray:
        total = np.zeros(1)
        for cells, times in self._draws.items():
            columns = {
                name: convert(pd.Series([cell] * len(rows), dtype=object), rows.schema.kinds[name])
                for name, cell in zip(self.columns, cells, strict=True)
            }
            total = total + times * self.backbone.predict(with_columns(rows, columns))
        return total / _DRAWS

    def attribute(self, rows: Rows) -> Attributions:
        # A banned column stays among the sources, so that they keep their numbers.
        stand_ins = self.occlusion.stand_ins
        untried: dict = {name: [] for name in self.columns if name in stand_ins}
        return replace(self.occlusion, stand_ins=stand_ins | untried).attribute(rows, self.predict)
