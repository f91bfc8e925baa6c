"""The two tasks, classification and regression: their targets, sums and consequents."""

import math
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from selor.errors import InputError
from selor.rules import kernels

_EXTREME_RATIO = 5  # an extreme target is this many times as far from the median as any other
_MAX_EXTREMES = 5  # distinct distances from the median
_MAX_EXTREME_SHARE = 0.1  # of the rows whose target is not the median
_MIN_ORDINARY = 10  # distinct distances that are not extreme; among fewer, a gap means little
_ROUNDING = 1e-11  # the share of a sum over many rows that may be rounding error
_KEPT_DIGITS = 10  # of the targets' size, which that error leaves intact


def usual_range(values: np.ndarray) -> list[float] | None:
    """Return the range of the values that are not extreme, or None if none is extreme."""
    deviations = np.abs(values - np.median(values))
    distances, counts = np.unique(deviations[deviations > 0], return_counts=True)
    for kept in range(max(_MIN_ORDINARY, len(distances) - _MAX_EXTREMES), len(distances)):
        few = counts[kept:].sum() <= _MAX_EXTREME_SHARE * counts.sum()
        if few and distances[kept] > _EXTREME_RATIO * distances[kept - 1]:
            ordinary = values[deviations < distances[kept]]
            # The range is saved, so its ends are round numbers rather than two rows' targets.
            digits = 1 - math.floor(math.log10(np.ptp(ordinary)))
            low, high = (
                math.floor(ordinary.min() * 10**digits),
                math.ceil(ordinary.max() * 10**digits),
            )
            return [round(end * 10.0**-digits, digits) for end in (low, high)]
    return None


