"""Search for a rule list by simulated annealing. Each step adds, rewrites or removes a rule.

A rule is grown for a fixed consequent. Each row then gains or loses a known amount by joining it,
so one histogram finds the best next test. The list's exact loss decides if the step is kept.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from selor.glassbox.bins import ORDERED, Binned, BinTest, histogram
from selor.glassbox.lists import kernels
from selor.glassbox.lists.distillation import Loss

_SAMPLE_ROWS = 4096  # enough rows to choose a test that will be revised later
_FEATURE_SHARE = 0.7  # the random share of features that a growing rule chooses from
_SWEEPS = 2  # passes that replace each of a rule's tests with the best given the others
_SEED_ROWS = 32
_START_TEMPERATURE = 0.5  # the first temperature, in units of an atom's price


@dataclass(frozen=True, eq=False)
class CandidateRule:
    tests: tuple[BinTest, ...]
    cover: np.ndarray  # (words,)
    price: float
    penalty: float  # the user's atom penalties, paid for each real row that the rule decides


@dataclass(frozen=True)
class CandidateList:
    """A list during the search, with each rule's rows and loss. The last rule has no tests."""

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
    """The rows to fit, and the limits and prices that apply to rules."""

    binned: Binned
    stats: np.ndarray  # (rows, stats), see `Loss.stats`
    loss: Loss
    max_length: int
    min_support: float
    atom_price: float
    member_price: float  # for each category of a set, after the first
    flagged: int = -1  # the class that needs reasons, if there is one
    closing_price: float = 0.0  # paid if the closing "always" predicts that class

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
        """Evaluate a list of these rules, dropping rules until each decides enough real rows.

        Given a `similar` list, only the rows that change rule are summed again.
        """
        covers = np.array([rule.cover for rule in rules])
        decided, sums = np.zeros_like(covers), np.zeros((len(rules), self.stats.shape[1]))
        firsts = np.zeros(len(self.stats), np.uint32)
        if similar:
            indices = {rule: index for index, rule in enumerate(rules)}
            moved = np.array([indices.get(rule, -1) for rule in similar.rules])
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
        new = CandidateList(
            tuple(rules), covers, reach, decided, firsts, sums, losses, costs, total
        )
        too_small = sums[:, -1] < self.min_support
        if too_small.any() and len(rules) > 1:
            return self.without(new, min(int(too_small.argmax()), len(rules) - 2))
        return new

    def without(self, candidate: CandidateList, index: int) -> CandidateList:
        return self.candidate(candidate.rules[:index] + candidate.rules[index + 1 :], candidate)

    def inserted(
        self, candidate: CandidateList, index: int, tests: Sequence[BinTest]
    ) -> CandidateList:
        return self.candidate(
            [*candidate.rules[:index], self.rule(tests), *candidate.rules[index:]], candidate
        )

    def poorest(self, candidate: CandidateList) -> int:
        """Return the index of the rule whose removal would cost least."""
        worths = kernels.worths(candidate.covers, candidate.firsts, self.stats, candidate.losses)
        return int((worths - candidate.costs)[:-1].argmin())

    def placings(
        self, candidate: CandidateList, tests: Sequence[BinTest]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the change in loss, and a new rule's sums, for each index it could be put at."""
        rows = self.rows_of(tests, self.binned.everyone)
        taken = kernels.sums_by_rule(rows, candidate.firsts, self.stats, len(candidate.rules))
        new_sums = taken[::-1].cumsum(axis=0)[::-1]
        before, after, added = self.loss.totals(
            np.array([candidate.sums, candidate.sums - taken, new_sums])
        )
        changes = (after - before)[::-1].cumsum()[::-1] + added
        return np.where(new_sums[:, -1] < self.min_support, np.inf, changes), new_sums


@dataclass(frozen=True)
class Search:
    problem: Problem
    rng: np.random.Generator

    def improved(self, candidate: CandidateList, size: int, steps: int) -> CandidateList:
        """Anneal for `steps` steps, and return the best list of at most `size` rules."""
        best = candidate
        for step in range(steps):
            n_rules = len(candidate.rules)
            if n_rules == 1 or self.rng.random() < (0.7 if n_rules < size else 0.4):
                proposal = self._with_new_rule(candidate) or candidate
            else:
                proposal = self._rewritten(candidate, int(self.rng.integers(n_rules - 1)))
            if len(proposal.rules) > size:
                proposal = self.problem.without(proposal, self.problem.poorest(proposal))
            temperature = _START_TEMPERATURE * self.problem.atom_price * (1 - step / steps)
            if proposal.total < candidate.total + temperature * self.rng.exponential():
                candidate = proposal
                best = candidate if candidate.total < best.total else best
        return best

    def _with_new_rule(self, candidate: CandidateList) -> CandidateList | None:
        """Add a rule for rows that are similar to one that the list predicts badly."""
        loss, rng = self.problem.loss, self.rng
        rows = rng.integers(len(candidate.firsts), size=_SEED_ROWS)
        soft = loss.soft(self.problem.stats[rows]).astype(np.float64)
        regrets = (
            soft * (candidate.losses[candidate.firsts[rows]] - loss.outcome_losses(soft))
        ).sum(1)
        seed = (regrets / rng.exponential(size=len(rows))).argmax()
        first = int(candidate.firsts[rows[seed]])
        ends = np.array([soft[seed], loss.soft(candidate.sums[first])])
        share = rng.uniform(0.4, 1)
        consequent = np.array([share, 1 - share]) @ (ends / loss.weights(ends).clip(1e-9))
        tests = self._random_subset(candidate.rules[first].tests) if rng.random() < 0.5 else []
        index = first if rng.random() < 0.5 else int(rng.integers(first + 1))
        return self._with_grown_rule(candidate, tests, index, loss.outcome_losses(consequent))

    def _rewritten(self, candidate: CandidateList, index: int) -> CandidateList:
        """Regrow one rule from some of its tests, or drop it if the list is better without it."""
        rest, old_tests = self.problem.without(candidate, index), candidate.rules[index].tests
        tests = self._random_subset(old_tests) if self.rng.random() < 0.5 else list(old_tests)
        losses = self.problem.loss.outcome_losses(self.problem.loss.soft(candidate.sums[index]))
        regrown = self._with_grown_rule(rest, tests, min(index, len(rest.rules) - 1), losses)
        return regrown if regrown and regrown.total < rest.total else rest

    def _random_subset(self, tests: Sequence[BinTest]) -> list[BinTest]:
        count = min(self.rng.binomial(len(tests), 0.5), self.problem.max_length - 1)
        return [tests[index] for index in self.rng.permutation(len(tests))[:count]]

    def _with_grown_rule(
        self, candidate: CandidateList, tests: list[BinTest], index: int, losses: np.ndarray
    ) -> CandidateList | None:
        """Grow a rule from these tests, index and outcome losses, and return the list with it."""
        problem, patience = self.problem, self.rng.uniform(0.3, 1)
        while (room := problem.max_length - len(tests)) > 0:
            if not self._extend(candidate, tests, index, losses, patience if room > 1 else 0.0):
                break
        settled: set[BinTest] = set()
        for sweep in range(_SWEEPS + 1):
            changes, sums = problem.placings(candidate, tests)
            if not tests or changes[0] == np.inf:
                return None
            ties = np.flatnonzero(changes <= changes.min() + 1e-4 * problem.atom_price)
            index = int(ties[self.rng.integers(len(ties))])
            if sweep == _SWEEPS or settled == set(tests):
                break
            losses, settled = (
                problem.loss.outcome_losses(problem.loss.soft(sums[index])),
                set(tests),
            )
            for _ in range(len(tests)):
                del tests[0]
                self._extend(candidate, tests, index, losses)
            if len(tests) < problem.max_length:
                self._extend(candidate, tests, index, losses)
        return problem.inserted(candidate, index, tests)

    def _extend(
        self,
        candidate: CandidateList,
        tests: list[BinTest],
        index: int,
        losses: np.ndarray,
        patience: float = 0.0,
    ) -> bool:
        """Append the best test if it is worth its price. See `histogram` for `patience`."""
        problem, bins, by_row = self.problem, self.problem.binned.bins, self.problem.binned.by_row
        rows, stride = problem.rows_of(tests, candidate.reach[index]), 1
        offered = np.ones(len(bins.kinds), dtype=bool)
        if patience:
            offered = self.rng.random(len(offered)) < _FEATURE_SHARE
            if (stride := max(1, int(np.bitwise_count(rows).sum()) // _SAMPLE_ROWS)) > 1:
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
