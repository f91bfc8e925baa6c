"""Compiled loops over packed bits. `bits` is (atoms, words); a rule is a row of atom numbers."""

from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic

from selor.rules.compiling import kernel, kernel_helper, kernel_part

ONE = np.uint64(1)


def _popcount(typing_context: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return numba.int64(numba.uint64), emit


popcount: Any = intrinsic(_popcount)


@kernel_helper
def lowest_bit(word: np.uint64) -> int:
    return popcount(~word & (word - ONE))


@kernel_part
def count_both(first: np.ndarray, second: np.ndarray) -> int:
    total = 0
    for w in range(len(first)):
        total += popcount(first[w] & second[w])
    return total


@kernel
def set_bits(bits: np.ndarray, atoms: np.ndarray, slots: np.ndarray) -> None:
    for i in range(len(atoms)):
        bits[atoms[i], slots[i] >> 6] |= ONE << np.uint64(slots[i] & 63)


@kernel
def read_bits(bits: np.ndarray, slots: np.ndarray) -> np.ndarray:
    truth = np.empty((len(bits), len(slots)), np.bool_)
    words, masks = (slots >> 6).astype(np.uint64), ONE << (slots & 63).astype(np.uint64)
    for atom in range(len(bits)):
        packed, flags = bits[atom], truth[atom]
        for i in range(len(slots)):
            flags[i] = packed[words[i]] & masks[i] != 0
    return truth


@kernel
def cover_all(bits: np.ndarray, rules: np.ndarray) -> np.ndarray:
    covers = np.empty((len(rules), bits.shape[1]), np.uint64)
    for r in range(len(rules)):
        cover, first, last = covers[r], bits[rules[r, 0]], bits[rules[r, -1]]
        for w in range(len(cover)):
            cover[w] = first[w] & last[w]
        for atom in rules[r, 1:-1]:
            truth = bits[atom]
            for w in range(len(cover)):
                cover[w] &= truth[w]
    return covers


@kernel
def cover_any(bits: np.ndarray, rules: np.ndarray) -> np.ndarray:
    covers = np.zeros((len(rules), bits.shape[1]), np.uint64)
    for r in range(len(rules)):
        cover, empty = covers[r], not rules[r].any()
        for atom in rules[r]:
            if atom or empty:
                truth = bits[atom]
                for w in range(len(cover)):
                    cover[w] |= truth[w]
    return covers


@kernel
def keep_in_order(
    covers: np.ndarray, rules: np.ndarray, ids: np.ndarray, offsets: np.ndarray
) -> None:
    """Clear the slots whose text, `ids[offsets[slot]:...]`, lacks the rule as a subsequence."""
    for r in range(len(rules)):
        wanted = rules[r][rules[r] != 0]
        for w in range(covers.shape[1] if len(wanted) > 1 else 0):
            rest = covers[r, w]
            while rest:
                bit = lowest_bit(rest)
                rest &= rest - ONE
                matched = 0
                for word in ids[offsets[w * 64 + bit] : offsets[w * 64 + bit + 1]]:
                    if matched < len(wanted) and word == wanted[matched]:
                        matched += 1
                if matched < len(wanted):
                    covers[r, w] ^= ONE << np.uint64(bit)


@kernel
def first_positions(rules: np.ndarray, ids: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Return where each atom of rule `r` first occurs in text `r`, or `len(ids)` if nowhere."""
    positions = np.full(rules.shape, len(ids), np.int64)
    for r in range(len(rules)):
        for position in range(offsets[r + 1] - 1, offsets[r] - 1, -1):
            for i in range(rules.shape[1]):
                if ids[position] == rules[r, i]:
                    positions[r, i] = position
    return positions


@kernel
def count_groups(covers: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Count each cover's set bits in each range of words `starts[g] : starts[g + 1]`."""
    counts = np.empty((len(covers), len(starts) - 1), np.float64)
    for r in range(len(covers)):
        for g in range(len(starts) - 1):
            part = covers[r, starts[g] : starts[g + 1]]
            counts[r, g] = count_both(part, part)
    return counts


@kernel
def sum_powers(covers: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return n, the sum of y and the sum of y squared over the slots of each cover."""
    sums = np.zeros((len(covers), 3))
    for r in range(len(covers)):
        for w in range(covers.shape[1]):
            rest = covers[r, w]
            while rest:
                y = targets[w * 64 + lowest_bit(rest)]
                rest &= rest - ONE
                sums[r, 0] += 1
                sums[r, 1] += y
                sums[r, 2] += y * y
    return sums


@kernel_helper
def _is_subset(inner: np.ndarray, outer: np.ndarray) -> bool:
    w = 0
    while w < len(inner) and not inner[w] & ~outer[w]:
        w += 1
    return w == len(inner)


@kernel
def drop_redundant(bits: np.ndarray, rules: np.ndarray, drop_weaker: bool) -> np.ndarray:
    """Where one atom implies another, turn the weaker or the stronger into NULL.

    Of two atoms that imply each other, the one with the lower number is kept.
    """
    kept = rules.copy()
    for rule in kept:
        for i in range(len(rule)):
            for j in range(len(rule)):
                if i == j or rule[i] == 0 or rule[j] == 0:
                    continue
                this, other = bits[rule[i]], bits[rule[j]]
                inner, outer = (other, this) if drop_weaker else (this, other)
                if _is_subset(inner, outer) and (
                    rule[j] <= rule[i] or not _is_subset(outer, inner)
                ):
                    rule[i] = 0
    return kept


@kernel
def find_partners(bits: np.ndarray, min_shared: int, allow_implied: bool) -> np.ndarray:
    """Mask the atom pairs that share enough rows and, unless allowed, have no implication."""
    sizes = np.array([count_both(truth, truth) for truth in bits])
    partners = np.zeros((len(bits), len(bits)), np.bool_)
    usable = np.flatnonzero(sizes[1:] >= min_shared) + 1
    for block in range(0, len(usable), 32):  # a block of atoms stays in the processor's cache
        for j in range(block + 1, len(usable)):
            b = usable[j]
            for a in usable[block : min(block + 32, j)]:
                shared = count_both(bits[a], bits[b])
                if shared >= min_shared and (allow_implied or shared < min(sizes[a], sizes[b])):
                    partners[a, b] = partners[b, a] = True
    return partners
