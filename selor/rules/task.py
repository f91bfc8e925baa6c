"""Classification and regression. A consequent is made of sums over the rows a rule covers."""

from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from selor.errors import InputError
from selor.rules import kernels

_GAP = 5  # times as far from the median as any other target
_MOST_VALUES = 5
_MOST_SHARE = 0.1  # of the rows whose target is not the median
_FEWEST_OTHERS = 10  # distinct distances; among fewer, a gap says little


_ROUNDING = 1e-11  # the share of a sum over many rows that may be rounding error


def usual_range(values: np.ndarray) -> list[float] | None:
    """The least and greatest of the values that are not extreme; None if no value is."""
    away = np.abs(values - np.median(values))
    distances, counts = np.unique(away[away > 0], return_counts=True)
    for kept in range(max(_FEWEST_OTHERS, len(distances) - _MOST_VALUES), len(distances)):
        few = counts[kept:].sum() <= _MOST_SHARE * counts.sum()
        if few and distances[kept] > _GAP * distances[kept - 1]:
            usual = values[away < distances[kept]]
            return [float(usual.min()), float(usual.max())]
    return None


@dataclass(frozen=True)
class Classification:
    """Targets are class numbers; sums are class counts."""

    name: ClassVar[str] = "classify"
    labels: list[Any]
    weights: list[float] | None = None  # what a row of each class counts for; 1 over all rows
    threshold: list[Any] | None = None  # a class's number, and the probability that decides for it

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
        """The number of the class that each line of probabilities predicts."""
        if self.threshold is None:
            return probabilities.argmax(axis=1)
        own, least = self.threshold
        return np.where(probabilities[:, own] >= least, own, 1 - own)

    def decode(self, consequents: np.ndarray) -> np.ndarray:
        return np.array(self.labels)[self.decide(consequents)]

    def flagged(self, counts: np.ndarray) -> int:
        """Of two classes, the one that needs reasons: the threshold's, or else the rarer."""
        return self.threshold[0] if self.threshold else int(counts[1] <= counts[0])

    @property
    def threshold_factors(self) -> np.ndarray:
        """Factors with a mean of 1, under which the likeliest class is the one that is decided."""
        if self.threshold is None:
            return np.ones(self.n_outputs)
        own, least = self.threshold[0], self.threshold[1] * (1 - _ROUNDING)
        return 2 * np.where(np.arange(2) == own, 1 - least, least)

    def threshold_as_weights(self, targets: np.ndarray) -> "Classification":
        """The task that a backbone learns, in which class weights stand for the threshold."""
        if self.threshold is None:
            return self
        weights = self.weighed(self.threshold_factors)
        return Classification(self.labels, (weights / weights[targets].mean()).tolist())

    def winsorised(self, targets: np.ndarray) -> np.ndarray:
        return targets

    def groups(self, targets: np.ndarray) -> np.ndarray:
        """Each row's group; a group's rows lie together in the true matrix."""
        return targets

    def tally(self, covers: np.ndarray, starts: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return kernels.count_groups(covers, starts)

    def support(self, sums: np.ndarray) -> np.ndarray:
        return sums.sum(axis=-1)

    def consequents(self, sums: np.ndarray) -> np.ndarray:
        """Class shares among the covered rows; equal shares if there are none."""
        support = self.support(sums)[:, None]
        return np.where(support > 0, sums / support.clip(1e-300), 1 / self.n_outputs)

    def weighed(self, amounts: np.ndarray) -> np.ndarray:
        """Class counts or shares, each times its class's weight."""
        return amounts if self.weights is None else amounts * self.weights

    def sides(self, sums: np.ndarray) -> np.ndarray:
        """What rule sampling balances: the majority class."""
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
    usual: list[float] | None = None  # the range of the others, where some targets are extreme

    @classmethod
    def of(cls, y: Any) -> Self:
        values = _numbers(y)
        if usual := usual_range(values):
            values = values.clip(usual[0], usual[1])
        return cls(float(values.mean()), float(values.std()) if np.ptp(values) else 1.0, usual)

    def encode(self, y: Any) -> np.ndarray:
        return (_numbers(y) - self.mean) / self.scale

    def decode(self, consequents: np.ndarray) -> np.ndarray:
        values = consequents[:, 0].astype(np.float64) * self.scale + self.mean
        return np.where(np.abs(values) < _ROUNDING * abs(self.mean), 0.0, values)

    def threshold_as_weights(self, targets: np.ndarray) -> Self:
        return self

    def winsorised(self, targets: np.ndarray) -> np.ndarray:
        """The targets that a backbone learns: an extreme one moves to the end of the others."""
        return targets.clip(*self.encode(self.usual)) if self.usual else targets

    def groups(self, targets: np.ndarray) -> np.ndarray:
        return np.zeros(len(targets), np.int64)

    def tally(self, covers: np.ndarray, starts: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return kernels.sum_powers(covers, targets)

    def support(self, sums: np.ndarray) -> np.ndarray:
        return sums[..., 0]

    def consequents(self, sums: np.ndarray) -> np.ndarray:
        """The mean target of the covered rows; that of all rows if there are none."""
        return sums[:, 1:2] / sums[:, :1].clip(1)

    def sides(self, sums: np.ndarray) -> np.ndarray:
        """What rule sampling balances: whether the mean lies above that of all rows."""
        return (sums[:, 1] > 0).astype(np.int64)

    def spread(self, sums: np.ndarray) -> np.ndarray:
        """The standard deviation of the covered targets in the user's units; NaN without any."""
        support = np.where(sums[:, 0] > 0, sums[:, 0], np.nan)
        square = sums[:, 2] / support
        variance = square - (sums[:, 1] / support) ** 2
        return np.sqrt(np.where(variance < _ROUNDING * square, 0, variance)) * self.scale


Task = Classification | Regression
TASKS: dict[str, type[Task]] = {Classification.name: Classification, Regression.name: Regression}


def counted_consequents(sums: np.ndarray, task: Task) -> np.ndarray:
    """The counted rows' mean, or their weighted class shares with one more row split evenly."""
    if isinstance(task, Regression):
        return task.consequents(sums)
    sums = task.weighed(sums)
    return (sums + 1 / task.n_outputs) / (task.support(sums)[:, None] + 1)


def sums_by(groups: np.ndarray, count: int, targets: np.ndarray, task: Task) -> np.ndarray:
    """(count, sums): the task's sums over each group of rows."""
    if isinstance(task, Regression):
        return np.column_stack([np.bincount(groups, targets**power, count) for power in range(3)])
    cells = np.bincount(groups * task.n_outputs + targets, minlength=count * task.n_outputs)
    return cells.reshape(count, task.n_outputs)


def task_to_dict(task: Task) -> dict[str, Any]:
    return {"name": task.name, **asdict(task)}


def task_from_dict(fields: dict[str, Any]) -> Task:
    return TASKS[fields["name"]](**{key: fields[key] for key in fields if key != "name"})


def log_weights(task: Task) -> np.ndarray:
    """What the class weights add to the logits of a model that was fitted without them."""
    weighed = isinstance(task, Classification) and task.weights
    return np.log(weighed) if weighed else np.zeros(task.n_outputs)
