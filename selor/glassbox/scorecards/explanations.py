"""A scorecard's explanations: its rules with their points, and what sets each row apart."""

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from selor.base.explanation import Explanation, listed_names
from selor.base.explanations import Explanations
from selor.glassbox.model import NumberedExplanations
from selor.rules.notation import name_text
from selor.rules.rule import Rule
from selor.rules.task import Classification, Regression

if TYPE_CHECKING:
    from selor.glassbox.scorecards.model import Scorecard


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
    contributions : dict
        For each column of the card, the row's points above the average training row's, largest
        first. They add up to `points` less the average total.
    reasons : tuple of Reason
        The entries of ``rules_`` that cover the row, by their points above the average row's.
    unknown : tuple of str
        The columns with a blank or a category that the card did not learn. Such a cell scores as
        the average training row does.
    points : float
        The row's total: the intercept, and the points of its reasons and of its unknown cells.
    prediction, probability
        Computed from that total.
    rule, support, class_counts, spread
        Those of the first reason or, without any, of all the training rows.
    """

    contributions: dict[str, float] = field(default_factory=dict)
    reasons: tuple[Reason, ...] = ()
    unknown: tuple[str, ...] = ()
    points: float = 0.0
    intercept: float = field(default=0.0, compare=False, repr=False)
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
        if self.class_counts is not None:
            return f"{self._printed_probability}; {self.points:.3f} points for {self.favoured}"
        start, total = (points_text(p, self.decimals, "") for p in (self.intercept, self.points))
        limited = f"the total of {total} is out of range; " * (self.points != self.prediction)
        return f"{limited}{start} without any rule"

    @property
    def printed_contributions(self) -> str:
        return "; ".join(
            f"{name_text(name)} {points_text(points, self.decimals)}"
            + " (unknown)" * (name in self.unknown)
            for name, points in self.contributions.items()
        )

    @property
    def printed_unknown(self) -> str:
        """A line with the points of the unknown cells, if there are any."""
        if not self.unknown:
            return ""
        rest = self.points - self.intercept - math.fsum(reason.points for reason in self.reasons)
        names = listed_names(self.unknown)
        return f"{points_text(rest, self.decimals)} for unknown cells, scored as average: {names}"

    def __str__(self) -> str:
        lines = [*map(str, self.reasons), self.printed_unknown]
        lines = list(filter(None, lines)) or ["No rule holds."]
        if self.contributions:
            lines.insert(0, f"Against the average row: {self.printed_contributions}")
        return "\n  ".join([f"{self.printed_outcome} ({self.grounds})", *lines])

    def plot(self, ax: Any = None) -> Any:
        """Draw how the contributions lead from the average total to this row's. Return the axes."""
        from selor.base.display import plot_points

        bars = {
            name + " (unknown)" * (name in self.unknown): (each, points_text(each, self.decimals))
            for name, each in self.contributions.items()
        }
        average = self.points - math.fsum(self.contributions.values())
        unit = "Total" if self.class_counts is None else f"Log-odds of {self.favoured}"
        title = f"{self.outcome} ({self.grounds})"
        return plot_points(average, bars, self.cut_off, unit, title, ax)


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
        decimals = self.counts.decimals
        return [Reason(**vars(rule), points=points, decimals=decimals) for rule, points in pairs]

    def _rule_frame(self) -> pd.DataFrame:
        return super()._rule_frame().assign(points=self.counts.points)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ScorecardExplanations(Explanations):
    """The explanations of many rows. Rows that pass and fail the same tests share one."""

    counts: "Scorecard"
    rules: tuple[Any, ...]  # each `Reason`, with "always"
    states: np.ndarray  # (distinct rows, rules), see `GlassboxModel.states`

    @property
    def sides(self) -> np.ndarray:
        regression = isinstance(self.counts.task, Regression)
        return np.full(len(self.states), 1 if regression else self.counts.favoured)

    @property
    def predictions(self) -> np.ndarray:
        if isinstance(self.counts.task, Regression):  # exactly the total, as it is printed
            return self.counts.limited(self.counts.scores(self.states))
        return super().predictions

    def _bounds(self, level: float) -> tuple[np.ndarray, np.ndarray]:
        low, high = map(self.counts.limited, super()._bounds(level))
        return low, high

    def _explained(self) -> list[Explanation]:
        card, task, names = self.counts, self.counts.task, list(self.counts.schema.kinds)
        scores, predictions = card.scores(self.states).tolist(), self.predictions.tolist()
        chances = self.probabilities.tolist() if isinstance(task, Classification) else None
        contributions, unknown = card.by_column(self.states)
        holds, ranked = self.states[:, card.ranking] == 0, [self.rules[n] for n in card.ranking]
        explanations: list[Explanation] = []
        for row, label in enumerate(predictions):
            first, *_ = covering = [ranked[index] for index in np.flatnonzero(holds[row])]
            pairs = zip(names, contributions[row].tolist(), strict=True)
            fields = first.__getstate__() | {
                "prediction": label,
                "points": scores[row],
                "intercept": card.points[-1],
                "contributions": dict(sorted(pairs, key=lambda pair: -pair[1])),
                "reasons": tuple(covering[:-1]),
                "unknown": tuple(names[index] for index in np.flatnonzero(unknown[row])),
            }
            if chances:
                fields["probability"] = chances[row]
                fields["favoured"] = first.prediction
                fields["threshold"] = first.threshold if label == first.prediction else None
                fields["base_rate"] = self.rules[-1].class_counts[label] / card.n_training_rows
                fields["cut_off"] = card.cut_off
            explanations.append(ScorecardExplanation(**fields))
        return explanations

    def _rule_frame(self) -> pd.DataFrame:
        """`rule` is the first reason, and `reasons` lists them all with their points."""
        distinct: list[Any] = self._distinct
        texts = ["; ".join(f"{r.rule} ({r.printed_points})" for r in e.reasons) for e in distinct]
        frame = super()._rule_frame().drop(columns="spread", errors="ignore")
        contributions = pd.array([e.printed_contributions for e in distinct], "str")[self.chosen]
        frame.insert(list(frame).index("rule"), "contributions", pd.Series(contributions))
        frame["points"] = self.counts.scores(self.states)[self.chosen]
        return frame.assign(reasons=pd.array(texts, "str")[self.chosen])
