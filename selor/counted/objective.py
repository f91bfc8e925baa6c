"""What an atom costs in one row, by how far its column or words drove the backbone there.

How the rule search judges sums: against a row's goal, and against those of a shorter rule.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from selor.rules.compiling import kernel_helper, kernel_part
from selor.rules.extensions import Counter
from selor.rules.matrix import TrueMatrix

_CAUTION = 2.0  # a contrast is judged by its share this many standard errors down
SPREAD, SUMMARY_HEAD = 3, 4  # places in the summary of a rule


_ROWS_AT_ONCE = 1024
_SLIGHT = 0.1  # logit drops that differ by much less than this are alike


class Goal(NamedTuple):
    """What one row's rule should say."""

    values: (
        np.ndarray
    )  # the backbone's class probabilities or standardised value; none for a contrast
    opposed: int  # the class that a contrast must not predict, or else -1
    regression: bool
    entropy: float  # of the probabilities
    surest: float  # the largest of them
    dissent: float  # the cost of a rule that `dissents`, in the place of its shortfall


@kernel_part
def summarise_rule(
    counter: Counter,
    sums: np.ndarray,
    contrast: bool,
    rarity: float,
    spread: float,
    into: np.ndarray,
) -> float:
    """Write `into` what `rule_loss` needs of a rule's sums, and return its support.

    That is the cost of its rarity; its mean or the class that it predicts; its total; the cost of
    its variance; and each class's count. The total and the counts go by the classes' weights, and
    are smoothed and as logs, but for a contrast.
    """
    weights, prior, logs = counter.weights, counter.prior, counter.logs
    classes, regression = len(weights), len(counter.targets) > 0
    n, weighed, most, top = 0.0, 0.0, 0.0, 0
    for c in range(1 if regression else classes):
        n += sums[c]
        weighed += sums[c] * weights[c]
        if sums[c] * weights[c] + prior[c] > most:
            top, most = c, sums[c] * weights[c] + prior[c]
    if n == 0:
        return n
    into[0], into[1] = rarity / n, sums[1] / n if regression else top
    into[SPREAD] = spread * sums[classes]
    if not regression:
        into[2] = n if contrast else np.log(weighed + 1)
        for c in range(classes):
            count = sums[c] * weights[c]
            if contrast:
                into[SUMMARY_HEAD + c] = count * (n / weighed)
                continue
            place = np.uint32(min(sums[c], logs.shape[1] - 1))  # the last stays unknown
            known = logs[c, place]
            if not known:
                known = np.log(count + prior[c])
                logs[c, place] = known * (place < logs.shape[1] - 1)
            into[SUMMARY_HEAD + c] = known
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
    """How badly a summarised rule serves: 0 at best.

    With an opposed class, a rule serves by being sure of another. Otherwise it serves by matching
    the goal's values: were the row's class drawn from those, the loss is what the rule would add
    to the log loss and to the chance of an error.
    """
    values, classes = goal.values, len(summary) - SUMMARY_HEAD
    if goal.regression:
        return (values[0] - summary[1]) ** 2 / 2 + summary[0]
    if goal.opposed < 0:
        divergence = summary[2] - goal.entropy
        for c in range(classes):
            divergence -= values[c] * summary[SUMMARY_HEAD + c]
        return divergence + goal.surest - values[np.uint32(summary[1])] + summary[0]
    n, most = summary[2], 0.0
    for c in range(classes):
        most = max(most, summary[SUMMARY_HEAD + c] if c != goal.opposed else 0.0)
    spread = _CAUTION * np.sqrt(most * (n - most) / n + _CAUTION**2 / 4)
    return 1 - (most + _CAUTION**2 / 2 - spread) / (n + _CAUTION**2)  # Wilson's lower end


@kernel_part
def dissents(summary: np.ndarray, goal: Goal) -> bool:
    """Whether a summarised rule predicts a class that the backbone finds less likely than another."""
    return len(goal.values) > 1 and goal.values[np.uint32(summary[1])] < goal.surest


class Drivers(NamedTuple):
    """The backbone's logit drops for each row, and the prices of departing from it."""

    offsets: np.ndarray  # (rows + 1,) where each row's `sources` and `logit_drops` lie
    sources: np.ndarray
    logit_drops: np.ndarray
    cited: np.ndarray  # (atoms, 2 or more), from `cited_sources`
    negated: np.ndarray  # (atoms, 2), from `negated_atoms`
    undriven: float  # the cost of a rule none of whose atoms drove the backbone
    idle: float  # that of each atom that did not move the backbone either way
    idle_word: float  # that of each word or phrase that did not speak for its decision
    dissent: float  # that of a rule for another class than the backbone's


