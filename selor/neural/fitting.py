"""Run the paper's stages that follow the base model: sampling, the estimator, the generator.

`fit_neural` runs them one after another. The workflow gives each stage a job of its own, so that
runs can share its result. The library's estimators call `fit_neural_model`.

The appendix leaves these open:

- Redundancy is implication on the training rows. It includes `age >= 48` implying `age >= 37`, and
  also two words that always occur together.
- `min_df` is 200 in C.2 and in `paper`. Elsewhere `auto` lowers it, because short texts have almost
  no frequent triples of words.
- The third head's target is the standard deviation of each class's 0/1 label, or of the
  standardised target.
- Single atoms are never held out to test the estimator, since each has an embedding to learn.
- If the estimator's attention heads do not divide the embedding size, the next lower number that
  does is used.
- With both cells and texts, the two embeddings are added.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, cast

import numpy as np
import torch

from selor.backbones.features import Features, Featuriser
from selor.backbones.interface import BackboneSettings
from selor.backbones.networks.base_model import OBJECTIVES, BaseModel
from selor.backbones.networks.batch import apply
from selor.backbones.networks.fitting import (
    ENCODER_SCHEDULE,
    Schedule,
    TrainedBase,
    fine_tunes,
    limit_torch_threads,
)
from selor.backbones.networks.training import Execution, History, TrainingSettings
from selor.base.explanations import Explanations
from selor.base.intervals import ConformalIntervals, spreads_without
from selor.base.model import SelorModel
from selor.base.training_set import TrainingSet
from selor.neural.consequent import ConsequentEstimator, EstimatorSettings, pretrain_estimator
from selor.neural.generator import Generator, GeneratorSettings, RuleExamples, train_generator
from selor.neural.model import NeuralChooser
from selor.neural.sampling import RuleSample, SamplingSettings, sample_rules
from selor.neural.support import Paths
from selor.rules.book import RuleBook
from selor.rules.counts import TrainingCounts
from selor.rules.pool import NULL
from selor.rules.task import Regression

log = logging.getLogger(__name__)

_SHIFTS = 3
_CLEAR_GAIN = 0.1  # warn only if the base removes this share of a constant prediction's loss
_FAR_BELOW = 0.5  # and the rules reach less than this share of the base's gain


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


_GENERATOR_SCHEDULE = Schedule(NeuralSettings().training, min_steps=300)


def sampling_stage(counts: TrainingCounts, settings: NeuralSettings, seed: int) -> RuleSample:
    return sample_rules(counts, settings.max_length, settings.sampling, seed)


def embedding_stage(base: BaseModel, training: Features, execution: Execution) -> np.ndarray:
    """Return the base's (rows, size) row embeddings, from which the atoms' are averaged."""
    return apply(base.backbone, training, checkpoint=execution.checkpoint("embedding"))


def estimator_stage(
    counts: TrainingCounts,
    sample: RuleSample,
    embeddings: np.ndarray,
    settings: NeuralSettings,
    execution: Execution,
    longest: int | None = None,
) -> ConsequentEstimator:
    options = settings.estimator, settings.pretraining, execution, longest
    return pretrain_estimator(embeddings, counts, sample, *options)[0]


def _warn_if_far_below(
    base: BaseModel, history: History, validation: RuleExamples, counts: TrainingCounts
) -> None:
    """Warn if the rules gain far less than the base does over a constant prediction."""
    objective, targets = OBJECTIVES[counts.task.name], torch.from_numpy(validation.targets)
    overall = torch.from_numpy(counts.task.consequents(counts.totals[None]))
    smoothed = objective.smooth(overall, torch.tensor(len(counts)), torch.tensor(1))
    constant = objective.loss(smoothed.expand(len(targets), -1), targets).item()
    base_loss = objective.loss(torch.from_numpy(apply(base, validation.features)), targets).item()
    rule_loss = min((epoch["validation_loss"] for epoch in history), default=base_loss)
    gain = constant - base_loss
    if gain > _CLEAR_GAIN * constant and constant - rule_loss < _FAR_BELOW * gain:
        log.warning(
            f"SELOR validates far below its base model: its loss is {rule_loss:.3f}, the base's "
            f"{base_loss:.3f}, and that of one answer for all rows {constant:.3f}. Its generator "
            "may have settled on atoms that say little: try another seed, or Counted SELOR. "
            "Too few atoms, short rules, bans and penalties can have the same effect."
        )


def generator_stage(
    base: BaseModel,
    estimator: ConsequentEstimator,
    counts: TrainingCounts,
    training: RuleExamples,
    validation: RuleExamples | None,
    settings: NeuralSettings,
    execution: Execution,
    penalties: np.ndarray | None = None,
) -> tuple[Generator, History]:
    inputs = base.backbone, estimator, counts, training, validation
    options = settings.training, execution, penalties, settings.generator
    generator, history = train_generator(*inputs, *options)
    if validation is not None:
        _warn_if_far_below(base, history, validation, counts)
    return generator, history


def fit_neural(
    featuriser: Featuriser,
    base: BaseModel,
    counts: TrainingCounts,
    training: RuleExamples,
    validation: RuleExamples | None,
    settings: NeuralSettings,
    execution: Execution,
    penalties: np.ndarray | None = None,
    embeddings: np.ndarray | None = None,
) -> tuple[NeuralChooser, History]:
    """Run all stages in one process, and return the chooser and the generator's history.

    `counts` must hold the `training` rows, in their order. The atoms' embeddings are averaged from
    the `embeddings` of those rows, which are the base's by default.
    """
    sample = sampling_stage(counts, settings, execution.seed)
    base.to(execution.device)
    if embeddings is None:
        embeddings = embedding_stage(base, training.features, execution)
    estimator = estimator_stage(counts, sample, embeddings, settings, execution)
    generator, history = generator_stage(
        base, estimator, counts, training, validation, settings, execution, penalties
    )
    return NeuralChooser(featuriser, generator, estimator), history


def fit_neural_model(
    training: TrainingSet,
    backbone: BackboneSettings,
    max_length: int,
    min_support: Any,
    require_support: bool,
    length_penalty: Any,
) -> SelorModel:
    """Fit the base model and then all stages, with settings that suit the data's size."""
    counts, penalties = training.counts(), training.penalties
    if length_penalty != "auto":
        per_atom = float(length_penalty) * (np.arange(len(counts.pool)) != NULL)
        penalties = per_atom if penalties is None else penalties + per_atom
    trained = TrainedBase.fit(backbone, training.rows, training.targets, counts.task, training.seed)
    stage_counts, examples, validation = stage_data(trained, counts)
    defaults = NeuralSettings()
    schedule = ENCODER_SCHEDULE if fine_tunes(trained.featuriser) else _GENERATOR_SCHEDULE
    settings = replace(
        defaults,
        max_length=max_length,
        sampling=replace(defaults.sampling, min_df=min_support),
        training=schedule.on(len(stage_counts)),
        generator=GeneratorSettings(min_support=min_support if require_support else 0),
    )
    data = stage_counts, examples, validation
    with _mute_sampling_warning(), limit_torch_threads(trained.featuriser):
        chooser, _ = fit_neural(
            trained.featuriser, trained.base, *data, settings, trained.execution, penalties
        )
        model = SelorModel(counts, chooser, (), training.hidden_words, training.columns)
        if require_support:
            model = with_book(model, stage_counts, examples)
        if isinstance(counts.task, Regression):
            _match_total(model, [examples, validation] if validation else [examples])
            model = replace(model, intervals=fit_intervals(model, validation))
    return model


