"""The true matrix (the paper's B.4): which rows satisfy which atoms, as packed bits."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from selor.data.arrays import Ragged, offsets_of
from selor.data.rows import Rows
from selor.rules import kernels
from selor.rules.pool import NULL, Pool

_FEW_WORDS = 2000  # up to this many word atoms, as in a rule list, no kernel is compiled


def unpacked(words: np.ndarray, count: int) -> np.ndarray:
    """Return the first `count` bits of 64-bit words as Booleans, along the last axis."""
    return np.unpackbits(words.view(np.uint8), axis=-1, count=count, bitorder="little").view(bool)


def set_few_bits(bits: np.ndarray, atoms: np.ndarray, slots: np.ndarray) -> None:
    """Do what `kernels.set_bits` does, more slowly but without compiling."""
    np.bitwise_or.at(bits, (atoms, slots >> 6), kernels.ONE << (slots & 63).astype(np.uint64))


@dataclass(frozen=True)
class TrueMatrix:
    """Row `i` is bit `slots[i]` of each atom's 64-bit words. Bits without a row are 0."""

    bits: np.ndarray  # (atoms, words) uint64
    slots: np.ndarray  # (rows,)
    texts: Ragged  # each slot's `contains` atoms in text order; empty unless order matters

    def __len__(self) -> int:
        return len(self.slots)

    @classmethod
    def of(
        cls, pool: Pool, rows: Rows, slots: np.ndarray | None = None, keep_order: bool = False
    ) -> Self:
        row_slots = slice(len(rows)) if slots is None else slots
        slots = np.arange(len(rows)) if slots is None else slots
        size = (int(slots.max(initial=0)) // 64 + 1) * 64

        def packed(truth: np.ndarray | bool) -> np.ndarray:
            by_slot = np.zeros(size, dtype=bool)
            by_slot[row_slots] = truth
            return np.packbits(by_slot, bitorder="little").view("<u8")

        bits = np.zeros((len(pool), size // 64), np.uint64)
        bits[NULL] = packed(True)
        slot_rows = None  # the row of each slot; arbitrary for an empty slot
        if not isinstance(row_slots, slice):
            slot_rows = np.zeros(size, np.int64)
            slot_rows[slots] = np.arange(len(rows))
        intervals = pool.intervals
        n_bits = len(rows) if slot_rows is None else size
        for words, block in intervals.blocks(rows.cells, slot_rows, n_bits):
            bits[intervals.numbers, words] = block & bits[NULL, words]
        for number, atom in intervals.others.items():
            bits[number] = packed(atom.holds(rows.cells[atom.column]))

        texts = Ragged.empty(size)
        for (column, op), (phrases, numbers) in pool.phrases.items():
            matches = phrases.found_in(rows.words(column)).renumber(numbers)
            set_bits = kernels.set_bits if len(numbers) > _FEW_WORDS else set_few_bits
            set_bits(bits, matches.ids, slots[matches.rows])
            if op == "lacks":
                bits[numbers] = ~bits[numbers] & packed(rows.cells[column].present)
            elif keep_order:
                lengths = np.zeros(size, np.int64)
                lengths[slots] = matches.lengths
                texts = Ragged(matches.take(np.argsort(slots)).ids, offsets_of(lengths))
        return cls(bits, slots, texts)

    def truth(self, rows: np.ndarray) -> np.ndarray:
        """Return (rows, atoms) Booleans for a batch of rows."""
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
