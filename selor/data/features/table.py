"""Numbers, dates and categories as one dense matrix."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any, Literal, Self, get_args

import numpy as np
import pandas as pd

from selor.columns.kinds import ON_A_LINE, category_places, on_number_line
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


def _encode(cells: pd.Series, code: dict[str, Any]) -> Iterator[np.ndarray]:
    """A column's features, one at a time: NumPy is several times faster along the rows."""
    if "categories" in code:
        places = category_places(cells, code["categories"])
        yield from (places == place for place in range(len(code["categories"])))
    else:
        values = on_number_line(cells)
        missing = np.flatnonzero(np.isnan(values))
        for shift, scale in zip(code["shift"], code["scale"], strict=True):
            scaled = ((values - shift) / scale).clip(*code["clip"])
            scaled[missing] = 0
            yield scaled
    if code["missing"]:
        yield cells.isna().to_numpy()


@dataclass(frozen=True)
class TableEncoder:
    codes: dict[str, dict[str, Any]]  # by column

    @classmethod
    def fit(cls, rows: Rows, scaling: Scaling) -> Self:
        if scaling not in get_args(Scaling):
            raise InputError(f"{scaling!r} is not a scaling. {suggest(scaling, get_args(Scaling))}")
        codes = {}
        for name in rows.schema.columns(*ON_A_LINE, "category"):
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
        features = np.empty((len(self.columns), len(rows)), np.float32)
        encoded = (_encode(rows.frame[name], code) for name, code in self.codes.items())
        for place, feature in enumerate(chain.from_iterable(encoded)):
            features[place] = feature
        return features.T.copy()
