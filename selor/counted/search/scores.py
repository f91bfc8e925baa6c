"""How the rule search judges sums: against a row's goal, and against those of a shorter rule."""

from typing import NamedTuple

import numpy as np

from selor.counted.search.counts import Counter
from selor.logic.compiling import kernel_helper, kernel_part

_CAUTION = 2.0  # a contrast is judged by its share this many standard errors down
SPREAD, SUMMARY_HEAD = 3, 4  # places in the summary of a rule


class Goal(NamedTuple):
    """What one row's rule should say."""

    values: np.ndarray  # the guide's class probabilities or standardised value; none for a contrast
    opposed: int  # the class that a contrast must not predict, or else -1
    regression: bool
    entropy: float  # of the probabilities
    surest: float  # the largest of them
    dissent: float  # the cost of a rule that `dissents`, in the place of its shortfall


@kernel_part
def summarise_rule(
    counter: Counter,
    sums: np.ndarray,
    contrast: bool,
    rarity: float,
    spread: float,
    into: np.ndarray,
) -> float:
    """Write `into` what `rule_loss` needs of a rule's sums, and return its support.

    That is the cost of its rarity; its mean or the class that it predicts; its total; the cost of
    its variance; and each class's count. The total and the counts go by the classes' weights, and
    are smoothed and as logs, but for a contrast.
    """
    weights, prior, logs = counter.weights, counter.prior, counter.logs
    classes, regression = len(weights), len(counter.targets) > 0
    n, weighed, most, top = 0.0, 0.0, 0.0, 0
    for c in range(1 if regression else classes):
        n += sums[c]
        weighed += sums[c] * weights[c]
        if sums[c] * weights[c] + prior[c] > most:
            top, most = c, sums[c] * weights[c] + prior[c]
    if n == 0:
        return n
    into[0], into[1] = rarity / n, sums[1] / n if regression else top
    into[SPREAD] = spread * sums[classes]
    if not regression:
        into[2] = n if contrast else np.log(weighed + 1)
        for c in range(classes):
            count = sums[c] * weights[c]
            if contrast:
                into[SUMMARY_HEAD + c] = count * (n / weighed)
                continue
            place = np.uint32(min(sums[c], logs.shape[1] - 1))  # the last stays unknown
            known = logs[c, place]
            if not known:
                known = np.log(count + prior[c])
                logs[c, place] = known * (place < logs.shape[1] - 1)
            into[SUMMARY_HEAD + c] = known
    return n


@kernel_helper
def goal_of(values: np.ndarray, opposed: int, regression: bool, dissent: float) -> Goal:
    entropy, surest = 0.0, 0.0
    for q in values:
        entropy -= q * np.log(q) if q > 0 and not regression else 0.0
        surest = max(surest, q)
    return Goal(values, opposed, regression, entropy, surest, dissent)


@kernel_part
def rule_loss(summary: np.ndarray, goal: Goal) -> float:
    """How badly a summarised rule serves: 0 at best.

    With an opposed class, a rule serves by being sure of another. Otherwise it serves by matching
    the goal's values: were the row's class drawn from those, the loss is what the rule would add
    to the log loss and to the chance of an error.
    """
    values, classes = goal.values, len(summary) - SUMMARY_HEAD
    if goal.regression:
        return (values[0] - summary[1]) ** 2 / 2 + summary[0]
    if goal.opposed < 0:
        divergence = summary[2] - goal.entropy
        for c in range(classes):
            divergence -= values[c] * summary[SUMMARY_HEAD + c]
        return divergence + goal.surest - values[np.uint32(summary[1])] + summary[0]
    n, most = summary[2], 0.0
    for c in range(classes):
        most = max(most, summary[SUMMARY_HEAD + c] if c != goal.opposed else 0.0)
    spread = _CAUTION * np.sqrt(most * (n - most) / n + _CAUTION**2 / 4)
    return 1 - (most + _CAUTION**2 / 2 - spread) / (n + _CAUTION**2)  # Wilson's lower end


@kernel_part
def dissents(summary: np.ndarray, goal: Goal) -> bool:
    """Whether a summarised rule predicts a class that the guide finds less likely than another."""
    return len(goal.values) > 1 and goal.values[np.uint32(summary[1])] < goal.surest


@kernel_part
def total_of(counts: np.ndarray) -> float:
    """As `counts.sum()`, which takes far longer to compile."""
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
    """How far the rows of `inner` differ from the other rows of `outer`, as a squared z score.

    For classes it is the largest likelihood-ratio statistic of one class against the rest, which
    unlike the normal approximation does not overrate a few rows of a rare class. A score that is
    not above `least` may be given as lower than it is.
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
        # It is at most twice Pearson's statistic, which takes no logarithms.
        spread = outer[c] * (total - outer[c]) * n * (total - n)
        if 2 * total * (inner[c] * total - n * outer[c]) ** 2 > max(least, largest) * spread:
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
    """How far the consequent of `inner` lies from that of `outer`, in nats like a loss."""
    if regression:
        return (inner[1] / inner[0] - outer[1] / outer[0]) ** 2 / 2
    n, total, information = total_of(inner), total_of(outer), 0.0
    for c in range(len(inner)):
        information += _information(inner[c], n * outer[c] / total)
    return information / n
