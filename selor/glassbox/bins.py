"""Sort rows into bins, so that one histogram scores every candidate atom of a column."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache, partial
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from selor.data.arrays import Ragged, offsets_of
from selor.data.rows import Rows, category_codes
from selor.rules.atom import Atom
from selor.rules.compiling import kernel, kernel_part
from selor.rules.kernels import ONE, popcount
from selor.rules.matrix import TrueMatrix, unpacked
from selor.rules.pool import NULL, Pool

ORDERED, CATEGORIES, FLAG = range(3)  # the kinds of features
PLAIN, OPPOSITE = range(2)  # the sides of a test: `<` and `in`, or `>=` and `not in`

_MIN_CATEGORY_ROWS = 3  # a rule cites no rarer category, which might identify a single row
_MIN_PRESENT_FAILS = 0.1  # the fewest present cells that must fail a test, per missing cell
_FEW_LEVELS = 5  # a column with more ordered levels gets thresholds alone
_COVER_CACHE_SIZE = 2048

Pair = tuple[Atom | None, Atom | None]  # a bin's atoms, for the plain and the opposite side


@kernel_part
def first_row(w: int, word: np.uint64) -> int:
    """Return the row of the lowest set bit of word `w`, unsigned to skip negative-index checks."""
    return np.uint64(64 * w + popcount(~word & (word - ONE)))  # type: ignore[return-value]


@kernel
def histogram(
    sums: np.ndarray,
    rows: np.ndarray,
    firsts: np.ndarray,
    stats: np.ndarray,
    savings: np.ndarray,
    patience: float,
    ids: np.ndarray,
    offsets: np.ndarray,
) -> None:
    """Add to `sums` the gain that a new rule brings each bin's rows, and the count of real rows.

    `sums` is (bins + 1, 2), and its last entry is the total. `savings` is the drop in each
    outcome's loss, indexed by the rule that now decides a row. With `patience` 1, negative gains
    are scaled down until they just cancel the positive ones, as later atoms may exclude them.
    """
    visited, gains = np.empty(len(stats), np.uint32), np.empty(len(stats))
    count, won, lost = 0, 0.0, 0.0
    for w in range(len(rows)):
        word = rows[w]
        while word:
            row = first_row(w, word)
            word &= word - ONE
            gain = 0.0
            for k in range(savings.shape[1]):
                gain += stats[row, k] * savings[firsts[row], k]
            visited[count], gains[count] = row, gain
            count += 1
            won += max(gain, 0.0)
            lost -= min(gain, 0.0)
    scale = (won / lost) ** patience if lost > won else 1.0
    for i in range(count):
        row = visited[i]
        gain = max(gains[i], 0.0) + scale * min(gains[i], 0.0)
        real = stats[row, -1]
        sums[-1, 0] += gain
        sums[-1, 1] += real
        for at in range(np.uint64(offsets[row]), np.uint64(offsets[row + ONE])):
            sums[ids[at], 0] += gain
            sums[ids[at], 1] += real


class BinTest(NamedTuple):
    """An atom, expressed in bins for the search."""

    feature: int
    side: int
    named: tuple[int, ...]  # the bins of a set, or the one bin at which the test starts to hold


def set_atom(column: str, inside: bool, values: Sequence[Any]) -> Atom:
    """Return an `in` or `not in` atom or, for a single category, an `==` or `!=` atom."""
    if len(values) == 1:
        return Atom(column, "==" if inside else "!=", values[0])
    return Atom(column, "in" if inside else "not in", tuple(values))


def _features(pool: Pool, rows: Rows) -> Iterator[tuple[int, list[Pair]]]:
    """Yield each feature's kind and bins: a column's thresholds, its categories, or one atom."""
    cuts: dict[str, set] = {}
    values: dict[str, dict] = {}
    for atom in pool.atoms:
        if atom.op in ("<", ">="):
            cuts.setdefault(atom.column, set()).add(atom.value)
        elif atom.op in ("==", "!=") and rows.schema.kinds[atom.column] == "category":
            # Sets of many levels could fit any curve, but nobody could read them.
            order = rows.schema.order(atom.column)
            if len(order) <= _FEW_LEVELS or atom.value not in order:
                values.setdefault(atom.column, {})[atom.value] = None
        else:
            yield FLAG, [(atom, None)]
    for column, column_cuts in cuts.items():
        below = [Atom(column, "<", cut) for cut in sorted(column_cuts)]
        above = [Atom(column, ">=", cut) for cut in sorted(column_cuts)]
        yield ORDERED, list(zip([*below, None], [None, *above], strict=True))
    for column, categories in values.items():
        counts = rows.frame[column].value_counts().to_dict()
        common = [value for value in categories if counts.get(value, 0) >= _MIN_CATEGORY_ROWS]
        pairs: list[Pair] = [(Atom(column, "==", v), Atom(column, "!=", v)) for v in common]
        if pairs:
            yield CATEGORIES, [*pairs, (None, None)]  # the last bin holds all other values


def _presence_tests(atoms: Iterable[Atom], rows: Rows) -> Iterator[Atom]:
    """Yield each atom that nearly only the rows with a missing cell fail."""
    gaps = cache(lambda name: int(np.count_nonzero(~rows.cells[name].present)))
    counts = cache(lambda name: rows.frame[name].value_counts().to_dict())
    for atom in atoms:
        if atom.op in ("<", ">=", "!=") and (missing := gaps(atom.column)):
            if atom.op == "!=":
                failing = counts(atom.column).get(atom.value, 0)
            else:
                failing = int(np.count_nonzero(~atom.holds(rows.cells[atom.column]))) - missing
            if failing < _MIN_PRESENT_FAILS * missing:
                yield atom


@dataclass(frozen=True)
class Bins:
    """The bins of all features. A row is in one bin of each, or none if its cell is missing."""

    names: list[Pair]
    kinds: np.ndarray  # (features,)
    starts: np.ndarray  # (features + 1,) each feature's first bin
    penalties: np.ndarray  # (bins, 2) of each bin's atom on each side; infinite if it is forbidden

    @classmethod
    def of(cls, pool: Pool, rows: Rows, penalties: np.ndarray) -> Self:
        features = list(_features(pool, rows))
        names = [pair for _, pairs in features for pair in pairs]
        costs = np.append(penalties, np.inf)
        numbers = [[pool.numbers.get(atom, -1) if atom else -1 for atom in pair] for pair in names]
        barred = set(_presence_tests(pool.atoms, rows))
        forbidden = np.array([[atom in barred for atom in pair] for pair in names], bool)
        return cls(
            names,
            np.array([kind for kind, _ in features], np.int64),
            offsets_of([len(pairs) for _, pairs in features]),
            np.where(forbidden, np.inf, costs[np.array(numbers, np.int64)]).reshape(-1, 2),
        )

    def atom(self, test: BinTest) -> Atom:
        atoms = [atom for b in test.named if (atom := self.names[b][test.side])]
        if len(atoms) == 1:
            return atoms[0]
        return set_atom(atoms[0].column, test.side == PLAIN, [atom.value for atom in atoms])

    def column(self, test: BinTest) -> str:
        return next(filter(None, self.names[self.starts[test.feature]])).column

    def penalty(self, tests: Sequence[BinTest]) -> float:
        return sum(max(self.penalties[b, test.side] for b in test.named) for test in tests)

    def sorted(self, rows: Rows) -> "Binned":
        features = [self.names[start:end] for start, end in pairwise(self.starts)]
        kinds = self.kinds.tolist()
        tested = (pairs for kind, pairs in zip(kinds, features, strict=True) if kind != CATEGORIES)
        pool = Pool(atom for pairs in tested for pair in pairs for atom in pair if atom)
        truths = TrueMatrix.of(pool, rows).bits
        members, bins = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)]
        for kind, pairs, start in zip(kinds, features, self.starts.tolist(), strict=False):
            if kind == CATEGORIES:  # a column may have thousands, so they are looked up
                atoms = [atom for atom, _ in pairs if atom]
                places = rows.cells[atoms[0].column].places(category_codes(a.value for a in atoms))
                members.append(np.flatnonzero(~np.isnan(places)))
                bins.append(start + places[members[-1]].astype(np.int64))
                continue
            for offset, pair in enumerate(pairs):
                plain, opposite = (truths[pool.numbers[atom] if atom else NULL] for atom in pair)
                members.append(np.flatnonzero(unpacked(plain & opposite, len(rows))))
                bins.append(np.full(len(members[-1]), start + offset))
        row_ids, ids = np.concatenate(members), np.concatenate(bins).astype(np.uint32)
        offsets = offsets_of(np.bincount(row_ids, minlength=len(rows)))
        return Binned(self, Ragged(ids[np.argsort(row_ids, kind="stable")], offsets))


@dataclass(frozen=True)
class Binned:
    """Rows, sorted into bins."""

    bins: Bins
    by_row: Ragged  # each row's bins

    def take(self, rows: np.ndarray) -> "Binned":
        """Return the given rows, in the given order."""
        return Binned(self.bins, self.by_row.take(rows))

    @cached_property
    def everyone(self) -> np.ndarray:
        return _packed(np.arange(len(self.by_row)), len(self.by_row))

    @cached_property
    def cover(self) -> Callable[[BinTest], np.ndarray]:
        """A cached function that returns the rows that pass a test, as packed bits."""
        ids, shape = self.by_row.ids, (len(self.by_row), len(self.bins.names))
        by_bin = sparse.csr_array(
            (np.ones(len(ids), bool), ids, self.by_row.offsets), shape
        ).tocsc()
        return lru_cache(_COVER_CACHE_SIZE)(partial(_cover, self.bins, by_bin))


def _packed(members: np.ndarray, rows: int) -> np.ndarray:
    flags = np.zeros(-(-rows // 64) * 64, bool)
    flags[members] = True
    return np.packbits(flags, bitorder="little").view("<u8")


def _cover(bins: Bins, by_bin: sparse.csc_array, test: BinTest) -> np.ndarray:
    start, end = bins.starts[test.feature : test.feature + 2]
    offsets, numbers = by_bin.indptr[start : end + 1], np.arange(start, end)
    if bins.kinds[test.feature] == ORDERED:
        passing = numbers <= test.named[0] if test.side == PLAIN else numbers >= test.named[0]
    else:
        passing = np.isin(numbers, test.named, invert=test.side == OPPOSITE)
    members = by_bin.indices[offsets[0] : offsets[-1]]
    return _packed(members[passing.repeat(np.diff(offsets))], by_bin.shape[0])
