"""Lists as the search holds them: with the rows that each rule decides, and their loss."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from selor.lists import kernels
from selor.lists.bins import Binned, Test
from selor.lists.loss import Loss


@dataclass(frozen=True, eq=False)
class CandidateRule:
    tests: tuple[Test, ...]
    cover: np.ndarray  # (words,)
    price: float
    penalty: float  # the user's, for each real row that it decides


@dataclass(frozen=True)
class CandidateList:
    """Its last rule has no tests."""

    rules: tuple[CandidateRule, ...]
    covers: np.ndarray  # (rules, words)
    reach: np.ndarray  # (rules, words) the rows that no earlier rule decides
    decided: np.ndarray  # (rules, words)
    firsts: np.ndarray  # (rows,) the rule that decides each row
    sums: np.ndarray  # (rules, stats)
    losses: np.ndarray  # (rules, outcomes)
    costs: np.ndarray  # (rules,) prices and penalties
    total: float


@dataclass(frozen=True)
class Problem:
    """The rows to fit, and what a rule must meet and pay."""

    binned: Binned
    stats: np.ndarray  # (rows, stats), as `Loss.stats` has them
    loss: Loss
    max_length: int
    min_support: float
    atom_price: float
    member_price: float  # for each category of a set, after the first
    flagged: int = -1  # the class that needs reasons, if there is one
    closing_price: float = 0.0  # for leaving that class to the closing "always"

    def rows_of(self, tests: Sequence[Test], among: np.ndarray) -> np.ndarray:
        return reduce(np.bitwise_and, map(self.binned.cover, tests), among)

    def rule(self, tests: Sequence[Test]) -> CandidateRule:
        members = sum(len(test.named) - 1 for test in tests)
        price = self.atom_price * len(tests) + self.member_price * members
        cover = self.rows_of(tests, self.binned.everyone)
        return CandidateRule(tuple(tests), cover, price, self.binned.bins.penalty(tests))

    def candidate(
        self, rules: Sequence[CandidateRule], similar: CandidateList | None = None
    ) -> CandidateList:
        """The list of these rules, less any that would leave one too few real rows.

        With a `similar` list, only the rows that change hands are summed.
        """
        covers = np.array([rule.cover for rule in rules])
        decided, sums = np.zeros_like(covers), np.zeros((len(rules), self.stats.shape[1]))
        firsts = np.zeros(len(self.stats), np.uint32)
        if similar:
            places = {rule: place for place, rule in enumerate(rules)}
            moved = np.array([places.get(rule, -1) for rule in similar.rules])
            kept = moved >= 0
            decided[moved[kept]], sums[moved[kept]] = similar.decided[kept], similar.sums[kept]
            firsts = moved.astype(np.uint32).take(similar.firsts)
        reach = kernels.decide(covers, self.stats, firsts, decided, sums)
        losses = self.loss.of_rules(sums)
        prices, penalties = np.array([(rule.price, rule.penalty) for rule in rules]).T
        costs = prices + penalties * sums[:, -1]
        total = float((self.loss.soft(sums) * losses).sum() + costs.sum())
        if len(rules) > 1 and self.loss.true(sums[-1]).argmax() == self.flagged:
            total += self.closing_price
        found = CandidateList(
            tuple(rules), covers, reach, decided, firsts, sums, losses, costs, total
        )
        weak = sums[:, -1] < self.min_support
        if weak.any() and len(rules) > 1:
            return self.without(found, min(int(weak.argmax()), len(rules) - 2))
        return found

    def without(self, candidate: CandidateList, place: int) -> CandidateList:
        return self.candidate(candidate.rules[:place] + candidate.rules[place + 1 :], candidate)

    def inserted(
        self, candidate: CandidateList, place: int, tests: Sequence[Test]
    ) -> CandidateList:
        return self.candidate(
            [*candidate.rules[:place], self.rule(tests), *candidate.rules[place:]], candidate
        )

    def poorest(self, candidate: CandidateList) -> int:
        """The place of the rule that would be missed least."""
        worths = kernels.worths(candidate.covers, candidate.firsts, self.stats, candidate.losses)
        return int((worths - candidate.costs)[:-1].argmin())

    def placings(
        self, candidate: CandidateList, tests: Sequence[Test]
    ) -> tuple[np.ndarray, np.ndarray]:
        """For a new rule above each old one, the change in the loss and the sums of its rows."""
        rows = self.rows_of(tests, self.binned.everyone)
        taken = kernels.sums_by_rule(rows, candidate.firsts, self.stats, len(candidate.rules))
        own = taken[::-1].cumsum(axis=0)[::-1]
        before, after, new = self.loss.totals(
            np.array([candidate.sums, candidate.sums - taken, own])
        )
        changes = (after - before)[::-1].cumsum()[::-1] + new
        return np.where(own[:, -1] < self.min_support, np.inf, changes), own
