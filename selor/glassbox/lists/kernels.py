"""The compiled loops of the list search. A set of rows is packed bits, 64 rows to a word."""

import numpy as np

from selor.glassbox.bins import CATEGORIES, FLAG, OPPOSITE, PLAIN, first_row
from selor.rules.compiling import kernel, kernel_part
from selor.rules.kernels import ONE


@kernel
def decide(
    covers: np.ndarray, stats: np.ndarray, firsts: np.ndarray, decided: np.ndarray, sums: np.ndarray
) -> np.ndarray:
    """The rows that reach each rule.

    It also updates each row's first rule, the rows that each rule decides, and their sums. These
    come from a similar list, so that only the rows that change hands are visited.
    """
    reach, left = np.empty_like(covers), covers[-1].copy()
    for rule in range(len(covers)):
        for w in range(len(left)):
            reach[rule, w] = left[w]
            own = left[w] & covers[rule, w]
            left[w] ^= own
            word, decided[rule, w] = own ^ decided[rule, w], own
            while word:
                row, gained = first_row(w, word), own & word & ~(word - ONE)
                word &= word - ONE
                if gained:
                    firsts[row] = rule
                for k in range(stats.shape[1]):
                    sums[rule, k] += stats[row, k] if gained else -stats[row, k]
    return reach


@kernel
def sums_by_rule(rows: np.ndarray, firsts: np.ndarray, stats: np.ndarray, rules: int) -> np.ndarray:
    """(rules, stats): the sums of some rows, by the rule that now decides them."""
    sums = np.zeros((rules, stats.shape[1]))
    for w in range(len(rows)):
        word = rows[w]
        while word:
            row = first_row(w, word)
            word &= word - ONE
            for k in range(stats.shape[1]):
                sums[firsts[row], k] += stats[row, k]
    return sums


@kernel
def worths(
    covers: np.ndarray, firsts: np.ndarray, stats: np.ndarray, losses: np.ndarray
) -> np.ndarray:
    """For each rule, the loss that its rows would add by falling to their next rule."""
    found = np.zeros(len(covers))
    once, twice = np.zeros(covers.shape[1], np.uint64), np.zeros(covers.shape[1], np.uint64)
    for rule in range(len(covers)):
        for w in range(len(once)):
            word = covers[rule, w] & once[w] & ~twice[w]
            twice[w] |= word
            once[w] |= covers[rule, w]
            while word:
                row = first_row(w, word)
                word &= word - ONE
                first = firsts[row]
                for k in range(losses.shape[1]):
                    found[first] += stats[row, k] * (losses[rule, k] - losses[first, k])
    return found


@kernel_part
def _set_gain(
    sums: np.ndarray,
    penalties: np.ndarray,
    start: int,
    end: int,
    side: int,
    least: float,
    price: float,
    named: np.ndarray,
) -> float:
    """The gain of the best set of one column's categories, which it marks in `named`."""
    sign, gain, real, usual, penalty = 1.0 if side == PLAIN else -1.0, 0.0, 0.0, np.inf, 0.0
    for b in range(start, end):
        usual = min(usual, penalties[b, side])
        if side == OPPOSITE:
            gain, real = gain + sums[b, 0], real + sums[b, 1]
    members = 0
    for b in range(start, end):
        extra = (penalties[b, side] - usual) * sums[b, 1]  # not finite if it may not be named
        named[b] = sums[b, 1] > 0 and sign * sums[b, 0] > price + extra
        if named[b]:
            gain, real = gain + sign * sums[b, 0], real + sign * sums[b, 1]
            members, penalty = members + 1, max(penalty, penalties[b, side])
    return gain - price * (members - 1) - penalty * real if members and real >= least else -np.inf


@kernel
def best_test(
    sums: np.ndarray,
    offered: np.ndarray,
    kinds: np.ndarray,
    starts: np.ndarray,
    penalties: np.ndarray,
    least: float,
    member_price: float,
    named: np.ndarray,
) -> tuple[float, int, int]:
    """The test of an `offered` feature that gains most by a `histogram`, on `least` real rows.

    Gives its gain, feature and side, and marks the bins that it names in `named`.
    """
    best, found, found_side, found_bin = -np.inf, 0, 0, 0
    for feature in range(len(kinds)):
        if not offered[feature]:
            continue
        start, end = starts[feature], starts[feature + 1]
        for side in range(1 if kinds[feature] == FLAG else 2):
            if kinds[feature] == CATEGORIES:
                gain = _set_gain(sums, penalties, start, end, side, least, member_price, named)
                if gain > best:
                    best, found, found_side = gain, feature, side
                continue
            gain, real = 0.0, 0.0
            for step in range(end - start):
                b = start + step if side == PLAIN else end - 1 - step
                gain, real = gain + sums[b, 0], real + sums[b, 1]
                if real >= least and gain - penalties[b, side] * real > best:
                    best, found, found_side = gain - penalties[b, side] * real, feature, side
                    found_bin = b
    named[:] = False
    if best > -np.inf and kinds[found] == CATEGORIES:
        start, end = starts[found], starts[found + 1]
        _set_gain(sums, penalties, start, end, found_side, least, member_price, named)
    else:
        named[found_bin] = True
    return best, found, found_side
