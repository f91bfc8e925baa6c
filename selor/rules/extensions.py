"""Count the extensions of a rule by one atom for the rule search, with a memo across rows.

A rule's sums are its class counts, or in regression n, the sum of targets and the sum of their
squares. The last entry is a variance over the covered rows: of the backbone's log-odds of their
most common class, or of the targets. `Bands` lets bit counts approximate that variance.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from selor.data.arrays import offsets_of
from selor.rules.compiling import kernel_helper, kernel_part
from selor.rules.counts import TrainingCounts
from selor.rules.kernels import ONE, count_both, count_groups, lowest_bit, popcount
from selor.rules.matrix import unpacked
from selor.rules.task import Regression, log_weights

_BANDS_PER_CLASS = 8
_MAX_BANDS = 64
_ATOMS_AT_ONCE = 64
_PROBABILITY_FLOOR = 0.01  # probabilities far below this get about the same log-odds
_MEMO_BYTES = 2**23
_SPARSE_RATIO = 4  # empty words are skipped if at most one in this many words of a cover has bits
_FEW_ATOMS = 4  # for fewer atoms than this, skipping empty words does not pay
_CACHED_LOGS = 512
_MAX_VARIANCE = 2.0  # as a multiple of the variance of all the winsorised targets


def log_odds(probabilities: np.ndarray) -> np.ndarray:
    """Return smoothed log-odds. The variance of probabilities would favour overconfident rules."""
    return np.log((probabilities + _PROBABILITY_FLOOR) / (1 - probabilities + _PROBABILITY_FLOOR))


@dataclass(frozen=True, eq=False)
class Bands:
    """Groups of similar training rows. The search replaces each row's value by its band's mean."""

    bands: np.ndarray  # (slots,) each row's band; -1 for a slot without a row
    band_classes: np.ndarray  # (bands,) all 0 in regression
    band_means: np.ndarray  # (values, bands)

    @classmethod
    def of_predictions(cls, counts: TrainingCounts, predictions: np.ndarray) -> Self:
        """Band rows by class and the backbone's `log_odds` of it. Keep every class's mean."""
        classes = counts.targets[counts.matrix.slots]
        n_bands = int(np.clip(_MAX_BANDS // predictions.shape[1], 1, _BANDS_PER_CLASS))
        odds = log_odds(predictions)
        shares = (1 + odds[np.arange(len(classes)), classes] / log_odds(np.ones(1))) / 2
        steps = (shares * n_bands).astype(int).clip(0, n_bands - 1)
        return cls._of(counts, classes, steps, odds.T)

    @classmethod
    def of_targets(cls, counts: TrainingCounts) -> Self:
        """Band the rows by target y, in narrow bands of few rows. Keep the means of y and y * y."""
        y, ends = counts.targets[counts.matrix.slots], np.linspace(0, 1, _MAX_BANDS // 3)
        edges = np.union1d(np.quantile(y, ends), y.min() + ends * np.ptp(y))
        steps = edges.searchsorted(y, side="right")
        return cls._of(counts, np.zeros(len(y), np.int64), steps, np.array([y, y * y]))

    @classmethod
    def _of(
        cls, counts: TrainingCounts, classes: np.ndarray, steps: np.ndarray, values: np.ndarray
    ) -> Self:
        used, numbers = np.unique(classes * _MAX_BANDS + steps, return_inverse=True)
        bands = np.full(len(counts.targets), -1, np.int32)
        bands[counts.matrix.slots] = numbers
        means = np.array([np.bincount(numbers, value) for value in values]) / np.bincount(numbers)
        return cls(bands, used // _MAX_BANDS, means)

    def laid_out(
        self, bits: np.ndarray, words: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Regroup the `bits` of these `words` by band, as the first fields of a `RuleCounter`."""
        bands = self.bands.reshape(-1, 64)[words].ravel()
        sizes = np.bincount(bands[bands >= 0], minlength=len(self.band_classes))
        starts = offsets_of(-(-sizes // 64))
        padding = 64 * starts[:-1] - offsets_of(sizes)[:-1]
        slots = np.arange(sizes.sum()) + np.repeat(padding, sizes)
        origins, filled = np.zeros(64 * starts[-1], np.int64), np.zeros(64 * starts[-1], bool)
        origins[slots], filled[slots] = np.argsort(bands, kind="stable")[-len(slots) :], True
        banded = np.empty((len(bits), starts[-1]), np.uint64)
        for first in range(0, len(bits), _ATOMS_AT_ONCE):
            batch = slice(first, first + _ATOMS_AT_ONCE)
            truth = unpacked(bits[batch], len(bands)).take(origins, axis=1) & filled
            banded[batch] = np.packbits(truth, axis=1, bitorder="little").view("<u8")
        return banded, starts, self.band_classes, self.band_means


class RuleCounter(NamedTuple):
    """The training bits, and a memo of fixed size in which a new rule may replace an old one."""

    bits: np.ndarray  # (atoms, words)
    starts: np.ndarray  # the first word of each class, or of each of its `Bands`
    classes: np.ndarray  # (bands,) the class of each; empty without bands
    means: np.ndarray  # (values, bands)
    targets: np.ndarray  # (slots,) in regression, else empty
    keys: np.ndarray  # (atoms,) random words; a rule's key is the XOR of its atoms' keys
    known: np.ndarray  # (entries,) the key of the rule in each entry of the memo
    sums: np.ndarray  # (entries, sums + 1)
    weights: np.ndarray  # (sums,) the class weights, or ones
    prior: np.ndarray  # (sums,) each class's share of the one pseudo-row that smooths the counts
    logs: np.ndarray  # (sums, counts) a memo of `summarise_rule` for small counts; 0 means unset
    most_variance: float  # caps the variance in significance tests; inf unless a target is extreme


def _sampled_words(starts: np.ndarray, most: int) -> list[np.ndarray]:
    """Return each class's word indices, or a fixed random sample if it has more than `most`."""
    rng = np.random.default_rng(0)
    return [low + np.sort(rng.permutation(high - low)[:most]) for low, high in pairwise(starts)]


def counter_of(
    counts: TrainingCounts, expected_rules: int, sample: int = 0, bands: Bands | None = None
) -> RuleCounter:
    """Build a `RuleCounter`. With `sample`, count at most so many rows a class, and reweight."""
    task, bits, starts = counts.task, counts.matrix.bits, counts.starts
    if isinstance(task, Regression):
        targets, factors = counts.targets, np.ones(3)
        max_variance = _MAX_VARIANCE if task.usual else np.inf
    else:
        targets, factors, max_variance = np.zeros(0), task.threshold_factors, np.inf
    weights, n_outputs = np.exp(log_weights(task)) * factors, len(factors)
    words = np.arange(bits.shape[1])
    if 0 < sample < 64 * np.diff(starts).max():
        sampled = _sampled_words(starts, -(-sample // 64))
        words, starts = np.concatenate(sampled), offsets_of(list(map(len, sampled)))
        bits = bits.take(words, axis=1)
        if len(targets):
            targets = targets.reshape(-1, 64)[words].ravel()
        else:
            weights *= counts.totals.clip(1) / count_groups(bits[:1], starts)[0].clip(1)
    layout = bits, starts, np.zeros(0, np.int64), np.zeros((n_outputs, 0))
    if bands is not None:
        layout = bands.laid_out(bits, words)
    capacity = max(2, min(expected_rules, _MEMO_BYTES // (8 * n_outputs + 16)))
    entries = 2 ** (capacity.bit_length() - 1)
    keys = np.random.default_rng(0).integers(1, 2**64, len(counts.pool), np.uint64)
    memo = np.zeros(entries, np.uint64), np.empty((entries, n_outputs + 1))
    logs = np.zeros((n_outputs, _CACHED_LOGS))
    return RuleCounter(
        *layout, targets, keys, *memo, weights, factors / n_outputs, logs, max_variance
    )


@kernel_helper
def count_extensions(
    counter: RuleCounter, rule: np.ndarray, atoms: np.ndarray, sums: np.ndarray
) -> None:
    """Write into `sums[i]` the sums of `rule AND atoms[i]`.

    NULL may pad `rule`, or be an atom. No other atom may occur twice, as its keys would cancel.
    """
    bits, starts, targets = counter.bits, counter.starts, counter.targets
    keys, memo_keys, memo = counter.keys, counter.known, counter.sums
    rule_key = keys[0]
    for atom in rule:
        rule_key ^= keys[atom] if atom else np.uint64(0)
    mask = np.uint64(len(memo_keys) - 1)
    missed = np.empty(len(atoms), np.int64)
    misses = 0
    for i, atom in enumerate(atoms):
        key = rule_key ^ keys[atom] if atom else rule_key
        if memo_keys[key & mask] == key:
            for s in range(memo.shape[1]):
                sums[i, s] = memo[key & mask, s]
        else:
            missed[misses] = i
            misses += 1
    if not misses:
        return

    cover = bits[0]
    for atom in rule:
        if atom:
            cover = _intersection(cover, bits[atom])
    if len(targets) and not len(counter.classes):
        _sum_targets(bits, cover, targets, atoms, missed[:misses], sums)
    else:
        counts = np.empty((len(atoms), len(starts) - 1))
        _count_groups(bits, cover, starts, atoms, missed[:misses], counts)
        for i in missed[:misses]:
            _sum_groups(counter, counts[i], sums[i])
    for i in missed[:misses]:
        key = rule_key ^ keys[atoms[i]] if atoms[i] else rule_key
        memo_keys[key & mask] = key
        for s in range(memo.shape[1]):
            memo[key & mask, s] = sums[i, s]


@kernel_part
def _variance(n: float, total: float, squares: float) -> float:
    return max(0.0, squares / n - (total / n) ** 2) if n else 0.0


@kernel_part
def _sum_groups(counter: RuleCounter, counts: np.ndarray, sums: np.ndarray) -> None:
    """Fill `sums` from the row `counts` of each band or, without bands, of each class."""
    classes, means, n_outputs = counter.classes, counter.means, len(sums) - 1
    n, total, squares, top = 0.0, 0.0, 0.0, 0
    if len(counter.targets):
        for band, count in enumerate(counts):
            n, total = n + count, total + count * means[0, band]
            squares += count * means[1, band]
        sums[0], sums[1], sums[2] = n, total, squares
    else:
        for c in range(n_outputs):
            sums[c] = 0.0 if len(classes) else counts[c]
        for band, label in enumerate(classes):
            sums[label] += counts[band]
            top = label if sums[label] > sums[top] else top
        for band, label in enumerate(classes):
            count, odds = counts[band] * counter.weights[label], means[top, band]
            n, total, squares = n + count, total + count * odds, squares + count * odds * odds
    sums[n_outputs] = _variance(n, total, squares)


@kernel_helper
def _intersection(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    both = np.empty(len(first), np.uint64)
    for w in range(len(first)):
        both[w] = first[w] & second[w]
    return both


@kernel_helper
def _nonzero_words(cover: np.ndarray) -> np.ndarray:
    """Return `np.flatnonzero(cover)`, computed without a branch to mispredict."""
    words, size = np.empty(len(cover), np.int64), 0
    for w in range(len(cover)):
        words[size] = w
        size += cover[w] != 0
    return words[:size]


@kernel_part
def _count_in_all_words(
    bits: np.ndarray,
    cover: np.ndarray,
    starts: np.ndarray,
    atoms: np.ndarray,
    wanted: np.ndarray,
    sums: np.ndarray,
) -> None:
    for i in wanted:
        for c in range(len(starts) - 1):
            low, high = starts[c], starts[c + 1]
            sums[i, c] = count_both(cover[low:high], bits[atoms[i], low:high])


@kernel_helper
def _count_groups(
    bits: np.ndarray,
    cover: np.ndarray,
    starts: np.ndarray,
    atoms: np.ndarray,
    wanted: np.ndarray,
    sums: np.ndarray,
) -> None:
    groups, used = len(starts) - 1, 0
    for word in range(len(cover)):
        used += cover[word] != 0
    # Listing the words takes longer than a few counts over all of them.
    if (used * _SPARSE_RATIO > len(cover) or len(wanted) < _FEW_ATOMS) and len(cover) > 16 * groups:
        _count_in_all_words(bits, cover, starts, atoms, wanted, sums)
        return
    words = _nonzero_words(cover)
    ends, position = np.empty(groups + 1, np.uint64), 0
    for c in range(groups + 1):
        while position < len(words) and words[position] < starts[c]:
            position += 1
        ends[c] = position
    # One running count over all words, as a loop for each of many groups would be mispredicted.
    running = np.empty(len(words) + 1, np.int64)
    running[0] = 0
    for i in wanted:
        atom, total = atoms[i], 0
        for position in range(len(words)):
            w = np.uint64(words[position])  # unsigned: no test for a negative index
            total += popcount(cover[w] & bits[atom, w])
            running[position + 1] = total
        for c in range(groups):
            sums[i, c] = running[ends[c + 1]] - running[ends[c]]


@kernel_helper
def _sum_targets(
    bits: np.ndarray,
    cover: np.ndarray,
    targets: np.ndarray,
    atoms: np.ndarray,
    wanted: np.ndarray,
    sums: np.ndarray,
) -> None:
    words = _nonzero_words(cover)
    for i in wanted:
        n, total, squares = 0, 0.0, 0.0
        for w in words:
            rest = cover[w] & bits[atoms[i], w]
            while rest:
                y = targets[np.uint64(w * 64 + lowest_bit(rest))]
                rest &= rest - ONE
                n, total, squares = n + 1, total + y, squares + y * y
        sums[i, 0], sums[i, 1], sums[i, 2] = n, total, squares
        sums[i, 3] = _variance(float(n), total, squares)
