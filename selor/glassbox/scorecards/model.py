"""A fitted scorecard: a row's total is the intercept plus the points of each rule that holds."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from selor.base.explanation import Explanation
from selor.base.explanations import Explanations, distinct_rows
from selor.data.rows import Rows
from selor.errors import InputError
from selor.glassbox.model import GlassboxModel, Line, NumberedExplanations
from selor.rules.matrix import unpacked
from selor.rules.rule import Rule
from selor.rules.sql import Dialect
from selor.rules.task import Classification, Regression, Task


def decimals_of(task: Task) -> int:
    """Return the points' decimals: 2 for log-odds, else enough for 3 digits of `task.scale`."""
    return 2 - (math.floor(math.log10(task.scale)) if isinstance(task, Regression) else 0)


def points_text(points: float, decimals: int, sign: str = "+") -> str:
    return f"{points:{sign}z,.{max(0, decimals)}f}"


@dataclass(frozen=True)
class Reason(Explanation):
    """One rule of a scorecard, with the counts of all the training rows that it covers.

    Attributes
    ----------
    points : float
        What the rule adds to a row's total, in log-odds of `prediction` or in the target's units.
    rule, support, class_counts, spread
        As for `Explanation`. ``prediction`` is the class that all of the card's rules speak for,
        or the mean target of the covered rows.
    """

    points: float = 0.0
    decimals: int = field(default=2, compare=False, repr=False)

    @property
    def printed_points(self) -> str:
        return points_text(self.points, self.decimals)

    @property
    def grounds(self) -> str:
        if self.class_counts is None:
            return f"mean {self.outcome}, {super().grounds}"
        count = self.class_counts[self.prediction]
        return f"{self.printed_outcome} in {count:,} of {self.support:,} training rows"

    def __str__(self) -> str:
        return f"{self.printed_points} {self.rule} ({self.grounds})"


@dataclass(frozen=True)
class ScorecardExplanation(Explanation):
    """A scorecard's answer for one row.

    Attributes
    ----------
    reasons : tuple of Reason
        The entries of ``rules_`` that cover the row, most points first.
    points : float
        The row's total: the intercept, and the points of its reasons.
    prediction, probability
        Computed from that total.
    rule, support, class_counts, spread
        Those of the first reason or, without any, of all the training rows.
    """

    reasons: tuple[Reason, ...] = ()
    points: float = 0.0
    decimals: int = field(default=2, compare=False, repr=False)
    favoured: Any = field(default=None, compare=False, repr=False)
    cut_off: float | None = field(default=None, compare=False, repr=False)

    @property
    def cited(self) -> tuple[Rule, ...]:
        return tuple(reason.rule for reason in self.reasons)

    @property
    def outcome(self) -> str:
        if self.class_counts is None:
            return points_text(self.prediction, self.decimals, "")
        return str(self.prediction)

    @property
    def grounds(self) -> str:
        if self.class_counts is None:
            return f"{points_text(self._intercept, self.decimals, '')} without any rule"
        return f"{self._printed_probability}; {self.points:.3f} points for {self.favoured}"

    @property
    def _intercept(self) -> float:
        return self.points - math.fsum(reason.points for reason in self.reasons)

    def __str__(self) -> str:
        lines = [f"  {reason}" for reason in self.reasons] or ["  No rule holds."]
        return "\n".join([f"{self.printed_outcome} ({self.grounds})", *lines])

    def plot(self, ax: Any = None) -> Any:
        """Draw how the reasons' points add up to the total, and return the Matplotlib axes."""
        from selor.base.display import plot_points

        reasons = {
            str(reason.rule): (reason.points, reason.printed_points) for reason in self.reasons
        }
        unit = "Total" if self.class_counts is None else f"Log-odds of {self.favoured}"
        title = f"{self.outcome} ({self.grounds})"
        return plot_points(self._intercept, reasons, self.cut_off, unit, title, ax)


class ScorecardRules(NumberedExplanations):
    """One `Reason` for each rule. The last is "always", whose points are the intercept."""

    counts: "Scorecard"

    @property
    def classes(self) -> np.ndarray:
        return np.full(len(self.consequents), self.counts.favoured)

    @property
    def _distinct(self) -> list[Explanation]:
        """A single rule has no interval, so it does not refer back to this sequence."""
        self._cache[:] = self._cache or self._explained()
        return self._cache

    def _explained(self) -> list[Explanation]:
        pairs = zip(super()._explained(), self.counts.points, strict=True)
        decimals = decimals_of(self.counts.task)
        return [Reason(**vars(rule), points=points, decimals=decimals) for rule, points in pairs]

    def _rule_frame(self) -> pd.DataFrame:
        return super()._rule_frame().assign(points=self.counts.points)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ScorecardExplanations(Explanations):
    """The explanations of many rows. Rows that the same rules cover share one."""

    counts: "Scorecard"
    rules: tuple[Any, ...]  # each `Reason`, with "always"
    holds: np.ndarray  # (distinct rows, rules)

    @property
    def sides(self) -> np.ndarray:
        regression = isinstance(self.counts.task, Regression)
        return np.full(len(self.holds), 1 if regression else self.counts.favoured)

    @property
    def predictions(self) -> np.ndarray:
        if isinstance(self.counts.task, Regression):  # exactly the total, as it is printed
            return self.counts.scores(self.holds)
        return super().predictions

    def _explained(self) -> list[Explanation]:
        card, task = self.counts, self.counts.task
        explanations: list[Explanation] = []
        scores, predictions = card.scores(self.holds).tolist(), self.predictions.tolist()
        chances: list[Any] = [None] * len(scores)
        if isinstance(task, Classification):
            chances = self.probabilities.tolist()
        for holds, total, label, p in zip(self.holds, scores, predictions, chances, strict=True):
            first, *_ = covering = [self.rules[index] for index in np.flatnonzero(holds)]
            fields = first.__getstate__() | {"prediction": label, "probability": p, "points": total}
            if isinstance(task, Classification):
                fields["favoured"] = first.prediction
                fields["threshold"] = first.threshold if label == first.prediction else None
                fields["base_rate"] = self.rules[-1].class_counts[label] / card.n_training_rows
                fields["cut_off"] = card.cut_off
            explanations.append(ScorecardExplanation(**fields, reasons=tuple(covering[:-1])))
        return explanations

    def _rule_frame(self) -> pd.DataFrame:
        """`rule` is the first reason, and `reasons` lists them all with their points."""
        distinct: list[Any] = self._distinct
        texts = ["; ".join(f"{r.rule} ({r.printed_points})" for r in e.reasons) for e in distinct]
        frame = super()._rule_frame().drop(columns="spread", errors="ignore")
        frame["points"] = self.counts.scores(self.holds)[self.chosen]
        return frame.assign(reasons=pd.array(texts, "str")[self.chosen])


