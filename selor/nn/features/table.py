"""Numbers, dates and categories as one dense matrix."""

from dataclasses import dataclass
from typing import Any, Literal, Self, get_args

import numpy as np
import pandas as pd

from selor.data.columns import on_number_line
from selor.data.rows import Rows
from selor.errors import InputError, suggest

Scaling = Literal["maximum", "standard", "piecewise"]

_PIECES = 16
_MAX_CATEGORIES = 256
_MAX_SIZE = 100.0  # of a scaled number, so that one wild cell cannot overflow the network


def _fit_numbers(values: np.ndarray, scaling: Scaling) -> dict[str, Any]:
    """Feature `i` is (value - shift[i]) / scale[i], clipped."""
    values = values[np.isfinite(values)]
    if not len(values) or values.min() == values.max():
        return {"shift": [], "scale": [], "clip": [0, 1]}
    wide = [-_MAX_SIZE, _MAX_SIZE]
    if scaling == "maximum":
        return {"shift": [0], "scale": [np.abs(values).max()], "clip": wide}
    if scaling == "standard":
        return {"shift": [values.mean()], "scale": [values.std()], "clip": wide}
    # Half the knots follow the distinct values, or a mostly-zero column would get one piece.
    shares = np.linspace(0, 1, _PIECES + 1)
    knots = np.unique(
        [np.quantile(part, shares, method="nearest") for part in (values, np.unique(values))]
    )
    return {"shift": knots[:-1].tolist(), "scale": np.diff(knots).tolist(), "clip": [0, 1]}


def _encode(cells: pd.Series, code: dict[str, Any]) -> np.ndarray:
    if "categories" in code:
        known = pd.Index(code["categories"], dtype=object).get_indexer(cells.cat.categories)
        block = np.append(known, -1)[cells.cat.codes][:, None] == np.arange(len(code["categories"]))
    else:
        scaled = (on_number_line(cells)[:, None] - code["shift"]) / code["scale"]
        block = np.nan_to_num(scaled.clip(*code["clip"]))
    if code["missing"]:
        block = np.column_stack([block, cells.isna()])
    return block.astype(np.float32)


@dataclass(frozen=True)
class TableEncoder:
    codes: dict[str, dict[str, Any]]  # by column

    @classmethod
    def fit(cls, rows: Rows, scaling: Scaling) -> Self:
        if scaling not in get_args(Scaling):
            raise InputError(f"{scaling!r} is not a scaling. {suggest(scaling, get_args(Scaling))}")
        codes = {}
        for name in rows.schema.columns("number", "date", "category"):
            cells = rows.frame[name]
            if rows.schema.kinds[name] == "category":
                code = {"categories": cells.value_counts().index[:_MAX_CATEGORIES].tolist()}
            else:
                code = _fit_numbers(on_number_line(cells), scaling)
            codes[name] = code | {"missing": bool(cells.isna().any())}
        return cls(codes)

    @property
    def columns(self) -> list[str]:
        """The column behind each feature."""
        return [
            name
            for name, code in self.codes.items()
            for _ in range(
                len(code["shift" if "shift" in code else "categories"]) + code["missing"]
            )
        ]

    def transform(self, rows: Rows) -> np.ndarray:
        blocks = [_encode(rows.frame[name], code) for name, code in self.codes.items()]
        return np.hstack([np.zeros((len(rows), 0), np.float32), *blocks])
