"""The paper's SELOR: the config's settings, as the stages of `selor.neural.fitting` take them."""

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
from workflow.lib.methods.interface import Fitted, GivenBackbone
from workflow.lib.methods.priors import counts_for, penalties_for

_SECTIONS = {
    "sampling": SamplingSettings,
    "estimator": EstimatorSettings,
    "pretraining": TrainingSettings,
    "training": TrainingSettings,
    "generator": GeneratorSettings,
}


def neural_settings(settings: dict[str, Any]) -> NeuralSettings:
    """A job of one stage has only that stage's sections, and reads no other."""
    given = {name: kind(**settings[name]) for name, kind in _SECTIONS.items() if name in settings}
    return NeuralSettings(settings["max_length"], **given)


def rule_examples(
    given: GivenBackbone, counts: TrainingCounts
) -> tuple[RuleExamples, RuleExamples]:
    training, validation = given.training, given.validation
    matrix = counts.matrix_of(validation.rows)
    return (
        RuleExamples(features_of(training), training.targets, counts.matrix),
        RuleExamples(features_of(validation), validation.targets, matrix),
    )


def estimator_errors(
    estimator: ConsequentEstimator, task: Task, rules: np.ndarray, sums: np.ndarray
) -> np.ndarray:
    """How far each rule's estimated consequent is from its count; NaN if it covers no row."""
    distances = np.abs(estimator.estimate(rules)[0].cpu().numpy() - task.consequents(sums))
    return np.where(task.support(sums) > 0, distances.mean(axis=1), np.nan)


def fit(given: GivenBackbone, settings: dict[str, Any]) -> Fitted:
    counts, embeddings = counts_for(given, settings), None
    if settings["as_pretrained"]:
        assert given.encoder is not None
        how = given.trained_base.backbone.settings, given.encoder, given.execution
        embeddings = pretrained_embeddings(given.featuriser, features_of(given.training), *how)
    chooser, history = fit_neural(
        given.featuriser,
        given.trained_base,
        counts,
        *rule_examples(given, counts),
        neural_settings(settings),
        given.execution,
        penalties_for(counts, settings),
        embeddings,
    )
    model = SelorModel(counts, chooser)
    return Fitted(lambda frame, features=None: explained(model.explain(frame)), history, model)
