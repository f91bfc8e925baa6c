"""Fit the paper's SELOR, by passing the config's settings to `selor.neural.fitting`."""

from typing import Any

import numpy as np

from baselines.recipe import features_of
from selor.backbones.networks.embedding import pretrained_embeddings
from selor.backbones.networks.training import TrainingSettings
from selor.base.model import SelorModel
from selor.neural.consequent import ConsequentEstimator, EstimatorSettings
from selor.neural.fitting import NeuralSettings, fit_neural
from selor.neural.generator import GeneratorSettings, RuleExamples
from selor.neural.sampling import SamplingSettings
from selor.rules.counts import TrainingCounts
from selor.rules.task import Task
from workflow.lib.methods.answers import explained
from workflow.lib.methods.interface import BackboneInputs, Fitted
from workflow.lib.methods.priors import counts_for, penalties_for

_SECTIONS = {
    "sampling": SamplingSettings,
    "estimator": EstimatorSettings,
    "pretraining": TrainingSettings,
    "training": TrainingSettings,
    "generator": GeneratorSettings,
}


def neural_settings(settings: dict[str, Any]) -> NeuralSettings:
    """Build the settings from the sections present. A job of one stage has only that stage's."""
    stages = {name: kind(**settings[name]) for name, kind in _SECTIONS.items() if name in settings}
    return NeuralSettings(settings["max_length"], **stages)


def rule_examples(
    data: BackboneInputs, counts: TrainingCounts
) -> tuple[RuleExamples, RuleExamples]:
    training, validation = data.training, data.validation
    matrix = counts.matrix_of(validation.rows)
    return (
        RuleExamples(features_of(training), training.targets, counts.matrix),
        RuleExamples(features_of(validation), validation.targets, matrix),
    )


def estimator_errors(
    estimator: ConsequentEstimator, task: Task, rules: np.ndarray, sums: np.ndarray
) -> np.ndarray:
    """Return each rule's gap between estimated and counted consequent; NaN without support."""
    distances = np.abs(estimator.estimate(rules)[0].cpu().numpy() - task.consequents(sums))
    return np.where(task.support(sums) > 0, distances.mean(axis=1), np.nan)


def fit(data: BackboneInputs, settings: dict[str, Any]) -> Fitted:
    counts, embeddings = counts_for(data, settings), None
    if settings["as_pretrained"]:
        assert data.encoder is not None
        options = data.trained_base.backbone.settings, data.encoder, data.execution
        embeddings = pretrained_embeddings(data.featuriser, features_of(data.training), *options)
    chooser, history = fit_neural(
        data.featuriser,
        data.trained_base,
        counts,
        *rule_examples(data, counts),
        neural_settings(settings),
        data.execution,
        penalties_for(counts, settings),
        embeddings,
    )
    model = SelorModel(counts, chooser)
    return Fitted(lambda frame, features=None: explained(model.explain(frame)), history, model)
