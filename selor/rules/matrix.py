"""The true matrix (B.4): which rows satisfy which atoms, as packed bits."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from selor.data.arrays import Ragged, offsets_of
from selor.data.rows import Rows
from selor.rules import kernels
from selor.rules.pool import NULL, Pool

_FEW_WORDS = 2000  # up to this many, as in a rule list, no kernel is compiled


def unpacked(words: np.ndarray, count: int) -> np.ndarray:
    """The first bits of some words, or of each line of words, as Booleans."""
    return np.unpackbits(words.view(np.uint8), axis=-1, count=count, bitorder="little").view(bool)


def set_few_bits(bits: np.ndarray, atoms: np.ndarray, slots: np.ndarray) -> None:
    """As `kernels.set_bits`, which is quicker but must be compiled."""
    np.bitwise_or.at(bits, (atoms, slots >> 6), kernels.ONE << (slots & 63).astype(np.uint64))


@dataclass(frozen=True)
class TrueMatrix:
    """Row `i` is bit `slots[i]` of each atom's words. Bits of no row are 0."""

    bits: np.ndarray  # (atoms, words) uint64
    slots: np.ndarray  # (rows,)
    texts: Ragged  # for each slot, its `contains` atoms as they occur; empty unless order counts

    def __len__(self) -> int:
        return len(self.slots)

    @classmethod
    def of(
        cls, pool: Pool, rows: Rows, slots: np.ndarray | None = None, keep_order: bool = False
    ) -> Self:
        places = slice(len(rows)) if slots is None else slots
        slots = np.arange(len(rows)) if slots is None else slots
        size = (int(slots.max(initial=0)) // 64 + 1) * 64

        def packed(truth: np.ndarray | bool) -> np.ndarray:
            spread = np.zeros(size, dtype=bool)
            spread[places] = truth
            return np.packbits(spread, bitorder="little").view("<u8")

        bits = np.zeros((len(pool), size // 64), np.uint64)
        bits[NULL] = packed(True)
        owners = None  # the row of each slot; any for a slot without one
        if not isinstance(places, slice):
            owners = np.zeros(size, np.int64)
            owners[slots] = np.arange(len(rows))
        tests = pool.intervals
        for words, own in tests.blocks(rows.cells, owners, len(rows) if owners is None else size):
            bits[tests.numbers, words] = own & bits[NULL, words]
        for number, atom in tests.others.items():
            bits[number] = packed(atom.holds(rows.cells[atom.column]))

        texts = Ragged.empty(size)
        for (column, op), (phrases, numbers) in pool.phrases.items():
            found = phrases.found_in(rows.words(column)).renumber(numbers)
            set_bits = kernels.set_bits if len(numbers) > _FEW_WORDS else set_few_bits
            set_bits(bits, found.ids, slots[found.rows])
            if op == "lacks":
                bits[numbers] = ~bits[numbers] & packed(rows.cells[column].present)
            elif keep_order:
                lengths = np.zeros(size, np.int64)
                lengths[slots] = found.lengths
                texts = Ragged(found.take(np.argsort(slots)).ids, offsets_of(lengths))
        return cls(bits, slots, texts)

    def truth(self, rows: np.ndarray) -> np.ndarray:
        """(rows, atoms) Booleans, for a batch of rows."""
        return kernels.read_bits(self.bits, self.slots[rows]).T

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {
            "bits": self.bits,
            "slots": self.slots,
            "text_ids": self.texts.ids,
            "text_offsets": self.texts.offsets,
        }

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Self:
        texts = Ragged(arrays["text_ids"], arrays["text_offsets"])
        return cls(arrays["bits"], arrays["slots"], texts)
