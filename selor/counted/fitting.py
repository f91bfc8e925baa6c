"""Fitting Counted SELOR: fit a backbone, and set up the search for rules that match it."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np

from selor.backbones.fitting import fit_backbone, is_frozen
from selor.backbones.interface import Backbone, BackboneSettings
from selor.backbones.scikit_learn import trial_rows
from selor.base.model import SelorModel
from selor.base.training_set import TrainingSet
from selor.counted.model import CountedChooser, cited_sources, negated_atoms
from selor.counted.settings import SearchSettings, atom_criteria, high_cardinality_atoms, word_atoms
from selor.data.rows import Rows
from selor.errors import InputError
from selor.rules.counts import TrainingCounts
from selor.rules.extensions import Bands
from selor.rules.significance import hidden_pairs
from selor.rules.task import Classification, Regression

log = logging.getLogger(__name__)


_WORDS_IN_PAIRS = 200  # the pool lists the most frequent first
_SUMMED_ROWS = 4096  # up to so many, summing the targets one by one is as quick as bands are


_COMPARED_ROWS = 500  # shared out over the classes that the frozen model predicts
_OF_ALL, _OF_A_CLASS = 0.95, 0.8  # the least agreement that needs no notice
_FEWEST_ROWS = 5  # of a class, for its agreement to say anything


def fit_counted_model(
    training: TrainingSet, wanted: BackboneSettings, settings: SearchSettings
) -> SelorModel:
    rows, counts, penalties = training.rows, training.counts(), training.penalties
    backbone = fit_backbone(wanted, rows, training.targets, training.task, training.seed)
    chooser = fit_counted_chooser(backbone, rows, counts, settings, penalties)
    model = SelorModel(counts, chooser, (), training.hidden_words, training.columns)
    return match_frozen_model(model, rows, training.targets) if is_frozen(wanted.model) else model


def fit_counted_chooser(
    backbone: Backbone,
    rows: Rows,
    counts: TrainingCounts,
    settings: SearchSettings,
    penalties: np.ndarray | None = None,
) -> CountedChooser:
    """`rows` are those of the counts. `penalties` adds to the cost of citing each atom."""
    counts = replace(counts, targets=counts.task.winsorised(counts.targets))
    size = len(counts.pool)
    penalties = np.zeros(size) if penalties is None else np.array(penalties, np.float64)
    if penalties.shape != (size,) or not (penalties >= 0).all():
        raise InputError(f"Give one penalty of at least 0 for each of the {size} atoms.")
    settings, words = settings.resolved(counts), word_atoms(counts)
    if backbone.sources == []:  # it found nothing but chance, so no rows are more alike than others
        settings = replace(settings, spread_penalty=0)
    arrays = atom_criteria(counts, settings)
    arrays["costs"] += penalties
    if settings.max_length > 1 and settings.pairs:
        cells = np.flatnonzero(~(words | high_cardinality_atoms(counts)))[1:]
        atoms = np.append(cells, np.flatnonzero(words)[:_WORDS_IN_PAIRS])
        pairs = hidden_pairs(counts, atoms, int(settings.min_support))[: settings.pairs]
        arrays["pairs"] = pairs[np.lexsort(pairs.T[::-1])]
    bands = None
    if settings.spread_penalty and counts.task.n_outputs > 1:
        bands = Bands.of_predictions(counts, backbone.predict(rows))
    elif settings.spread_penalty and len(counts) > _SUMMED_ROWS:
        bands = Bands.of_targets(counts)
    cited, negated = cited_sources(counts.pool, backbone.sources), negated_atoms(counts.pool)
    return CountedChooser(backbone, settings, arrays, {"cited": cited, "negated": negated}, bands)


def match_frozen_model(model: SelorModel, rows: Rows, targets: np.ndarray) -> SelorModel:
    """Match the rules' class weights to a frozen model's decisions, and warn if they still differ."""
    chooser: Any = model.chooser
    task, backbone, places = model.counts.task, chooser.backbone, trial_rows(len(rows))
    said = backbone.predict(tried := rows.take(places))
    if isinstance(task, Regression):
        _note_other_scale(task.decode(said), task.decode(targets[places, None]))
        return model
    named = said.argmax(axis=1)
    kept = _kept_by_class(model, tried, named)
    if _falls_short(kept, named) and task.weights is None and task.threshold is None:
        weights = backbone.task.weighed(backbone.implied_class_weights(rows, targets))
        weights = weights / weights[targets].mean()
        weighted = Classification(task.labels, weights.tolist())
        # The search remembers counts under the old weights, which a copy forgets.
        other = replace(
            model, counts=replace(model.counts, task=weighted), chooser=replace(chooser)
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


def _kept_by_class(model: SelorModel, rows: Rows, named: np.ndarray) -> dict[int, float]:
    """Of the rows that the backbone gives each class, the share whose rule predicts it too."""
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
