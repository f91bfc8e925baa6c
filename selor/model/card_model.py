"""A fitted scorecard, and how it explains a row: by the rules that hold, most points first."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from selor.data.rows import Rows
from selor.errors import InputError
from selor.explanation import Explanation
from selor.explanations import Explanations, distinct_rows
from selor.logic.matrix import unpacked
from selor.logic.rule import Rule
from selor.logic.sql.dialect import Dialect
from selor.logic.task import Classification, Regression
from selor.model.list_model import ListExplanations, ListModel
from selor.scorecards.scorecard import Scorecard, decimals_of


def points_text(points: float, decimals: int, sign: str = "+") -> str:
    return f"{points:{sign}z,.{max(0, decimals)}f}"


@dataclass(frozen=True)
class Reason(Explanation):
    """One rule of a scorecard. Its counts are those of all the training rows that it holds of.

    Attributes
    ----------
    points : float
        What it adds to a row's total: log-odds of `prediction`, or the target's own units.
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
class CardExplanation(Explanation):
    """A scorecard's answer for one row.

    Attributes
    ----------
    reasons : tuple of Reason
        The entries of ``rules_`` that hold of the row, most points first.
    points : float
        The row's total: the intercept, and the points of its reasons.
    prediction, probability
        What follows from that total.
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
        from selor.display.plots import plot_points

        reasons = {
            str(reason.rule): (reason.points, reason.printed_points) for reason in self.reasons
        }
        unit = "Total" if self.class_counts is None else f"Log-odds of {self.favoured}"
        title = f"{self.outcome} ({self.grounds})"
        return plot_points(self._intercept, reasons, self.cut_off, unit, title, ax)


class CardRules(ListExplanations):
    """One `Reason` for each rule, and last one for "always", whose points are the intercept."""

    evidence: Scorecard

    @property
    def classes(self) -> np.ndarray:
        return np.full(len(self.consequents), self.evidence.favoured)

    def _explained(self) -> list[Explanation]:
        own = zip(super()._explained(), self.evidence.points, strict=True)
        decimals = decimals_of(self.evidence.task)
        return [Reason(**vars(rule), points=points, decimals=decimals) for rule, points in own]

    def _rule_frame(self) -> pd.DataFrame:
        return super()._rule_frame().assign(points=self.evidence.points)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CardExplanations(Explanations):
    """Rows of which the same rules hold share their explanation."""

    evidence: Scorecard
    rules: tuple[Any, ...]  # each `Reason`, with "always"
    holds: np.ndarray  # (distinct rows, rules)

    @property
    def sides(self) -> np.ndarray:
        regression = isinstance(self.evidence.task, Regression)
        return np.full(len(self.holds), 1 if regression else self.evidence.favoured)

    @property
    def predictions(self) -> np.ndarray:
        if isinstance(self.evidence.task, Regression):  # exactly the total, as it is printed
            return self.evidence.scores(self.holds)
        return super().predictions

    def _explained(self) -> list[Explanation]:
        card, task, found = self.evidence, self.evidence.task, []
        scores, predictions = card.scores(self.holds).tolist(), self.predictions.tolist()
        sure: list[Any] = [None] * len(scores)
        if isinstance(task, Classification):
            sure = self.probabilities.tolist()
        for holds, total, said, probability in zip(
            self.holds, scores, predictions, sure, strict=True
        ):
            first, *_ = held = [self.rules[place] for place in np.flatnonzero(holds)]
            own = vars(first) | {"prediction": said, "probability": probability, "points": total}
            if isinstance(task, Classification):
                own["favoured"] = first.prediction
                own["threshold"] = first.threshold if said == first.prediction else None
                own["base_rate"] = self.rules[-1].class_counts[said] / len(card)
                own["cut_off"] = card.cut_off
            found.append(CardExplanation(**own, reasons=tuple(held[:-1])))
        return list(found)

    def _rule_frame(self) -> pd.DataFrame:
        """`rule` is the first reason, and `reasons` lists them all with their points."""
        distinct: list[Any] = self._distinct
        texts = ["; ".join(f"{r.rule} ({r.printed_points})" for r in e.reasons) for e in distinct]
        frame = super()._rule_frame().drop(columns="spread", errors="ignore")
        frame["points"] = self.evidence.scores(self.holds)[self.chosen]
        return frame.assign(reasons=pd.array(texts, "str")[self.chosen])


@dataclass(frozen=True)
class CardModel(ListModel):
    evidence: Scorecard
    _listing: ClassVar[type[ListExplanations]] = CardRules

    @cached_property
    def rules(self) -> tuple[Explanation, ...]:
        return tuple(self.listed)[:-1]

    def explain_rows(self, rows: Rows, contrast: bool = False) -> Explanations:
        if contrast:
            raise InputError(
                "All the rules of a scorecard speak for one side, so a row has no contrast. "
                "`recourse` finds what would turn a decision."
            )
        card = self.evidence
        holds, chosen = distinct_rows(unpacked(card.covers(rows), len(rows)).T)
        firsts, outputs = holds.argmax(axis=1), card.outputs(card.scores(holds))
        return CardExplanations(
            evidence=card,
            numbers=card.numbers[firsts],
            sums=card.counts[firsts],
            consequents=outputs,
            chosen=chosen,
            rules=tuple(self.listed),
            holds=holds,
        )

    def table(self, X: Any, y: np.ndarray | None, unseen: bool | None) -> pd.DataFrame:
        table = super().table(X, y, unseen)[:-1]
        table.insert(2, "points", table.pop("points"))
        return table

    def _are_training_rows(self, sums: dict[str, np.ndarray]) -> bool:
        return super()._are_training_rows({"chosen": sums["holds"]})

    def heading(self) -> list[str]:
        card, task = self.evidence, self.evidence.task
        if isinstance(task, Regression):
            start = points_text(card.points[-1], decimals_of(task), "")
            return [f"Start from {start}, and add the points of each rule that holds."]
        own, other = (repr(task.labels[c]) for c in (card.favoured, 1 - card.favoured))
        return [
            f"Start from {card.points[-1]:.3f}, and add the points of each rule that holds.",
            f"A total above {card.cut_off:z.2f} predicts {own}, and any other {other}. "
            f"The probability of {own} is 1 / (1 + exp(-total)).",
            f"In all, {own} is the class of {card.totals[card.favoured]:,.0f} of {len(card):,} "
            "training rows.",
        ]

    def lines(self) -> list[tuple[str, str, str]]:
        rules: Any = self.rules
        return [(rule.printed_points, str(rule.rule), f"({rule.grounds})") for rule in rules]

    def sql(self, writer: Dialect, probability_of: int | None) -> str:
        card, task = self.evidence, self.evidence.task
        terms = zip((rule.atoms for rule in card.rules), card.points, strict=True)
        total = writer.total(list(terms))
        if isinstance(task, Regression):
            return total
        if probability_of is not None:
            return f"1 / (1 + EXP({'-' * (probability_of == card.favoured)}{total}))"
        own, other = (writer.value(task.labels[c]) for c in (card.favoured, 1 - card.favoured))
        return f"CASE WHEN {total} > {card.cut_off:z.2f}\n  THEN {own} ELSE {other} END"
