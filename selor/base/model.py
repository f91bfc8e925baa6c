"""What every fitted model does, and the model that chooses one rule for each row."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Protocol, Self

import numpy as np
import pandas as pd

from selor.base.explanations import Explanations
from selor.base.intervals import Intervals
from selor.base.parameters import names_in
from selor.base.reports import chosen_rules_table
from selor.columns.schema import Schema
from selor.data.hiding import exclude_words
from selor.data.rows import Rows
from selor.errors import InputError
from selor.io.files import SavedFiles
from selor.rules.book import RuleBook
from selor.rules.counts import Counts, TrainingCounts
from selor.rules.matrix import TrueMatrix
from selor.rules.pool import NULL
from selor.rules.task import Classification, Regression, Task, counted_consequents

CONTRAST_ATOM_COST = 0.02  # each atom must raise the lower bound on the class's share this much


class FittedModel(ABC):
    """The `model_` of a fitted estimator."""

    schema: Schema
    task: Task
    hidden_words: tuple[str, ...]  # words and phrases that a backbone never sees
    given_columns: tuple[str, ...]  # the columns given to fit, including the excluded ones
    intervals: Intervals | None  # in regression

    @property
    def columns(self) -> list[str]:
        """The columns given to fit, in their order."""
        return list(self.given_columns or self.schema.kinds)

    def read(self, X: Any) -> Rows:
        """Read X as the model sees it, and warn of each column that differs from training."""
        rows = Rows(X, self.schema)
        rows.compare()
        return rows

    @property
    def holds_rows(self) -> bool:
        """Whether the model keeps a record of each training row."""
        return False

    def explain(self, X: Any, contrast: bool = False) -> Explanations:
        return self.explain_rows(self.read(X), contrast)

    @property
    @abstractmethod
    def n_training_rows(self) -> int: ...

    @abstractmethod
    def with_schema(self, schema: Schema) -> Self: ...

    @abstractmethod
    def explain_rows(self, rows: Rows, contrast: bool = False) -> Explanations: ...

    @abstractmethod
    def rule_table(self, rows: Rows, y: np.ndarray | None, unseen: bool | None) -> pd.DataFrame:
        """Return the table of `RuleEstimator.rules`."""

    @abstractmethod
    def save(self, folder: Path) -> dict[str, Any]:
        """Write the model's files, and return the entries that it needs in `model.json`."""


