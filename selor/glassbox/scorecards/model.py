"""A fitted scorecard: a row's total is the intercept plus the points of each rule that holds."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from selor.base.explanation import Explanation
from selor.base.explanations import Explanations, distinct_rows
from selor.data.rows import Rows
from selor.errors import InputError
from selor.glassbox.model import UNKNOWN, GlassboxModel, Line, NumberedExplanations
from selor.glassbox.scorecards.explanations import (
    ScorecardExplanations,
    ScorecardRules,
    points_text,
)
from selor.glassbox.scorecards.terms import Term
from selor.rules.matrix import TrueMatrix, unpacked
from selor.rules.notation import name_text
from selor.rules.pool import Pool
from selor.rules.sql import Dialect
from selor.rules.task import Classification, Regression, Task


def decimals_of(task: Task) -> int:
    """Return the points' decimals: 2 for log-odds, else enough for 3 digits of `task.scale`."""
    return 2 - (math.floor(math.log10(task.scale)) if isinstance(task, Regression) else 0)


@dataclass(frozen=True, eq=False, kw_only=True)
class Scorecard(GlassboxModel):
    """Rules sorted by points, highest first, each with the counts of all the rows it covers."""

    name: ClassVar[str] = "scorecard"
    _counted_where: ClassVar[str] = "holds"
    _listing: ClassVar[type[NumberedExplanations]] = ScorecardRules
    _saved_fields: ClassVar[tuple[str, ...]] = (
        *("points", "favoured", "shares", "limits", "weighted_rate"),
    )

    points: list[float]  # one for each rule; those of the closing "always" are the intercept
    favoured: int  # the index of the class whose log-odds the total is; 0 in regression
    shares: list[list[float]]  # one list for each rule, see `Term`
    limits: list[float | None]  # the least and the most that an amount can be
    weighted_rate: float | None  # the favoured class's share by weight, if the counts ignore it

    @property
    def totals(self) -> np.ndarray:
        return self.sums[-1]

    @property
    def flagged(self) -> int:
        return self.favoured

    @cached_property
    def decimals(self) -> int:
        return decimals_of(self.task)

    @cached_property
    def terms(self) -> list[Term]:
        fields = zip(self.rules, self.points, self.shares, strict=True)
        return [Term(*each, self.decimals) for each in fields]

    @cached_property
    def ranking(self) -> np.ndarray:
        """The rules' indices, by their points above the average row's. The last is "always"."""
        return np.argsort([term.average - term.points for term in self.terms], kind="stable")

    @cached_property
    def shown_rules(self) -> tuple[Explanation, ...]:
        return tuple(self.listed)[:-1]

    @cached_property
    def cut_off(self) -> float:
        """The total above which the favoured class is predicted. No row's total equals it."""
        assert isinstance(self.task, Classification)
        least = logit(self.task.threshold[1]) if self.task.threshold else 0.0
        return math.ceil(least * 100 - 0.5) / 100

    def scores(self, states: np.ndarray) -> np.ndarray:
        """Return each row's total, given its (rows, rules) `states`."""
        points = (term.points_by_state[states[:, n]] for n, term in enumerate(self.terms))
        return np.round(sum(points), self.decimals + 1)

    def by_column(self, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return two (rows, columns) arrays: the contributions, and which cells are unknown."""
        names = list(self.schema.kinds)
        contributions = np.zeros((len(states), len(names)))
        unknown = np.zeros(contributions.shape, bool)
        for term, of_rows in zip(self.terms[:-1] if len(states) else (), states.T, strict=False):
            distinct, inverse = np.unique(of_rows, return_inverse=True)
            columns = list(map(names.index, term.parts))
            values = np.array(list(map(term.contributions, distinct.tolist())))
            contributions[:, columns] += values[inverse]
            unknown[:, columns] = of_rows[:, None] // 3 ** np.arange(len(columns)) % 3 == UNKNOWN
        return contributions, unknown

    def limited(self, amounts: np.ndarray) -> np.ndarray:
        low, high = self.limits
        return amounts.clip(-np.inf if low is None else low, high)

    def outputs(self, scores: np.ndarray) -> np.ndarray:
        """Convert totals to (rows, n_outputs) probabilities or standardised values."""
        if isinstance(self.task, Regression):
            return self.task.encode(self.limited(scores))[:, None]
        return expit(np.outer(scores, np.where(np.arange(2) == self.favoured, 1, -1)))

    def decisions(self, states: np.ndarray) -> np.ndarray:
        return np.where(self.scores(states) > self.cut_off, self.favoured, 1 - self.favoured)

    @cached_property
    def _tested(self) -> Pool:
        return Pool(sorted([*self.pool.atoms, *self.unknown], key=lambda atom: atom.column))

    def explain_rows(self, rows: Rows, contrast: bool = False) -> Explanations:
        if contrast:
            raise InputError(
                "All the rules of a scorecard speak for one side, so a row has no contrast. "
                "`recourse` finds what would turn a decision."
            )
        truth = unpacked(TrueMatrix.of(self._tested, rows).bits, len(rows))
        numbers = self._tested.numbers
        states = self.states(self.schema.kinds, lambda atom: truth[numbers[atom]], len(rows))
        states, chosen = distinct_rows(states)
        firsts = self.ranking[(states[:, self.ranking] == 0).argmax(axis=1)]
        return ScorecardExplanations(
            counts=self,
            numbers=self.numbers[firsts],
            sums=self.sums[firsts],
            consequents=self.outputs(self.scores(states)),
            chosen=chosen,
            intervals=self.intervals,
            rules=tuple(self.listed),
            states=states,
        )

    def firsts(self, covers: np.ndarray, rows: int) -> np.ndarray:
        """Return the index of each row's first reason."""
        return self.ranking[super().firsts(covers[self.ranking], rows)]

    def rule_table(self, rows: Rows, y: np.ndarray | None, unseen: bool | None) -> pd.DataFrame:
        table = super().rule_table(rows, y, unseen)[:-1]
        table.insert(2, "points", table.pop("points"))
        return table

    def heading(self) -> list[str]:
        if isinstance(self.task, Regression):
            start = points_text(self.points[-1], self.decimals, "")
            ends = zip(("below", "above"), self.limits, strict=True)
            limits = (f" A total {side} {n:g} predicts {n:g}." for side, n in ends if n is not None)
            return [
                f"Start from {start}, and add the points of each rule that holds.{''.join(limits)}"
            ]
        favoured, other = (repr(self.task.labels[c]) for c in (self.favoured, 1 - self.favoured))
        by_weight = f", and of {self.weighted_rate:.1%} by weight" if self.weighted_rate else ""
        return [
            f"Start from {self.points[-1]:.3f}, and add the points of each rule that holds.",
            f"A total above {self.cut_off:z.2f} predicts {favoured}, and any other {other}. "
            f"The probability of {favoured} is 1 / (1 + exp(-total)).",
            f"In all, {favoured} is the class of {self.totals[self.favoured]:,.0f} of "
            f"{self.n_training_rows:,} training rows{by_weight}.",
        ]

    def lines(self) -> list[Line]:
        reasons: Any = self.shown_rules
        return [(rule.printed_points, str(rule.rule), f"({rule.grounds})") for rule in reasons]

    def footing(self) -> Iterator[str]:
        if not self.unknown:
            return
        yield "A cell that the card did not learn is unknown, and scores as the average row does:"
        yield from (f"  {' OR '.join(map(str, tests))}" for tests in self.unknown_tests.values())
        yield "With these cells unknown, a rule whose other conditions hold gives these points:"
        for term in self.terms:
            cases = []
            for unknown in range(1, len(term.shares)):
                names = [name for n, name in enumerate(term.parts) if unknown >> n & 1]
                if self.unknown_tests.keys() >= set(names):
                    points = points_text(term.points_without(unknown), self.decimals)
                    cases.append(f"{' and '.join(map(name_text, names))} {points}")
            if cases:
                yield f"  {term.rule}: {'; '.join(cases)}"

    def _term_sql(self, writer: Dialect, term: Term, start: int = 0, unknown: int = 0) -> str:
        """Return SQL for a rule's points, by testing its columns from number `start` onwards."""
        rest = list(term.parts.items())[start:]
        if not rest:
            return writer.value(term.points_without(unknown))
        (name, atoms), branches = rest[0], []
        if self.unknown_tests.keys().isdisjoint(dict(rest)):
            atoms, start = [atom for _, part in rest for atom in part], len(term.parts)
        elif tests := self.unknown_tests.get(name):
            averaged = self._term_sql(writer, term, start + 1, unknown | 2**start)
            branches.append(f"WHEN {' OR '.join(map(writer.condition, tests))} THEN {averaged}")
        passed = self._term_sql(writer, term, start + 1, unknown)
        branches.append(f"WHEN {writer.conjunction(atoms)} THEN {passed}")
        return f"CASE {' '.join(branches)} ELSE 0 END"

    def sql(self, writer: Dialect, probability_of: int | None) -> str:
        total = writer.total(self.points[-1], (self._term_sql(writer, t) for t in self.terms[:-1]))
        if isinstance(self.task, Regression):
            return writer.limited(total, *self.limits)
        if probability_of is not None:
            return f"1 / (1 + EXP({'-' * (probability_of == self.favoured)}{total}))"
        favoured, other = (
            writer.value(self.task.labels[c]) for c in (self.favoured, 1 - self.favoured)
        )
        return f"CASE WHEN {total} > {self.cut_off:z.2f}\n  THEN {favoured} ELSE {other} END"
