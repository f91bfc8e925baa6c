"""Testing many atoms at once. Most hold where a number, or a category's place, is in a range."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from selor.data.cells import Cells, Places, places_of, type_of
from selor.logic.atom import WORD_OPS, Atom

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