class RuleChooser(Protocol):
    """The part of a `SelorModel` that differs between the paper's method and its variants.

    One whose atoms have weights also has the method `AdditiveChooser.weights`.
    """

    name: ClassVar[str]
    finds_uncited: ClassVar[bool]

    def choose(
        self, rows: Rows, matrix: TrueMatrix, counts: Any, allowed: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Return each row's rule and, if `finds_uncited`, a tuple of what else decided the row.

        The backbone reads `rows`, and `matrix` says which atoms are true of them. The rules are
        (rows, length) numbers of `allowed` atoms, in their printed order.
        """

    def consequents(self, rules: np.ndarray, sums: np.ndarray, counts: Counts) -> np.ndarray:
        """Return (rules, n_outputs) probabilities or standardised values, from the rules alone."""

    def contrasts(
        self, matrix: TrueMatrix, counts: Any, allowed: np.ndarray, predicted: np.ndarray
    ) -> Explanations:
        """Return each row's surest rule for another class than its `predicted` class number."""

    def banning(self, names: Sequence[str], counts: Counts) -> tuple[Self, np.ndarray]:
        """Return a chooser that bans these columns, words or atoms, and a mask of their atoms."""

    @property
    def hidden_words(self) -> tuple[str, ...]:
        """The banned words and phrases that the backbone must not see."""

    def to(self, device: str) -> Self: ...

    def save(self, folder: Path) -> None: ...

    @classmethod
    def load(cls, files: SavedFiles) -> Self: ...


@dataclass(frozen=True)
class SelorModel(FittedModel):
    """A chooser gives each row a rule, and the counts say which training rows it covers.

    The counts are a `RuleBook`, unless the chooser can give any rule at all.
    """

    counts: Counts
    chooser: RuleChooser
    banned: tuple[int, ...] = ()  # numbers of atoms that are never cited
    hidden_words: tuple[str, ...] = ()
    given_columns: tuple[str, ...] = ()
    intervals: Intervals | None = None

    def __post_init__(self) -> None:
        vars(self).update(schema=self.counts.schema, task=self.counts.task)

    @property
    def n_training_rows(self) -> int:
        return len(self.counts)

    def with_schema(self, schema: Schema) -> Self:
        return replace(self, counts=replace(self.counts, schema=schema))

    @property
    def holds_rows(self) -> bool:
        return isinstance(self.counts, TrainingCounts)

    def without(self, names: str | Iterable[str]) -> Self:
        excluded = {*self.columns, *self.hidden_words}.difference(self.schema.kinds)
        names = [name for name in names_in(names) if name not in excluded]
        chooser, mask = self.chooser.banning(names, self.counts)
        banned = tuple(sorted({*self.banned, *np.flatnonzero(mask).tolist()}))
        return replace(self, chooser=chooser, banned=banned)

    @cached_property
    def _allowed(self) -> np.ndarray:
        allowed = np.ones(len(self.counts.pool), dtype=bool)
        allowed[list(self.banned)] = False
        return allowed

    def visible(self, rows: Rows) -> Rows:
        """Return the rows as the backbone reads them."""
        return exclude_words(rows, (*self.hidden_words, *self.chooser.hidden_words))

    def explain_book(self) -> Explanations:
        """Return an explanation for each rule of the book that is not banned, the widest first."""
        book = self.counts
        assert isinstance(book, RuleBook)
        rules = book.rules[self._allowed[book.rules].all(axis=1)]
        explanations = self._explain_rules(rules)
        order = np.argsort(-self.task.support(explanations.sums), kind="stable")
        return replace(explanations, chosen=order)

    def _explain_rules(self, rules: np.ndarray, uncited: np.ndarray | None = None) -> Explanations:
        consequents = self.chooser.consequents
        explanations = Explanations.of(self.counts, rules, consequents, uncited, self.intervals)
        return self._with_weights(explanations)

    def _with_weights(self, explanations: Explanations) -> Explanations:
        if (weights := getattr(self.chooser, "weights", None)) is None:
            return explanations
        rules, consequents = explanations.numbers, explanations.consequents
        return replace(explanations, weights=weights(rules, consequents, self.counts))

    def explain_rows(self, rows: Rows, contrast: bool = False) -> Explanations:
        counts, chooser = self.counts, self.chooser
        if contrast and isinstance(self.task, Regression):
            raise InputError("A contrast is a rule for another class. In regression, leave it out.")
        if not len(rows):
            rules, consequents = np.full((0, 1), NULL), np.zeros((0, self.task.n_outputs))
            empty = Explanations(counts, rules, counts.sums(rules), consequents, rules[:, 0])
            uncited = np.zeros(0, object) if chooser.finds_uncited else None
            contrasts = empty if contrast else None
            empty = replace(empty, contrasts=contrasts, uncited=uncited, intervals=self.intervals)
            return self._with_weights(empty)
        matrix, visible = counts.matrix_of(rows), self.visible(rows)
        if visible is not rows:
            # A rule must be true of the whole text, and not only because of a hidden phrase.
            matrix = replace(matrix, bits=matrix.bits & counts.matrix_of(visible).bits)
        explanations = self._explain_rules(*chooser.choose(visible, matrix, counts, self._allowed))
        if not contrast:
            return explanations
        predicted = explanations.sides[explanations.chosen]
        contrasts = chooser.contrasts(matrix, counts, self._allowed, predicted)
        return replace(explanations, contrasts=contrasts)

    def rule_table(self, rows: Rows, y: np.ndarray | None, unseen: bool | None) -> pd.DataFrame:
        return chosen_rules_table(self.explain_rows(rows), self.counts, rows, y, unseen)

    def save(self, folder: Path) -> dict[str, Any]:
        self.counts.save(folder)
        self.chooser.save(folder)
        return {"reasoner": self.chooser.name, "banned": self.banned, "holds_rows": self.holds_rows}


def atoms_named(names: Sequence[str], counts: Counts) -> np.ndarray:
    """Return a mask of the atoms that these names refer to. A column need not have any."""
    without_atoms = counts.schema.kinds.keys() - {atom.column for atom in counts.pool.atoms}
    return counts.pool.named((name for name in names if name not in without_atoms), counts.schema)


def contrasts_in_book(
    book: RuleBook, matrix: TrueMatrix, costs: np.ndarray, predicted: np.ndarray
) -> np.ndarray:
    """Return (rows, length): each row's surest rule of the book against its `predicted` class.

    The surest rule has the highest lower bound on its class's weighted share (Wilson's, at two
    standard errors), less the `costs` of its atoms. A row without any such rule gets NULLs.
    """
    task = book.task
    assert isinstance(task, Classification)
    classes = task.decide(counted_consequents(book.rule_sums, task))
    n = task.support(book.rule_sums)
    shares = task.consequents(book.rule_sums * task.decision_factors)
    hits = n * shares[np.arange(len(n)), classes]
    bounds = (hits + 2 - 2 * np.sqrt(hits * (n - hits) / n + 1)) / (n + 4)
    scores = np.where(book.rules == NULL, 0, costs[book.rules] + CONTRAST_ATOM_COST).sum(axis=1)
    if not book.connective.narrows:  # an OR of several atoms is true of nearly every row
        scores[(book.rules != NULL).sum(axis=1) > 1] = np.inf
    order = np.argsort(scores - bounds, kind="stable")
    order = order[np.isfinite(scores[order]) & (order > 0)]
    return book.rules[book.first_that_holds(order, matrix, classes, predicted)]
