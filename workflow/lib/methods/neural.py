"""The paper's SELOR: the config's settings, as the stages of `selor.neural.fitting` take them."""

from typing import Any

import numpy as np

from baselines.recipe import features_of
from selor.logic.evidence import Evidence
from selor.logic.sampling import SamplingSettings
from selor.logic.task import Task
from selor.model.fitted import Model
from selor.neural.backbones import pretrained_embeddings
from selor.neural.consequent_estimator import ConsequentEstimator, EstimatorSettings
from selor.neural.fitting import NeuralSettings, fit_neural
from selor.neural.generator import GeneratorSettings, RuleExamples
from selor.neural.training import TrainingSettings
from workflow.lib.methods.answers import explained
from workflow.lib.methods.interface import Fitted, GivenBackbone
from workflow.lib.methods.priors import evidence_for, penalties_for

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


def rule_examples(given: GivenBackbone, evidence: Evidence) -> tuple[RuleExamples, RuleExamples]:
    training, validation = given.training, given.validation
    matrix = evidence.matrix_of(validation.rows)
    return (
        RuleExamples(features_of(training), training.targets, evidence.matrix),
        RuleExamples(features_of(validation), validation.targets, matrix),
    )


def estimator_errors(
    estimator: ConsequentEstimator, task: Task, rules: np.ndarray, sums: np.ndarray
) -> np.ndarray:
    """How far each rule's estimated consequent is from its count; NaN if it covers no row."""
    distances = np.abs(estimator.estimate(rules)[0].cpu().numpy() - task.consequents(sums))
    return np.where(task.support(sums) > 0, distances.mean(axis=1), np.nan)


def fit(given: GivenBackbone, settings: dict[str, Any]) -> Fitted:
    evidence, embeddings = evidence_for(given, settings), None
    if settings["as_pretrained"]:
        assert given.encoder is not None
        how = given.trained_base.backbone.settings, given.encoder, given.execution
        embeddings = pretrained_embeddings(given.featuriser, features_of(given.training), *how)
    reasoner, history = fit_neural(
        given.featuriser,
        given.trained_base,
        evidence,
        *rule_examples(given, evidence),
        neural_settings(settings),
        given.execution,
        penalties_for(evidence, settings),
        embeddings,
    )
    model = Model(evidence, reasoner)
    return Fitted(lambda frame, features=None: explained(model.explain(frame)), history, model)
