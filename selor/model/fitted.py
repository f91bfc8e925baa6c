"""A fitted model: the training evidence, and a part that picks each row's rule."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Protocol, Self, runtime_checkable

import numpy as np

from selor.columns.schema import Schema
from selor.data.excluded_words import exclude_words
from selor.data.rows import Rows
from selor.errors import InputError
from selor.explanations import Explanations
from selor.lists.rule_list import RuleList
from selor.logic.connectives import connective_named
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


@runtime_checkable
class KnowsUncited(Protocol):
    """A reasoner that can also say what decided a row outside its rule."""

    @property
    def attributes(self) -> bool:
        """Whether this one can: those of format 1 cannot."""

    def reasons(
        self, rows: Rows, evidence: Evidence, allowed: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """The rules of `choose`, and a tuple of names for each row or None."""


def names_in(given: Any) -> list[str]:
    """One name or several, as strings; an atom's name is how it prints."""
    if given is None:
        return []
    several = isinstance(given, Iterable) and not isinstance(given, str)
    return [str(name) for name in (given if several else [given])]


class FittedModel(ABC):
    """What every fitted model does with a user's rows."""

    evidence: Evidence | RuleList
    hidden_words: tuple[str, ...]
    given_columns: tuple[str, ...]

    @property
    def columns(self) -> list[str]:
        """The columns given to fit, in their order."""
        return list(self.given_columns or self.evidence.schema.kinds)

    def with_schema(self, schema: Schema) -> Self:
        own: Any = self
        return replace(own, evidence=replace(self.evidence, schema=schema))

    def read(self, X: Any) -> Rows:
        """X as the model sees it, with a notice of each column that is unlike the one at fit."""
        rows = Rows(X, self.evidence.schema)
        rows.compare()
        return exclude_words(rows, self.hidden_words)

    def explain(self, X: Any, contrast: bool = False) -> Explanations:
        return self.explain_rows(self.read(X), contrast)

    @abstractmethod
    def explain_rows(self, rows: Rows, contrast: bool = False) -> Explanations: ...

    @abstractmethod
    def save(self, folder: Path) -> dict[str, Any]:
        """Write its own files, and give what the manifest must say of its kind."""


@dataclass(frozen=True)
class Model(FittedModel):
    evidence: Evidence
    reasoner: Reasoner
    banned: tuple[int, ...] = ()  # numbers of atoms that are never cited
    hidden_words: tuple[str, ...] = ()  # cut from every text before anything reads it
    given_columns: tuple[str, ...] = ()  # those given to fit, where some were excluded

    def without(self, names: str | Iterable[str]) -> Self:
        pool = self.evidence.pool
        never_cited = {*self.columns, *self.hidden_words} - {atom.column for atom in pool.atoms}
        cited = (name for name in names_in(names) if name not in never_cited)
        mask = pool.named(cited, self.evidence.schema)
        return replace(self, banned=tuple(sorted({*self.banned, *np.flatnonzero(mask).tolist()})))

    def save(self, folder: Path) -> dict[str, Any]:
        self.evidence.save(folder)
        self.reasoner.save(folder)
        return {"reasoner": self.reasoner.name, "banned": self.banned}

    @cached_property
    def _knowing(self) -> KnowsUncited | None:
        own = self.reasoner
        return own if isinstance(own, KnowsUncited) and own.attributes else None

    def explain_rows(self, rows: Rows, contrast: bool = False) -> Explanations:
        evidence = self.evidence
        if not len(rows):
            rules = np.full((0, 1), NULL)
            nothing = np.zeros((0, evidence.task.width))
            empty = Explanations(evidence, rules, evidence.sums(rules), nothing, rules[:, 0])
            uncited = np.zeros(0, object) if self._knowing else None
            return replace(empty, contrasts=empty if contrast else None, uncited=uncited)
        allowed = np.ones(len(evidence.pool), dtype=bool)
        allowed[list(self.banned)] = False
        if self._knowing:
            chosen, uncited = self._knowing.reasons(rows, evidence, allowed)
        else:
            chosen, uncited = self.reasoner.choose(rows, evidence, allowed), None
        explanations = Explanations.of(evidence, chosen, self.reasoner.consequents)
        explanations = replace(explanations, uncited=uncited)
        if not contrast:
            return explanations
        return replace(explanations, contrasts=self._contrasts(rows, allowed, explanations))

    def agreement(self, rows: Rows) -> float:
        """The share of the rows whose rule predicts the class that the guide does."""
        if (guide := getattr(self.reasoner, "guide", None)) is None:
            raise InputError(
                "This model's backbone only picks rules, and has no prediction of its own to "
                "agree with. Use consequent='counted'."
            )
        if not len(rows):
            raise InputError("X has no rows. Give rows to compare the predictions on.")
        found, guidance = self.explain_rows(rows), guide.predict(rows)
        predicted = found.classes[found.chosen]
        return float(np.mean(predicted == guidance.argmax(axis=1)))

    def _contrasts(self, rows: Rows, allowed: np.ndarray, given: Explanations) -> Explanations:
        """Whatever gave the predictions, a contrast is a conjunction that speaks by its counts."""
        # Imported here, as a model that is never asked for a contrast may not need the search.
        from selor.counted.reasoner import CountedReasoner
        from selor.counted.search.contrast import contrast_rules
        from selor.counted.search.settings import SearchSettings

        evidence = replace(self.evidence, connective=connective_named("and"))
        predicted = given.sides[given.chosen]
        if isinstance(self.reasoner, CountedReasoner):
            rules = self.reasoner.contrast(rows, evidence, allowed, predicted)
            return Explanations.of(evidence, rules, self.reasoner.consequents)
        settings = SearchSettings(max_length=given.numbers.shape[1])
        rules = contrast_rules(rows, evidence, allowed, predicted, settings)
        return Explanations.of(evidence, rules, lambda _, sums, __: evidence.task.consequents(sums))
