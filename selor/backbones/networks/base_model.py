"""The base model (a backbone with a linear head), and each task's loss and smoothing.

Outputs are (rows, n_outputs): logits or log-probabilities, or one standardised value.
"""

import copy
from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from selor.backbones.features import Features, Featuriser
from selor.backbones.networks.batch import Batch, apply
from selor.backbones.networks.embedding import EmbeddingNetwork, EncoderTower, NetworkSettings
from selor.backbones.networks.runtime import device_of, load_tensors, save_tensors, seeded
from selor.backbones.networks.training import Execution, History, TrainingSettings, train
from selor.io.files import PathLike
from selor.rules.task import Classification, Regression, Task


class Objective(Protocol):
    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor: ...

    def consequents(self, outputs: Tensor) -> Tensor:
        """Convert outputs to class probabilities, or to the value."""

    def smooth(self, consequents: Tensor, support: Tensor, strength: Tensor) -> Tensor:
        """Return outputs for the consequents, shrunk more the smaller their `support` is."""


class CrossEntropy:
    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return functional.cross_entropy(outputs, targets)

    def consequents(self, outputs: Tensor) -> Tensor:
        return outputs.softmax(dim=-1)

    def smooth(self, consequents: Tensor, support: Tensor, strength: Tensor) -> Tensor:
        classes = consequents.shape[-1]
        return ((support * consequents + strength) / (support + classes * strength)).log()


class SquaredError:
    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return functional.mse_loss(outputs[:, 0], targets.to(outputs.dtype))

    def consequents(self, outputs: Tensor) -> Tensor:
        return outputs

    def smooth(self, consequents: Tensor, support: Tensor, strength: Tensor) -> Tensor:
        return support * consequents / (support + strength)


OBJECTIVES: dict[str, Objective] = {
    Classification.name: CrossEntropy(),
    Regression.name: SquaredError(),
}


@dataclass(frozen=True)
class Examples:
    """Rows to learn from."""

    features: Features
    targets: np.ndarray

    def batches(
        self, size: int, rng: np.random.Generator | None, group_by_length: bool = True
    ) -> list[np.ndarray]:
        return self.features.batches(size, rng, group_by_length)

    def batch(self, rows: np.ndarray, device: torch.device) -> tuple[Batch, Tensor]:
        targets = torch.from_numpy(self.targets[rows])
        return Batch.of(self.features.take(rows), device), targets.to(device)


class BaseModel(nn.Module):
    def __init__(self, backbone: EmbeddingNetwork, task: str, n_outputs: int) -> None:
        super().__init__()
        self.task = task
        self.backbone = backbone
        self.head = nn.Linear(backbone.size, n_outputs)

    def forward(self, batch: Batch) -> Tensor:
        return self.head(self.backbone(batch))

    def consequents(self, batch: Batch) -> Tensor:
        """Return (rows, n_outputs) class probabilities, or standardised values."""
        return OBJECTIVES[self.task].consequents(self(batch))

    def predict(self, features: Features) -> np.ndarray:
        return apply(self, features, lambda batch, _: self.consequents(batch))

    def predict_exactly(self, features: Features) -> np.ndarray:
        """Predict in double precision, so that a row's result does not depend on its batch.

        An encoder on a GPU is the exception: it runs in 32 bits, without mixed precision.
        """
        # In single precision, the size of a batch changes a row's sixth digit, and with it the
        # rule of about one row in 10,000.
        model = copy.deepcopy(self)
        encoders = [layer for layer in model.modules() if isinstance(layer, EncoderTower)]
        for encoder in encoders:
            encoder.mixed_precision = False
        if not (encoders and device_of(model).type == "cuda"):  # most GPUs are slow in 64 bits
            model.double()
            exact = apply(model, features, lambda batch, _: model.consequents(batch.double()))
            if not encoders or np.isfinite(exact).all():  # some encoders' masks overflow in 64 bits
                return exact
        return model.float().predict(features).astype(np.float64)

    def save(self, path: PathLike) -> None:
        save_tensors(path, self.state_dict(), {"task": self.task, **self.backbone.to_dict()})

    @classmethod
    def load(cls, path: PathLike, featuriser: Featuriser, description: Any = None) -> Self:
        """Load a base model. A `description` overrides the one in the file."""
        weights, saved = load_tensors(path)
        saved = description or saved
        with seeded(torch.device("cpu"), 0):
            backbone = EmbeddingNetwork.from_dict(saved, featuriser)
            model = cls(backbone, saved["task"], len(weights["head.bias"]))
        model.load_state_dict(weights)
        return model.eval()


def new_base(
    featuriser: Featuriser,
    task: Task,
    network: NetworkSettings,
    execution: Execution,
    pretrained: PathLike | None = None,
    module: nn.Module | None = None,
) -> BaseModel:
    with seeded(execution.device, execution.seed):
        backbone = EmbeddingNetwork(featuriser, network, pretrained, module)
        return BaseModel(backbone, task.name, task.n_outputs)


def fit_base(
    model: BaseModel,
    training: Examples,
    validation: Examples | None,
    settings: TrainingSettings,
    execution: Execution,
) -> History:
    def loss(examples: Examples, rows: np.ndarray) -> Tensor:
        batch, targets = examples.batch(rows, execution.device)
        return OBJECTIVES[model.task].loss(model(batch), targets)

    return train("base", model, loss, training, validation, settings, execution)


def train_base(
    featuriser: Featuriser,
    task: Task,
    training: Examples,
    validation: Examples | None,
    network: NetworkSettings,
    settings: TrainingSettings,
    execution: Execution,
    pretrained: PathLike | None = None,
    module: nn.Module | None = None,
) -> tuple[BaseModel, History]:
    model = new_base(featuriser, task, network, execution, pretrained, module)
    return model, fit_base(model, training, validation, settings, execution)
