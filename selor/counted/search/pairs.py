"""Pairs of atoms that say much together and little alone, which a beam would pass by."""

import numpy as np

from selor.counted.search.counts import Counter, count_extensions, counter_of
from selor.counted.search.scores import shift
from selor.logic.evidence import Evidence
from selor.logic.kernels import kernel

_MOST_ATOMS = 2000
_WORK = 10**9  # operations on words of bits, about a second's worth
_MARGIN = 4.0
_SYNERGY = 3.0  # an atom's shift beside its partner, over its shift alone


def hidden_pairs(evidence: Evidence, candidates: np.ndarray, min_support: int) -> np.ndarray:
    """(pairs, 2), the surest first: pairs whose atoms each matter mainly beside the other.

    All pairs of `candidates` are counted, or on very large data all those of the first ones.
    """
    counter = counter_of(evidence, 0)
    # Targets are summed row by row, and a pair covers about a quarter of a word's 64 rows.
    work = evidence.matrix.bits.shape[1] * (16 if len(counter.targets) else 1)
    atoms = np.sort(candidates[: min(_MOST_ATOMS, int(np.sqrt(2 * _WORK / work)))])
    shifts = _joint_shifts(counter, np.append(0, atoms), min_support)[1:, 1:]
    # Among m pairs of noise, the largest squared z score is about 2 log m.
    first, second = np.nonzero(shifts > 2 * np.log(1 + len(atoms) ** 2) + _MARGIN)
    kept = np.argsort(-shifts[first, second], kind="stable")
    return np.column_stack([atoms[first[kept]], atoms[second[kept]]])


@kernel
def _joint_shifts(counter: Counter, atoms: np.ndarray, min_support: int) -> np.ndarray:
    """For each pair with synergy, the lesser of the shifts that its atoms make given each other."""
    regression = len(counter.targets) > 0
    single = np.empty((len(atoms), counter.sums.shape[1]))
    count_extensions(counter, atoms[:1], atoms, single)
    alone = np.array([shift(single[a], single[0], regression) for a in range(len(atoms))])
    shifts, sums = np.zeros((len(atoms), len(atoms))), np.empty_like(single)
    for a in range(1, len(atoms)):
        count_extensions(counter, atoms[a : a + 1], atoms[a + 1 :], sums)
        for b in range(a + 1, len(atoms)):
            both = sums[b - a - 1]
            if (both[0] if regression else both.sum()) >= min_support:
                lesser = min(shift(both, single[a], regression), shift(both, single[b], regression))
                if lesser > _SYNERGY * max(alone[a], alone[b]):
                    shifts[a, b] = lesser
    return shifts