@dataclass(frozen=True)
class Classification:
    """Targets are class numbers; sums are class counts."""

    name: ClassVar[str] = "classify"
    labels: list[Any]
    weights: list[float] | None = None  # the class weights, with a mean of 1 over all rows
    threshold: list[Any] | None = None  # a class number, and the probability that predicts it
    weighted_probabilities: bool = False  # whether the weights change probabilities as well

    @classmethod
    def of(cls, y: Any) -> Self:
        labels = np.unique(np.asarray(y)).tolist()
        if len(labels) < 2:
            raise InputError(f"The target has only one class, {labels}. Give rows of two or more.")
        return cls(labels)

    @property
    def n_outputs(self) -> int:
        return len(self.labels)

    def encode(self, y: Any) -> np.ndarray:
        codes = pd.Index(self.labels).get_indexer(pd.Index(np.asarray(y)))
        if (codes < 0).any():
            unknown = np.asarray(y)[codes < 0].tolist()[0]
            raise InputError(
                f"The label {unknown!r} is not among the classes of the "
                f"training rows, {self.labels}. Correct it, or leave its rows out."
            )
        return codes.astype(np.int64)

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """Return the number of the class that each row of probabilities predicts."""
        if self.threshold is None:
            weighted = self.weighted_probabilities
            return (probabilities if weighted else self.apply_weights(probabilities)).argmax(axis=1)
        positive, cutoff = self.threshold
        return np.where(probabilities[:, positive] >= cutoff, positive, 1 - positive)

    def decode(self, consequents: np.ndarray) -> np.ndarray:
        return np.array(self.labels)[self.decide(consequents)]

    def flagged(self, counts: np.ndarray) -> int:
        """Return which of two classes needs reasons: the threshold's, or else the rarer one."""
        return self.threshold[0] if self.threshold else int(counts[1] <= counts[0])

    @property
    def threshold_factors(self) -> np.ndarray:
        """Class factors with a mean of 1, under which the argmax agrees with the threshold."""
        if self.threshold is None:
            return np.ones(self.n_outputs)
        positive, cutoff = self.threshold[0], self.threshold[1] * (1 - _ROUNDING)
        return 2 * np.where(np.arange(2) == positive, 1 - cutoff, cutoff)

    @property
    def decision_factors(self) -> np.ndarray:
        """Class factors, from the weights or the threshold, under which the argmax is predicted."""
        return self.apply_weights(self.threshold_factors)

    def threshold_as_weights(self, targets: np.ndarray) -> "Classification":
        """Return the task that a backbone learns, with class weights instead of the threshold."""
        if self.threshold is None:
            return self
        weights = self.decision_factors
        return Classification(self.labels, (weights / weights[targets].mean()).tolist())

    def winsorised(self, targets: np.ndarray) -> np.ndarray:
        return targets

    def groups(self, targets: np.ndarray) -> np.ndarray:
        """Return each row's group. A group's rows are adjacent in the true matrix."""
        return targets

    def tally(self, covers: np.ndarray, starts: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return kernels.count_groups(covers, starts)

    def support(self, sums: np.ndarray) -> np.ndarray:
        return sums.sum(axis=-1)

    def consequents(self, sums: np.ndarray) -> np.ndarray:
        """Return the class shares among the covered rows, or equal shares if there are none."""
        support = self.support(sums)[:, None]
        return np.where(support > 0, sums / support.clip(1e-300), 1 / self.n_outputs)

    def apply_weights(self, amounts: np.ndarray) -> np.ndarray:
        """Multiply class counts or shares by the class weights."""
        return amounts if self.weights is None else amounts * self.weights

    def sides(self, sums: np.ndarray) -> np.ndarray:
        """Return each rule's majority class, by which rule sampling is balanced."""
        return sums.argmax(axis=1)


def _numbers(y: Any) -> np.ndarray:
    try:
        values = np.asarray(y, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"A regression target must hold numbers ({error}).") from error
    if not np.isfinite(values).all():
        raise InputError("The target contains NaN or infinity. Leave those rows out.")
    return values


@dataclass(frozen=True)
class Regression:
    """Targets are standardised; sums are n, the sum of targets and the sum of their squares."""

    name: ClassVar[str] = "regress"
    n_outputs: ClassVar[int] = 1
    mean: float
    scale: float
    usual: list[float] | None = None  # the range of the ordinary targets, if some are extreme

    @classmethod
    def of(cls, y: Any) -> Self:
        values = _numbers(y)
        if bounds := usual_range(values):
            values = values.clip(bounds[0], bounds[1])
        return cls(float(values.mean()), float(values.std()) if np.ptp(values) else 1.0, bounds)

    def encode(self, y: Any) -> np.ndarray:
        return (_numbers(y) - self.mean) / self.scale

    def decode(self, consequents: np.ndarray) -> np.ndarray:
        """Return amounts. One that only standardising keeps from being round is made so."""
        values = consequents[:, 0].astype(np.float64) * self.scale + self.mean
        size = max(abs(self.mean), self.scale)
        rounded = values.round(_KEPT_DIGITS - 1 - math.floor(math.log10(size))) + 0.0
        return np.where(np.abs(values - rounded) < _ROUNDING * size, rounded, values)

    def threshold_as_weights(self, targets: np.ndarray) -> Self:
        return self

    def winsorised(self, targets: np.ndarray) -> np.ndarray:
        """Return the targets that a backbone learns, with extreme ones clipped to `usual`."""
        return targets.clip(*self.encode(self.usual)) if self.usual else targets

    def groups(self, targets: np.ndarray) -> np.ndarray:
        return np.zeros(len(targets), np.int64)

    def tally(self, covers: np.ndarray, starts: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return kernels.sum_powers(covers, targets)

    def support(self, sums: np.ndarray) -> np.ndarray:
        return sums[..., 0]

    def consequents(self, sums: np.ndarray) -> np.ndarray:
        """Return the mean target of the covered rows, or of all rows if there are none."""
        return sums[:, 1:2] / sums[:, :1].clip(1)

    def sides(self, sums: np.ndarray) -> np.ndarray:
        """Return 1 for each rule whose mean is above the overall mean, to balance rule sampling."""
        return (sums[:, 1] > 0).astype(np.int64)

    def spread(self, sums: np.ndarray) -> np.ndarray:
        """Return the covered targets' standard deviation in the user's units; NaN if none."""
        support = np.where(sums[:, 0] > 0, sums[:, 0], np.nan)
        square = sums[:, 2] / support
        variance = square - (sums[:, 1] / support) ** 2
        return np.sqrt(np.where(variance < _ROUNDING * square, 0, variance)) * self.scale


Task = Classification | Regression
TASKS: dict[str, type[Task]] = {Classification.name: Classification, Regression.name: Regression}


def counted_consequents(sums: np.ndarray, task: Task) -> np.ndarray:
    """Return the covered rows' mean, or their class shares smoothed by one more row.

    That row is split evenly. With class weights it is split so that it is even once weighted,
    because it would otherwise give every small rule to the heaviest class.
    """
    if isinstance(task, Regression):
        return task.consequents(sums)
    prior = np.ones(task.n_outputs)
    if task.weighted_probabilities:
        sums = task.apply_weights(sums)
    else:
        prior /= task.apply_weights(prior)
    return (sums + prior / prior.sum()) / (task.support(sums)[:, None] + 1)


def sums_by(
    groups: np.ndarray,
    count: int,
    targets: np.ndarray,
    task: Task,
    multiplicities: np.ndarray | None = None,
) -> np.ndarray:
    """Return the task's sums over each group of rows, as (count, sums)."""
    if isinstance(task, Regression):
        times = 1 if multiplicities is None else multiplicities
        sums = [np.bincount(groups, times * targets**power, count) for power in range(3)]
        return np.column_stack([sums[0].round(), *sums[1:]])
    cells = np.bincount(groups * task.n_outputs + targets, multiplicities, count * task.n_outputs)
    return cells.round().astype(np.int64).reshape(count, task.n_outputs)


def task_to_dict(task: Task) -> dict[str, Any]:
    return {"name": task.name, **asdict(task)}


def task_from_dict(fields: dict[str, Any]) -> Task:
    return TASKS[fields["name"]](**{key: fields[key] for key in fields if key != "name"})


def log_weights(task: Task) -> np.ndarray:
    """Return what the class weights add to the logits of a model fitted without them."""
    weights = isinstance(task, Classification) and task.weights
    return np.log(weights) if weights else np.zeros(task.n_outputs)