class Prices(NamedTuple):
    """One row's prices. A rule pays the least `shortfalls` of its atoms and of NULL."""

    base: np.ndarray  # (atoms,) the costs that all rows share
    shortfalls: np.ndarray  # (atoms,) for being weaker than the strongest
    logit_drops: np.ndarray  # (sources,) working space, all 0 between rows


def no_drivers(rows: int, atoms: int) -> Drivers:
    logit_drops = np.zeros(rows + 1, np.int64), np.zeros(0, np.int64), np.zeros(0)
    nothing = np.full((atoms, 2), -1), np.zeros((atoms, 2), np.int64)
    return Drivers(*logit_drops, *nothing, 0.0, 0.0, 0.0, 0.0)


def in_leading_columns(
    matrix: TrueMatrix,
    logit_drops: sparse.csr_array,
    cited: np.ndarray,
    allowed: np.ndarray,
    most: int,
) -> TrueMatrix:
    """The matrix in which a row satisfies tests of cells only in its `most` strongest columns.

    A column whose atoms are all banned takes no place, and one without a logit drop is left out.
    """
    atoms = np.flatnonzero(allowed & (cited[:, 0] >= 0) & (cited[:, 1] < 0))
    sources, places = np.unique(cited[atoms, 0], return_inverse=True)
    if len(sources) <= most:
        return matrix
    bits = matrix.bits.copy()
    for first in range(0, len(matrix), _ROWS_AT_ONCE):
        own = logit_drops[first : first + _ROWS_AT_ONCE]
        own.resize(own.shape[0], own.shape[1] + 1)  # for columns that the backbone does not read
        sizes = np.abs(own[:, sources].toarray())
        kept = sizes > np.partition(sizes, -most - 1, axis=1)[:, -most - 1, None]
        kept = np.pad(kept, ((0, -len(kept) % 64), (0, 0)))
        words = np.packbits(kept.T.copy(), axis=1, bitorder="little").view("<u8")
        bits[atoms, first // 64 : first // 64 + words.shape[1]] &= words[places]
    return replace(matrix, bits=bits)


def prices_of(drivers: Drivers, costs: np.ndarray) -> Prices:
    sources = 1 + max(drivers.cited.max(initial=0), drivers.sources.max(initial=0))
    return Prices(costs, np.empty(len(costs)), np.zeros(sources))


@kernel_part
def _strength(drivers: Drivers, logit_drops: np.ndarray, atom: int) -> float:
    """The logit drop of its column, or the mean of its words'. A negation has their largest."""
    cited, words, total, most = drivers.cited, 0, 0.0, -np.inf
    while words + 1 < cited.shape[1] and cited[atom, words + 1] >= 0:
        words += 1
        total, most = (
            total + logit_drops[cited[atom, words]],
            max(most, logit_drops[cited[atom, words]]),
        )
    if not words:
        return logit_drops[cited[atom, 0]]
    return most if drivers.negated[atom, 0] else total / words


@kernel_part
def price_atoms(
    drivers: Drivers, row: int, atoms: np.ndarray, prices: Prices, costs: np.ndarray
) -> None:
    """Write the `prices` and `costs` of the row's `atoms`.

    They are measured against the strongest of `atoms`, so a banned driver does not count.
    """
    base, shortfalls, logit_drops = prices
    start, end = drivers.offsets[row], drivers.offsets[row + 1]
    for place in range(start, end):
        logit_drops[drivers.sources[place]] = drivers.logit_drops[place]
    top, largest = 0.0, 0.0
    for atom in atoms:
        strength = _strength(drivers, logit_drops, atom)
        top, largest = max(top, strength), max(largest, abs(strength))
    shortfalls[0] = drivers.undriven * top / (top + _SLIGHT)
    for atom in atoms:
        strength = _strength(drivers, logit_drops, atom)
        weaker = (top - max(strength, 0.0)) / (top + _SLIGHT)
        shortfalls[atom] = drivers.undriven * weaker
        if drivers.cited[atom, 1] >= 0:
            costs[atom] = base[atom] + drivers.idle_word * weaker
        else:  # a cell may qualify a rule, as in "married, but without a degree"
            idle = (largest - abs(strength)) / (largest + _SLIGHT)
            costs[atom] = base[atom] + drivers.idle * idle
    for atom in atoms:
        for part in range(2):
            costs[drivers.negated[atom, part]] = np.inf  # that of NULL is never read
    for place in range(start, end):
        logit_drops[drivers.sources[place]] = 0.0
