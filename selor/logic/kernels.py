"""Compiled loops over packed bits. `bits` is (atoms, words); a rule is a row of atom numbers."""

import hashlib
import logging
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast, get_args

import numba
import numpy as np
from numba.core import event
from numba.extending import intrinsic, register_jitable

log = logging.getLogger(__name__)

Function = TypeVar("Function", bound=Callable[..., Any])

ONE = np.uint64(1)
_WHOLE: dict[str, Any] = {"_nrt": True, "forceinline": False, "no_cfunc_wrapper": True}
_PART = {"_nrt": False, "forceinline": True}


@cache
def _fingerprint() -> str:
    """Of all the package's files that hold kernels."""
    sources = map(Path.read_bytes, sorted(Path(__file__).parents[1].rglob("[a-z]*.py")))
    return hashlib.sha256(b"".join(text for text in sources if b"@kernel" in text)).hexdigest()[:8]


class _Notice(event.Listener):
    """Says once that the wait is for compiling. Loading from the cache is no such event."""

    given = False

    def on_start(self, started: Any) -> None:
        name = started.data["dispatcher"].py_func.__qualname__
        if not self.given and name.endswith(_fingerprint()):
            self.given = True
            log.warning(
                "Compiling SELOR's inner loops for this machine, which can take half a minute. "
                "Later runs reuse them."
            )

    def on_end(self, ended: Any) -> None:
        """Nothing more is to be said."""


event.register("numba:compile", _Notice())


def kernel(function: Function) -> Function:
    """Compile on first use, and cache the result beside the source or in the user's cache."""
    # Compiled code includes that of the kernels it calls, but Numba watches only its own file.
    # The cache's files go by this name, so that a change to any kernel renews them all.
    function.__qualname__ += f"_{_fingerprint()}"
    try:
        return cast(Function, numba.njit(cache=True, nogil=True, **_WHOLE)(function))
    except RuntimeError:  # no folder is writable
        return cast(Function, numba.njit(nogil=True, **_WHOLE)(function))


def kernel_helper(function: Function) -> Function:
    """A function that only kernels call. It is compiled with them, without a way in from Python."""
    return cast(Function, register_jitable(**_WHOLE)(function))


def kernel_part(function: Function) -> Function:
    """A helper for inner loops, which makes no array and returns plain numbers or nothing.

    It becomes part of its callers, and does not count references to the arrays that it is given,
    which would take a fifth of the search's time. An array that it returned would be freed twice.
    """
    returned = function.__annotations__["return"]
    if not set(get_args(returned) or [returned]) <= {None, bool, int, float, np.int64}:
        raise TypeError(f"{function.__name__} returns {returned}. Make it a kernel.")
    return cast(Function, register_jitable(**_WHOLE | _PART)(function))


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
        own, found = bits[atom], truth[atom]
        for i in range(len(slots)):
            found[i] = own[words[i]] & masks[i] != 0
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
                found = 0
                for word in ids[offsets[w * 64 + bit] : offsets[w * 64 + bit + 1]]:
                    if found < len(wanted) and word == wanted[found]:
                        found += 1
                if found < len(wanted):
                    covers[r, w] ^= ONE << np.uint64(bit)


@kernel
def first_places(rules: np.ndarray, ids: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Where each atom of rule `r` first occurs in text `r`; past every text if it does not."""
    places = np.full(rules.shape, len(ids), np.int64)
    for r in range(len(rules)):
        for place in range(offsets[r + 1] - 1, offsets[r] - 1, -1):
            for i in range(rules.shape[1]):
                if ids[place] == rules[r, i]:
                    places[r, i] = place
    return places


@kernel
def count_groups(covers: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Set bits of each cover in each range of words `starts[g] : starts[g + 1]`."""
    counts = np.empty((len(covers), len(starts) - 1), np.float64)
    for r in range(len(covers)):
        for g in range(len(starts) - 1):
            part = covers[r, starts[g] : starts[g + 1]]
            counts[r, g] = count_both(part, part)
    return counts


@kernel
def sum_powers(covers: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """n, sum of y and sum of y squared over the slots of each cover."""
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

    Of two atoms that imply each other, the one with the lower number stays.
    """
    kept = rules.copy()
    for rule in kept:
        for i in range(len(rule)):
            for j in range(len(rule)):
                if i == j or rule[i] == 0 or rule[j] == 0:
                    continue
                mine, other = bits[rule[i]], bits[rule[j]]
                inner, outer = (other, mine) if drop_weaker else (mine, other)
                if _is_subset(inner, outer) and (
                    rule[j] <= rule[i] or not _is_subset(outer, inner)
                ):
                    rule[i] = 0
    return kept


@kernel
def find_partners(bits: np.ndarray, min_shared: int, allow_implied: bool) -> np.ndarray:
    """(atoms, atoms): the pairs that share enough rows and, unless allowed, imply nothing."""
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
