"""Checking that the rules decide as a user's frozen model does, and weighting them if need be."""

import logging
from dataclasses import replace
from typing import Any, cast

import numpy as np

from selor.backbones.interface import Attributions
from selor.counted.model import CountedChooser
from selor.counted.search import SearchChooser
from selor.data.rows import Rows
from selor.rules.counts import Counts, TrainingCounts
from selor.rules.task import Classification, Regression, counted_consequents

log = logging.getLogger(__name__)

_COMPARED_ROWS = 500  # divided among the classes that the frozen model predicts
_MIN_AGREEMENT, _MIN_CLASS_AGREEMENT = 0.95, 0.8  # any lower agreement gets a warning
_MIN_CLASS_ROWS = 5  # the agreement in a class with fewer rows is too noisy to check
_OTHER_THRESHOLD = (
    "if the model was fitted with class weights, its probabilities are no frequencies, and a "
    "threshold on them distorts the rules' probabilities too. Leave the threshold out"
)


def match_class_weights(
    search: SearchChooser,
    counts: TrainingCounts,
    rows: Rows,
    targets: np.ndarray,
    predictions: np.ndarray,
) -> TrainingCounts:
    """Return the counts with the frozen model's class weights, if the rules need them to agree."""
    task, decisions, backbone = counts.task, predictions.argmax(axis=1), cast(Any, search.backbone)
    if isinstance(task, Regression) or task.weights or task.threshold:
        return counts
    before = _class_agreement(search, counts, rows, predictions)
    if not _falls_short(before, decisions):
        return counts
    weights = backbone.task.apply_weights(backbone.implied_class_weights(rows, targets))
    weights = weights / weights[targets].mean()
    weighted = replace(counts, task=Classification(task.labels, weights.tolist()))
    # A copy of the chooser has no cache, which would hold counts with the old weights.
    after = _class_agreement(replace(search), weighted, rows, predictions)
    if np.mean(list(after.values())) <= np.mean(list(before.values())) + (1 - _MIN_AGREEMENT):
        return counts
    shown = ", ".join(f"{a!r}: {b:.3g}" for a, b in zip(task.labels, weights, strict=True))
    log.warning(
        "The frozen model has class weights or a threshold of its own. So that the rules decide "
        f"as it does, they take class_weight={{{shown}}}. Their probabilities stay frequencies."
    )
    return weighted


def warn_of_disagreement(
    chooser: CountedChooser,
    counts: Counts,
    rows: Rows,
    targets: np.ndarray,
    predictions: np.ndarray,
) -> None:
    """Warn if the rules often differ from the frozen model, or if it predicts on another scale."""
    task, decisions = counts.task, predictions.argmax(axis=1)
    if isinstance(task, Regression):
        _warn_of_other_scale(task.decode(predictions), task.decode(targets[:, None]))
    elif _falls_short(agreement := _class_agreement(chooser, counts, rows, predictions), decisions):
        worst = min(agreement, key=lambda number: agreement[number])
        fix = (
            _OTHER_THRESHOLD
            if task.threshold
            else "try another class_weight, or a lower min_support"
        )
        log.warning(
            "The rules give the frozen model's prediction for only "
            f"{_overall_agreement(agreement, decisions):.0%} of the training rows, and for "
            f"{agreement[worst]:.0%} of those that it calls {task.labels[worst]!r}. A rule "
            f"predicts from its counts: {fix}."
        )


def _class_agreement(
    chooser: CountedChooser, counts: Counts, rows: Rows, predictions: np.ndarray
) -> dict[int, float]:
    """Return, for each class that the backbone predicts, the share of rows whose rule agrees."""
    task, decisions = counts.task, predictions.argmax(axis=1)
    assert isinstance(task, Classification)
    classes, rng = np.unique(decisions).tolist(), np.random.default_rng(0)
    per_class = max(_MIN_CLASS_ROWS, _COMPARED_ROWS // len(classes))
    samples = [rng.permutation(np.flatnonzero(decisions == c))[:per_class] for c in classes]
    indices = np.concatenate(samples)
    attributions = Attributions.unknown(predictions[indices], len(chooser.backbone.sources))
    matrix, allowed = counts.matrix_of(rows.take(indices)), np.ones(len(counts.pool), bool)
    sums = counts.sums(chooser.match(attributions, matrix, counts, allowed))
    agrees = task.decide(counted_consequents(sums, task)) == decisions[indices]
    return {c: float(agrees[decisions[indices] == c].mean()) for c in classes}


def _overall_agreement(agreement: dict[int, float], decisions: np.ndarray) -> float:
    return float(sum(share * np.mean(decisions == c) for c, share in agreement.items()))


def _falls_short(agreement: dict[int, float], decisions: np.ndarray) -> bool:
    shares = (share for c, share in agreement.items() if np.sum(decisions == c) >= _MIN_CLASS_ROWS)
    overall = _overall_agreement(agreement, decisions)
    return overall < _MIN_AGREEMENT or min(shares, default=1) < _MIN_CLASS_AGREEMENT


def _warn_of_other_scale(predicted: np.ndarray, actual: np.ndarray) -> None:
    if np.mean((predicted - actual) ** 2) > actual.var() > 0:
        log.warning(
            f"The frozen model predicts y worse than its mean does: its predictions lie from "
            f"{predicted.min():,.6g} to {predicted.max():,.6g}, and y from {actual.min():,.6g} to "
            f"{actual.max():,.6g}. If it predicts on another scale, such as a logarithm, give y on "
            "that scale. Otherwise the rules cannot say what it says."
        )
