"""The compiled loops of the list search. A set of rows is packed bits, 64 rows to a word."""

import numpy as np

from selor.logic.compiling import kernel, kernel_part
from selor.logic.kernels import ONE, popcount

ORDERED, CATEGORIES, FLAG = range(3)  # the kinds of features
PLAIN, OPPOSITE = range(2)  # the sides of a test: `<` and `in`, or `>=` and `not in`


@kernel_part
def _row(w: int, word: np.uint64) -> int:
    """The first row of a word. Unsigned, it spares each lookup a check for a negative index."""
    return np.uint64(64 * w + popcount(~word & (word - ONE)))  # type: ignore[return-value]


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
                row, gained = _row(w, word), own & word & ~(word - ONE)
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
            row = _row(w, word)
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
                row = _row(w, word)
                word &= word - ONE
                first = firsts[row]
                for k in range(losses.shape[1]):
                    found[first] += stats[row, k] * (losses[rule, k] - losses[first, k])
    return found


@kernel
def histogram(
    sums: np.ndarray,
    rows: np.ndarray,
    firsts: np.ndarray,
    stats: np.ndarray,
    savings: np.ndarray,
    patience: float,
    ids: np.ndarray,
    offsets: np.ndarray,
) -> None:
    """Add to (bins + 1, 2) `sums` what each bin's rows gain by a new rule, and how many are real.

    The last line is for all the rows. `savings` is the fall in each outcome's loss, by the rule
    that now decides a row. With `patience` 1, the losers are scaled down until they only balance
    the gainers: later atoms may yet leave them out.
    """
    taken, gains = np.empty(len(stats), np.uint32), np.empty(len(stats))
    count, won, lost = 0, 0.0, 0.0
    for w in range(len(rows)):
        word = rows[w]
        while word:
            row = _row(w, word)
            word &= word - ONE
            gain = 0.0
            for k in range(savings.shape[1]):
                gain += stats[row, k] * savings[firsts[row], k]
            taken[count], gains[count] = row, gain
            count += 1
            won += max(gain, 0.0)
            lost -= min(gain, 0.0)
    scale = (won / lost) ** patience if lost > won else 1.0
    for place in range(count):
        row = taken[place]
        gain = max(gains[place], 0.0) + scale * min(gains[place], 0.0)
        real = stats[row, -1]
        sums[-1, 0] += gain
        sums[-1, 1] += real
        for at in range(np.uint64(offsets[row]), np.uint64(offsets[row + ONE])):
            sums[ids[at], 0] += gain
            sums[ids[at], 1] += real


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
