"""The score that the search gives a rule for a row. The lowest score wins.

    score = KL(q || p) + max(q) - q[k]                    in regression, (q - p)^2 / 2
          + rarity_penalty / support
          + dissent_penalty * dissents
          + driver_penalty * (weakness(0) if dissents else min(weakness(d) of the atoms))
          + spread_penalty * (0 if dissents else variance)
          + one_way_penalty * (no atom favours k)         0 in regression
          + length_penalty * (number of atoms)
          + idle_penalty * sum(idleness(d))               over tests of cells
          + idle_word_penalty * sum(weakness(d))          over words and phrases
          + weak_word_penalty * sum(1 / ratio^2)          over the same, except stop words
          + stop_word_penalty * sum(1 / ratio^2)          over atoms made only of stop words
          + sum(the user's atom_penalties)

The penalties are fields of `SearchSettings`. q is the backbone's prediction, p the rule's weighted
and smoothed class shares (or its mean), and k its class. A rule dissents if q[k] < max(q). The
variance is that of the backbone's log-odds (or the targets) on the covered rows. An atom's ratio
says how informative it is alone (`settings._likelihood_ratios`), and d is its logit drop. With D
and A the largest max(d, 0) and |d| among the allowed atoms that are true of the row,
weakness(d) = (D - max(d, 0)) / (D + 0.1) and idleness(d) = (A - |d|) / (A + 0.1).

A rule must meet these conditions. An atom is judged given the rule's other atoms (`steps.judge`).

- The rule has at most `max_length` atoms, and a support of at least `min_support`.
- Each atom is true of the row, not banned, and not a part of a negation ("bad" in "not bad").
- Each test of a cell is in one of the `columns` columns with the row's largest |d|.
- Each atom's G statistic exceeds `min_z`^2, or twice that if no atom of its column does so alone.
  For words and the values of high-cardinality categories, it need only exceed 0.
- Each atom's effect is at least `min_effect`, and each word or phrase favours k (raises its share).
- The rule scores lower than `always`, which pays driver_penalty * weakness(0) and no one-way term.

`beam`, `pairs` and `sample` limit which rules are tried and which training rows are counted.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from selor.rules.compiling import kernel_helper, kernel_part
from selor.rules.extensions import RuleCounter
from selor.rules.kernels import ONE
from selor.rules.matrix import TrueMatrix

SPREAD, SUMMARY_HEAD = 3, 4  # where a rule's summary has its variance cost and its first count
_WILSON_Z = 2.0  # a contrast is judged by its class's share, less this many standard errors
_SMALL_DROP = 0.1  # logit drops that differ by much less than this count as equal
_ROWS_AT_ONCE = 1024


class Goal(NamedTuple):
    """The prediction that one row's rule should match, or the class that it should oppose."""

    values: np.ndarray  # the backbone's probabilities or standardised value; empty for a contrast
    opposed: int  # the class that a contrast must not predict, or else -1
    regression: bool
    entropy: float  # of the probabilities
    surest: float  # the largest of them
    dissent: float  # what a rule that `dissents` pays instead of its shortfall and its variance


@kernel_part
def summarise_rule(
    counter: RuleCounter,
    sums: np.ndarray,
    contrast: bool,
    rarity: float,
    spread: float,
    into: np.ndarray,
) -> float:
    """Write the summary of a rule's sums to `into`, and return the rule's support.

    The summary holds the rarity cost, the mean or predicted class, the total, the variance cost and
    each class's count. Counts are class-weighted. Except in a contrast, they and the total are
    smoothed and stored as logarithms.
    """
    weights, prior, logs = counter.weights, counter.prior, counter.logs
    classes, regression = len(weights), len(counter.targets) > 0
    n, weighted, top_count, top = 0.0, 0.0, 0.0, 0
    for c in range(1 if regression else classes):
        n += sums[c]
        weighted += sums[c] * weights[c]
        if sums[c] * weights[c] + prior[c] > top_count:
            top, top_count = c, sums[c] * weights[c] + prior[c]
    if n == 0:
        return n
    into[0], into[1] = rarity / n, sums[1] / n if regression else top
    into[SPREAD] = spread * sums[classes]
    if not regression:
        into[2] = n if contrast else np.log(weighted + 1)
        for c in range(classes):
            count = sums[c] * weights[c]
            if contrast:
                into[SUMMARY_HEAD + c] = count * (n / weighted)
                continue
            index = np.uint32(min(sums[c], logs.shape[1] - 1))  # the last is never cached
            log_count = logs[c, index]
            if not log_count:
                log_count = np.log(count + prior[c])
                logs[c, index] = log_count * (index < logs.shape[1] - 1)
            into[SUMMARY_HEAD + c] = log_count
    return n


