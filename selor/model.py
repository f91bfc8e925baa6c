"""A fitted model: the training evidence, and a part that picks each row's rule."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Protocol, Self

import numpy as np

from selor.data.rows import Rows
from selor.explanations import Explanations
from selor.logic.evidence import Evidence
from selor.logic.pool import NULL


class Reasoner(Protocol):
    """Picks rules, and says what follows from each."""

    name: ClassVar[str]

    def choose(self, rows: Rows, evidence: Evidence, allowed: np.ndarray) -> np.ndarray:
        """(rows, length): for each row, numbers of `allowed` atoms that it satisfies, tidied."""

    def consequents(self, rules: np.ndarray, sums: np.ndarray, evidence: Evidence) -> np.ndarray:
        """(rules, width): class probabilities or the standardised value. It sees no row."""

    def to(self, device: str) -> Self: ...

    def save(self, folder: Path) -> None: ...

    @classmethod
    def load(cls, folder: Path) -> Self: ...


@dataclass(frozen=True)
class Model:
    evidence: Evidence
    reasoner: Reasoner
    banned: tuple[int, ...] = ()  # numbers of atoms that are never cited
    hidden_words: tuple[str, ...] = ()  # cut from every text before anything reads it

    def without(self, names: str | Iterable[str]) -> Self:
        named = np.flatnonzero(self.evidence.pool.named(names)).tolist()
        return replace(self, banned=tuple(sorted({*self.banned, *named})))

    def explain(self, X: Any) -> Explanations:
        rows = Rows(X, self.evidence.schema)
        allowed = np.ones(len(self.evidence.pool), dtype=bool)
        allowed[list(self.banned)] = False
        if len(rows):
            chosen = self.reasoner.choose(rows, self.evidence, allowed)
            rules, index = np.unique(chosen, axis=0, return_inverse=True)
            sums = self.evidence.sums(rules)
            consequents = self.reasoner.consequents(rules, sums, self.evidence)
        else:
            rules, index = np.full((0, 1), NULL), np.zeros(0, np.int64)
            sums, consequents = self.evidence.sums(rules), np.zeros((0, self.evidence.task.width))
        return Explanations(self.evidence, rules, sums, consequents, index)