@dataclass(frozen=True, eq=False, kw_only=True)
class Scorecard(GlassboxModel):
    """Rules sorted by points, highest first, each with the counts of all the rows it covers."""

    name: ClassVar[str] = "scorecard"
    _counted_where: ClassVar[str] = "holds"
    _listing: ClassVar[type[NumberedExplanations]] = ScorecardRules
    _saved_fields: ClassVar[tuple[str, ...]] = ("points", "favoured")

    points: list[float]  # one for each rule; those of the closing "always" are the intercept
    favoured: int  # the index of the class whose log-odds the total is; 0 in regression

    @property
    def totals(self) -> np.ndarray:
        return self.sums[-1]

    @property
    def flagged(self) -> int:
        return self.favoured

    @cached_property
    def shown_rules(self) -> tuple[Explanation, ...]:
        return tuple(self.listed)[:-1]

    @cached_property
    def cut_off(self) -> float:
        """The total above which the favoured class is predicted. No row's total equals it."""
        assert isinstance(self.task, Classification)
        least = logit(self.task.threshold[1]) if self.task.threshold else 0.0
        return math.ceil(least * 100 - 0.5) / 100

    def scores(self, holds: np.ndarray) -> np.ndarray:
        """Return each row's total, given the Boolean (rows, rules) matrix `holds`."""
        return (holds @ np.array(self.points)).round(decimals_of(self.task) + 1)

    def outputs(self, scores: np.ndarray) -> np.ndarray:
        """Convert totals to (rows, n_outputs) probabilities or standardised values."""
        if isinstance(self.task, Regression):
            return self.task.encode(scores)[:, None]
        return expit(np.outer(scores, np.where(np.arange(2) == self.favoured, 1, -1)))

    def decisions(self, holds: np.ndarray) -> np.ndarray:
        return np.where(self.scores(holds) > self.cut_off, self.favoured, 1 - self.favoured)

    def explain_rows(self, rows: Rows, contrast: bool = False) -> Explanations:
        if contrast:
            raise InputError(
                "All the rules of a scorecard speak for one side, so a row has no contrast. "
                "`recourse` finds what would turn a decision."
            )
        holds, chosen = distinct_rows(unpacked(self.covers(rows), len(rows)).T)
        firsts = holds.argmax(axis=1)
        return ScorecardExplanations(
            counts=self,
            numbers=self.numbers[firsts],
            sums=self.sums[firsts],
            consequents=self.outputs(self.scores(holds)),
            chosen=chosen,
            intervals=self.intervals,
            rules=tuple(self.listed),
            holds=holds,
        )

    def rule_table(self, rows: Rows, y: np.ndarray | None, unseen: bool | None) -> pd.DataFrame:
        table = super().rule_table(rows, y, unseen)[:-1]
        table.insert(2, "points", table.pop("points"))
        return table

    def heading(self) -> list[str]:
        if isinstance(self.task, Regression):
            start = points_text(self.points[-1], decimals_of(self.task), "")
            return [f"Start from {start}, and add the points of each rule that holds."]
        favoured, other = (repr(self.task.labels[c]) for c in (self.favoured, 1 - self.favoured))
        return [
            f"Start from {self.points[-1]:.3f}, and add the points of each rule that holds.",
            f"A total above {self.cut_off:z.2f} predicts {favoured}, and any other {other}. "
            f"The probability of {favoured} is 1 / (1 + exp(-total)).",
            f"In all, {favoured} is the class of {self.totals[self.favoured]:,.0f} of "
            f"{self.n_training_rows:,} training rows.",
        ]

    def lines(self) -> list[Line]:
        reasons: Any = self.shown_rules
        return [(rule.printed_points, str(rule.rule), f"({rule.grounds})") for rule in reasons]

    def sql(self, writer: Dialect, probability_of: int | None) -> str:
        terms = zip((rule.atoms for rule in self.rules), self.points, strict=True)
        total = writer.total(list(terms))
        if isinstance(self.task, Regression):
            return total
        if probability_of is not None:
            return f"1 / (1 + EXP({'-' * (probability_of == self.favoured)}{total}))"
        favoured, other = (
            writer.value(self.task.labels[c]) for c in (self.favoured, 1 - self.favoured)
        )
        return f"CASE WHEN {total} > {self.cut_off:z.2f}\n  THEN {favoured} ELSE {other} END"
