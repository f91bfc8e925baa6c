"""A step adds one atom to a rule. All about it that no row can change is worked out once.

What a model's searches have counted, kept from one call to the next.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from selor.counted.objective import SUMMARY_HEAD, summarise_rule
from selor.rules.compiling import kernel_helper, kernel_part
from selor.rules.counts import TrainingCounts
from selor.rules.extensions import Bands, Counter, count_extensions, counter_of
from selor.rules.significance import effect, favours, g_statistic

_MEMO_BYTES = 2**25

# Verdicts. A step is backed if any atom of its rule speaks for the rule's prediction.
REFUSED, UNJUDGED, ONE_WAY, BACKED = range(4)


class Criteria(NamedTuple):
    """What a rule must meet, and what it costs."""

    max_length: int
    beam: int
    min_support: int
    rarity: float  # divided by its support, it adds to a rule's cost
    spread: float  # the cost of a unit of variance among its rows
    one_way: float  # the cost of a rule whose atoms all speak against its prediction
    min_effect: float  # the least `effect` of each atom, given the rule's others
    costs: np.ndarray  # (atoms,) the price of citing each; infinite if it is not allowed
    bars: np.ndarray  # (atoms,) likewise the least `g_statistic`
    one_sided: np.ndarray  # (atoms,) whether it must be towards the rule's prediction
    pairs: np.ndarray  # (pairs, 2), sorted: rules to try though neither atom is in the beam


class Steps(NamedTuple):
    """A memo of fixed size. A rule's steps lie side by side, where another's may replace them."""

    parents: np.ndarray  # (places,) the key of the rule that each step starts from
    verdicts: np.ndarray  # (places,)
    rule_summaries: np.ndarray  # (places, size) the `summarise_rule` of the rule that it leads to


def steps_of(counter: Counter, expected_steps: int) -> Steps:
    size = SUMMARY_HEAD + len(counter.weights)
    places = len(counter.keys) + max(1, min(expected_steps, _MEMO_BYTES // (8 * size + 9)))
    return Steps(np.zeros(places, np.uint64), np.empty(places, np.int8), np.empty((places, size)))


@kernel_part
def open_steps(
    counter: Counter,
    steps: Steps,
    criteria: Criteria,
    contrast: bool,
    parent: np.ndarray,
    atoms: np.ndarray,
    budget: float,
    into: np.ndarray,
) -> tuple[np.int64, int]:
    """Write `into` the `atoms` that cost under `budget` and are not refused after `parent`.

    Returns where the steps from `parent` start in the memo, and how many atoms were written.
    """
    key = counter.keys[0]
    for atom in parent:
        key ^= counter.keys[atom] if atom else np.uint64(0)
    first = np.int64(key % np.uint64(len(steps.parents) - len(counter.keys)))
    parents, verdicts = steps.parents[first:], steps.verdicts[first:]
    for atom in parent:
        parents[atom], verdicts[atom] = key, REFUSED
    while True:
        size, unknown = np.uint64(0), False
        for i in range(len(atoms)):  # without a branch to mispredict
            atom = atoms[i]
            affordable = criteria.costs[atom] < budget
            into[size] = atom
            size += np.uint64(affordable & (verdicts[atom] != REFUSED))
            unknown |= affordable & (parents[atom] != key)
        if not unknown:
            return first, int(size)
        _count_steps(counter, steps, criteria, contrast, parent, atoms, budget, key, first)


@kernel_helper
def _count_steps(
    counter: Counter,
    steps: Steps,
    criteria: Criteria,
    contrast: bool,
    parent: np.ndarray,
    atoms: np.ndarray,
    budget: float,
    key: np.uint64,
    first: np.int64,
) -> None:
    """Put into the memo the affordable steps from `parent` that it lacks."""
    parents, verdicts, rule_summaries = steps
    lacking, size = np.empty(len(atoms), np.int64), 0
    for atom in atoms:
        lacking[size] = atom
        size += (criteria.costs[atom] < budget) & (parents[first + atom] != key)
    sums = np.empty((size, counter.sums.shape[1]))
    count_extensions(counter, parent, lacking[:size], sums)
    for i in range(size):
        place = first + lacking[i]
        support = summarise_rule(
            counter, sums[i], contrast, criteria.rarity, criteria.spread, rule_summaries[place]
        )
        refused = support < max(1, criteria.min_support)
        parents[place], verdicts[place] = key, REFUSED if refused else UNJUDGED


@kernel_helper
def judge(counter: Counter, criteria: Criteria, parent: np.ndarray, atom: int) -> int:
    """Refuse `parent AND atom` unless each atom makes a sure and real change, given the others."""
    regression = len(counter.targets) > 0
    others, wanted, length = np.empty(len(parent), np.int64), np.empty(2, np.int64), 0
    wanted[0], wanted[1] = atom, 0
    for i in range(len(parent)):
        others[i] = parent[i]
        length += parent[i] != 0
    sums, weighed = np.empty((2, counter.sums.shape[1])), np.empty((2, len(counter.weights)))
    inner, outer = sums[0][:-1], sums[1][:-1]
    count_extensions(counter, others, wanted, sums)
    backed = regression
    for i in range(-1, length):
        if i >= 0:
            atom, others[i] = parent[i], 0
            count_extensions(counter, others, wanted[:1], sums[1:])
            others[i] = atom
        for s in range(len(inner)):
            weighed[0, s], weighed[1, s] = (
                inner[s] * counter.weights[s],
                outer[s] * counter.weights[s],
            )
        if regression and outer[0] > 0:
            outer[2] = min(outer[2], outer[1] ** 2 / outer[0] + outer[0] * counter.most_variance)
        favoured = regression or favours(weighed[0], weighed[1])
        if not (
            (favoured or not criteria.one_sided[atom])
            and g_statistic(inner, outer, regression, criteria.bars[atom]) > criteria.bars[atom]
            and effect(weighed[0], weighed[1], regression) >= criteria.min_effect
        ):
            return REFUSED
        backed |= favoured
    return BACKED if backed else ONE_WAY


class SearchCache:
    """For searches with the same demands on a rule. A memo changes their speed, never their result.

    One memo is kept. A search that finds it in use makes its own.
    """

    def __init__(self, sample: int = 0, rules: int = 2**20, bands: Bands | None = None) -> None:
        self._sample, self._rules, self._bands = sample, rules, bands
        self._idle: list[tuple[Any, Counter, Steps]] = []

    def __reduce__(self) -> tuple[Any, ...]:
        return SearchCache, (self._sample, self._rules, self._bands)

    @contextmanager
    def lent(self, counts: TrainingCounts) -> Iterator[tuple[Counter, Steps]]:
        try:
            matrix, counter, steps = self._idle.pop()
        except IndexError:
            matrix = None
        if matrix is not counts.matrix:
            counter = counter_of(counts, self._rules, self._sample, self._bands)
            steps = steps_of(counter, self._rules)
        yield counter, steps
        self._idle = [(counts.matrix, counter, steps)]
