"""What an atom costs in one row, by how far its column or words drove the guide there."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from selor.logic.compiling import kernel_part
from selor.logic.matrix import TrueMatrix

_ROWS_AT_ONCE = 1024
_SLIGHT = 0.1  # logit drops that differ by much less than this are alike


class Drivers(NamedTuple):
    """The guide's logit drops for each row, and the prices of departing from it."""

    offsets: np.ndarray  # (rows + 1,) where each row's `sources` and `logit_drops` lie
    sources: np.ndarray
    logit_drops: np.ndarray
    cited: np.ndarray  # (atoms, 2 or more), from `cited_sources`
    negated: np.ndarray  # (atoms, 2), from `negated_atoms`
    undriven: float  # the cost of a rule none of whose atoms drove the guide
    idle: float  # that of each atom that did not move the guide either way
    idle_word: float  # that of each word or phrase that did not speak for its decision
    dissent: float  # that of a rule for another class than the guide's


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
        own.resize(own.shape[0], own.shape[1] + 1)  # for columns that the guide does not read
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
