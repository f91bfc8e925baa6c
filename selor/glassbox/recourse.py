"""Find the fewest and smallest changes to a row that turn its decision, by exhaustive search.

Only the side of each cut matters, so a column has few cells worth trying: the nearest on either
side. A set of one-hot columns changes as one.
"""

import math
from collections import ChainMap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype

from selor.columns.column import Column
from selor.columns.names import listed
from selor.data.rows import Cells, Rows
from selor.errors import InputError
from selor.glassbox.grids import Grid, OneHot, step_of
from selor.glassbox.model import GlassboxModel
from selor.glassbox.proposals import Limit, cells_to_try, positions_of

MOST_COMBINATIONS = 100_000


class _Move(NamedTuple):
    """One way to change a row."""

    cells: dict[str, Any]
    shift: np.ndarray  # (rules,) what it adds to the row's states
    distance: float


def _states(model: GlassboxModel, name: str, cells: Cells) -> np.ndarray:
    return model.states([name], lambda atom: atom.holds(cells), len(cells.present)).astype(int)


def _grid(model: GlassboxModel, name: str, line: np.ndarray) -> Grid:
    """Return the column's training values or, if the model has none, the steps of these cells."""
    values = line[np.isfinite(line)]
    spread = float(values.std()) if len(values) else 0.0
    return model.grids.get(name) or Grid(step_of(np.unique(values)), spread or 1.0)


@dataclass(frozen=True)
class _ColumnMoves:
    """The cells that one column may take, in groups that all the rules treat alike."""

    name: str
    cells: list[Any]
    groups: np.ndarray  # (cells,)
    states: np.ndarray  # (groups, rules) this column's part of each rule's state
    row_states: np.ndarray  # (rows, rules) the same for each row's current cell
    positions: np.ndarray  # (cells,) in standard deviations or share of the levels; else NaN
    row_positions: np.ndarray  # (rows,)
    oddness: np.ndarray  # (cells,) decides between cells that are equally far
    direction: int

    @classmethod
    def of(cls, model: GlassboxModel, rows: Rows, column: Column, limit: Limit) -> Self:
        name, original = column.name, pd.Series(rows.given[column.name])
        current = Cells(column.read(original), categories=column.categories)
        grid = None if column.kind == "category" else _grid(model, name, current.line)
        atoms = [atom for atom in model.pool.atoms if atom.column == name]
        cells = cells_to_try(column, atoms, grid, limit, original)
        for atom in model.unknown_tests.get(name, ()):
            cells = cells[~atom.holds(Cells(column.read(cells), categories=column.categories))]
        tried = Cells(column.read(cells), categories=column.categories)
        states, groups = np.unique(_states(model, name, tried), axis=0, return_inverse=True)
        line, row_line = (positions_of(column, each.series) for each in (tried, current))
        unit, oddness = max(1.0, len(column.order) - 1), np.zeros(len(cells))
        if grid:
            unit, oddness = grid.spread, np.abs(line - (grid.middle or 0))
            row_line = np.where(np.isin(row_line, grid.codes), np.nan, row_line)
        places = line / unit, row_line / unit, oddness
        row_states = _states(model, name, current)
        return cls(name, cells.tolist(), groups, states, row_states, *places, limit.direction)

    def __len__(self) -> int:
        return len(self.states)

    def steps(self, row: int) -> np.ndarray:
        """Return each cell's distance from the row's, or infinity if it lies the wrong way."""
        steps = self.positions - self.row_positions[row]
        distances = np.nan_to_num(np.abs(steps), nan=1.0)
        return (
            np.where(steps * self.direction > 0, distances, np.inf) if self.direction else distances
        )

    def move(self, row: int, cell: int, distance: float) -> _Move:
        shift = self.states[self.groups[cell]] - self.row_states[row]
        return _Move({self.name: self.cells[cell]}, shift, distance)

    def moves(self, row: int) -> list[_Move]:
        """Return a move to each group's nearest cell."""
        distances = self.steps(row)
        order = np.lexsort((self.oddness, distances, self.groups))
        nearest = np.sort(order[np.unique(self.groups[order], return_index=True)[1]])
        return [self.move(row, at, distances[at]) for at in nearest if distances[at] < np.inf]


