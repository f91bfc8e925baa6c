"""A fitted rule list: it reads rows as other models do, and the first rule that holds decides."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from selor.data.rows import Rows
from selor.errors import InputError
from selor.explanation import Explanation
from selor.explanations import Explanations
from selor.lists.rule_list import RuleList
from selor.logic.matrix import unpacked
from selor.logic.sql.dialect import Dialect
from selor.logic.task import Regression, sums_by
from selor.model.fitted import FittedModel


class ListExplanations(Explanations):
    """`chosen` is each row's place in the list."""

    def to_frame(self, *arguments: Any, **options: Any) -> pd.DataFrame:
        """As for other models, and last `position`: the rule's number in the list, from 1."""
        return super().to_frame(*arguments, **options).assign(position=self.chosen + 1)


@dataclass(frozen=True)
class ListModel(FittedModel):
    evidence: RuleList
    hidden_words: tuple[str, ...]
    given_columns: tuple[str, ...]
    _listing: ClassVar[type[ListExplanations]] = ListExplanations

    @cached_property
    def listed(self) -> ListExplanations:
        """One explanation for each rule, in order."""
        own, places = self.evidence, np.arange(len(self.evidence.rules))
        return self._listing(own, own.numbers, own.counts, own.consequents, places)

    @cached_property
    def rules(self) -> tuple[Explanation, ...]:
        return tuple(self.listed)

    def save(self, folder: Path) -> dict[str, Any]:
        self.evidence.save(folder)
        return {"reasoner": self.evidence.name}

    def explain_rows(self, rows: Rows, contrast: bool = False) -> Explanations:
        covers = self.evidence.covers(rows)
        found = replace(self.listed, chosen=self.evidence.firsts(covers, len(rows)))
        return replace(found, contrasts=self._contrasts(covers, found)) if contrast else found

    def _contrasts(self, covers: np.ndarray, given: Explanations) -> Explanations:
        """For each row, the surest later rule that is true of it and predicts another class."""
        if isinstance(self.evidence.task, Regression):
            raise InputError("A contrast speaks for another class, so regression has none.")
        classes, always = given.classes, len(covers) - 1
        chosen = np.full(len(given), always)
        for place in given.probabilities[:always].argsort(kind="stable"):
            holds = unpacked(covers[place], len(given))
            chosen[holds & (classes[given.chosen] != classes[place])] = place
        return replace(given, chosen=chosen)

    def table(self, X: Any, y: np.ndarray | None, unseen: bool | None) -> pd.DataFrame:
        """One row for each rule, in order. See `RuleListClassifier.rules`."""
        from selor.model import rule_table  # scipy.stats is slow to import

        own, rows = self.evidence, self.read(X)
        task, targets = rule_table.encoded(own.task, y, len(rows))
        covers = own.covers(rows)
        held = (targets[unpacked(cover, len(rows))] for cover in covers)
        sums = {
            "holds": np.vstack([sums_by(np.zeros(len(t), int), 1, t, task) for t in held]),
            "chosen": sums_by(own.firsts(covers, len(rows)), len(covers), targets, task),
        }
        if y is not None and unseen is None:
            unseen = not self._are_training_rows(sums)
            if not unseen:
                rule_table.warn_of_training_rows()
        table = rule_table.measured(self.listed, sums, task, y is not None, unseen)
        table.insert(0, "position", table.pop("position"))
        return table

    def _are_training_rows(self, sums: dict[str, np.ndarray]) -> bool:
        """Only the counts are left to compare, so this knows the rows only as a whole."""
        counts = self.evidence.counts
        return np.allclose(sums["chosen"][:, : counts.shape[1]], counts)

    def heading(self) -> list[str]:
        return [
            "Read from the top: the first rule that holds decides. "
            f"Each counts the training rows that it decides, of {len(self.evidence):,}."
        ]

    def lines(self) -> list[tuple[str, str, str]]:
        return [
            (f"{number}.", str(rule.rule), f"=> {rule.printed_outcome} ({rule.grounds})")
            for number, rule in enumerate(self.rules, start=1)
        ]

    def sql(self, writer: Dialect, probability_of: int | None) -> str:
        values = [rule.prediction for rule in self.rules]
        if probability_of is not None:
            values = self.evidence.consequents[:, probability_of].tolist()
        return writer.case(list(zip((rule.rule.atoms for rule in self.rules), values, strict=True)))
