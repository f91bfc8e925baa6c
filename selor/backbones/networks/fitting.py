"""Train a base model for the library's estimators, on a schedule that suits the data's size."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
import torch
from torch import nn

from selor.backbones.features import FeatureSettings, Featuriser
from selor.backbones.interface import BackboneSettings, KnownPredictions, is_encoder
from selor.backbones.networks.base_model import BaseModel, Examples, fit_base, new_base
from selor.backbones.networks.embedding import NetworkSettings, cache_embeddings
from selor.backbones.networks.runtime import choose_device
from selor.backbones.networks.training import Execution, TrainingSettings
from selor.data.holding_out import cases_of, hold_out
from selor.data.rows import Rows
from selor.rules.task import Task, log_weights

_MAX_TRAINING_ROWS = 250_000  # bounds time and memory; the counts still take every row
_MAX_VALIDATION_ROWS = 10_000
_VALIDATION_PARTS = 10  # one row in ten is held out
_MIN_VALIDATION_ROWS = 30  # fewer would pick an epoch by chance
_MAX_EPOCHS = 100
_THREADED_TERMS = 20_000


@dataclass(frozen=True)
class Schedule:
    """Training settings for some ten thousand rows, and the minimum steps for smaller data."""

    usual: TrainingSettings
    min_steps: int
    batch_sizes: tuple[int, int] = (32, 512)

    def on(self, rows: int) -> TrainingSettings:
        """Scale the settings to `rows`. Batches grow, and added epochs share the total decay."""
        size = self.usual.batch_size * math.sqrt(rows / 20_000)
        batch = int(np.clip(2 ** round(math.log2(size)), *self.batch_sizes))
        needed = math.ceil(self.min_steps / math.ceil(rows / batch))
        epochs = int(np.clip(needed, self.usual.epochs, _MAX_EPOCHS))
        decay = self.usual.decay ** (self.usual.epochs / epochs)
        return replace(self.usual, epochs=epochs, batch_size=batch, decay=decay)


_TABLE = Schedule(TrainingSettings(8, 128, 3e-3, 0.75), min_steps=300)
_BAG = Schedule(TrainingSettings(3, 128, 2e-3, 0.8), min_steps=200)
_PROBE = Schedule(TrainingSettings(8, 128, 2e-2, 0.75), min_steps=400)
# Larger rates wreck pretrained weights.
ENCODER_SCHEDULE = Schedule(TrainingSettings(3, 32, 3e-5, 0.8), min_steps=100, batch_sizes=(16, 32))


def divide(
    classes: np.ndarray, seed: int, cases: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return shuffled training and validation indices. Every class has a training row."""
    rng, size = np.random.default_rng(seed), len(classes)
    n_folds = max(_VALIDATION_PARTS, -(-size // _MAX_VALIDATION_ROWS))
    held_out = hold_out(classes, np.arange(size) if cases is None else cases, n_folds, rng)
    order = rng.permutation(size)
    held_out = held_out[order] & (held_out.sum() >= _MIN_VALIDATION_ROWS)
    # Each class's first row comes first, so that the cap on rows loses no class.
    training = order[~held_out]
    repeats = pd.Series(classes[training]).duplicated().to_numpy()
    return training[np.argsort(repeats, kind="stable")][:_MAX_TRAINING_ROWS], order[held_out]


def fine_tunes(featuriser: Featuriser) -> bool:
    return bool(featuriser.tokens) and not featuriser.settings.frozen


@dataclass(frozen=True)
class TrainedBase:
    """A trained base model, with the training rows and then, if any, the validation rows."""

    featuriser: Featuriser
    base: BaseModel
    rows: list[Rows]
    examples: list[Examples]
    execution: Execution
    indices: list[np.ndarray]  # where the rows of each split lie among those given to `fit`

    @classmethod
    def fit(
        cls,
        wanted: BackboneSettings,
        rows: Rows,
        targets: np.ndarray,
        task: Task,
        seed: int,
        allow_probe: bool = False,
    ) -> Self:
        """Fit a base. With `allow_probe`, a frozen encoder of texts alone gets a linear head."""
        backbone = wanted.model
        execution = Execution(seed, choose_device(wanted.device), progress=wanted.progress)
        module = backbone if isinstance(backbone, nn.Module) else None
        encoder = os.fspath(backbone) if is_encoder(backbone) else None
        cases = cases_of(rows.frame, targets, rows.groups)
        divided = divide(task.groups(targets), execution.seed, cases)
        indices = [split for split in divided if len(split)]
        splits = [rows.take(split) for split in indices]
        reading = FeatureSettings() if wanted.fine_tune else FeatureSettings(terms=0, frozen=True)
        featuriser = Featuriser.fit(splits[0], reading, encoder)
        # On embeddings alone, dense layers validate no better than a linear head.
        probe = reading.frozen and allow_probe and not featuriser.table.columns
        network = NetworkSettings(linear_probe=probe)
        features = [featuriser.transform(split) for split in splits]
        base = new_base(featuriser, task, network, execution, encoder, module)
        features = cache_embeddings(
            featuriser, features, network, encoder, execution, base.backbone
        )
        examples = [Examples(x, targets[at]) for x, at in zip(features, indices, strict=True)]
        validation = examples[1] if len(examples) > 1 else None
        schedule = _BAG if len(featuriser.terms) and not featuriser.table.columns else _TABLE
        schedule = ENCODER_SCHEDULE if fine_tunes(featuriser) else _PROBE if probe else schedule
        settings = schedule.on(len(splits[0]))
        with limit_torch_threads(featuriser) if module is None else nullcontext():
            fit_base(base, examples[0], validation, settings, execution)
        base.head.bias.data += base.head.bias.new_tensor(log_weights(task))
        return cls(featuriser, base, splits, examples, execution, indices)

    def predictions(self) -> KnownPredictions:
        """Predict both splits from their features, for which a frozen encoder need not run."""
        values = np.concatenate([self.base.predict(split.features) for split in self.examples])
        held_out = np.arange(len(values)) >= len(self.indices[0])
        return KnownPredictions(np.concatenate(self.indices), values.astype(np.float64), held_out)


@contextmanager
def limit_torch_threads(featuriser: Featuriser) -> Iterator[None]:
    """Use one thread for a small network, whose threads would mostly wait for each other."""
    threads = torch.get_num_threads()
    if not featuriser.tokens and len(featuriser.terms) < _THREADED_TERMS:
        torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
