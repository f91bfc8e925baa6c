"""Monotonic constraints: which atoms they bar, and whether the data speaks against one."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from selor.columns.kinds import category_indices
from selor.columns.names import listed
from selor.columns.schema import Schema
from selor.data.rows import Rows
from selor.errors import InputError, suggest
from selor.glassbox.scorecards.points import Response
from selor.rules.atom import PRESENCE_OPS, Atom
from selor.rules.task import Classification, Task

_CLEAR_TREND = 3.3  # in standard errors; chance reaches that once in 2,000 times


def directions_of(constraints: Any, columns: list[str], schema: Schema) -> dict[str, int]:
    """Validate `monotonic_cst`, and return its constrained columns, each with 1 or -1."""
    if constraints is None:
        return {}
    if not isinstance(constraints, Mapping | pd.Series):
        if np.shape(constraints) != (len(columns),):
            raise InputError(
                f"monotonic_cst must be a dict such as {{{columns[0]!r}: 1}}, or have a number for "
                f"each of the {len(columns)} columns, not {constraints!r}."
            )
        constraints = dict(zip(columns, constraints, strict=True))
    directions = {}
    for key, direction in constraints.items():
        if (name := str(key)) not in columns:
            raise InputError(f"monotonic_cst names {key!r}, which X lacks. {suggest(key, columns)}")
        if np.ndim(direction) or direction not in (-1, 0, 1):
            raise InputError(f"monotonic_cst of {name!r} is {direction!r}. Give -1, 0 or 1.")
        if direction and (column := schema.by_name.get(name)):
            boolean = bool(column.categories) and all(type(c) is bool for c in column.categories)
            if column.kind in ("text", "category") and not (column.order or boolean):
                raise InputError(
                    f"{name!r} is a {column.kind} without an order, so it cannot be monotonic. "
                    "Give it as numbers, Booleans or an ordered Categorical."
                )
            directions[name] = int(direction)
    return directions


def is_monotonic(atom: Atom, direction: int) -> bool:
    """Return whether an atom respects a monotonic constraint. A direction of 0 is no constraint."""
    if atom.op == "==" and type(atom.value) is bool:
        return direction != (-1 if atom.value else 1)
    return not direction or atom.op in (*PRESENCE_OPS, ">=" if direction > 0 else "<")


def _trend(rows: Rows, name: str, slopes: np.ndarray) -> float:
    """Return the z score of the rise of the loss's `slopes` with the rank of a column's cells."""
    cells, column = rows.cells[name], rows.schema.by_name[name]
    is_category = column.kind == "category"
    line = category_indices(cells.series, column.order or (False, True)) if is_category else None
    ranks = pd.Series(cells.line if line is None else line)[cells.present].rank().to_numpy()
    if len(ranks) < 2:
        return 0.0
    products = (ranks - ranks.mean()) * (slopes[cells.present] - slopes[cells.present].mean())
    return float(products.sum() / max(np.linalg.norm(products), 1e-12))


def opposed_columns(
    rows: Rows, response: Response, totals: np.ndarray, directions: Mapping[str, int]
) -> list[str]:
    """Return the columns with a clear trend that their constraint kept out of the card's `totals`.

    `directions` refer to the points. A column is not opposed if it has the wanted trend by itself,
    nor if the other columns account for its trend.
    """
    left = response.slopes(totals)[0]
    alone = response.weights * (response.y - np.average(response.y, weights=response.weights))
    return [
        name
        for name, direction in directions.items()
        if direction * _trend(rows, name, left) < -_CLEAR_TREND
        and direction * _trend(rows, name, alone) < 0
    ]


def refusal(names: list[str], directions: Mapping[str, int], task: Task, sign: int) -> InputError:
    """`directions` are the user's. Times `sign`, they speak of the card's points."""
    subject = "the target"
    if isinstance(task, Classification):
        subject = f"the probability of {task.labels[-1]!r}"
    name, right = names[0], -directions[names[0]]
    others = f" The same goes for {listed(names[1:])}." if names[1:] else ""
    option = "--increasing" if sign * right > 0 else "--decreasing"
    return InputError(
        f"The constraint on {name!r} runs against the data, so the card would lose the column: "
        f"{subject} clearly {'rises' if right > 0 else 'falls'} as it grows. The signs of "
        f"monotonic_cst speak of {subject}, so give {{{name!r}: {right}}} or, on the command "
        f"line, {option}. To keep the column out, exclude it.{others}"
    )
