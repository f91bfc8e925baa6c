"""A fitted rule list: the first rule that covers a row decides it."""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from selor.base.explanations import Explanations
from selor.data.rows import Rows
from selor.errors import InputError
from selor.glassbox.model import GlassboxModel, Line
from selor.rules.matrix import unpacked
from selor.rules.sql import Dialect
from selor.rules.task import Classification, Regression


class RuleList(GlassboxModel):
    """An ordered list of rules, each with the counts of the training rows that it decides."""

    name: ClassVar[str] = "list"
    _counted_where: ClassVar[str] = "chosen"

    @property
    def totals(self) -> np.ndarray:
        return self.sums.sum(axis=0)

    @property
    def flagged(self) -> int:
        assert isinstance(self.task, Classification)
        return self.task.flagged(self.totals)

    def decisions(self, states: np.ndarray) -> np.ndarray:
        return self.listed.classes[(states == 0).argmax(axis=1)]

    def explain_rows(self, rows: Rows, contrast: bool = False) -> Explanations:
        # An explanation refers to the sequence that built it, which must not hold a caller's rows.
        covers, _ = self.covers(rows), self.shown_rules
        decided = replace(self.listed, chosen=self.firsts(covers, len(rows)))
        return replace(decided, contrasts=self._contrasts(covers, decided)) if contrast else decided

    def _contrasts(self, covers: np.ndarray, decided: Explanations) -> Explanations:
        """Find each row's most confident later rule that covers it and predicts another class."""
        if isinstance(self.task, Regression):
            raise InputError("A contrast speaks for another class, so regression has none.")
        classes, always = decided.classes, len(covers) - 1
        chosen = np.full(len(decided), always)
        for index in decided.probabilities[:always].argsort(kind="stable"):
            holds = unpacked(covers[index], len(decided))
            chosen[holds & (classes[decided.chosen] != classes[index])] = index
        return replace(decided, chosen=chosen)

    def heading(self) -> list[str]:
        return [
            "Read from the top: the first rule that holds decides. "
            f"Each counts the training rows that it decides, of {self.n_training_rows:,}."
        ]

    def lines(self) -> list[Line]:
        return [
            (f"{number}.", str(rule.rule), f"=> {rule.printed_outcome} ({rule.grounds})")
            for number, rule in enumerate(self.shown_rules, start=1)
        ]

    def sql(self, writer: Dialect, probability_of: int | None) -> str:
        values = [rule.prediction for rule in self.shown_rules]
        if probability_of is not None:
            values = self.listed.consequents[:, probability_of].tolist()
        return writer.case(list(zip((rule.atoms for rule in self.rules), values, strict=True)))
