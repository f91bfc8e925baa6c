"""An epoch of fine-tuning: batches of similar length against padding every text to 512 tokens."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch.nn import functional

from benchmarks.data import MissingDataError, load
from benchmarks.speed.measuring import at_least, duration, medians
from selor.backbones.features import FeatureSettings, Featuriser
from selor.backbones.networks.base_model import BaseModel, Examples
from selor.backbones.networks.batch import Batch
from selor.backbones.networks.embedding import EmbeddingNetwork, NetworkSettings
from selor.backbones.networks.training import Execution, TrainingSettings, train
from selor.columns.schema import Schema
from selor.data.rows import Rows
from selor.errors import InputError
from selor.rules.task import Classification

_ENCODER = "google/bert_uncased_L-2_H-128_A-2"
_ROWS = 256
_TOKENS = 512
_EPOCH = TrainingSettings(epochs=1, batch_size=16, learning_rate=3e-5)


@dataclass(frozen=True)
class _Padded(Examples):
    def batch(self, rows: np.ndarray, device: torch.device) -> tuple[Batch, torch.Tensor]:
        batch, targets = super().batch(rows, device)
        more = (0, _TOKENS - batch.mask.shape[1])
        names = ("tokens", "segments", "mask")
        padded = {name: functional.pad(getattr(batch, name), more) for name in names}
        return replace(batch, **padded), targets


def epoch(repeats: int) -> Iterator[str]:
    data = load("yelp").split(0)[0].spread(_ROWS)
    rows, task, run = Rows(data.X, Schema.infer(data.X)), Classification.of(data.y), Execution()
    try:
        featuriser = Featuriser.fit(rows, FeatureSettings(max_tokens=_TOKENS), _ENCODER)
        model = BaseModel(
            EmbeddingNetwork(featuriser, NetworkSettings(), _ENCODER), task.name, task.n_outputs
        )
    except InputError as error:
        raise MissingDataError(error) from error
    features, targets = featuriser.transform(rows), task.encode(data.y)

    def loss(examples: Examples, taken: np.ndarray) -> torch.Tensor:
        batch, wanted = examples.batch(taken, run.device)
        return functional.cross_entropy(model(batch), wanted)

    def one_epoch(examples: Examples) -> None:
        train("base", model, loss, examples, None, _EPOCH, run)

    one_epoch(Examples(features.take(np.arange(2)), targets[:2]))
    ours, padded = medians(
        repeats,
        lambda: one_epoch(Examples(features, targets)),
        lambda: one_epoch(_Padded(features, targets)),
    )
    length = features.tokens.lengths.mean()
    yield f"{_ENCODER}, {_ROWS} reviews of {length:.0f} tokens on average: {duration(ours)}"
    yield f"padded to {_TOKENS}, {duration(padded)}: {at_least(padded / ours, 2.5)}"