@kernel_helper
def goal_of(values: np.ndarray, opposed: int, regression: bool, dissent: float) -> Goal:
    entropy, surest = 0.0, 0.0
    for q in values:
        entropy -= q * np.log(q) if q > 0 and not regression else 0.0
        surest = max(surest, q)
    return Goal(values, opposed, regression, entropy, surest, dissent)


@kernel_part
def rule_loss(summary: np.ndarray, goal: Goal) -> float:
    """Return the loss of a summarised rule, with its rarity cost. The best loss is 0.

    If the row's class were drawn from the goal's values, the loss is what the rule would add to the
    log loss and to the error rate. A contrast has no rarity cost, and its loss is 1 minus Wilson's
    lower bound on the share of its largest class other than the opposed one.
    """
    values, classes = goal.values, len(summary) - SUMMARY_HEAD
    if goal.regression:
        return (values[0] - summary[1]) ** 2 / 2 + summary[0]
    if goal.opposed < 0:
        divergence = summary[2] - goal.entropy
        for c in range(classes):
            divergence -= values[c] * summary[SUMMARY_HEAD + c]
        return divergence + goal.surest - values[np.uint32(summary[1])] + summary[0]
    n, top_count = summary[2], 0.0
    for c in range(classes):
        top_count = max(top_count, summary[SUMMARY_HEAD + c] if c != goal.opposed else 0.0)
    margin = _WILSON_Z * np.sqrt(top_count * (n - top_count) / n + _WILSON_Z**2 / 4)
    return 1 - (top_count + _WILSON_Z**2 / 2 - margin) / (n + _WILSON_Z**2)


@kernel_part
def dissents(summary: np.ndarray, goal: Goal) -> bool:
    """Return whether the rule predicts a class that is not the backbone's likeliest."""
    return len(goal.values) > 1 and goal.values[np.uint32(summary[1])] < goal.surest


class Drivers(NamedTuple):
    """The backbone's logit drops for each row, and the penalties for ignoring them."""

    offsets: np.ndarray  # (rows + 1,) where each row's `sources` and `logit_drops` lie
    sources: np.ndarray
    logit_drops: np.ndarray
    cited: np.ndarray  # (atoms, 2 or more), from `cited_sources`
    negated: np.ndarray  # (atoms, 2), from `negated_atoms`
    driver_penalty: float  # the cost of a rule none of whose atoms drove the backbone
    idle: float  # the cost of each test of a cell that did not move the backbone either way
    idle_word: float  # the cost of each word or phrase that did not support the backbone's decision
    dissent: float  # the cost of a rule for another class than the backbone's


class Prices(NamedTuple):
    """One row's prices. A rule pays the least `shortfalls` of its atoms and of NULL."""

    base: np.ndarray  # (atoms,) the costs that all rows share
    shortfalls: np.ndarray  # (atoms,) the cost of being weaker than the row's strongest driver
    logit_drops: np.ndarray  # (sources,) working space, all 0 between rows


def no_drivers(rows: int, atoms: int) -> Drivers:
    no_drops = np.zeros(rows + 1, np.int64), np.zeros(0, np.int64), np.zeros(0)
    no_citations = np.full((atoms, 2), -1), np.zeros((atoms, 2), np.int64)
    return Drivers(*no_drops, *no_citations, 0.0, 0.0, 0.0, 0.0)


