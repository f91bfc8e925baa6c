"""The pool's atoms as bins of rows, so that one histogram scores every test of a column."""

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


_FEWEST = 3  # rows of a category that a rule names, so that it never names one row's id
_MERE = 0.1  # present cells that fail a test, for each missing one
_COVERS_KEPT = 2048

Pair = tuple[Atom | None, Atom | None]  # what names a bin, on the plain and the opposite side


@kernel_part
def first_row(w: int, word: np.uint64) -> int:
    """The first row of a word. Unsigned, it spares each lookup a check for a negative index."""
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
    """Add to (bins + 1, 2) `sums` what each bin's rows gain by a new rule, and how many are real.

    The last line is for all the rows. `savings` is the fall in each outcome's loss, by the rule
    that now decides a row. With `patience` 1, the losers are scaled down until they only balance
    the gainers: later atoms may yet leave them out.
    """
    taken, gains = np.empty(len(stats), np.uint32), np.empty(len(stats))
    count, won, lost = 0, 0.0, 0.0
    for w in range(len(rows)):
        word = rows[w]
        while word:
            row = first_row(w, word)
            word &= word - ONE
            gain = 0.0
            for k in range(savings.shape[1]):
                gain += stats[row, k] * savings[firsts[row], k]
            taken[count], gains[count] = row, gain
            count += 1
            won += max(gain, 0.0)
            lost -= min(gain, 0.0)
    scale = (won / lost) ** patience if lost > won else 1.0
    for place in range(count):
        row = taken[place]
        gain = max(gains[place], 0.0) + scale * min(gains[place], 0.0)
        real = stats[row, -1]
        sums[-1, 0] += gain
        sums[-1, 1] += real
        for at in range(np.uint64(offsets[row]), np.uint64(offsets[row + ONE])):
            sums[ids[at], 0] += gain
            sums[ids[at], 1] += real


class BinTest(NamedTuple):
    """An atom as the search handles it."""

    feature: int
    side: int
    named: tuple[int, ...]  # a set's bins; else the one bin at which the test starts to hold


def set_atom(column: str, inside: bool, values: Sequence[Any]) -> Atom:
    """`in` or `not in`; for one category, `==` or `!=`."""
    if len(values) == 1:
        return Atom(column, "==" if inside else "!=", values[0])
    return Atom(column, "in" if inside else "not in", tuple(values))


def _features(pool: Pool, rows: Rows) -> Iterator[tuple[int, list[Pair]]]:
    """Each feature's kind and bins: a column's thresholds, its categories, or one other atom."""
    cuts: dict[str, set] = {}
    values: dict[str, dict] = {}
    for atom in pool.atoms:
        if atom.op in ("<", ">="):
            cuts.setdefault(atom.column, set()).add(atom.value)
        elif atom.op in ("==", "!=") and rows.schema.kinds[atom.column] == "category":
            values.setdefault(atom.column, {})[atom.value] = None
        else:
            yield FLAG, [(atom, None)]
    for column, found in cuts.items():
        below = [Atom(column, "<", cut) for cut in sorted(found)]
        above = [Atom(column, ">=", cut) for cut in sorted(found)]
        yield ORDERED, list(zip([*below, None], [None, *above], strict=True))
    for column, own in values.items():
        counts = rows.frame[column].value_counts().to_dict()
        common = [value for value in own if counts[value] >= _FEWEST]
        pairs: list[Pair] = [(Atom(column, "==", v), Atom(column, "!=", v)) for v in common]
        if pairs:
            yield CATEGORIES, [*pairs, (None, None)]  # the last bin holds all other values


def _hides_presence(atom: Atom | None, rows: Rows) -> bool:
    """Whether nearly all the rows that fail a test do so for a missing cell."""
    if atom is None or atom.op not in ("<", ">=", "!="):
        return False
    cells = rows.cells[atom.column]
    missing = np.count_nonzero(~cells.present)
    return bool(missing and np.count_nonzero(~atom.holds(cells)) - missing < _MERE * missing)


@dataclass(frozen=True)
class Bins:
    """A row lies in one bin of each feature, or in none where its cell is missing."""

    names: list[Pair]
    kinds: np.ndarray  # (features,)
    starts: np.ndarray  # (features + 1,) each feature's first bin
    penalties: np.ndarray  # (bins, 2) for naming a bin on each side; infinite where none may

    @classmethod
    def of(cls, pool: Pool, rows: Rows, penalties: np.ndarray | None) -> Self:
        features = list(_features(pool, rows))
        names = [pair for _, pairs in features for pair in pairs]
        costs = np.append(np.zeros(len(pool)) if penalties is None else penalties, np.inf)
        numbers = [[pool.numbers.get(atom, -1) if atom else -1 for atom in pair] for pair in names]
        hidden = np.array([[_hides_presence(atom, rows) for atom in pair] for pair in names], bool)
        return cls(
            names,
            np.array([kind for kind, _ in features], np.int64),
            offsets_of([len(pairs) for _, pairs in features]),
            np.where(hidden, np.inf, costs[np.array(numbers, np.int64)]).reshape(-1, 2),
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
    owners = np.concatenate([np.zeros(0, np.int64), *members])
    ids = np.repeat(np.arange(len(bits), dtype=np.uint32), list(map(len, members)))
    lengths = np.bincount(owners, minlength=rows)
    return Ragged(ids[np.argsort(owners, kind="stable")], offsets_of(lengths))


@dataclass(frozen=True)
class Binned:
    """Rows, sorted into bins."""

    bins: Bins
    bits: np.ndarray  # (bins, words)
    everyone: np.ndarray  # (words,)
    by_row: Ragged  # each row's bins

    def take(self, rows: np.ndarray) -> "Binned":
        """Some of the rows, in this order."""
        by_row = self.by_row.take(rows)
        bits = np.zeros((len(self.bits) + 1, -(-len(rows) // 64)), np.uint64)
        set_few_bits(bits, by_row.ids, by_row.rows)
        set_few_bits(bits, np.full(len(rows), -1), np.arange(len(rows)))
        return Binned(self.bins, bits[:-1], bits[-1], by_row)

    @cached_property
    def cover(self) -> Callable[[BinTest], np.ndarray]:
        """From a test to the rows that pass it."""
        return lru_cache(_COVERS_KEPT)(partial(_cover, self.bins, self.bits))


def _cover(bins: Bins, bits: np.ndarray, test: BinTest) -> np.ndarray:
    start, end = bins.starts[test.feature : test.feature + 2]
    if bins.kinds[test.feature] == ORDERED:
        (at,) = test.named
        return np.bitwise_or.reduce(bits[start : at + 1] if test.side == PLAIN else bits[at:end])
    named = np.bitwise_or.reduce(bits[list(test.named)])
    return named if test.side == PLAIN else np.bitwise_or.reduce(bits[start:end]) & ~named
