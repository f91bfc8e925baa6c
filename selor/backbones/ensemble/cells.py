"""Encode numbers, dates and categories for trees, mostly as one rank for each cell.

A high-cardinality category also gets each value's mean target, so that one split can divide it.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.stats import hypergeom

from selor.columns.kinds import ORDERED_KINDS, category_indices
from selor.columns.schema import Schema
from selor.data.holding_out import fold_numbers
from selor.data.rows import CategoryCodes, Rows, category_codes
from selor.rules.atom import Atom
from selor.rules.connectives import And
from selor.rules.counts import TrainingCounts
from selor.rules.cuts import round_steps, sharp_splits
from selor.rules.informative import explained_share, value_sums
from selor.rules.pool import AtomSettings, Target, build_pool
from selor.rules.significance import interacting_pairs
from selor.rules.task import Task

Means = dict[str, Any]  # "values", and "means": a row for each value, and a last one for others

_FOLDS = 10
_MAX_CATEGORIES = 250
_MAX_STEPS = 1024
_SHARP_ROWS = 3000  # among more, it matters little if a step misses a change by a row or two
_MAX_CROSSINGS = 8
_CROSSING_CUTS = 1000  # shared among the columns
_CROSSING_ROWS = 10_000
_RARE_CLASS, _P_VALUE = 100, 0.002  # its most rows, and the chance of a false finding


def _means(sums: np.ndarray, share: float) -> np.ndarray:
    """Return the values' mean targets, shrunk more to the overall mean the smaller `share` is."""
    pull, totals = max(0.5, 1 / share - 1), sums[:, 2:] if sums.shape[1] == 3 else sums[:, 1:]
    overall = totals.sum(axis=0) / max(1, sums[:, 0].sum())
    return np.vstack([(totals + pull * overall) / (sums[:, :1] + pull), overall])


def fit_means(
    rows: Rows, targets: np.ndarray, cases: np.ndarray, n_outputs: int, rng: np.random.Generator
) -> tuple[dict[str, Means], np.ndarray]:
    """Target-encode high-cardinality columns. Also return the training rows' out-of-fold means."""
    encodings, held_out = {}, [np.zeros((len(rows), 0))]
    for name in rows.schema.columns("category"):
        cells = rows.frame[name]
        sums = value_sums(cells, targets, n_outputs)
        if not (share := explained_share(sums)):
            continue
        values = rows.category_counts(name).index.tolist()
        kept = np.append(cells.cat.categories.get_indexer(pd.Index(values, dtype=object)), -1)
        means, codes = _means(sums, share)[kept], kept[category_indices(cells, values)]
        encodings[name] = {"values": values, "means": means.tolist()}
        held_out.append(np.empty((len(rows), means.shape[1])))
        fold_ids = fold_numbers(np.zeros(len(rows), np.int64), cases, _FOLDS, rng)
        for fold in (np.flatnonzero(fold_ids == fold_id) for fold_id in np.unique(fold_ids)):
            others = sums - value_sums(cells.take(fold), targets[fold], n_outputs)
            held_out[-1][fold] = _means(others, share)[codes[fold]]
    return encodings, np.hstack(held_out)


