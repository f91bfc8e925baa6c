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
from selor.rules.significance import interacting_pairs
from selor.rules.task import Classification, Regression

log = logging.getLogger(__name__)

_WORDS_IN_PAIRS = 200  # the pool lists the most frequent first
_SUMMED_ROWS = 4096  # up to this many rows, summing the targets is as quick as counting bands
_COMPARED_ROWS = 500  # divided among the classes that the frozen model predicts
_MIN_AGREEMENT, _MIN_CLASS_AGREEMENT = 0.95, 0.8  # any lower agreement gets a warning
_MIN_CLASS_ROWS = 5  # the agreement in a class with fewer rows is too noisy to check


def fit_counted_model(
    training: TrainingSet, backbone_settings: BackboneSettings, settings: SearchSettings
) -> SelorModel:
    rows, counts, penalties = training.rows, training.counts(), training.penalties
    backbone = fit_backbone(backbone_settings, rows, training.targets, training.task, training.seed)
    chooser = fit_counted_chooser(backbone, rows, counts, settings, penalties)
    model = SelorModel(counts, chooser, (), training.hidden_words, training.columns)
    frozen = is_frozen(backbone_settings.model)
    return match_frozen_model(model, rows, training.targets) if frozen else model


def fit_counted_chooser(
    backbone: Backbone,
    rows: Rows,
    counts: TrainingCounts,
    settings: SearchSettings,
    penalties: np.ndarray | None = None,
) -> CountedChooser:
    """Set up the search on the training `rows`. `penalties` adds to the cost of each atom."""
    counts = replace(counts, targets=counts.task.winsorised(counts.targets))
    size = len(counts.pool)
    penalties = np.zeros(size) if penalties is None else np.array(penalties, np.float64)
    if penalties.shape != (size,) or not (penalties >= 0).all():
        raise InputError(f"Give one penalty of at least 0 for each of the {size} atoms.")
    settings, words = settings.resolved(counts), word_atoms(counts)
    if backbone.sources == []:  # the backbone found only noise, so all rows are equally similar
        settings = replace(settings, spread_penalty=0)
    arrays = atom_criteria(counts, settings)
    arrays["costs"] += penalties
    if settings.max_length > 1 and settings.pairs:
        cells = np.flatnonzero(~(words | high_cardinality_atoms(counts)))[1:]
        atoms = np.append(cells, np.flatnonzero(words)[:_WORDS_IN_PAIRS])
        pairs = interacting_pairs(counts, atoms, int(settings.min_support))[: settings.pairs]
        arrays["pairs"] = pairs[np.lexsort(pairs.T[::-1])]
    bands = None
    if settings.spread_penalty and counts.task.n_outputs > 1:
        bands = Bands.of_predictions(counts, backbone.predict(rows))
    elif settings.spread_penalty and len(counts) > _SUMMED_ROWS:
        bands = Bands.of_targets(counts)
    cited, negated = cited_sources(counts.pool, backbone.sources), negated_atoms(counts.pool)
    return CountedChooser(backbone, settings, arrays, {"cited": cited, "negated": negated}, bands)


def match_frozen_model(model: SelorModel, rows: Rows, targets: np.ndarray) -> SelorModel:
    """Match the rules' class weights to a frozen model's decisions; warn if they still differ."""
    chooser: Any = model.chooser
    task, backbone, indices = model.counts.task, chooser.backbone, trial_rows(len(rows))
    predictions = backbone.predict(sample := rows.take(indices))
    if isinstance(task, Regression):
        _warn_of_other_scale(task.decode(predictions), task.decode(targets[indices, None]))
        return model
    decisions = predictions.argmax(axis=1)
    agreement = _class_agreement(model, sample, decisions)
    if _falls_short(agreement, decisions) and task.weights is None and task.threshold is None:
        weights = backbone.task.apply_weights(backbone.implied_class_weights(rows, targets))
        weights = weights / weights[targets].mean()
        weighted = Classification(task.labels, weights.tolist())
        # Copying the chooser drops its search cache, which holds counts with the old weights.
        weighted_counts = replace(model.counts, task=weighted)
        reweighted = replace(model, counts=weighted_counts, chooser=replace(chooser))
        new_agreement = _class_agreement(reweighted, sample, decisions)
        before, after = (np.mean(list(shares.values())) for shares in (agreement, new_agreement))
        if after > before + (1 - _MIN_AGREEMENT):
            shown = ", ".join(f"{a!r}: {b:.3g}" for a, b in zip(task.labels, weights, strict=True))
            log.warning(
                "The frozen model has class weights or a threshold of its own. So that the rules "
                f"decide as it does, they take class_weight={{{shown}}}. Their probabilities are "
                "weighted by that, and their counts stay plain."
            )
            model, agreement = reweighted, new_agreement
    if _falls_short(agreement, decisions):
        worst = min(agreement, key=lambda number: agreement[number])
        overall = _overall_agreement(agreement, decisions)
        log.warning(
            f"The rules give the frozen model's prediction for only {overall:.0%} of "
            f"the training rows, and for {agreement[worst]:.0%} of those that it calls "
            f"{task.labels[worst]!r}. A rule predicts from its counts: try another class_weight, "
            "or a lower min_support."
        )
    return model


def _class_agreement(model: SelorModel, rows: Rows, decisions: np.ndarray) -> dict[int, float]:
    """Return, for each class that the backbone predicts, the share of rows whose rule agrees."""
    classes, rng = np.unique(decisions).tolist(), np.random.default_rng(0)
    per_class = max(_MIN_CLASS_ROWS, _COMPARED_ROWS // len(classes))
    samples = [rng.permutation(np.flatnonzero(decisions == c))[:per_class] for c in classes]
    indices = np.concatenate(samples)
    explanations = model.explain_rows(rows.take(indices))
    agrees = explanations.classes[explanations.chosen] == decisions[indices]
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