@dataclass(frozen=True)
class _OneHotMoves:
    """Moves that switch one of some columns off, and another on."""

    members: dict[str, _ColumnMoves]  # those that may change
    ones: dict[str, np.ndarray]  # for each column of the set that X has, the rows that have it
    complete: bool

    @classmethod
    def of(
        cls, model: GlassboxModel, rows: Rows, group: OneHot, limits: Mapping[str, Limit]
    ) -> Self:
        named = [name for name in group.columns if name in limits and name in rows.given]
        if group.complete and len(named) < 2:
            raise InputError(
                f"Each training row has exactly one of {listed(group.columns, 20)}, so one of "
                "them cannot change alone. Name two or more in change, and give X those columns."
            )
        members, ones = {}, {}
        for name in filter(rows.given.__contains__, group.columns):
            ones[name] = Column(name, "number").read(pd.Series(rows.given[name])) == 1
            if name in named:
                column = model.schema.by_name.get(name)
                column = column or Column(name, "category", categories=(False, True))
                members[name] = _ColumnMoves.of(model, rows, column, limits[name])
                if name not in model.schema.kinds and not is_bool_dtype(
                    pd.Series(rows.given[name])
                ):
                    members[name] = replace(members[name], cells=[*map(int, members[name].cells)])
        return cls(members, ones, group.complete)

    def __len__(self) -> int:
        return len(self.members)

    def _switch(self, row: int, name: str, on: bool) -> _Move | None:
        if (member := self.members.get(name)) is None:
            return None
        for cell, distance in enumerate(member.steps(row)):
            if distance < np.inf and member.cells[cell] in (on, str(int(on)), str(on)):
                return member.move(row, cell, 1.0)
        return None

    def moves(self, row: int) -> list[_Move]:
        held = [name for name, ones in self.ones.items() if ones[row]]
        off = [move for name in held if (move := self._switch(row, name, False))]
        if len(off) < len(held) or (self.complete and not held):
            return []
        others = (self._switch(row, name, True) for name in self.members if name not in held)
        switches = [[*off, on] for on in others if on] + [off] * (bool(off) and not self.complete)
        return [
            _Move(dict(ChainMap(*(m.cells for m in each))), np.sum([m.shift for m in each], 0), 1.0)
            for each in switches
        ]


def _best(
    model: GlassboxModel, start: np.ndarray, choices: Sequence[list[_Move]], wanted: int
) -> dict[str, Any] | None:
    """Return the cells of the fewest and smallest moves, one of each list at most, that help."""
    stay = _Move({}, np.zeros_like(start), 0.0)
    choices = [[stay, *(move for move in moves if move.shift.any())] for moves in choices]
    states, changed, distance = start[None], np.zeros(1), np.zeros(1)
    for moves in choices:
        states = (states[:, None] + [move.shift for move in moves]).reshape(-1, len(start))
        changed = np.add.outer(changed, np.arange(len(moves)) > 0).ravel()
        distance = np.add.outer(distance, [move.distance for move in moves]).ravel()
    if not len(turning := np.flatnonzero(model.decisions(states) == wanted)):
        return None
    best = turning[np.lexsort((distance[turning], changed[turning]))[0]]
    picks = np.unravel_index(best, list(map(len, choices)))
    return dict(ChainMap(*(moves[pick].cells for moves, pick in zip(choices, picks, strict=True))))


def find_recourse(
    model: GlassboxModel, rows: Rows, limits: Mapping[str, Limit], wanted: int
) -> dict[int, dict[str, Any] | None]:
    """Return the new cells of each row that lacks the class index `wanted`; None if none help."""
    groups = [group for group in model.one_hot if not limits.keys().isdisjoint(group.columns)]
    grouped = {name for group in groups for name in group.columns}
    options: list[_ColumnMoves | _OneHotMoves] = []
    for name, column in model.schema.by_name.items():
        if name in limits and column.kind == "text":
            raise InputError(f"{name!r} is a text, which has no smallest change. Leave it out.")
        if name in limits and name not in grouped:
            options.append(_ColumnMoves.of(model, rows, column, limits[name]))
    options += [_OneHotMoves.of(model, rows, group, limits) for group in groups]
    if (size := math.prod(len(option) + 1 for option in options)) > MOST_COMBINATIONS:
        raise InputError(
            f"These columns have {size:,} combinations of cells to try, and the limit is "
            f"{MOST_COMBINATIONS:,}. Name fewer columns in change, or limit them."
        )
    states = np.zeros((len(rows), len(model.rules)), int)
    for name, cells in rows.cells.items():
        states += _states(model, name, cells)
    return {
        row: _best(model, states[row], [option.moves(row) for option in options], wanted)
        for row in np.flatnonzero(model.decisions(states) != wanted).tolist()
    }