def find_crossings(
    rows: Rows, targets: np.ndarray, task: Task, rng: np.random.Generator
) -> list[list[dict[str, Any]]]:
    """Find pairs of atoms that matter only together, which a greedy tree would miss."""
    kinds = [(name, kind) for name, kind in rows.schema.kinds.items() if kind != "text"]
    schema = Schema(dict(kinds[:_CROSSING_CUTS]))
    if len(schema.kinds) < 2:
        return []
    indices = rng.permutation(len(rows))[:_CROSSING_ROWS]
    sample = Rows(rows.frame.take(indices), schema)
    sample.origins = rows.origins_at(dict.fromkeys(schema.kinds, indices))
    quantiles = min(10, 1 + _CROSSING_CUTS // len(schema.kinds))
    pool = build_pool(sample, AtomSettings(quantiles=quantiles, not_equal=False))
    counts = TrainingCounts.of(sample, targets[indices], task, pool, And())
    by_columns: dict[frozenset[str], list[dict[str, Any]]] = {}
    for pair in interacting_pairs(counts, np.arange(1, len(pool)), min_support=1):
        atoms = pool.rule(pair).atoms
        if len(columns := frozenset(atom.column for atom in atoms)) == 2:
            by_columns.setdefault(columns, [atom.to_dict() for atom in atoms])
    return list(by_columns.values())[:_MAX_CROSSINGS]


def _telling_last(rows: Rows, name: str, values: list[Any], classes: np.ndarray) -> list[Any]:
    """Move the categories that clearly hold a rare class to the end, where one split finds them.

    Between other categories they take two splits, which so few rows of the class do not pay for.
    """
    sizes = np.bincount(classes)
    rare = classes == np.where(sizes, sizes, len(classes)).argmin()
    if not values or rare.sum() > _RARE_CLASS:
        return values
    places = category_indices(rows.frame[name], values) + 1
    hits, counts = (np.bincount(places, w, len(values) + 1)[1:] for w in (rare, None))
    chances = hypergeom.sf(hits - 1, len(rare), rare.sum(), counts)
    telling = chances * len(values) * len(rows.schema.columns("category")) < _P_VALUE
    return [values[n] for n in np.argsort(telling * hits / counts.clip(1), kind="stable")]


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
    def fit(
        cls, rows: Rows, crossings: list[list[dict[str, Any]]], target: Target | None = None
    ) -> Self:
        """Find the steps and categories. Given a `target`, a step lies where it changes sharply."""
        steps, categories = {}, {}
        for name in rows.schema.columns(*ORDERED_KINDS):
            line, splits = rows.cells[name].line, []
            if not len(finite := np.flatnonzero(np.isfinite(line))):
                continue
            if target and len(finite) <= _SHARP_ROWS:
                order = finite[np.argsort(line[finite])]
                splits = sharp_splits(line[order], target[0][order], target[1])
            steps[name] = round_steps(np.sort(line[finite]), _MAX_STEPS, splits)
        for name in rows.schema.columns("category"):
            if rows.cells[name].present.any():
                counts = rows.category_counts(name)
                frequent = counts.index[counts > 1][:_MAX_CATEGORIES].tolist()
                if target and target[1].n_outputs > 1:
                    frequent = _telling_last(rows, name, frequent, target[0])
                categories[name] = list(rows.schema.order(name)) or frequent
        return cls(steps, categories, crossings)

    def __len__(self) -> int:
        return len(self.owners)

    @cached_property
    def _means(self) -> dict[str, np.ndarray]:
        return {name: np.array(encoding["means"]) for name, encoding in self.means.items()}

    @property
    def columns(self) -> list[str]:
        return [*self.steps, *self.categories]

    @cached_property
    def owners(self) -> np.ndarray:
        """(ranks, 2): each rank's index in `columns` and -1, or the two indices of a crossing."""
        columns = self.columns
        crossed = [[columns.index(atom["column"]) for atom in pair] for pair in self.crossings]
        means = [[columns.index(name), -1] for name, table in self._means.items() for _ in table.T]
        alone = [[index, -1] for index in range(len(columns))]
        return np.array([*alone, *crossed, *means], np.int64)

    @cached_property
    def _lookups(
        self,
    ) -> tuple[dict[str, np.ndarray], dict[str, CategoryCodes], dict[str, CategoryCodes]]:
        steps = {name: np.array(cuts, np.float64) for name, cuts in self.steps.items()}
        categories = {name: category_codes(values) for name, values in self.categories.items()}
        return (
            steps,
            categories,
            {name: category_codes(m["values"]) for name, m in self.means.items()},
        )

    @cached_property
    def _crossed(self) -> list[list[Atom]]:
        return [list(map(Atom.from_dict, pair)) for pair in self.crossings]

    def transform(self, rows: Rows) -> np.ndarray:
        """Return (rows, ranks). Rare and unseen categories share the last rank."""
        ranks, cells = np.empty((len(self), len(rows)), np.float32), rows.cells
        steps, categories, high_cardinality = self._lookups
        for index, (name, cuts) in enumerate(steps.items()):
            values = cells[name].line
            ranks[index] = cuts.searchsorted(values)
            ranks[index, values != values] = np.nan
        for index, (name, lookup) in enumerate(categories.items(), len(steps)):
            ranks[index] = cells[name].places(lookup)
        for index, (first, second) in enumerate(self._crossed, len(steps) + len(categories)):
            ranks[index] = first.holds(cells[first.column]) != second.holds(cells[second.column])
        index = len(steps) + len(categories) + len(self.crossings)
        for name, means in self._means.items():
            codes = np.nan_to_num(cells[name].places(high_cardinality[name]), nan=-1)
            ranks[index : index + means.shape[1]] = means[codes.astype(np.intp)].T
            index += means.shape[1]
        return ranks.T
