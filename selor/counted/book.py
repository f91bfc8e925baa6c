"""The compiled loops that summarise the rules of a book, and find the best of them for a row."""

from typing import NamedTuple

import numpy as np

from selor.counted.objective import (
    SPREAD,
    SUMMARY_HEAD,
    Drivers,
    Prices,
    departure,
    find_true_atoms,
    goal_of,
    price_atoms,
    prices_of,
    rule_loss,
    summarise_rule,
)
from selor.counted.steps import BACKED, REFUSED, Criteria, judge
from selor.data.threads import in_parts
from selor.rules.compiling import kernel, kernel_helper
from selor.rules.extensions import RuleCounter, count_extensions
from selor.rules.kernels import ONE, lowest_bit
from selor.rules.matrix import TrueMatrix
from selor.rules.pool import NULL

_ROWS_A_THREAD = 4096


class BookIndex(NamedTuple):
    """A book's rules in ascending order of their floor, the least score that any row gives them."""

    rules: np.ndarray  # unsigned, which compiled loops index faster
    summaries: np.ndarray  # from `summarise_rules`, in single precision to halve their size
    floors: np.ndarray

    @classmethod
    def of(
        cls, rules: np.ndarray, summaries: np.ndarray, costs: np.ndarray, dissent: float
    ) -> "BookIndex":
        summaries = summaries.astype(np.float32)
        floors = np.where(rules == NULL, 0, costs[rules]).sum(axis=1) + summaries[:, 0]
        floors += summaries[:, SPREAD].clip(max=dissent)
        order = np.argsort(floors, kind="stable")
        return cls(rules[order].astype(np.uint32), summaries[order], floors[order])


def summarise_rules(
    counter: RuleCounter, criteria: Criteria, rules: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each rule's `summarise_rule`, and whether the search would accept the rule."""
    summaries = np.zeros((len(rules), SUMMARY_HEAD + len(counter.weights)))
    accepted = np.zeros(len(rules), np.bool_)
    _summarise(counter, criteria, np.ascontiguousarray(rules), summaries, accepted)
    return summaries, accepted


@kernel
def _summarise(
    counter: RuleCounter,
    criteria: Criteria,
    rules: np.ndarray,
    summaries: np.ndarray,
    accepted: np.ndarray,
) -> None:
    sums, null = np.empty((1, counter.sums.shape[1])), np.zeros(1, np.int64)
    others = np.zeros(rules.shape[1], np.int64)
    for r in range(len(rules)):
        count_extensions(counter, rules[r], null, sums)
        support = summarise_rule(
            counter, sums[0], False, criteria.rarity, criteria.spread, summaries[r]
        )
        accepted[r] = support >= max(1, criteria.min_support)
        if accepted[r] and rules[r, 0]:
            for i in range(1, rules.shape[1]):
                others[i - 1] = rules[r, i]
            verdict = judge(counter, criteria, others, rules[r, 0])
            accepted[r] = verdict != REFUSED
            summaries[r, 0] += criteria.one_way * (verdict != BACKED)


def best_in_book(
    index: BookIndex,
    costs: np.ndarray,
    matrix: TrueMatrix,
    goals: np.ndarray,
    drivers: Drivers,
) -> np.ndarray:
    """Return (rows, length) atom numbers: for each row, the true rule with the lowest score."""
    by_word = matrix.bits.T.copy()  # a row's atoms then lie side by side
    by_word[:, np.isinf(costs)] = 0

    def look_up(rows: slice) -> np.ndarray:
        batch = drivers._replace(offsets=drivers.offsets[rows.start : rows.stop + 1])
        wanted = matrix.slots[rows], goals[rows].astype(np.float64, order="C")
        return _look_up(*index, batch, prices_of(batch, costs), by_word, *wanted)

    return index.rules[in_parts(look_up, len(matrix), _ROWS_A_THREAD)].astype(np.int64)


@kernel_helper
def _list_true_rules(
    rules: np.ndarray, words: np.ndarray, into: np.ndarray, sizes: np.ndarray
) -> None:
    """List the rules that hold for each of 64 rows. `words` has one bit a row for each atom."""
    sizes[:] = 0
    for r in range(len(rules)):
        cover = words[NULL]
        for i in range(rules.shape[1]):
            cover &= words[rules[r, i]]
        while cover:
            bit = np.uint32(lowest_bit(cover))
            into[bit, sizes[bit]] = r
            sizes[bit] += 1
            cover &= cover - ONE


@kernel
def _look_up(
    rules: np.ndarray,
    summaries: np.ndarray,
    floors: np.ndarray,
    drivers: Drivers,
    prices: Prices,
    by_word: np.ndarray,
    slots: np.ndarray,
    goals: np.ndarray,
) -> np.ndarray:
    costs, shortfalls, best = prices.base.copy(), prices.shortfalls, np.zeros(len(slots), np.int64)
    holds, true_atoms = np.empty(len(costs), np.bool_), np.empty(len(costs), np.uint32)
    true_rules, sizes = np.empty((64, len(rules)), np.uint32), np.empty(64, np.uint32)
    for row in range(len(slots)):
        word, bit = divmod(slots[row], 64)
        if row == 0 or word != slots[row - 1] // 64:
            _list_true_rules(rules, by_word[word], true_rules, sizes)
        atoms = true_atoms[: find_true_atoms(by_word, slots[row], holds, true_atoms)]
        price_atoms(drivers, row, atoms, prices, costs)
        costs[NULL] = 0.0
        goal = goal_of(goals[row], -1, goals.shape[1] == 1, shortfalls[NULL] + drivers.dissent)
        lowest = np.inf
        for r in true_rules[bit, : sizes[bit]]:
            if floors[r] >= lowest:
                break
            paid, shortfall = 0.0, shortfalls[NULL]
            for i in range(rules.shape[1]):
                paid += costs[rules[r, i]]
                shortfall = min(shortfall, shortfalls[rules[r, i]])
            if paid < lowest:  # no other part of the score is negative
                summary = summaries[r]
                score = paid + rule_loss(summary, goal) + departure(summary, goal, shortfall)
                if score < lowest:
                    lowest, best[row] = score, r
    return best