def keep_strongest_columns(
    matrix: TrueMatrix,
    logit_drops: sparse.csr_array,
    cited: np.ndarray,
    allowed: np.ndarray,
    n_columns: int,
) -> TrueMatrix:
    """Return a matrix in which a row satisfies cell tests only in its strongest `n_columns`.

    A column whose atoms are all banned does not count, and one without a logit drop is left out.
    """
    atoms = np.flatnonzero(allowed & (cited[:, 0] >= 0) & (cited[:, 1] < 0))
    sources, source_of_atom = np.unique(cited[atoms, 0], return_inverse=True)
    if len(sources) <= n_columns:
        return matrix
    bits = matrix.bits.copy()
    for first in range(0, len(matrix), _ROWS_AT_ONCE):
        drops = logit_drops[first : first + _ROWS_AT_ONCE]
        drops.resize(drops.shape[0], drops.shape[1] + 1)  # for columns that the backbone ignores
        sizes = np.abs(drops[:, sources].toarray())
        kept = sizes > np.partition(sizes, -n_columns - 1, axis=1)[:, -n_columns - 1, None]
        kept = np.pad(kept, ((0, -len(kept) % 64), (0, 0)))
        words = np.packbits(kept.T.copy(), axis=1, bitorder="little").view("<u8")
        bits[atoms, first // 64 : first // 64 + words.shape[1]] &= words[source_of_atom]
    return replace(matrix, bits=bits)


def prices_of(drivers: Drivers, costs: np.ndarray) -> Prices:
    sources = 1 + max(drivers.cited.max(initial=0), drivers.sources.max(initial=0))
    return Prices(costs, np.empty(len(costs)), np.zeros(sources))


@kernel_part
def _atom_drop(drivers: Drivers, logit_drops: np.ndarray, atom: int) -> float:
    """Return the logit drop of an atom's column, or its words' mean (if negated, their maximum)."""
    cited, words, total, largest = drivers.cited, 0, 0.0, -np.inf
    while words + 1 < cited.shape[1] and cited[atom, words + 1] >= 0:
        words += 1
        drop = logit_drops[cited[atom, words]]
        total, largest = total + drop, max(largest, drop)
    if not words:
        return logit_drops[cited[atom, 0]]
    return largest if drivers.negated[atom, 0] else total / words


@kernel_part
def price_atoms(
    drivers: Drivers, row: int, atoms: np.ndarray, prices: Prices, costs: np.ndarray
) -> None:
    """Write the `prices` and `costs` of the `atoms` that are true of a row.

    Each is measured against the strongest of `atoms`, so a banned driver does not count.
    """
    base, shortfalls, logit_drops = prices
    start, end = drivers.offsets[row], drivers.offsets[row + 1]
    for index in range(start, end):
        logit_drops[drivers.sources[index]] = drivers.logit_drops[index]
    top, largest = 0.0, 0.0
    for atom in atoms:
        drop = _atom_drop(drivers, logit_drops, atom)
        top, largest = max(top, drop), max(largest, abs(drop))
    shortfalls[0] = drivers.driver_penalty * top / (top + _SMALL_DROP)
    for atom in atoms:
        drop = _atom_drop(drivers, logit_drops, atom)
        weakness = (top - max(drop, 0.0)) / (top + _SMALL_DROP)
        shortfalls[atom] = drivers.driver_penalty * weakness
        if drivers.cited[atom, 1] >= 0:
            costs[atom] = base[atom] + drivers.idle_word * weakness
        else:  # a cell may qualify a rule, as in "married, but without a degree"
            idleness = (largest - abs(drop)) / (largest + _SMALL_DROP)
            costs[atom] = base[atom] + drivers.idle * idleness
    for atom in atoms:
        for part in range(2):
            costs[drivers.negated[atom, part]] = np.inf  # NULL's cost is never read
    for index in range(start, end):
        logit_drops[drivers.sources[index]] = 0.0


@kernel_part
def find_true_atoms(by_word: np.ndarray, slot: int, holds: np.ndarray, into: np.ndarray) -> int:
    """Mark in `holds` the atoms that are true of a row, list them in `into`, and count them."""
    words, bit = by_word[slot >> 6], np.uint64(slot & 63)
    for atom in range(len(words)):
        holds[atom] = (words[atom] >> bit) & ONE
    size = 0
    for atom in range(1, len(words)):
        into[size] = atom
        size += holds[atom]
    return size


@kernel_part
def departure(summary: np.ndarray, goal: Goal, shortfall: float) -> float:
    """Return what a rule pays for missing the drivers and for its variance, or for dissenting.

    A dissenting rule gets no credit for drivers, which support another class. It pays nothing for
    variance either, as it may grow into a better rule that covers only some of its rows.
    """
    return goal.dissent if dissents(summary, goal) else shortfall + summary[SPREAD]
