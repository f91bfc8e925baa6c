"""Significance tests of rules, and a search for interacting atom pairs that a beam would miss."""

import numpy as np

from selor.rules.compiling import kernel, kernel_helper, kernel_part
from selor.rules.counts import TrainingCounts
from selor.rules.extensions import RuleCounter, count_extensions, counter_of

_MAX_ATOMS = 2000
_WORK_BUDGET = 10**9  # operations on 64-bit words, about a second's worth
_NOISE_MARGIN = 4.0
_SYNERGY = 3.0  # the least ratio of an atom's G statistic given its partner to that alone


@kernel_part
def total_of(counts: np.ndarray) -> float:
    """Return `counts.sum()`, which itself takes far longer to compile."""
    total = 0.0
    for count in counts:
        total += count
    return total


@kernel_part
def favours(inner: np.ndarray, outer: np.ndarray) -> bool:
    """Whether the most frequent class of the counts `inner` has a lower share in `outer`."""
    top = 0
    for c in range(len(inner)):
        top = c if inner[c] > inner[top] else top
    return inner[top] * total_of(outer) > outer[top] * total_of(inner)


@kernel_helper
def _information(count: float, expected: float) -> float:
    return count * np.log(count / expected) if count > 0 else 0.0


@kernel_helper
def g_statistic(inner: np.ndarray, outer: np.ndarray, regression: bool, least: float) -> float:
    """Return a squared z score for how the rows of `inner` differ from the rest of `outer`.

    For classes it is the largest likelihood-ratio statistic of one class against the rest, which
    unlike the normal approximation does not overrate a few rows of a rare class. A score that does
    not exceed `least` may be underestimated.
    """
    n, total = (inner[0], outer[0]) if regression else (total_of(inner), total_of(outer))
    if n == 0 or n == total:
        return 0.0
    if regression:
        mean = outer[1] / total
        variance = outer[2] / total - mean**2
        if variance < 1e-12:
            return 0.0
        return n * (inner[1] / n - mean) ** 2 / (variance * (1 - n / total))
    largest = 0.0
    for c in range(len(inner) if len(inner) > 2 else 1):
        # G is at most twice Pearson's statistic, which needs no logarithms.
        margins = outer[c] * (total - outer[c]) * n * (total - n)
        if 2 * total * (inner[c] * total - n * outer[c]) ** 2 > max(least, largest) * margins:
            share, inside, outside = outer[c] / total, inner[c], outer[c] - inner[c]
            information = (
                _information(inside, n * share)
                + _information(n - inside, n * (1 - share))
                + _information(outside, (total - n) * share)
                + _information(total - n - outside, (total - n) * (1 - share))
            )
            largest = max(largest, 2 * information)
    return largest


@kernel_part
def effect(inner: np.ndarray, outer: np.ndarray, regression: bool) -> float:
    """Return the divergence of the consequent of `inner` from that of `outer`, in nats."""
    if regression:
        return (inner[1] / inner[0] - outer[1] / outer[0]) ** 2 / 2
    n, total, information = total_of(inner), total_of(outer), 0.0
    for c in range(len(inner)):
        information += _information(inner[c], n * outer[c] / total)
    return information / n


def interacting_pairs(
    counts: TrainingCounts, candidates: np.ndarray, min_support: int
) -> np.ndarray:
    """Return the (pairs, 2) atoms that matter mainly in combination, most significant first.

    All pairs of `candidates` are counted, or on very large data only the pairs of the first ones.
    """
    counter = counter_of(counts, 0)
    # Targets are summed row by row, and a pair covers about a quarter of a word's 64 rows.
    work = counts.matrix.bits.shape[1] * (16 if len(counter.targets) else 1)
    atoms = np.sort(candidates[: min(_MAX_ATOMS, int(np.sqrt(2 * _WORK_BUDGET / work)))])
    statistics = np.zeros((len(atoms) + 1, len(atoms) + 1))
    # Among m pairs of noise, the largest squared z score is about 2 log m.
    cutoff = 2 * np.log(1 + len(atoms) ** 2) + _NOISE_MARGIN
    _joint_statistics(counter, np.append(0, atoms), min_support, cutoff, statistics)
    statistics = statistics[1:, 1:]
    first, second = np.nonzero(statistics)
    order = np.argsort(-statistics[first, second], kind="stable")
    return np.column_stack([atoms[first[order]], atoms[second[order]]])


@kernel
def _joint_statistics(
    counter: RuleCounter, atoms: np.ndarray, min_support: int, cutoff: float, statistics: np.ndarray
) -> None:
    _find_pairs(counter, atoms, min_support, cutoff, statistics)


@kernel_helper  # as a helper, it shares the compiled helpers of the search
def _find_pairs(
    counter: RuleCounter, atoms: np.ndarray, min_support: int, cutoff: float, statistics: np.ndarray
) -> None:
    """Record each interacting pair's smaller conditional G statistic, if it exceeds `cutoff`."""
    regression = len(counter.targets) > 0
    shape = len(atoms), counter.sums.shape[1]
    single, sums = np.empty(shape), np.empty(shape)
    count_extensions(counter, atoms[:1], atoms, single)
    alone = np.empty(len(atoms))
    for a in range(len(atoms)):
        alone[a] = g_statistic(single[a][:-1], single[0][:-1], regression, 0.0)
    for a in range(1, len(atoms)):
        count_extensions(counter, atoms[a : a + 1], atoms[a + 1 :], sums)
        for b in range(a + 1, len(atoms)):
            both = sums[b - a - 1][:-1]
            if (both[0] if regression else total_of(both)) >= min_support:
                least = max(cutoff, _SYNERGY * max(alone[a], alone[b]))
                lesser = g_statistic(both, single[a][:-1], regression, least)
                if lesser > least:
                    lesser = min(lesser, g_statistic(both, single[b][:-1], regression, least))
                if lesser > least:
                    statistics[a, b] = lesser
