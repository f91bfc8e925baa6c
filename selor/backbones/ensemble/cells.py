"""Numbers, dates and categories as trees read them: one number for each cell.

A high-cardinality category as each value's mean target, which trees can cut in one place.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from selor.columns.kinds import ORDERED_KINDS
from selor.columns.schema import Schema
from selor.data.holding_out import fold_numbers
from selor.data.rows import Places, Rows, places_of
from selor.rules.atom import Atom
from selor.rules.connectives import And
from selor.rules.counts import TrainingCounts
from selor.rules.informative import explained_share, value_sums
from selor.rules.pool import AtomSettings, build_pool
from selor.rules.significance import hidden_pairs
from selor.rules.task import Task

Means = dict[str, Any]  # "values", and "means": a line for each, and a last one for other cells

_FOLDS = 10


_CATEGORIES = 250
_STEPS = 1024
_CROSSINGS = 8
_CROSSING_CUTS = 1000  # shared among the columns
_CROSSING_ROWS = 10_000


def _means(sums: np.ndarray, share: float) -> np.ndarray:
    """Pulled towards the mean of all, the more so the less the column tells."""
    pull, own = max(0.5, 1 / share - 1), sums[:, 2:] if sums.shape[1] == 3 else sums[:, 1:]
    usual = own.sum(axis=0) / max(1, sums[:, 0].sum())
    return np.vstack([(own + pull * usual) / (sums[:, :1] + pull), usual])


def fit_means(
    rows: Rows, targets: np.ndarray, cases: np.ndarray, n_outputs: int, rng: np.random.Generator
) -> tuple[dict[str, Means], np.ndarray]:
    """Each such column's means, and the training rows' own, taken from other cases alone."""
    found, held_out = {}, [np.zeros((len(rows), 0))]
    for name in rows.schema.columns("category"):
        cells = rows.frame[name]
        sums = value_sums(cells, targets, n_outputs)
        if not (share := explained_share(sums)):
            continue
        means, codes = _means(sums, share), pd.Categorical(cells).codes
        found[name] = {"values": cells.cat.categories.tolist(), "means": means.tolist()}
        held_out.append(np.empty((len(rows), means.shape[1])))
        numbers = fold_numbers(np.zeros(len(rows), np.int64), cases, _FOLDS, rng)
        for fold in (np.flatnonzero(numbers == number) for number in np.unique(numbers)):
            others = sums - value_sums(cells.take(fold), targets[fold], n_outputs)
            held_out[-1][fold] = _means(others, share)[codes[fold]]
    return found, np.hstack(held_out)


def find_crossings(
    rows: Rows, targets: np.ndarray, task: Task, rng: np.random.Generator
) -> list[list[dict[str, Any]]]:
    """Pairs of atoms that matter only together. A tree, cutting once at a time, would miss them."""
    kinds = [(name, kind) for name, kind in rows.schema.kinds.items() if kind != "text"]
    schema = Schema(dict(kinds[:_CROSSING_CUTS]))
    if len(schema.kinds) < 2:
        return []
    taken = rng.permutation(len(rows))[:_CROSSING_ROWS]
    sample = Rows(rows.frame.take(taken), schema)
    parts = min(10, 1 + _CROSSING_CUTS // len(schema.kinds))
    pool = build_pool(sample, AtomSettings(quantiles=parts, not_equal=False))
    counts = TrainingCounts.of(sample, targets[taken], task, pool, And())
    by_columns: dict[frozenset[str], list[dict[str, Any]]] = {}
    for pair in hidden_pairs(counts, np.arange(1, len(pool)), min_support=1):
        atoms = pool.rule(pair).atoms
        if len(columns := frozenset(atom.column for atom in atoms)) == 2:
            by_columns.setdefault(columns, [atom.to_dict() for atom in atoms])
    return list(by_columns.values())[:_CROSSINGS]


@dataclass(frozen=True)
class CellRanks:
    """A number's rank among its steps, or a category's by order or frequency; NaN if missing.

    Ranks are small whole numbers, so single precision holds them, whatever the column's range.
    """

    steps: dict[str, list[float]]
    categories: dict[str, list[Any]]
    crossings: list[list[dict[str, Any]]]  # each adds a column: whether its two atoms differ
    means: dict[str, Means] = field(default_factory=dict)  # each adds columns, after all others

    @classmethod
    def fit(cls, rows: Rows, crossings: list[list[dict[str, Any]]]) -> Self:
        steps, categories = {}, {}
        for name in rows.schema.columns(*ORDERED_KINDS):
            values = rows.cells[name].line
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
            counts = rows.cells[name].series.value_counts()
            if len(counts):
                frequent = counts.index[counts > 1][:_CATEGORIES].tolist()
                categories[name] = list(rows.schema.order(name)) or frequent
        return cls(steps, categories, crossings)

    def __len__(self) -> int:
        return len(self.owners)

    @cached_property
    def _means(self) -> dict[str, np.ndarray]:
        return {name: np.array(own["means"]) for name, own in self.means.items()}

    @property
    def columns(self) -> list[str]:
        return [*self.steps, *self.categories]

    @cached_property
    def owners(self) -> np.ndarray:
        """(ranks, 2): each rank's place among `columns` and -1, or the two places of a crossing."""
        columns = self.columns
        crossed = [[columns.index(atom["column"]) for atom in pair] for pair in self.crossings]
        means = [[columns.index(name), -1] for name, own in self._means.items() for _ in own.T]
        alone = [[place, -1] for place in range(len(columns))]
        return np.array([*alone, *crossed, *means], np.int64)

    @cached_property
    def _lookups(self) -> tuple[dict[str, np.ndarray], dict[str, Places], dict[str, Places]]:
        steps = {name: np.array(own, np.float64) for name, own in self.steps.items()}
        categories = {name: places_of(known) for name, known in self.categories.items()}
        return steps, categories, {name: places_of(m["values"]) for name, m in self.means.items()}

    @cached_property
    def _crossed(self) -> list[list[Atom]]:
        return [list(map(Atom.from_dict, pair)) for pair in self.crossings]

    def transform(self, rows: Rows) -> np.ndarray:
        """(rows, columns). Rare and unseen categories share the last rank."""
        ranks, cells = np.empty((len(self), len(rows)), np.float32), rows.cells
        steps, categories, high_cardinality = self._lookups
        for place, (name, own) in enumerate(steps.items()):
            values = cells[name].line
            ranks[place] = own.searchsorted(values)
            ranks[place, values != values] = np.nan
        for place, (name, known) in enumerate(categories.items(), len(steps)):
            ranks[place] = cells[name].places(known)
        for place, (first, second) in enumerate(self._crossed, len(steps) + len(categories)):
            ranks[place] = first.holds(cells[first.column]) != second.holds(cells[second.column])
        place = len(steps) + len(categories) + len(self.crossings)
        for name, means in self._means.items():
            found = np.nan_to_num(cells[name].places(high_cardinality[name]), nan=-1).astype(
                np.intp
            )
            ranks[place : place + means.shape[1]] = means[found].T
            place += means.shape[1]
        return ranks.T
