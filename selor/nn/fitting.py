"""The paper's stages after the base model, in a row."""

from dataclasses import dataclass, field

import numpy as np

from selor.logic.evidence import Evidence
from selor.logic.sampling import SamplingSettings, sample_rules
from selor.nn.base import BaseModel
from selor.nn.batch import apply
from selor.nn.estimator import EstimatorSettings, pretrain_estimator
from selor.nn.features.featuriser import Featuriser
from selor.nn.generator import RuleExamples, train_generator
from selor.nn.reasoner import NeuralReasoner
from selor.nn.training import History, Run, TrainingSettings


@dataclass(frozen=True)
class NeuralSettings:
    max_length: int = 4
    sampling: SamplingSettings = field(default_factory=lambda: SamplingSettings(rules=5000))
    estimator: EstimatorSettings = field(default_factory=EstimatorSettings)
    pretraining: TrainingSettings = field(
        default_factory=lambda: TrainingSettings(epochs=3, learning_rate=2e-3, decay=0.75)
    )
    training: TrainingSettings = field(
        default_factory=lambda: TrainingSettings(epochs=6, decay=0.75)
    )


def fit_neural(
    featuriser: Featuriser,
    base: BaseModel,
    evidence: Evidence,
    training: RuleExamples,
    validation: RuleExamples | None,
    settings: NeuralSettings,
    run: Run,
    penalties: np.ndarray | None = None,
) -> tuple[NeuralReasoner, History]:
    """Sample rules, pretrain the estimator and train the generator, whose history is returned.

    `evidence` counts the `training` rows, in their order.
    """
    sample = sample_rules(evidence, settings.max_length, settings.sampling, run.seed)
    embeddings = apply(base.backbone.to(run.device), training.features)
    estimator, _ = pretrain_estimator(
        embeddings, evidence, sample, settings.estimator, settings.pretraining, run
    )
    generator, history = train_generator(
        base.backbone, estimator, evidence, training, validation, settings.training, run, penalties
    )
    return NeuralReasoner(featuriser, generator, estimator), history
