"""What every fitted model does, and the model that chooses one rule for each row."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Protocol, Self

import numpy as np
import pandas as pd

from selor.base.explanations import Explanations
from selor.base.parameters import names_in
from selor.base.reports import chosen_rules_table
from selor.columns.schema import Schema
from selor.data.rows import Rows, exclude_words
from selor.io.files import SavedFiles
from selor.rules.counts import TrainingCounts
from selor.rules.pool import NULL
from selor.rules.task import Task


class FittedModel(ABC):
    """The `model_` of a fitted estimator."""

    schema: Schema
    task: Task
    hidden_words: tuple[str, ...]  # words that are cut from every text before anything reads it
    given_columns: tuple[str, ...]  # the columns given to fit, including the excluded ones

    @property
    def columns(self) -> list[str]:
        """The columns given to fit, in their order."""
        return list(self.given_columns or self.schema.kinds)

    def read(self, X: Any) -> Rows:
        """Read X as the model sees it, and warn of each column that differs from training."""
        rows = Rows(X, self.schema)
        rows.compare()
        return exclude_words(rows, self.hidden_words)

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
    """The part of a `SelorModel` that differs between the paper's method and Counted SELOR."""

    name: ClassVar[str]
    finds_uncited: ClassVar[bool]

    def choose(
        self, rows: Rows, counts: TrainingCounts, allowed: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Return each row's rule and, if `finds_uncited`, a tuple of what else decided the row.

        The rules are (rows, length) numbers of `allowed` atoms, in their printed order.
        """

    def consequents(
        self, rules: np.ndarray, sums: np.ndarray, counts: TrainingCounts
    ) -> np.ndarray:
        """Return (rules, n_outputs) probabilities or standardised values, from the rules alone."""

    def contrasts(
        self, rows: Rows, counts: TrainingCounts, allowed: np.ndarray, predicted: np.ndarray
    ) -> Explanations:
        """Return each row's surest rule for another class than its `predicted` class number."""

    def to(self, device: str) -> Self: ...

    def save(self, folder: Path) -> None: ...

    @classmethod
    def load(cls, files: SavedFiles) -> Self: ...


@dataclass(frozen=True)
class SelorModel(FittedModel):
    """A chooser gives each row a rule, and the training counts say how many rows it covers."""

    counts: TrainingCounts
    chooser: RuleChooser
    banned: tuple[int, ...] = ()  # numbers of atoms that are never cited
    hidden_words: tuple[str, ...] = ()
    given_columns: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        vars(self).update(schema=self.counts.schema, task=self.counts.task)

    @property
    def n_training_rows(self) -> int:
        return len(self.counts)

    def with_schema(self, schema: Schema) -> Self:
        return replace(self, counts=replace(self.counts, schema=schema))

    def without(self, names: str | Iterable[str]) -> Self:
        pool = self.counts.pool
        never_cited = {*self.columns, *self.hidden_words} - {atom.column for atom in pool.atoms}
        cited = (name for name in names_in(names) if name not in never_cited)
        mask = pool.named(cited, self.schema)
        return replace(self, banned=tuple(sorted({*self.banned, *np.flatnonzero(mask).tolist()})))

    def explain_rows(self, rows: Rows, contrast: bool = False) -> Explanations:
        counts, chooser = self.counts, self.chooser
        if not len(rows):
            rules = np.full((0, 1), NULL)
            consequents = np.zeros((0, self.task.n_outputs))
            empty = Explanations(counts, rules, counts.sums(rules), consequents, rules[:, 0])
            uncited = np.zeros(0, object) if chooser.finds_uncited else None
            return replace(empty, contrasts=empty if contrast else None, uncited=uncited)
        allowed = np.ones(len(counts.pool), dtype=bool)
        allowed[list(self.banned)] = False
        rules, uncited = chooser.choose(rows, counts, allowed)
        explanations = replace(Explanations.of(counts, rules, chooser.consequents), uncited=uncited)
        if not contrast:
            return explanations
        predicted = explanations.sides[explanations.chosen]
        return replace(explanations, contrasts=chooser.contrasts(rows, counts, allowed, predicted))

    def rule_table(self, rows: Rows, y: np.ndarray | None, unseen: bool | None) -> pd.DataFrame:
        return chosen_rules_table(self.explain_rows(rows), self.counts, rows, y, unseen)

    def save(self, folder: Path) -> dict[str, Any]:
        self.counts.save(folder)
        self.chooser.save(folder)
        return {"reasoner": self.chooser.name, "banned": self.banned}
