"""The estimators' networks, with training settings that follow from the data's size."""

import logging
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from torch import nn

from selor.data.features.featuriser import FeatureSettings, Featuriser
from selor.data.holding_out import cases_of, hold_out
from selor.data.rows import Rows
from selor.logic import sampling
from selor.logic.evidence import Evidence
from selor.logic.task import Task, log_weights
from selor.model.parameters import Parameters, is_encoder
from selor.neural.backbones import cache_embeddings
from selor.neural.base import BaseModel, Examples, train_base
from selor.neural.fitting import NeuralSettings, fit_neural
from selor.neural.generator import GeneratorSettings, RuleExamples
from selor.neural.reasoner import NeuralReasoner
from selor.neural.towers import NetworkSettings
from selor.neural.training import Execution, TrainingSettings

_MAX_TRAINING_ROWS = 250_000  # bounds time and memory; the counts still take every row
_MAX_VALIDATION_ROWS = 10_000
_VALIDATION_PARTS = 10  # one row in so many
_MIN_VALIDATION_ROWS = 30  # fewer would pick an epoch by chance
_MAX_EPOCHS = 100
_THREADED_TERMS = 20_000


@dataclass(frozen=True)
class Schedule:
    """How to train on some ten thousand rows, and the steps that fewer rows still need."""

    usual: TrainingSettings
    min_steps: int
    batch_sizes: tuple[int, int] = (32, 512)

    def on(self, rows: int) -> TrainingSettings:
        """Batches grow with the rows. More epochs share the same total decay."""
        size = self.usual.batch_size * math.sqrt(rows / 20_000)
        batch = int(np.clip(2 ** round(math.log2(size)), *self.batch_sizes))
        needed = math.ceil(self.min_steps / math.ceil(rows / batch))
        epochs = int(np.clip(needed, self.usual.epochs, _MAX_EPOCHS))
        decay = self.usual.decay ** (self.usual.epochs / epochs)
        return replace(self.usual, epochs=epochs, batch_size=batch, decay=decay)


_TABLE = Schedule(TrainingSettings(8, 128, 3e-3, 0.75), min_steps=300)
_BAG = Schedule(TrainingSettings(3, 128, 2e-3, 0.8), min_steps=200)
_PROBE = Schedule(TrainingSettings(8, 128, 2e-2, 0.75), min_steps=400)
_GENERATOR = Schedule(NeuralSettings().training, min_steps=300)
# Larger rates wreck pretrained weights.
_ENCODER = Schedule(TrainingSettings(3, 32, 3e-5, 0.8), min_steps=100, batch_sizes=(16, 32))


def divide(
    classes: np.ndarray, seed: int, cases: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Shuffled training and validation rows. Every class is among the former."""
    rng, size = np.random.default_rng(seed), len(classes)
    parts = max(_VALIDATION_PARTS, -(-size // _MAX_VALIDATION_ROWS))
    held = hold_out(classes, np.arange(size) if cases is None else cases, parts, rng)
    order = rng.permutation(size)
    held = held[order] & (held.sum() >= _MIN_VALIDATION_ROWS)
    # Each class's first row leads, so that a cap loses no class.
    training = order[~held]
    later = pd.Series(classes[training]).duplicated().to_numpy()
    return training[np.argsort(later, kind="stable")][:_MAX_TRAINING_ROWS], order[held]


def _fine_tunes(featuriser: Featuriser) -> bool:
    return bool(featuriser.tokens) and not featuriser.settings.frozen


@dataclass(frozen=True)
class Network:
    """A trained base model, with the training rows and then, if any, the validation rows."""

    featuriser: Featuriser
    base: BaseModel
    rows: list[Rows]
    examples: list[Examples]

    @classmethod
    def fit(
        cls, params: Parameters, rows: Rows, targets: np.ndarray, task: Task, execution: Execution
    ) -> Self:
        backbone = params.backbone
        module = backbone if isinstance(backbone, nn.Module) else None
        encoder = os.fspath(backbone) if is_encoder(backbone) else None
        cases = cases_of(rows.frame, targets, rows.groups)
        divided = divide(task.groups(targets), execution.seed, cases)
        places = [part for part in divided if len(part)]
        parts = [Rows(rows.frame.take(part), rows.schema) for part in places]
        reading = FeatureSettings() if params.fine_tune else FeatureSettings(terms=0, frozen=True)
        featuriser = Featuriser.fit(parts[0], reading, encoder)
        # On embeddings alone, dense layers validate no better than a linear head.
        probe = reading.frozen and params.consequent == "counted" and not featuriser.table.columns
        network = NetworkSettings(linear_probe=probe)
        features = [featuriser.transform(part) for part in parts]
        features = cache_embeddings(featuriser, features, network, encoder, execution)
        examples = [Examples(own, targets[at]) for own, at in zip(features, places, strict=True)]
        validation = examples[1] if len(examples) > 1 else None
        schedule = _BAG if len(featuriser.terms) and not featuriser.table.columns else _TABLE
        settings = (_ENCODER if _fine_tunes(featuriser) else _PROBE if probe else schedule).on(
            len(parts[0])
        )
        data = featuriser, task, examples[0], validation
        with _threads_for(featuriser) if module is None else nullcontext():
            base, _ = train_base(*data, network, settings, execution, encoder, module=module)
        base.head.bias.data += base.head.bias.new_tensor(log_weights(task))
        return cls(featuriser, base, parts, examples)

    def reasoner(
        self,
        evidence: Evidence,
        max_length: int,
        min_support: Any,
        penalties: np.ndarray | None,
        execution: Execution,
        require_support: bool = False,
    ) -> NeuralReasoner:
        """The paper's stages. They count the training rows only, so that validation is honest."""
        seen = Evidence.of(
            self.rows[0],
            self.examples[0].targets,
            evidence.task,
            evidence.pool,
            evidence.connective,
        )
        matrices = [seen.matrix, *map(seen.matrix_of, self.rows[1:])]
        training, *validation = (
            RuleExamples(part.features, part.targets, matrix)
            for part, matrix in zip(self.examples, matrices, strict=True)
        )
        usual = NeuralSettings()
        settings = replace(
            usual,
            max_length=max_length,
            sampling=replace(usual.sampling, min_df=min_support),
            training=(_ENCODER if _fine_tunes(self.featuriser) else _GENERATOR).on(len(seen)),
            generator=GeneratorSettings(min_support=min_support if require_support else 0),
        )
        held = validation[0] if validation else None
        with _few_rules_expected(), _threads_for(self.featuriser):
            return fit_neural(
                self.featuriser, self.base, seen, training, held, settings, execution, penalties
            )[0]


@contextmanager
def _threads_for(featuriser: Featuriser) -> Iterator[None]:
    """One for a small network, whose threads would mostly wait for each other."""
    threads = torch.get_num_threads()
    if not featuriser.tokens and len(featuriser.terms) < _THREADED_TERMS:
        torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


@contextmanager
def _few_rules_expected() -> Iterator[None]:
    """Sampling warns when it finds fewer rules than asked for, but here the user asked for none."""

    def drop(record: logging.LogRecord) -> bool:
        return False

    sampling.log.addFilter(drop)
    try:
        yield
    finally:
        sampling.log.removeFilter(drop)
