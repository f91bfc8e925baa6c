"""Numbers, dates and categories as trees read them: one number for each cell."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from selor.counted.guides.value_means import Means
from selor.counted.search.pairs import hidden_pairs
from selor.data.columns import ON_A_LINE, Schema, category_places, on_number_line
from selor.data.rows import Rows
from selor.logic.atom import Atom
from selor.logic.connectives import And
from selor.logic.evidence import Evidence
from selor.logic.pool import AtomSettings, build_pool
from selor.logic.task import Task

_CATEGORIES = 250
_STEPS = 1024
_CROSSINGS = 8
_CROSSING_ROWS = 10_000


def find_crossings(
    rows: Rows, targets: np.ndarray, task: Task, rng: np.random.Generator
) -> list[list[dict[str, Any]]]:
    """Pairs of atoms that matter only together. A tree, cutting once at a time, would miss them."""
    schema = Schema({name: kind for name, kind in rows.schema.kinds.items() if kind != "text"})
    if len(schema.kinds) < 2:
        return []
    taken = rng.permutation(len(rows))[:_CROSSING_ROWS]
    sample = Rows(rows.frame.take(taken), schema)
    pool = build_pool(sample, AtomSettings(quantiles=10, not_equal=False))
    evidence = Evidence.of(sample, targets[taken], task, pool, And())
    by_columns: dict[frozenset[str], list[dict[str, Any]]] = {}
    for pair in hidden_pairs(evidence, np.arange(1, len(pool)), min_support=1):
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
        for name in rows.schema.columns(*ON_A_LINE):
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

    def transform(self, rows: Rows) -> np.ndarray:
        """(rows, columns). Rare and unseen categories share the last rank."""
        ranks = np.empty((len(rows), len(self)), np.float32)
        for place, (name, steps) in enumerate(self.steps.items()):
            values = on_number_line(rows.frame[name])
            ranks[:, place] = np.where(np.isnan(values), np.nan, np.searchsorted(steps, values))
        for place, (name, known) in enumerate(self.categories.items(), len(self.steps)):
            found = category_places(rows.frame[name], known)
            ranks[:, place] = np.where(found < 0, len(known), found)
            ranks[rows.frame[name].isna().to_numpy(), place] = np.nan
        for place, pair in enumerate(self.crossings, len(self.columns)):
            first, second = (a.holds(rows.frame[a.column]) for a in map(Atom.from_dict, pair))
            ranks[:, place] = first != second
        place = len(self.columns) + len(self.crossings)
        for name, means in self._means.items():
            found = category_places(rows.frame[name], self.means[name]["values"])
            ranks[:, place : place + means.shape[1]] = means[found]
            place += means.shape[1]
        return ranks