def stage_data(
    trained: TrainedBase, counts: TrainingCounts
) -> tuple[TrainingCounts, RuleExamples, RuleExamples | None]:
    """Return the counts of the base's training rows, those rows, and its validation rows if any.

    These counts leave out the validation rows, which would otherwise leak into training.
    """
    stage_counts = TrainingCounts.of(
        trained.rows[0], trained.examples[0].targets, counts.task, counts.pool, counts.connective
    )
    matrices = [stage_counts.matrix, *map(stage_counts.matrix_of, trained.rows[1:])]
    examples, *validation = (
        RuleExamples(split.features, split.targets, matrix)
        for split, matrix in zip(trained.examples, matrices, strict=True)
    )
    return stage_counts, examples, next(iter(validation), None)


def with_book(
    model: SelorModel, stage_counts: TrainingCounts, examples: RuleExamples
) -> SelorModel:
    """Return the model that keeps to the rules which its generator gives these training rows."""
    counts, chooser, matrix = model.counts, model.chooser, examples.matrix
    assert isinstance(counts, TrainingCounts) and isinstance(chooser, NeuralChooser)
    picks = chooser.picks(examples.features, matrix, stage_counts, np.ones(len(counts.pool), bool))
    minimum, rows = int(chooser.generator.settings.min_support), np.arange(len(picks))
    paths = Paths.of(picks, counts, matrix, rows, minimum, chooser.estimator.citable)
    book = RuleBook.of(counts, paths.rules)
    return replace(model, counts=book, chooser=replace(chooser, paths=paths))


def _explained(model: SelorModel, examples: RuleExamples) -> Explanations:
    chooser, counts = model.chooser, model.counts
    assert isinstance(chooser, NeuralChooser)
    allowed = np.ones(len(counts.pool), bool)
    rules = chooser.rules_for(examples.features, examples.matrix, counts, allowed)
    return Explanations.of(counts, rules, chooser.consequents)


def _match_total(model: SelorModel, splits: list[RuleExamples]) -> None:
    """Shift the estimator's amounts, in place, until they add up to these rows' targets."""
    chooser, total = cast(NeuralChooser, model.chooser), sum(rows.targets.sum() for rows in splits)
    given = [_explained(model, rows) for rows in splits]
    for _ in range(_SHIFTS):  # smoothing takes back a part of each shift
        amounts = np.concatenate(
            [
                chooser.consequents(each.numbers, each.sums, model.counts)[each.chosen]
                for each in given
            ]
        )
        chooser.estimator.shift(float(total - amounts.sum()) / len(amounts))


def fit_intervals(model: SelorModel, validation: RuleExamples | None) -> ConformalIntervals:
    """Calibrate on the validation rows. A very small training set has none."""
    if not validation:
        return ConformalIntervals.of(np.zeros(0))
    given, targets = _explained(model, validation), validation.targets
    # An interval grows with its rule's spread, so it also widens when a ban leaves a poorer rule.
    spreads = spreads_without(given.sums[given.chosen], targets)
    return ConformalIntervals.of(targets - given.consequents[given.chosen, 0], spreads, targets)


@contextmanager
def _mute_sampling_warning() -> Iterator[None]:
    """Silence sampling's warning about too few rules, since the user did not choose the number."""

    def drop(record: logging.LogRecord) -> bool:
        return False

    sampler_log = logging.getLogger(sample_rules.__module__)
    sampler_log.addFilter(drop)
    try:
        yield
    finally:
        sampler_log.removeFilter(drop)
