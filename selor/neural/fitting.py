"""The paper's stages after the base model, in a row."""

from dataclasses import dataclass, field

import numpy as np

from selor.data.features.featuriser import Featuriser
from selor.logic.evidence import Evidence
from selor.logic.sampling import SamplingSettings, sample_rules
from selor.neural.base import BaseModel
from selor.neural.batch import apply
from selor.neural.consequent_estimator import EstimatorSettings, pretrain_estimator
from selor.neural.generator import RuleExamples, train_generator
from selor.neural.reasoner import NeuralReasoner
from selor.neural.training import Execution, History, TrainingSettings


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
    execution: Execution,
    penalties: np.ndarray | None = None,
) -> tuple[NeuralReasoner, History]:
    """Sample rules, pretrain the estimator and train the generator, whose history is returned.

    `evidence` counts the `training` rows, in their order.
    """
    sample = sample_rules(evidence, settings.max_length, settings.sampling, execution.seed)
    embeddings = apply(base.backbone.to(execution.device), training.features)
    estimator, _ = pretrain_estimator(
        embeddings, evidence, sample, settings.estimator, settings.pretraining, execution
    )
    generator, history = train_generator(
        base.backbone,
        estimator,
        evidence,
        training,
        validation,
        settings.training,
        execution,
        penalties,
    )
    return NeuralReasoner(featuriser, generator, estimator), history
