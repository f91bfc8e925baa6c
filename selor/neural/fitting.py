"""The paper's stages after the base model.

`fit_neural` runs them in a row. The workflow gives each a job, so that runs can share its result.
"""

from dataclasses import dataclass, field

import numpy as np

from selor.data.features.featuriser import Features, Featuriser
from selor.logic.evidence import Evidence
from selor.logic.sampling import RuleSample, SamplingSettings, sample_rules
from selor.neural.base import BaseModel
from selor.neural.batch import apply
from selor.neural.consequent_estimator import ConsequentEstimator, EstimatorSettings
from selor.neural.generator import Generator, GeneratorSettings, RuleExamples, train_generator
from selor.neural.pretraining import pretrain_estimator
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
    generator: GeneratorSettings = field(default_factory=GeneratorSettings)


def sampling_stage(evidence: Evidence, settings: NeuralSettings, seed: int) -> RuleSample:
    return sample_rules(evidence, settings.max_length, settings.sampling, seed)


def embedding_stage(base: BaseModel, training: Features) -> np.ndarray:
    """(rows, size): the base's embedding of each training row, from which the atoms' are made."""
    return apply(base.backbone, training)


def estimator_stage(
    evidence: Evidence,
    sample: RuleSample,
    embeddings: np.ndarray,
    settings: NeuralSettings,
    execution: Execution,
    longest: int | None = None,
) -> ConsequentEstimator:
    parts = settings.estimator, settings.pretraining, execution, longest
    return pretrain_estimator(embeddings, evidence, sample, *parts)[0]


def generator_stage(
    base: BaseModel,
    estimator: ConsequentEstimator,
    evidence: Evidence,
    training: RuleExamples,
    validation: RuleExamples | None,
    settings: NeuralSettings,
    execution: Execution,
    penalties: np.ndarray | None = None,
) -> tuple[Generator, History]:
    given = base.backbone, estimator, evidence, training, validation
    return train_generator(*given, settings.training, execution, penalties, settings.generator)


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
    """All stages in one process. The history is the generator's.

    `evidence` counts the `training` rows, in their order.
    """
    sample = sampling_stage(evidence, settings, execution.seed)
    embeddings = embedding_stage(base.to(execution.device), training.features)
    estimator = estimator_stage(evidence, sample, embeddings, settings, execution)
    generator, history = generator_stage(
        base, estimator, evidence, training, validation, settings, execution, penalties
    )
    return NeuralReasoner(featuriser, generator, estimator), history
