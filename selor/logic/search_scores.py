"""How the rule search judges sums: against a row's goal, and against those of a shorter rule."""

import numpy as np

from selor.logic.kernels import kernel

_CAUTION = 2.0  # a contrast is judged by its share this many standard errors down


@kernel
def misfits(
    sums: np.ndarray,
    goal: np.ndarray,
    opposed: int,
    regression: bool,
    min_support: int,
    rarity: float,
) -> np.ndarray:
    """For each rule's sums, how badly it serves: 0 at best, infinite without enough support.

    With an `opposed` class, a rule serves by being sure of another. Otherwise it serves by
    matching `goal`: were the row's class drawn from that, the misfit is what the rule would add
    to the log loss and to the chance of an error.
    """
    classes = sums.shape[1]
    found = np.full(len(sums), np.inf)
    entropy, surest, log_unseen = 0.0, 0.0, -np.log(classes)
    for q in goal:
        entropy -= q * np.log(q) if q > 0 and not regression else 0.0
        surest = max(surest, q)
    for i in range(len(sums)):
        n = 0.0
        for c in range(1 if regression else classes):
            n += sums[i, c]
        if n < min_support:
            continue
        if regression:
            found[i] = (goal[0] - sums[i, 1] / n) ** 2 / 2 + rarity / n
        elif opposed < 0:
            divergence, top = np.log(n + 1) - entropy, 0
            for c in range(classes):
                count = sums[i, c]
                divergence -= goal[c] * (np.log(count + 1 / classes) if count else log_unseen)
                top = c if count > sums[i, top] else top
            found[i] = divergence + surest - goal[top] + rarity / n
        else:  # one minus the lower end of Wilson's interval
            most = 0.0
            for c in range(classes):
                most = max(most, sums[i, c] if c != opposed else 0.0)
            spread = _CAUTION * np.sqrt(most * (n - most) / n + _CAUTION**2 / 4)
            found[i] = 1 - (most + _CAUTION**2 / 2 - spread) / (n + _CAUTION**2)
    return found


@kernel
def favours(inner: np.ndarray, outer: np.ndarray) -> bool:
    """Whether the most frequent class of the counts `inner` has a lower share in `outer`."""
    top = inner.argmax()
    return inner[top] * outer.sum() > outer[top] * inner.sum()


@kernel
def _information(count: float, expected: float) -> float:
    return count * np.log(count / expected) if count > 0 else 0.0


@kernel
def shift(inner: np.ndarray, outer: np.ndarray, regression: bool) -> float:
    """How far the rows of `inner` differ from the other rows of `outer`, as a squared z score.

    For classes it is the largest likelihood-ratio statistic of one class against the rest, which
    unlike the normal approximation does not overrate a few rows of a rare class.
    """
    n, total = (inner[0], outer[0]) if regression else (inner.sum(), outer.sum())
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
        if 0 < outer[c] < total:
            share, inside, outside = outer[c] / total, inner[c], outer[c] - inner[c]
            information = (
                _information(inside, n * share)
                + _information(n - inside, n * (1 - share))
                + _information(outside, (total - n) * share)
                + _information(total - n - outside, (total - n) * (1 - share))
            )
            largest = max(largest, 2 * information)
    return largest


@kernel
def effect(inner: np.ndarray, outer: np.ndarray, regression: bool) -> float:
    """How far the consequent of `inner` lies from that of `outer`, in nats like a misfit."""
    if regression:
        return (inner[1] / inner[0] - outer[1] / outer[0]) ** 2 / 2
    n, total, information = inner.sum(), outer.sum(), 0.0
    for c in range(len(inner)):
        information += _information(inner[c], n * outer[c] / total)
    return information / n
