"""The steps of the rule search, each of which adds one atom to a rule.

A step's counts and significance do not depend on the row, so they are cached across rows and calls.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from selor.counted.objective import SUMMARY_HEAD, summarise_rule
from selor.rules.compiling import kernel_helper, kernel_part
from selor.rules.counts import TrainingCounts
from selor.rules.extensions import Bands, RuleCounter, count_extensions, counter_of
from selor.rules.significance import effect, favours, g_statistic

_CACHE_BYTES = 2**25

# The verdicts on a step. It is BACKED if any atom of its rule favours the rule's prediction.
REFUSED, UNJUDGED, ONE_WAY, BACKED = range(4)


class Criteria(NamedTuple):
    """What a rule must meet, and what it costs."""

    max_length: int
    beam: int
    min_support: int
    rarity: float  # a rule pays this, divided by its support
    spread: float  # the cost of a unit of variance among the covered rows
    one_way: float  # the cost of a rule whose atoms all speak against its prediction
    min_effect: float  # the least `effect` of each atom, given the rule's others
    costs: np.ndarray  # (atoms,) the price of citing each; infinite if it is not allowed
    bars: np.ndarray  # (atoms,) the `g_statistic` that each must exceed, given the rule's others
    one_sided: np.ndarray  # (atoms,) whether each must favour the rule's prediction
    pairs: np.ndarray  # (pairs, 2), sorted: rules to try though neither atom is in the beam


class Steps(NamedTuple):
    """A cache of fixed size. A rule's steps are adjacent, and another rule's may overwrite them."""

    parents: np.ndarray  # (entries,) the key of the rule that each step starts from
    verdicts: np.ndarray  # (entries,)
    rule_summaries: np.ndarray  # (entries, size) the summary of the rule that each step leads to


def steps_of(counter: RuleCounter, expected_steps: int) -> Steps:
    size = SUMMARY_HEAD + len(counter.weights)
    length = len(counter.keys) + max(1, min(expected_steps, _CACHE_BYTES // (8 * size + 9)))
    return Steps(np.zeros(length, np.uint64), np.empty(length, np.int8), np.empty((length, size)))


@kernel_part
def open_steps(
    counter: RuleCounter,
    steps: Steps,
    criteria: Criteria,
    contrast: bool,
    parent: np.ndarray,
    atoms: np.ndarray,
    budget: float,
    into: np.ndarray,
) -> tuple[np.int64, int]:
    """Write to `into` the `atoms` that cost less than `budget` and may extend `parent`.

    Return where the steps from `parent` start in the cache, and how many atoms were written.
    """
    key = counter.keys[0]
    for atom in parent:
        key ^= counter.keys[atom] if atom else np.uint64(0)
    first = np.int64(key % np.uint64(len(steps.parents) - len(counter.keys)))
    parents, verdicts = steps.parents[first:], steps.verdicts[first:]
    for atom in parent:
        parents[atom], verdicts[atom] = key, REFUSED
    while True:
        size, uncached = np.uint64(0), False
        for i in range(len(atoms)):  # without a branch to mispredict
            atom = atoms[i]
            affordable = criteria.costs[atom] < budget
            into[size] = atom
            size += np.uint64(affordable & (verdicts[atom] != REFUSED))
            uncached |= affordable & (parents[atom] != key)
        if not uncached:
            return first, int(size)
        _count_steps(counter, steps, criteria, contrast, parent, atoms, budget, key, first)


@kernel_helper
def _count_steps(
    counter: RuleCounter,
    steps: Steps,
    criteria: Criteria,
    contrast: bool,
    parent: np.ndarray,
    atoms: np.ndarray,
    budget: float,
    key: np.uint64,
    first: np.int64,
) -> None:
    """Count and cache the affordable steps from `parent` that are not yet in the cache."""
    parents, verdicts, rule_summaries = steps
    uncached, size = np.empty(len(atoms), np.int64), 0
    for atom in atoms:
        uncached[size] = atom
        size += (criteria.costs[atom] < budget) & (parents[first + atom] != key)
    sums = np.empty((size, counter.sums.shape[1]))
    count_extensions(counter, parent, uncached[:size], sums)
    for i in range(size):
        index = first + uncached[i]
        support = summarise_rule(
            counter, sums[i], contrast, criteria.rarity, criteria.spread, rule_summaries[index]
        )
        refused = support < max(1, criteria.min_support)
        parents[index], verdicts[index] = key, REFUSED if refused else UNJUDGED


@kernel_helper
def judge(counter: RuleCounter, criteria: Criteria, parent: np.ndarray, atom: int) -> int:
    """Return the verdict on `parent AND atom`. Each atom must be significant, given the others."""
    regression = len(counter.targets) > 0
    others, extensions, length = np.empty(len(parent), np.int64), np.empty(2, np.int64), 0
    extensions[0], extensions[1] = atom, 0
    for i in range(len(parent)):
        others[i] = parent[i]
        length += parent[i] != 0
    sums, weighted = np.empty((2, counter.sums.shape[1])), np.empty((2, len(counter.weights)))
    inner, outer = sums[0][:-1], sums[1][:-1]
    count_extensions(counter, others, extensions, sums)
    backed = regression
    for i in range(-1, length):
        if i >= 0:
            atom, others[i] = parent[i], 0
            count_extensions(counter, others, extensions[:1], sums[1:])
            others[i] = atom
        for s in range(len(inner)):
            weighted[0, s] = inner[s] * counter.weights[s]
            weighted[1, s] = outer[s] * counter.weights[s]
        if regression and outer[0] > 0:
            outer[2] = min(outer[2], outer[1] ** 2 / outer[0] + outer[0] * counter.most_variance)
        favoured = regression or favours(weighted[0], weighted[1])
        if not (
            (favoured or not criteria.one_sided[atom])
            and g_statistic(inner, outer, regression, criteria.bars[atom]) > criteria.bars[atom]
            and effect(weighted[0], weighted[1], regression) >= criteria.min_effect
        ):
            return REFUSED
        backed |= favoured
    return BACKED if backed else ONE_WAY


class SearchCache:
    """The counts and steps that searches with the same criteria share. It never changes a result.

    One set is kept. A search that finds it in use makes a new one.
    """

    def __init__(self, sample: int = 0, rules: int = 2**20, bands: Bands | None = None) -> None:
        self._sample, self._rules, self._bands = sample, rules, bands
        self._idle: list[tuple[Any, RuleCounter, Steps]] = []

    def __reduce__(self) -> tuple[Any, ...]:
        return SearchCache, (self._sample, self._rules, self._bands)

    @contextmanager
    def borrow(self, counts: TrainingCounts) -> Iterator[tuple[RuleCounter, Steps]]:
        try:
            matrix, counter, steps = self._idle.pop()
        except IndexError:
            matrix = None
        if matrix is not counts.matrix:
            counter = counter_of(counts, self._rules, self._sample, self._bands)
            steps = steps_of(counter, self._rules)
        yield counter, steps
        self._idle = [(counts.matrix, counter, steps)]
