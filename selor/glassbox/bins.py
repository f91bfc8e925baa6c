"""Sort rows into bins, so that one histogram scores every candidate atom of a column."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import Any, NamedTuple, Self

import numpy as np

from selor.data.arrays import Ragged, offsets_of
from selor.data.rows import Rows
from selor.rules.atom import Atom
from selor.rules.compiling import kernel, kernel_part
from selor.rules.kernels import ONE, popcount
from selor.rules.matrix import TrueMatrix, set_few_bits, unpacked
from selor.rules.pool import NULL, Pool

ORDERED, CATEGORIES, FLAG = range(3)  # the kinds of features
PLAIN, OPPOSITE = range(2)  # the sides of a test: `<` and `in`, or `>=` and `not in`

_MIN_CATEGORY_ROWS = 3  # a rule cites no rarer category, which might identify a single row
_MIN_PRESENT_FAILS = 0.1  # the fewest present cells that must fail a test, per missing cell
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
            values.setdefault(atom.column, {})[atom.value] = None
        else:
            yield FLAG, [(atom, None)]
    for column, column_cuts in cuts.items():
        below = [Atom(column, "<", cut) for cut in sorted(column_cuts)]
        above = [Atom(column, ">=", cut) for cut in sorted(column_cuts)]
        yield ORDERED, list(zip([*below, None], [None, *above], strict=True))
    for column, categories in values.items():
        counts = rows.frame[column].value_counts().to_dict()
        common = [value for value in categories if counts[value] >= _MIN_CATEGORY_ROWS]
        pairs: list[Pair] = [(Atom(column, "==", v), Atom(column, "!=", v)) for v in common]
        if pairs:
            yield CATEGORIES, [*pairs, (None, None)]  # the last bin holds all other values


def _is_presence_test(atom: Atom | None, rows: Rows) -> bool:
    """Return whether nearly all the rows that fail a test fail because their cell is missing."""
    if atom is None or atom.op not in ("<", ">=", "!="):
        return False
    cells = rows.cells[atom.column]
    missing = np.count_nonzero(~cells.present)
    if not missing:
        return False
    return bool(np.count_nonzero(~atom.holds(cells)) - missing < _MIN_PRESENT_FAILS * missing)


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
        forbidden = np.array(
            [[_is_presence_test(atom, rows) for atom in pair] for pair in names], bool
        )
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

    def penalty(self, tests: Sequence[BinTest]) -> float:
        return sum(max(self.penalties[b, test.side] for b in test.named) for test in tests)

    def sorted(self, rows: Rows) -> "Binned":
        pool = Pool(atom for pair in self.names for atom in pair if atom)
        truths = TrueMatrix.of(pool, rows).bits
        numbers = np.array(
            [[pool.numbers[atom] if atom else NULL for atom in pair] for pair in self.names], int
        ).reshape(-1, 2)
        bits = truths[numbers[:, PLAIN]]
        for kind, start, end in zip(self.kinds, self.starts, self.starts[1:], strict=False):
            if kind == ORDERED:
                bits[start:end] &= truths[numbers[start:end, OPPOSITE]]
            elif kind == CATEGORIES:
                bits[end - 1] = np.bitwise_and.reduce(truths[numbers[start : end - 1, OPPOSITE]])
        return Binned(self, bits, truths[NULL], _by_row(bits, len(rows)))


def _by_row(bits: np.ndarray, rows: int) -> Ragged:
    members = [np.flatnonzero(unpacked(words, rows)) for words in bits]
    row_ids = np.concatenate([np.zeros(0, np.int64), *members])
    ids = np.repeat(np.arange(len(bits), dtype=np.uint32), list(map(len, members)))
    lengths = np.bincount(row_ids, minlength=rows)
    return Ragged(ids[np.argsort(row_ids, kind="stable")], offsets_of(lengths))


@dataclass(frozen=True)
class Binned:
    """Rows, sorted into bins."""

    bins: Bins
    bits: np.ndarray  # (bins, words)
    everyone: np.ndarray  # (words,)
    by_row: Ragged  # each row's bins

    def take(self, rows: np.ndarray) -> "Binned":
        """Return the given rows, in the given order."""
        by_row = self.by_row.take(rows)
        bits = np.zeros((len(self.bits) + 1, -(-len(rows) // 64)), np.uint64)
        set_few_bits(bits, by_row.ids, by_row.rows)
        set_few_bits(bits, np.full(len(rows), -1), np.arange(len(rows)))
        return Binned(self.bins, bits[:-1], bits[-1], by_row)

    @cached_property
    def cover(self) -> Callable[[BinTest], np.ndarray]:
        """A cached function that returns the rows that pass a test, as packed bits."""
        return lru_cache(_COVER_CACHE_SIZE)(partial(_cover, self.bins, self.bits))


def _cover(bins: Bins, bits: np.ndarray, test: BinTest) -> np.ndarray:
    start, end = bins.starts[test.feature : test.feature + 2]
    if bins.kinds[test.feature] == ORDERED:
        (at,) = test.named
        return np.bitwise_or.reduce(bits[start : at + 1] if test.side == PLAIN else bits[at:end])
    named = np.bitwise_or.reduce(bits[list(test.named)])
    return named if test.side == PLAIN else np.bitwise_or.reduce(bits[start:end]) & ~named
