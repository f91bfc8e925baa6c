"""The random forest of Table 11, whose paths are RCN's rules.

It has 100 trees of depth 4 (C.2), on the same 5,000 words as SELOR's atoms. Our choices: Table 11's
forest is RCN's. It sees whether a word occurs, not how often, since an atom cannot state a count.
Categories are one-hot. Numbers and dates enter as ranks among the training values, so a split is a
comparison with one of those values; a missing one ranks lowest.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier

from selor.columns.kinds import ORDERED_KINDS, category_indices, on_number_line
from selor.data.arrays import Ragged, offsets_of, with_short_indices
from selor.data.rows import Rows
from selor.errors import InputError
from selor.rules.atom import Atom
from selor.rules.pool import AtomSettings, frequent_words
from selor.rules.rule import Rule
from selor.rules.task import Classification

from .classical import Classical, frequent_categories
from .conditions import conjunction
from .interface import Split, require_positive

_MAX_CATEGORIES = 256


@dataclass(frozen=True)
class ForestSettings:
    """The defaults are the paper's (C.2)."""

    trees: int = 100
    depth: int = 4
    words: int = 5000

    def __post_init__(self) -> None:
        require_positive(self, "trees", "depth", "words")


@dataclass(frozen=True)
class Design:
    """Rows as the trees read them: a rank for each number or date, a flag for a category or word.

    Trees round their input to float32. Ranks survive that, so every split is exactly a comparison
    with a training value. A missing cell is 0 in all features of its column.
    """

    kinds: dict[str, str]
    values: dict[str, pd.Index]  # by column: ascending numbers or dates, categories, or words

    @classmethod
    def fit(cls, rows: Rows, words: int) -> Self:
        frequent = frequent_words(rows, words, AtomSettings())
        values = {}
        for name, kind in rows.schema.kinds.items():
            cells = rows.frame[name]
            if kind == "text":
                distinct = pd.Index([w for column, w in frequent if column == name], dtype=object)
            elif kind == "category":
                distinct = frequent_categories(cells, _MAX_CATEGORIES)
            else:
                distinct = (
                    pd.Index(cells[np.isfinite(on_number_line(cells))]).unique().sort_values()
                )
            if len(distinct):
                values[name] = distinct
        if not values:
            raise InputError(
                "The forest has nothing to split on: the training rows hold only missing cells "
                "and stop words. Check the data set's columns."
            )
        return cls(dict(rows.schema.kinds), values)

    def _block(self, rows: Rows, name: str) -> sparse.csr_array:
        cells, values = rows.frame[name], self.values[name]
        if self.kinds[name] == "text":
            ones_at = rows.words(name).numbered_by(values)
        elif self.kinds[name] == "category":
            codes = category_indices(cells, values)
            ones_at = Ragged(codes[codes >= 0], offsets_of(codes >= 0))
        else:
            ranks = on_number_line(pd.Series(values)).searchsorted(on_number_line(cells), "right")
            return sparse.csr_array(np.where(cells.isna(), 0, ranks)[:, None])
        ones = np.ones(len(ones_at.ids))
        return sparse.csr_array(
            (ones, (ones_at.rows, ones_at.ids)), (len(rows), len(values))
        ).sign()

    def transform(self, rows: Rows) -> Any:
        matrix = sparse.hstack([self._block(rows, name) for name in self.values], "csr", np.float32)
        return with_short_indices(matrix) if "text" in self.kinds.values() else matrix.toarray()

    def atom(self, feature: int, threshold: float, above: bool) -> Atom:
        """Return the atom for one side of a tree's split, for a cell that is not missing."""
        for name, values in self.values.items():
            kind = self.kinds[name]
            width = 1 if kind in ORDERED_KINDS else len(values)
            if feature >= width:
                feature -= width
            elif kind == "text":
                return Atom(name, "contains" if above else "lacks", values[feature])
            elif kind == "category":
                return Atom(name, "==" if above else "!=", values[feature])
            else:
                return Atom(name, ">=" if above else "<", values[int(threshold)])
        raise IndexError("The forest has no such feature.")


class Forest:
    """A fitted forest, whose paths are numbered tree by tree in the order of their leaves."""

    def __init__(self, model: Classical, design: Design) -> None:
        self.model = model
        self.design = design
        self.history = model.history
        self.trees = [member.tree_ for member in model.estimator.estimators_]
        self._first_nodes = offsets_of([tree.node_count for tree in self.trees])
        self._leaves = np.flatnonzero(np.concatenate([t.children_left < 0 for t in self.trees]))

    @property
    def path_count(self) -> int:
        return len(self._leaves)

    def predict(self, split: Split) -> np.ndarray:
        return self.model.predict(split)

    def paths(self, rows: Rows) -> np.ndarray:
        """Return the path that each row takes in each tree, with shape (rows, trees)."""
        nodes = self.model.estimator.apply(self.design.transform(rows))
        return self._leaves.searchsorted(nodes + self._first_nodes[:-1])

    def rule(self, path: int, cells: pd.Series) -> Rule:
        """Return a path as a rule for one row. A test of a missing cell becomes `is missing`."""
        number = self._first_nodes.searchsorted(self._leaves[path], side="right") - 1
        tree, node = self.trees[number], self._leaves[path] - self._first_nodes[number]
        atoms = []
        while node:
            parent = np.argmax((tree.children_left == node) | (tree.children_right == node))
            above = tree.children_right[parent] == node
            atom = self.design.atom(tree.feature[parent], tree.threshold[parent], above)
            atoms.append(Atom(atom.column, "is missing") if pd.isna(cells[atom.column]) else atom)
            node = parent
        return conjunction(reversed(atoms))


def fit_forest(
    task: Classification, training: Split, settings: ForestSettings, seed: int
) -> Forest:
    design = Design.fit(training.rows, settings.words)
    forest = RandomForestClassifier(settings.trees, max_depth=settings.depth, random_state=seed)
    return Forest(Classical.fit(forest, design.transform, task, training), design)
