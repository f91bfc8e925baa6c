"""The compiled loops that summarise the rules of a book, and find the best of them for a row."""

import numpy as np

from selor.counted.objective import (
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
from selor.rules.book import RuleBook
from selor.rules.compiling import kernel
from selor.rules.extensions import RuleCounter, count_extensions
from selor.rules.matrix import TrueMatrix
from selor.rules.pool import NULL

_ROWS_A_THREAD = 4096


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
    book: RuleBook,
    summaries: np.ndarray,
    costs: np.ndarray,
    matrix: TrueMatrix,
    goals: np.ndarray,
    drivers: Drivers,
) -> np.ndarray:
    """Return, for each row, the position in the book of the true rule with the lowest score."""
    by_word = matrix.bits.T.copy()  # a row's atoms then lie side by side
    by_word[:, np.isinf(costs)] = 0
    tables = book.rules, *book.index, summaries

    def look_up(rows: slice) -> np.ndarray:
        batch = drivers._replace(offsets=drivers.offsets[rows.start : rows.stop + 1])
        wanted = matrix.slots[rows], goals[rows].astype(np.float64, order="C")
        return _look_up(*tables, batch, prices_of(batch, costs), by_word, *wanted)

    return in_parts(look_up, len(matrix), _ROWS_A_THREAD)


@kernel
def _look_up(
    rules: np.ndarray,
    starts: np.ndarray,
    skips: np.ndarray,
    summaries: np.ndarray,
    drivers: Drivers,
    prices: Prices,
    by_word: np.ndarray,
    slots: np.ndarray,
    goals: np.ndarray,
) -> np.ndarray:
    costs, shortfalls, best = prices.base.copy(), prices.shortfalls, np.zeros(len(slots), np.int64)
    holds, true_atoms = np.empty(len(costs), np.bool_), np.empty(len(costs), np.uint32)
    for row in range(len(slots)):
        atoms = true_atoms[: find_true_atoms(by_word, slots[row], holds, true_atoms)]
        price_atoms(drivers, row, atoms, prices, costs)
        holds[NULL], costs[NULL] = True, 0.0
        goal = goal_of(goals[row], -1, goals.shape[1] == 1, shortfalls[NULL] + drivers.dissent)
        lowest = rule_loss(summaries[0], goal) + departure(summaries[0], goal, shortfalls[NULL])
        for first in atoms:
            r = starts[first]
            while r < starts[first + 1]:
                paid, shortfall, i = 0.0, shortfalls[NULL], 0
                # No loss is negative, so rules that start with too costly atoms can be skipped.
                while (
                    i < rules.shape[1] and holds[rules[r, i]] and paid + costs[rules[r, i]] < lowest
                ):
                    paid, shortfall = (
                        paid + costs[rules[r, i]],
                        min(shortfall, shortfalls[rules[r, i]]),
                    )
                    i += 1
                if i < rules.shape[1]:
                    r = skips[r, i]
                    continue
                score = (
                    rule_loss(summaries[r], goal) + paid + departure(summaries[r], goal, shortfall)
                )
                if score < lowest:
                    lowest, best[row] = score, r
                r += 1
    return best
