"""A scorecard: a row's total is the intercept plus the points of each rule that holds of it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import expit, logit

from selor.data.rows import Rows
from selor.lists.rule_list import RuleList
from selor.logic.matrix import unpacked
from selor.logic.rule import Rule
from selor.logic.task import Classification, Regression, Task, sums_by


def decimals_of(task: Task) -> int:
    """Of the points: hundredths of log-odds, or of the power of ten under the target's spread."""
    return 2 - (math.floor(math.log10(task.scale)) if isinstance(task, Regression) else 0)


@dataclass(frozen=True, eq=False, kw_only=True)
class Scorecard(RuleList):
    """Its rules have the most points first, and each counts all the rows that it holds of."""

    name: ClassVar[str] = "scorecard"
    points: list[float]  # of each rule; those of the closing "always" are the intercept
    favoured: int  # the number of the class whose log-odds the total is; 0 in regression

    @classmethod
    def rounded(
        cls,
        found: tuple[Sequence[Rule], np.ndarray, float],
        favoured: int,
        rows: Rows,
        targets: np.ndarray,
        task: Task,
    ) -> Self:
        """From rules, points and an intercept. The points are rounded as they are printed."""
        (rules, points, intercept), decimals = found, decimals_of(task)
        if isinstance(task, Regression):
            points = points * task.scale
            intercept = round(float(task.decode(np.array([[intercept]]))[0]), decimals)
        else:  # with half a step more, no total lies on the cut-off
            intercept = round(math.floor(intercept * 100) / 100 + 0.005, 3)
        points = points.round(decimals)
        order = [place for place in np.argsort(-points, kind="stable") if points[place] > 0]
        listed = RuleList.counted([*(rules[place] for place in order), Rule()], rows, targets, task)
        held = (targets[unpacked(cover, len(rows))] for cover in listed.covers(rows))
        counts = np.vstack([sums_by(np.zeros(len(own), int), 1, own, task) for own in held])
        own = replace(listed, counts=counts).fields()
        return cls(**own, points=[*points[order].tolist(), intercept], favoured=favoured)

    @property
    def totals(self) -> np.ndarray:
        return self.counts[-1]

    @property
    def flagged(self) -> int:
        return self.favoured

    def scores(self, holds: np.ndarray) -> np.ndarray:
        """The total of each row, from (rows, rules) whether each rule holds of it."""
        return (holds @ np.array(self.points)).round(decimals_of(self.task) + 1)

    def outputs(self, scores: np.ndarray) -> np.ndarray:
        """(rows, width): the probabilities or the standardised value that totals stand for."""
        if isinstance(self.task, Regression):
            return self.task.encode(scores)[:, None]
        return expit(np.outer(scores, np.where(np.arange(2) == self.favoured, 1, -1)))

    def decisions(self, holds: np.ndarray) -> np.ndarray:
        return np.where(self.scores(holds) > self.cut_off, self.favoured, 1 - self.favoured)

    @cached_property
    def cut_off(self) -> float:
        """The favoured class is predicted above this total, which no row has."""
        assert isinstance(self.task, Classification)
        least = logit(self.task.threshold[1]) if self.task.threshold else 0.0
        return math.ceil(least * 100 - 0.5) / 100

    def _further(self) -> dict[str, Any]:
        return {"points": self.points, "favoured": self.favoured}
