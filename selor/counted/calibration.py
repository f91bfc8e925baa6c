"""Making a counted model's numbers mean what they say: probabilities, totals and intervals.

A rule is chosen because it agrees with the backbone. So the rows that get it are no random sample
of the rows that it covers, and its plain counts can misjudge them.

Probabilities. If the held-out rows are clearly more often right than their rules state, or less
often, all rules' odds are raised to one power. This is temperature scaling. It changes no decision,
and keeps the order of a rule's classes. It matters most on texts, where one or two words say less
than the whole review. A scikit-learn backbone holds no rows out, so its rules state their plain
counts.

Totals. In regression, one constant is added to the backbone's values before a rule is chosen, so
that the predictions add up to the training targets. A frozen model's rules add up to that model's
own predictions. This is skipped if a target is extreme.

Intervals. The errors on held-out rows give the intervals. For a scikit-learn backbone, the default
backbone is also fitted, and its held-out predictions are used if they are worse. A model that has
memorised the rows would otherwise give intervals that are too narrow.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize

from selor.backbones.interface import Attributions
from selor.base.explanations import distinct_rows
from selor.base.intervals import ConformalIntervals, spreads_without
from selor.base.model import SelorModel
from selor.counted.model import BookChooser, sharpened
from selor.rules.book import RuleBook
from selor.rules.matrix import TrueMatrix
from selor.rules.task import Classification, Regression, counted_consequents

_SURE_GAIN = 4.0  # in nats, over the held-out rows; chance gives as much once in 200 fits
_LEAST_SHIFT = 0.01  # the mean change of a probability that is worth making
_SHARPNESS = (0.25, 4.0)
_OFFSET_STEPS = 8
_CLOSE_ENOUGH = 0.005  # the share by which the predicted total may miss


@dataclass(frozen=True)
class Trial:
    """Rows as a chooser takes them, with their encoded targets."""

    attributions: Attributions
    matrix: TrueMatrix
    targets: np.ndarray

    @property
    def mean_error(self) -> float:
        return float(np.abs(self.attributions.predictions[:, 0] - self.targets).mean())

    def sums(self, chooser: BookChooser, book: RuleBook) -> np.ndarray:
        """Return the sums of the rule that each row gets."""
        allowed = np.ones(len(book.pool), bool)
        rules, chosen = distinct_rows(chooser.match(self.attributions, self.matrix, book, allowed))
        return book.sums(rules)[chosen]


def calibrated(
    book: RuleBook,
    chooser: BookChooser,
    trial: Trial,
    *,
    is_held_out: bool,
    predict_all: Callable[[], np.ndarray],
    fit_stand_in: Callable[[], Trial],
) -> SelorModel:
    """Return the model with its sharpness or, in regression, with its offset and intervals.

    `is_held_out` says that the backbone did not learn from the rows of the `trial`. Otherwise its
    errors there may be too small, and `fit_stand_in` gives rows with another model's honest ones.
    """
    task = book.task
    if isinstance(task, Classification):
        if not is_held_out:
            return SelorModel(book, chooser)
        # A new row is not among its rule's counts.
        sums = trial.sums(chooser, book) - np.eye(task.n_outputs)[trial.targets]
        sharpness = fit_sharpness(sums.clip(0), trial.targets, task)
        return SelorModel(book, replace(chooser, sharpness=sharpness))

    if not task.usual:  # an extreme target distorts the total, which is then not worth matching
        # The trial's rows should get what the backbone gives them, plus what it misses overall.
        wanted = float(trial.attributions.predictions.mean())
        if chooser.backbone.name != "frozen":
            wanted += book.totals[1] / len(book) - predict_all().mean()
        chooser = replace(chooser, offset=round(fit_offset(chooser, book, trial, wanted), 4))
    if not is_held_out:
        trial = max(trial, fit_stand_in(), key=lambda rows: rows.mean_error)
    sums, targets = trial.sums(chooser, book), trial.targets
    errors = targets - (sums[:, 1] - targets) / (sums[:, 0] - 1).clip(1)
    intervals = ConformalIntervals.of(errors, spreads_without(sums, targets), targets)
    return SelorModel(book, chooser, intervals=intervals)


def fit_sharpness(sums: np.ndarray, targets: np.ndarray, task: Classification) -> float:
    """Return the sharpness under which held-out rows are as often right as their rules state.

    `sums` are those of each row's rule. The result is 1 unless the rows show a real gap.
    """
    probabilities, rows = counted_consequents(sums, task), np.arange(len(targets))
    predicted = task.decide(probabilities)

    def stated(sharpness: float) -> np.ndarray:
        return sharpened(probabilities, sharpness, task)[rows, predicted]

    def loss(sharpness: float) -> float:
        chances = np.where(predicted == targets, stated(sharpness), 1 - stated(sharpness))
        return float(-np.log(chances.clip(1e-4)).sum())

    best = optimize.minimize_scalar(loss, bounds=_SHARPNESS, method="bounded")
    if loss(1) - best.fun < _SURE_GAIN or np.abs(stated(best.x) - stated(1)).mean() < _LEAST_SHIFT:
        return 1.0
    return round(float(best.x), 2)


def fit_offset(chooser: BookChooser, book: RuleBook, trial: Trial, wanted: float) -> float:
    """Return the offset of the backbone's amounts under which the rows' rules average `wanted`."""
    task = book.task
    assert isinstance(task, Regression)
    tolerance = _CLOSE_ENOUGH * min(1.0, max(abs(task.mean) / task.scale, 0.1))
    gaps: dict[float, float] = {}
    offset, low, high = 0.0, -np.inf, np.inf
    for _ in range(_OFFSET_STEPS):
        sums = trial.sums(replace(chooser, offset=offset), book)
        gaps[offset] = gap = wanted - float(task.consequents(sums).mean())
        if abs(gap) <= tolerance:
            break
        low, high = (offset, high) if gap > 0 else (low, offset)
        if np.isfinite([low, high]).all():  # the secant between two tries on either side
            offset = low + (high - low) * gaps[low] / (gaps[low] - gaps[high])
        else:
            offset = 2 * offset + gap
    return min(gaps, key=lambda tried: abs(gaps[tried]))
