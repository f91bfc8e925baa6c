"""Evaluate many atoms at once: cell tests as numeric ranges, and phrases with a trie."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from selor.data.arrays import Ragged, offsets_of
from selor.data.rows import CategoryCodes, Cells, category_codes, type_of
from selor.data.words import Words
from selor.rules.atom import WORD_OPS, Atom

_TESTS_AT_ONCE = 2**17
_SMALL_SET = 32  # each category is a range, so a larger set is quicker to look up


def _as_numbers(cells: Cells, codes: CategoryCodes | None) -> np.ndarray:
    return cells.numbers if codes is None else cells.places(codes)


def _ranges(atom: Atom, codes: CategoryCodes) -> list[tuple[float, float]]:
    if atom.op in ("<", ">="):
        return [(-np.inf, atom.value) if atom.op == "<" else (atom.value, np.nan)]
    cited = sorted(codes[value] for value in atom.categories)
    if atom.op in ("==", "in"):
        return [(code, code + 1) for code in cited]
    return list(zip([0, *(code + 1 for code in cited)], [*cited, np.nan], strict=True))


@dataclass(frozen=True)
class Intervals:
    """Atoms as ranges of numbers or category codes, to compute `Atom.holds` for many at once."""

    lines: list[
        tuple[str, CategoryCodes | None]
    ]  # a column and its category codes; None for numbers
    owners: np.ndarray  # (ranges,) each range's index in `lines`
    lows: np.ndarray  # (ranges, 1) inclusive
    highs: np.ndarray  # (ranges, 1) exclusive; NaN means unbounded
    numbers: np.ndarray  # the atoms that are made of ranges
    starts: np.ndarray  # (numbers,) the first range of each
    others: dict[int, Atom]  # the remaining atoms, except those on words

    @classmethod
    def of(cls, atoms: Mapping[Atom, int]) -> Self:
        groups: dict[tuple[str, type | None], list[Atom]] = {}
        others = {}
        for atom, number in atoms.items():
            types = set(map(type_of, atom.categories))
            if atom.kind == "number" or (len(types) == 1 and len(atom.categories) <= _SMALL_SET):
                groups.setdefault((atom.column, next(iter(types), None)), []).append(atom)
            elif atom.op not in WORD_OPS:
                others[number] = atom
        lines: list[tuple[str, CategoryCodes | None]] = []
        ranges: list[tuple[float, ...]] = []
        numbers, starts = [], []
        for (column, kind), group in groups.items():
            codes = category_codes(value for atom in group for value in atom.categories)
            for atom in group:
                numbers.append(atoms[atom])
                starts.append(len(ranges))
                ranges += [(len(lines), *ends) for ends in _ranges(atom, codes)]
            lines.append((column, codes if kind else None))
        owners, lows, highs = np.array(ranges, np.float64).reshape(-1, 3).T.copy()
        bounds = owners.astype(np.intp), lows[:, None], highs[:, None]
        return cls(lines, *bounds, np.array(numbers), np.array(starts), others)

    def blocks(
        self, columns: Mapping[str, Cells], rows: np.ndarray | None, size: int
    ) -> Iterator[tuple[slice, np.ndarray]]:
        """Yield slices of 64-bit words, each with the bits that the atoms `numbers` have there.

        There are `size` bits in all. Bit `i` is for row `rows[i]`, or row `i` if `rows` is None.
        """
        values = np.array([_as_numbers(columns[name], codes) for name, codes in self.lines])
        step = 64 * max(1, _TESTS_AT_ONCE // 64 // max(1, len(self.owners)))
        for first in range(0, size if values.size else 0, step):
            batch = slice(first, first + step) if rows is None else rows[first : first + step]
            cells = values[:, batch].take(self.owners, axis=0)
            truth = (cells >= self.lows) > (cells >= self.highs)
            inside = np.packbits(truth, axis=1, bitorder="little")
            words = np.zeros((len(inside), -(-inside.shape[1] // 8)), "<u8")
            words.view(np.uint8)[:, : inside.shape[1]] = inside
            if len(words) > len(self.starts):
                words = np.bitwise_or.reduceat(words, self.starts)
            yield slice(first // 64, first // 64 + words.shape[1]), words


@dataclass(frozen=True, eq=False)
class Phrases:
    """A trie of words. Its first nodes are the words of `vocabulary`; each step adds a node."""

    vocabulary: pd.Index
    steps: pd.Index  # the edges, each as node * len(vocabulary) + next word
    ending: np.ndarray  # (nodes + 1,) the phrase that ends in each node, or -1
    inner: np.ndarray  # (nodes + 1,) whether any step starts from each node

    @classmethod
    def of(cls, phrases: Sequence[str]) -> Self:
        """Build the trie. A phrase is one word, or several separated by single spaces."""
        split = [phrase.split(" ") for phrase in phrases]
        words = list(dict.fromkeys(word for phrase in split for word in phrase))
        numbers, size = {word: number for number, word in enumerate(words)}, len(words)
        steps: dict[int, int] = {}
        ends = []
        for first, *rest in split:
            node = numbers[first]
            for word in rest:
                node = steps.setdefault(node * size + numbers[word], size + len(steps))
            ends.append(node)
        ending = np.full(size + len(steps) + 1, -1)  # the last entry stands for no node
        ending[ends] = np.arange(len(ends))
        inner = np.isin(np.arange(len(ending)), [step // size for step in steps])
        index = pd.Index(list(steps), dtype=np.int64)
        index.get_indexer(index[:1])  # pandas builds its table on first use, not thread-safely
        return cls(pd.Index(words, dtype=object), index, ending, inner)

    def found_in(self, words: Words) -> Ragged:
        """Return each text's phrase numbers: single words in text order, then longer phrases."""
        numbers, size = self.vocabulary.get_indexer(words.vocabulary), len(self.vocabulary)
        if not len(self.steps):
            return words.texts.renumber(self.ending[numbers])
        ids, rows = numbers[words.texts.ids], words.texts.rows
        following = np.append(np.where(rows[1:] == rows[:-1], ids[1:], -1), -1)
        positions, nodes, negated = np.arange(len(ids)), ids, words.negations()
        match_rows, matches = [rows[:0]], [ids[:0]]
        while len(positions):
            ended = np.flatnonzero(self.ending[nodes] >= 0)
            match_rows.append(rows[positions[ended]])
            matches.append(self.ending[nodes[ended]])
            stopped = negated & words.ends[positions]
            active = np.flatnonzero(self.inner[nodes] & (following[positions] >= 0) & ~stopped)
            positions = positions[active]
            steps = self.steps.get_indexer(pd.Index(nodes[active] * size + following[positions]))
            positions, nodes = positions[steps >= 0] + 1, steps[steps >= 0] + size
            negated = negated[active][steps >= 0]
        all_rows = np.concatenate(match_rows)
        lengths = np.bincount(all_rows, minlength=len(words.texts))
        in_order = np.concatenate(matches)[np.argsort(all_rows, kind="stable")]
        return Ragged(in_order.astype(np.int32), offsets_of(lengths))
