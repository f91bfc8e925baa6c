"""Check which atoms may extend a rule: by its training support, or by a book of rules.

Before each pick, in training and in prediction, exact counts rule out every atom that would leave
the rule under `min_support` rows. A row with no such atom to start from gets the rule `always`.
Under `or` only the first atom is checked, as further ones add rows. Under `ordered_and` a text
counts only if it has the words in the rule's order. The minimum is saved with the model, and holds
after a ban.

The library then keeps a book of the rules that the generator gives the training rows, with each of
their beginnings and each single atom of enough support. For a new row, an atom is ruled out if it
would lead out of that book. So the model needs no training rows to count on.
"""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from scipy import sparse

from selor.rules.compiling import kernel
from selor.rules.connectives import Connective
from selor.rules.counts import TrainingCounts
from selor.rules.kernels import count_both, first_positions, keep_in_order, popcount
from selor.rules.matrix import TrueMatrix
from selor.rules.pool import NULL


@kernel
def _keep_frequent(
    bits: np.ndarray,
    rules: np.ndarray,
    atoms: np.ndarray,
    kept: np.ndarray,
    order: np.ndarray,
    minimum: int,
) -> None:
    """Clear `kept[r, i]` if fewer than `minimum` rows satisfy `rules[r]` and `atoms[r, i]`.

    Rows with the same rule share their counts if `order` puts them side by side.
    """
    cover, indices = np.empty(bits.shape[1], np.uint64), np.empty(bits.shape[1], np.uint64)
    counts = np.empty(len(bits), np.int64)
    size, previous = 0, -1
    for r in order:
        if previous < 0 or (rules[r] != rules[previous]).any():
            previous, size, counts[:] = r, 0, -1
            cover[:] = bits[NULL]
            for atom in rules[r]:
                truth = bits[atom]
                for w in range(0 if atom == NULL else len(cover)):
                    cover[w] &= truth[w]
            for w in range(len(cover)):  # keep only the 64-bit words that hold a covered row
                cover[size], indices[size] = cover[w], w
                size += cover[size] != 0
        for i in range(atoms.shape[1]):
            if kept[r, i]:
                atom = atoms[r, i]
                if counts[atom] < 0:
                    count = w = 0
                    while w < size and count < minimum:
                        count += popcount(cover[w] & bits[atom, indices[w]])
                        w += 1
                    counts[atom] = count
                kept[r, i] = counts[atom] >= minimum


@kernel
def _frequent_in_order(
    bits: np.ndarray, rules: np.ndarray, ids: np.ndarray, offsets: np.ndarray, minimum: int
) -> np.ndarray:
    """Return whether at least `minimum` texts have each rule's words in the rule's order."""
    counts = np.zeros(len(rules), np.int64)
    word = np.empty((1, 1), np.uint64)
    for r in range(len(rules)):
        for w in range(bits.shape[1]):
            word[0, 0] = bits[NULL, w]
            for i in range(rules.shape[1]):
                word[0, 0] &= bits[rules[r, i], w]
            if word[0, 0]:
                keep_in_order(word, rules[r : r + 1], ids, offsets[w * 64 :])
                counts[r] += count_both(word[0], word[0])
                if counts[r] >= minimum:
                    break
    return counts >= minimum


@dataclass(frozen=True)
class SupportCheck:
    """Checks the exact training support of the rules that are built for `rows` of `matrix`."""

    fails_for_good: ClassVar[bool] = True  # an atom that fails once fails at every later step
    counts: TrainingCounts
    matrix: TrueMatrix
    rows: np.ndarray
    nested: sparse.csr_array | None = None  # (atoms, atoms) flags of pairs that no rule may have

    def passes(
        self, rules: np.ndarray, atoms: np.ndarray, asked: np.ndarray, minimum: int
    ) -> np.ndarray:
        """Return which (rows, candidates) `atoms` are `asked` and keep a support of `minimum`.

        `rules` is (rows, atoms so far). Each of them has passed already, or is empty.
        """
        training, connective = self.counts.matrix, self.counts.connective
        kept = asked.copy()
        if rules.shape[1] and self.nested is not None:
            kept &= ~np.take_along_axis(self.nested[rules[:, -1]].toarray(), atoms, axis=1)
        if rules.shape[1] and not connective.narrows:
            return kept
        distinct = np.sort(np.column_stack([rules, np.full(len(rules), NULL)]), axis=1)
        _keep_frequent(training.bits, distinct, atoms, kept, np.lexsort(distinct.T), minimum)
        if rules.shape[1] and connective.ordered:
            # A rule lists its words in the order in which its own text first has them.
            batch = self.matrix.texts.take(self.matrix.slots[self.rows])
            rows, slots = np.nonzero(kept)
            old, new = (first_positions(ids, batch.ids, batch.offsets) for ids in (rules, atoms))
            order = np.column_stack([old[rows], new[rows, slots]]).argsort(axis=1)
            longer = np.column_stack([rules[rows], atoms[rows, slots]])
            longer, texts = np.take_along_axis(longer, order, axis=1), training.texts
            kept[rows, slots] = _frequent_in_order(
                training.bits, longer, texts.ids, texts.offsets, minimum
            )
        return kept


