"""The compiled loops of the list search. A set of rows is packed bits, 64 rows to a word."""

import numpy as np

from selor.glassbox.bins import CATEGORIES, FLAG, OPPOSITE, PLAIN, first_row
from selor.rules.compiling import kernel, kernel_part
from selor.rules.kernels import ONE


@kernel
def decide(
    covers: np.ndarray, stats: np.ndarray, firsts: np.ndarray, decided: np.ndarray, sums: np.ndarray
) -> np.ndarray:
    """Return the rows that reach each rule, and update `firsts`, `decided` and `sums` in place.

    These hold each row's first rule, the rows that each rule decides, and their summed `stats`.
    They start from a similar list, so that only the rows that change rule are visited.
    """
    reach, left = np.empty_like(covers), covers[-1].copy()
    for rule in range(len(covers)):
        for w in range(len(left)):
            reach[rule, w] = left[w]
            taken = left[w] & covers[rule, w]
            left[w] ^= taken
            word, decided[rule, w] = taken ^ decided[rule, w], taken
            while word:
                row, gained = first_row(w, word), taken & word & ~(word - ONE)
                word &= word - ONE
                if gained:
                    firsts[row] = rule
                for k in range(stats.shape[1]):
                    sums[rule, k] += stats[row, k] if gained else -stats[row, k]
    return reach


@kernel
def sums_by_rule(rows: np.ndarray, firsts: np.ndarray, stats: np.ndarray, rules: int) -> np.ndarray:
    """Return the (rules, stats) sums of some rows, grouped by the rule that now decides them."""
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
    """Return how much the loss would rise without each rule, as its rows fall to later rules."""
    increases = np.zeros(len(covers))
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
                    increases[first] += stats[row, k] * (losses[rule, k] - losses[first, k])
    return increases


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
    """Return the gain of the best set of one column's categories, and mark the set in `named`."""
    sign = 1.0 if side == PLAIN else -1.0
    gain, real, cheapest, penalty = 0.0, 0.0, np.inf, 0.0
    for b in range(start, end):
        cheapest = min(cheapest, penalties[b, side])
        if side == OPPOSITE:
            gain, real = gain + sums[b, 0], real + sums[b, 1]
    members = 0
    for b in range(start, end):
        extra = (penalties[b, side] - cheapest) * sums[b, 1]  # not finite if the bin is forbidden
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
    """Return the gain, feature and side of the best test, given the `sums` of `histogram`.

    The test is on an `offered` feature, with at least `least` real rows. `named` gets its bins.
    """
    best, best_feature, best_side, best_bin = -np.inf, 0, 0, 0
    for feature in range(len(kinds)):
        if not offered[feature]:
            continue
        start, end = starts[feature], starts[feature + 1]
        for side in range(1 if kinds[feature] == FLAG else 2):
            if kinds[feature] == CATEGORIES:
                gain = _set_gain(sums, penalties, start, end, side, least, member_price, named)
                if gain > best:
                    best, best_feature, best_side = gain, feature, side
                continue
            gain, real = 0.0, 0.0
            for step in range(end - start):
                b = start + step if side == PLAIN else end - 1 - step
                gain, real = gain + sums[b, 0], real + sums[b, 1]
                net_gain = gain - penalties[b, side] * real
                if real >= least and net_gain > best:
                    best, best_feature, best_side, best_bin = net_gain, feature, side, b
    named[:] = False
    if best > -np.inf and kinds[best_feature] == CATEGORIES:
        start, end = starts[best_feature], starts[best_feature + 1]
        _set_gain(sums, penalties, start, end, best_side, least, member_price, named)
    else:
        named[best_bin] = True
    return best, best_feature, best_side
