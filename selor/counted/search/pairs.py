"""Pairs of atoms that say much together and little alone, which a beam would pass by."""

import numpy as np

from selor.counted.search.counts import Counter, count_extensions, counter_of
from selor.counted.search.scores import g_statistic, total_of
from selor.logic.compiling import kernel, kernel_helper
from selor.logic.evidence import Evidence

_MOST_ATOMS = 2000
_WORK = 10**9  # operations on words of bits, about a second's worth
_MARGIN = 4.0
_SYNERGY = 3.0  # an atom's G statistic beside its partner, over its G statistic alone


def hidden_pairs(evidence: Evidence, candidates: np.ndarray, min_support: int) -> np.ndarray:
    """(pairs, 2), the surest first: pairs whose atoms each matter mainly beside the other.

    All pairs of `candidates` are counted, or on very large data all those of the first ones.
    """
    counter = counter_of(evidence, 0)
    # Targets are summed row by row, and a pair covers about a quarter of a word's 64 rows.
    work = evidence.matrix.bits.shape[1] * (16 if len(counter.targets) else 1)
    atoms = np.sort(candidates[: min(_MOST_ATOMS, int(np.sqrt(2 * _WORK / work)))])
    statistics = np.zeros((len(atoms) + 1, len(atoms) + 1))
    # Among m pairs of noise, the largest squared z score is about 2 log m.
    bar = 2 * np.log(1 + len(atoms) ** 2) + _MARGIN
    _joint_statistics(counter, np.append(0, atoms), min_support, bar, statistics)
    statistics = statistics[1:, 1:]
    first, second = np.nonzero(statistics)
    kept = np.argsort(-statistics[first, second], kind="stable")
    return np.column_stack([atoms[first[kept]], atoms[second[kept]]])


@kernel
def _joint_statistics(
    counter: Counter, atoms: np.ndarray, min_support: int, bar: float, statistics: np.ndarray
) -> None:
    _find_pairs(counter, atoms, min_support, bar, statistics)


@kernel_helper  # as a helper, it shares the compiled helpers of the search
def _find_pairs(
    counter: Counter, atoms: np.ndarray, min_support: int, bar: float, statistics: np.ndarray
) -> None:
    """For each pair with synergy, the lesser G of its atoms given each other, if over `bar`."""
    regression = len(counter.targets) > 0
    shape = len(atoms), counter.sums.shape[1]
    single, sums = np.empty(shape), np.empty(shape)
    count_extensions(counter, atoms[:1], atoms, single)
    alone = np.empty(len(atoms))
    for a in range(len(atoms)):
        alone[a] = g_statistic(single[a][:-1], single[0][:-1], regression, 0.0)
    for a in range(1, len(atoms)):
        count_extensions(counter, atoms[a : a + 1], atoms[a + 1 :], sums)
        for b in range(a + 1, len(atoms)):
            both = sums[b - a - 1][:-1]
            if (both[0] if regression else total_of(both)) >= min_support:
                least = max(bar, _SYNERGY * max(alone[a], alone[b]))
                lesser = g_statistic(both, single[a][:-1], regression, least)
                if lesser > least:
                    lesser = min(lesser, g_statistic(both, single[b][:-1], regression, least))
                if lesser > least:
                    statistics[a, b] = lesser
