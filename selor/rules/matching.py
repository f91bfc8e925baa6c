"""Testing many atoms at once. Most hold where a number, or a category's place, is in a range.

Finding many words and phrases in a column of texts at once.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from selor.data.arrays import Ragged, offsets_of
from selor.data.rows import Cells, Places, places_of, type_of
from selor.data.words import Words
from selor.rules.atom import WORD_OPS, Atom

_TESTS_AT_ONCE = 2**17


def _line(cells: Cells, known: Places | None) -> np.ndarray:
    return cells.numbers if known is None else cells.places(known)


def _ranges(atom: Atom, known: Places) -> list[tuple[float, float]]:
    if atom.op in ("<", ">="):
        return [(-np.inf, atom.value) if atom.op == "<" else (atom.value, np.nan)]
    places = sorted(known[value] for value in atom.categories)
    if atom.op in ("==", "in"):
        return [(place, place + 1) for place in places]
    return list(zip([0, *(place + 1 for place in places)], [*places, np.nan], strict=True))


@dataclass(frozen=True)
class Intervals:
    """It gives what `Atom.holds` gives, for all atoms but those on words."""

    lines: list[tuple[str, Places | None]]  # a column, with its categories or as numbers
    owners: np.ndarray  # (ranges,) the line of each range
    lows: np.ndarray  # (ranges, 1) included
    highs: np.ndarray  # (ranges, 1) not included; NaN is no end
    numbers: np.ndarray  # the atoms that are made of ranges
    starts: np.ndarray  # (numbers,) the first range of each
    others: dict[int, Atom]

    @classmethod
    def of(cls, atoms: Mapping[Atom, int]) -> Self:
        groups: dict[tuple[str, type | None], list[Atom]] = {}
        others = {}
        for atom, number in atoms.items():
            types = set(map(type_of, atom.categories))
            if atom.kind == "number" or len(types) == 1:
                groups.setdefault((atom.column, next(iter(types), None)), []).append(atom)
            elif atom.op not in WORD_OPS:
                others[number] = atom
        lines: list[tuple[str, Places | None]] = []
        ranges: list[tuple[float, ...]] = []
        numbers, starts = [], []
        for (column, kind), group in groups.items():
            known = places_of(value for atom in group for value in atom.categories)
            for atom in group:
                numbers.append(atoms[atom])
                starts.append(len(ranges))
                ranges += [(len(lines), *ends) for ends in _ranges(atom, known)]
            lines.append((column, known if kind else None))
        owners, lows, highs = np.array(ranges, np.float64).reshape(-1, 3).T.copy()
        ends = lows[:, None], highs[:, None]
        return cls(
            lines, owners.astype(np.intp), *ends, np.array(numbers), np.array(starts), others
        )

    def blocks(
        self, columns: Mapping[str, Cells], rows: np.ndarray | None, size: int
    ) -> Iterator[tuple[slice, np.ndarray]]:
        """Some words at a time, and the bits that `numbers` have in them.

        Of `size` bits, each is that of the row which `rows` names, or else of the row at its place.
        """
        values = np.array([_line(columns[name], known) for name, known in self.lines])
        step = 64 * max(1, _TESTS_AT_ONCE // 64 // max(1, len(self.owners)))
        for first in range(0, size if values.size else 0, step):
            taken = slice(first, first + step) if rows is None else rows[first : first + step]
            cells = values[:, taken].take(self.owners, axis=0)
            truth = (cells >= self.lows) > (cells >= self.highs)
            inside = np.packbits(truth, axis=1, bitorder="little")
            words = np.zeros((len(inside), -(-inside.shape[1] // 8)), "<u8")
            words.view(np.uint8)[:, : inside.shape[1]] = inside
            if len(words) > len(self.starts):
                words = np.bitwise_or.reduceat(words, self.starts)
            yield slice(first // 64, first // 64 + words.shape[1]), words


@dataclass(frozen=True, eq=False)
class Phrases:
    """A tree of words. Its first nodes are those of `vocabulary`, and a step leads to another."""

    vocabulary: pd.Index
    steps: pd.Index  # a node times the number of words, plus the next word
    ending: np.ndarray  # (nodes + 1,) the phrase that ends in each node, or -1
    inner: np.ndarray  # (nodes + 1,) whether any step starts from it

    @classmethod
    def of(cls, phrases: Sequence[str]) -> Self:
        """Each is one word, or several with a space between them."""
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
        ending = np.full(size + len(steps) + 1, -1)  # the last stands for no node
        ending[ends] = np.arange(len(ends))
        inner = np.isin(np.arange(len(ending)), [step // size for step in steps])
        index = pd.Index(list(steps), dtype=np.int64)
        index.get_indexer(index[:1])  # pandas builds its table on first use, unsafely in threads
        return cls(pd.Index(words, dtype=object), index, ending, inner)

    def found_in(self, words: Words) -> Ragged:
        """For each text, the numbers of its phrases: the lone words in order, then longer ones."""
        numbers, size = self.vocabulary.get_indexer(words.vocabulary), len(self.vocabulary)
        if not len(self.steps):
            return words.texts.renumber(self.ending[numbers])
        ids, rows = numbers[words.texts.ids], words.texts.rows
        following = np.append(np.where(rows[1:] == rows[:-1], ids[1:], -1), -1)
        places, nodes, negated = np.arange(len(ids)), ids, words.negations()
        owners, found = [rows[:0]], [ids[:0]]
        while len(places):
            ended = np.flatnonzero(self.ending[nodes] >= 0)
            owners.append(rows[places[ended]])
            found.append(self.ending[nodes[ended]])
            stopped = negated & words.ends[places]
            going = np.flatnonzero(self.inner[nodes] & (following[places] >= 0) & ~stopped)
            places = places[going]
            steps = self.steps.get_indexer(pd.Index(nodes[going] * size + following[places]))
            places, nodes = places[steps >= 0] + 1, steps[steps >= 0] + size
            negated = negated[going][steps >= 0]
        owner = np.concatenate(owners)
        lengths = np.bincount(owner, minlength=len(words.texts))
        in_order = np.concatenate(found)[np.argsort(owner, kind="stable")]
        return Ragged(in_order.astype(np.int32), offsets_of(lengths))