@dataclass(frozen=True, eq=False)
class Paths:
    """The sets of atoms that a generator may pick, and the tidy rule that each is printed as.

    Each path is in its connective's order. Without its last pick, a path is still a path.
    """

    picks: np.ndarray  # (paths, length) atom numbers
    rules: np.ndarray  # (paths, length) the same without redundant atoms

    @classmethod
    def of(
        cls,
        picks: np.ndarray,
        counts: TrainingCounts,
        matrix: TrueMatrix,
        rows: np.ndarray,
        minimum: int,
        citable: np.ndarray | bool = True,
    ) -> Self:
        """Collect each start of these rows' `picks`, and each `citable` atom of enough support."""
        length, connective = picks.shape[1], counts.connective
        singles = np.pad(np.arange(len(counts.pool))[:, None], ((0, 0), (0, length - 1)))
        supported = counts.task.support(counts.sums(singles)) >= minimum
        paths = [singles[:1], singles[supported & citable]]
        for size in range(1, length + 1):
            starts = np.where(np.arange(length) < size, picks, NULL)
            paths.append(np.take_along_axis(starts, connective.order(starts, matrix, rows), axis=1))
        distinct = np.unique(np.vstack(paths), axis=0)
        rules = connective.simplify(counts.matrix, distinct)
        null_last = np.argsort(rules == NULL, axis=1, kind="stable")
        return cls(distinct, np.take_along_axis(rules, null_last, axis=1))

    @cached_property
    def positions(self) -> dict[tuple[int, ...], int]:
        return {tuple(filter(None, path)): n for n, path in enumerate(self.picks.tolist())}

    @cached_property
    def following(self) -> dict[frozenset[int], list[int]]:
        """The atoms that turn each set of atoms into a path."""
        following = defaultdict(list)
        for path in self.positions:
            for atom in path:
                following[frozenset(path) - {atom}].append(atom)
        return dict(following)

    def find(
        self, picks: np.ndarray, connective: Connective, matrix: TrueMatrix, rows: np.ndarray
    ) -> np.ndarray:
        """Return the position of each of these rows' picks, or -1 if they are no path."""
        paths = np.take_along_axis(picks, connective.order(picks, matrix, rows), axis=1).tolist()
        return np.array([self.positions.get(tuple(filter(None, p)), -1) for p in paths], np.int64)


@dataclass(frozen=True)
class BookCheck:
    """Keeps the rules that are built for `rows` of `matrix` on the paths of a book."""

    fails_for_good: ClassVar[bool] = False  # a book may have A, B and C, without having A and C
    paths: Paths
    connective: Connective
    matrix: TrueMatrix
    rows: np.ndarray

    def passes(
        self, rules: np.ndarray, atoms: np.ndarray, asked: np.ndarray, minimum: int
    ) -> np.ndarray:
        """See `SupportCheck.passes`. Every path has the `minimum` support."""
        starts, of_row = np.unique(rules, axis=0, return_inverse=True)
        follows = np.zeros((len(starts), len(self.matrix.bits)), bool)
        for start, line in zip(starts.tolist(), follows, strict=True):
            line[self.paths.following.get(frozenset(start) - {NULL}, [])] = True
        kept = asked & follows[of_row[:, None], atoms]
        if rules.shape[1] and self.connective.ordered and kept.any():
            rows, slots = np.nonzero(kept)
            longer = np.column_stack([rules[rows], atoms[rows, slots]])
            found = self.paths.find(longer, self.connective, self.matrix, self.rows[rows])
            kept[rows, slots] = found >= 0
        return kept
