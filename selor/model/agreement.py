"""Do the rules say what the frozen model says? If not, give them its class weights, or say so."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np

from selor.counted.guides.scikit_learn import spread_rows
from selor.data.rows import Rows
from selor.logic.task import Classification, Regression
from selor.model.fitted import Model

log = logging.getLogger(__name__)

_COMPARED_ROWS = 500  # shared out over the classes that the frozen model predicts
_OF_ALL, _OF_A_CLASS = 0.95, 0.8  # the least agreement that needs no notice
_FEWEST_ROWS = 5  # of a class, for its agreement to say anything


def agreeing(model: Model, rows: Rows, targets: np.ndarray) -> Model:
    """The model, with the class weights of its frozen guide if it needs them and has none."""
    reasoner: Any = model.reasoner
    task, guide, places = model.evidence.task, reasoner.guide, spread_rows(len(rows))
    said = guide.predict(tried := rows.take(places))
    if isinstance(task, Regression):
        _note_other_scale(task.decode(said), task.decode(targets[places, None]))
        return model
    named = said.argmax(axis=1)
    kept = _kept_by_class(model, tried, named)
    if _falls_short(kept, named) and task.weights is None and task.threshold is None:
        weights = guide.task.weighed(guide.own_weights(rows, targets))
        weights = weights / weights[targets].mean()
        weighted = Classification(task.labels, weights.tolist())
        # The search remembers counts under the old weights, which a copy forgets.
        other = replace(
            model, evidence=replace(model.evidence, task=weighted), reasoner=replace(reasoner)
        )
        better = _kept_by_class(other, tried, named)
        if np.mean(list(better.values())) > np.mean(list(kept.values())) + (1 - _OF_ALL):
            shown = ", ".join(f"{a!r}: {b:.3g}" for a, b in zip(task.labels, weights, strict=True))
            log.warning(
                "The frozen model has class weights or a threshold of its own. So that the rules "
                f"decide as it does, they take class_weight={{{shown}}}. Their probabilities are "
                "weighted by that, and their counts stay plain."
            )
            model, kept = other, better
    if _falls_short(kept, named):
        worst = min(kept, key=lambda number: kept[number])
        log.warning(
            f"The rules give the frozen model's prediction for only {_overall(kept, named):.0%} of "
            f"the training rows, and for {kept[worst]:.0%} of those that it calls "
            f"{task.labels[worst]!r}. A rule predicts from its counts: try another class_weight, "
            "or a lower min_support."
        )
    return model


def _kept_by_class(model: Model, rows: Rows, named: np.ndarray) -> dict[int, float]:
    """Of the rows that the guide gives each class, the share whose rule predicts it too."""
    classes, rng = np.unique(named).tolist(), np.random.default_rng(0)
    each = max(_FEWEST_ROWS, _COMPARED_ROWS // len(classes))
    places = np.concatenate([rng.permutation(np.flatnonzero(named == c))[:each] for c in classes])
    found = model.explain_rows(rows.take(places))
    same = found.classes[found.chosen] == named[places]
    return {number: float(same[named[places] == number].mean()) for number in classes}


def _overall(kept: dict[int, float], named: np.ndarray) -> float:
    return float(sum(share * np.mean(named == number) for number, share in kept.items()))


def _falls_short(kept: dict[int, float], named: np.ndarray) -> bool:
    counted = (share for number, share in kept.items() if np.sum(named == number) >= _FEWEST_ROWS)
    return _overall(kept, named) < _OF_ALL or min(counted, default=1) < _OF_A_CLASS


def _note_other_scale(said: np.ndarray, true: np.ndarray) -> None:
    if np.mean((said - true) ** 2) > true.var() > 0:
        log.warning(
            f"The frozen model predicts y worse than its mean does: its predictions lie from "
            f"{said.min():,.6g} to {said.max():,.6g}, and y from {true.min():,.6g} to "
            f"{true.max():,.6g}. If it predicts on another scale, such as a logarithm, give y on "
            "that scale. Otherwise the rules cannot say what it says."
        )
