"""How a baseline with a backbone is trained."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from torch import Tensor, nn

from selor.backbones.features import Features, Featuriser
from selor.backbones.networks.embedding import EmbeddingNetwork, NetworkSettings
from selor.backbones.networks.runtime import load_tensors
from selor.backbones.networks.training import Data, Execution, History, TrainingSettings, train
from selor.errors import InputError
from selor.io.files import PathLike

from .interface import Split


@dataclass(frozen=True)
class Recipe:
    featuriser: Featuriser
    network: NetworkSettings
    settings: TrainingSettings
    execution: Execution
    pretrained: PathLike | None = None  # the name or folder of a Hugging Face encoder
    trained: PathLike | None = None  # the weights that an earlier fit with this recipe ended with

    def backbone(self) -> EmbeddingNetwork:
        """Return a new backbone, initialised as the base model's is."""
        return EmbeddingNetwork(self.featuriser, self.network, self.pretrained)

    def train(
        self,
        name: str,
        network: nn.Module,
        loss: Callable[[Data, np.ndarray], Tensor],
        training: Data,
        validation: Data | None,
    ) -> History:
        """Train the network or, if it was trained before, load the saved weights."""
        if self.trained is None:
            return train(name, network, loss, training, validation, self.settings, self.execution)
        weights, history = load_tensors(self.trained)
        network.load_state_dict(weights)
        network.to(self.execution.device).eval()
        return history


def features_of(split: Split) -> Features:
    if split.features is None:
        raise InputError(
            "This method has a backbone, but the split has no features. "
            "Pass Split(rows, targets, featuriser.transform(rows))."
        )
    return split.features
