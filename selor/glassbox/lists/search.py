"""Annealing over ordered lists. A step writes a new rule, or takes one out and rewrites it.

A rule is written for a fixed consequent. Each row then has a gain or a loss from joining it, and
one histogram finds the best next test. The list's exact loss decides whether the step is kept.

Lists as the search holds them: with the rows that each rule decides, and their loss.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from selor.glassbox.bins import ORDERED, Binned, BinTest, histogram
from selor.glassbox.lists import kernels
from selor.glassbox.lists.distillation import Loss

_GLANCE = 4096  # rows, which are enough to choose a test that will be looked at again
_FEATURE_SHARE = 0.7  # that a growing rule chooses from
_SWEEPS = 2  # over a rule's tests, each replaced by the best beside the others
_SEED_ROWS = 32
_HEAT = 0.5  # at first, in prices of an atom


@dataclass(frozen=True, eq=False)
class CandidateRule:
    tests: tuple[BinTest, ...]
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

    def rows_of(self, tests: Sequence[BinTest], among: np.ndarray) -> np.ndarray:
        return reduce(np.bitwise_and, map(self.binned.cover, tests), among)

    def rule(self, tests: Sequence[BinTest]) -> CandidateRule:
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
        self, candidate: CandidateList, place: int, tests: Sequence[BinTest]
    ) -> CandidateList:
        return self.candidate(
            [*candidate.rules[:place], self.rule(tests), *candidate.rules[place:]], candidate
        )

    def poorest(self, candidate: CandidateList) -> int:
        """The place of the rule that would be missed least."""
        worths = kernels.worths(candidate.covers, candidate.firsts, self.stats, candidate.losses)
        return int((worths - candidate.costs)[:-1].argmin())

    def placings(
        self, candidate: CandidateList, tests: Sequence[BinTest]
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


@dataclass(frozen=True)
class Search:
    problem: Problem
    rng: np.random.Generator

    def improved(self, candidate: CandidateList, size: int, steps: int) -> CandidateList:
        """The best list of at most `size` rules that so many steps come upon."""
        best = candidate
        for step in range(steps):
            rules = len(candidate.rules)
            if rules == 1 or self.rng.random() < (0.7 if rules < size else 0.4):
                found = self._with_new_rule(candidate) or candidate
            else:
                found = self._rewritten(candidate, int(self.rng.integers(rules - 1)))
            if len(found.rules) > size:
                found = self.problem.without(found, self.problem.poorest(found))
            heat = _HEAT * self.problem.atom_price * (1 - step / steps)
            if found.total < candidate.total + heat * self.rng.exponential():
                candidate = found
                best = candidate if candidate.total < best.total else best
        return best

    def _with_new_rule(self, candidate: CandidateList) -> CandidateList | None:
        """A rule for rows like one that the list serves badly."""
        loss, rng = self.problem.loss, self.rng
        rows = rng.integers(len(candidate.firsts), size=_SEED_ROWS)
        soft = loss.soft(self.problem.stats[rows]).astype(np.float64)
        regrets = (soft * (candidate.losses[candidate.firsts[rows]] - loss.of_saying(soft))).sum(1)
        seed = (regrets / rng.exponential(size=len(rows))).argmax()
        first = int(candidate.firsts[rows[seed]])
        ends = np.array([soft[seed], loss.soft(candidate.sums[first])])
        share = rng.uniform(0.4, 1)
        aim = np.array([share, 1 - share]) @ (ends / loss.weights(ends).clip(1e-9))
        tests = self._some(candidate.rules[first].tests) if rng.random() < 0.5 else []
        place = first if rng.random() < 0.5 else int(rng.integers(first + 1))
        return self._written(candidate, tests, place, loss.of_saying(aim))

    def _rewritten(self, candidate: CandidateList, place: int) -> CandidateList:
        """The list with one rule written anew from its own tests, or without it."""
        rest, own = self.problem.without(candidate, place), candidate.rules[place].tests
        tests = self._some(own) if self.rng.random() < 0.5 else list(own)
        losses = self.problem.loss.of_saying(self.problem.loss.soft(candidate.sums[place]))
        found = self._written(rest, tests, min(place, len(rest.rules) - 1), losses)
        return found if found and found.total < rest.total else rest

    def _some(self, tests: Sequence[BinTest]) -> list[BinTest]:
        count = min(self.rng.binomial(len(tests), 0.5), self.problem.max_length - 1)
        return [tests[place] for place in self.rng.permutation(len(tests))[:count]]

    def _written(
        self, candidate: CandidateList, tests: list[BinTest], place: int, losses: np.ndarray
    ) -> CandidateList | None:
        """The list with one more rule, begun from these tests, place and outcomes' losses."""
        problem, patience = self.problem, self.rng.uniform(0.3, 1)
        while (room := problem.max_length - len(tests)) > 0:
            if not self._extend(candidate, tests, place, losses, patience if room > 1 else 0.0):
                break
        settled: set[BinTest] = set()
        for sweep in range(_SWEEPS + 1):
            changes, sums = problem.placings(candidate, tests)
            if not tests or changes[0] == np.inf:
                return None
            ties = np.flatnonzero(changes <= changes.min() + 1e-4 * problem.atom_price)
            place = int(ties[self.rng.integers(len(ties))])
            if sweep == _SWEEPS or settled == set(tests):
                break
            losses, settled = problem.loss.of_saying(problem.loss.soft(sums[place])), set(tests)
            for _ in range(len(tests)):
                del tests[0]
                self._extend(candidate, tests, place, losses)
            if len(tests) < problem.max_length:
                self._extend(candidate, tests, place, losses)
        return problem.inserted(candidate, place, tests)

    def _extend(
        self,
        candidate: CandidateList,
        tests: list[BinTest],
        place: int,
        losses: np.ndarray,
        patience: float = 0.0,
    ) -> bool:
        """Append the best test, if one is worth its price. See `histogram` for patience."""
        problem, bins, by_row = self.problem, self.problem.binned.bins, self.problem.binned.by_row
        rows, stride = problem.rows_of(tests, candidate.reach[place]), 1
        offered = np.ones(len(bins.kinds), dtype=bool)
        if patience:
            offered = self.rng.random(len(offered)) < _FEATURE_SHARE
            if (stride := max(1, int(np.bitwise_count(rows).sum()) // _GLANCE)) > 1:
                rows = rows * (np.arange(len(rows)) % stride == self.rng.integers(stride))
        for test in tests:  # two thresholds make a range, but two sets only a smaller set
            offered[test.feature] &= bins.kinds[test.feature] == ORDERED
        sums = np.zeros((len(bins.names) + 1, 2))
        gains = candidate.firsts, problem.stats, candidate.losses - losses
        histogram(sums, rows, *gains, patience, by_row.ids, by_row.offsets)
        sums *= stride
        limits = float(problem.min_support), problem.member_price
        named = np.zeros(len(sums), dtype=bool)
        gain, feature, side = kernels.best_test(
            sums, offered, bins.kinds, bins.starts, bins.penalties, *limits, named
        )
        if gain <= (sums[-1, 0] + problem.atom_price if tests else -np.inf):
            return False
        tests.append(BinTest(feature, side, tuple(named.nonzero()[0].tolist())))
        return True
