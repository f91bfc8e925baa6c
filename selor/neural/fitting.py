"""The paper's stages after the base model.

`fit_neural` runs them in a row. The workflow gives each a job, so that runs can share its result.
"""

import logging
from dataclasses import dataclass, field

import numpy as np
import torch

from selor.data.features.featuriser import Features, Featuriser
from selor.logic.evidence import Evidence
from selor.logic.sampling import RuleSample, SamplingSettings, sample_rules
from selor.neural.base import BaseModel
from selor.neural.batch import apply
from selor.neural.consequent_estimator import ConsequentEstimator, EstimatorSettings
from selor.neural.generator import Generator, GeneratorSettings, RuleExamples, train_generator
from selor.neural.objectives import OBJECTIVES
from selor.neural.pretraining import pretrain_estimator
from selor.neural.reasoner import NeuralReasoner
from selor.neural.training import Execution, History, TrainingSettings

log = logging.getLogger(__name__)

_CLEAR_GAIN = 0.1  # a base that removes less of a constant answer's loss has little to be missed
_FAR_BELOW = 0.5  # the share of the base's gain under which the rules get a warning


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


def embedding_stage(base: BaseModel, training: Features, execution: Execution) -> np.ndarray:
    """(rows, size): the base's embedding of each training row, from which the atoms' are made."""
    return apply(base.backbone, training, checkpoint=execution.checkpoint("embedding"))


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


def _warn_if_far_below(
    base: BaseModel, history: History, validation: RuleExamples, evidence: Evidence
) -> None:
    """Compare what the rules and the base gain over giving every row the same answer."""
    objective, targets = OBJECTIVES[evidence.task.name], torch.from_numpy(validation.targets)
    usual = torch.from_numpy(evidence.task.consequents(evidence.totals[None]))
    same = objective.smooth(usual, torch.tensor(len(evidence)), torch.tensor(1))
    constant = objective.loss(same.expand(len(targets), -1), targets).item()
    of_base = objective.loss(torch.from_numpy(apply(base, validation.features)), targets).item()
    of_rules = min((epoch["validation_loss"] for epoch in history), default=of_base)
    gain = constant - of_base
    if gain > _CLEAR_GAIN * constant and constant - of_rules < _FAR_BELOW * gain:
        log.warning(
            f"SELOR validates far below its base model: its loss is {of_rules:.3f}, the base's "
            f"{of_base:.3f}, and that of one answer for all rows {constant:.3f}. Its generator "
            "may have settled on atoms that say little: try another seed, or Counted SELOR. "
            "Too few atoms, short rules, bans and penalties can have the same effect."
        )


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
    how = settings.training, execution, penalties, settings.generator
    generator, history = train_generator(*given, *how)
    if validation is not None:
        _warn_if_far_below(base, history, validation, evidence)
    return generator, history


def fit_neural(
    featuriser: Featuriser,
    base: BaseModel,
    evidence: Evidence,
    training: RuleExamples,
    validation: RuleExamples | None,
    settings: NeuralSettings,
    execution: Execution,
    penalties: np.ndarray | None = None,
    embeddings: np.ndarray | None = None,
) -> tuple[NeuralReasoner, History]:
    """All stages in one process. The history is the generator's.

    `evidence` counts the `training` rows, in their order. The atoms' embeddings are made from the
    `embeddings` of those rows, by default the base's.
    """
    sample = sampling_stage(evidence, settings, execution.seed)
    base.to(execution.device)
    if embeddings is None:
        embeddings = embedding_stage(base, training.features, execution)
    estimator = estimator_stage(evidence, sample, embeddings, settings, execution)
    generator, history = generator_stage(
        base, estimator, evidence, training, validation, settings, execution, penalties
    )
    return NeuralReasoner(featuriser, generator, estimator), history
