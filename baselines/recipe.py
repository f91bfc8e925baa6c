"""How a baseline with a backbone is trained."""

from dataclasses import dataclass

from selor.data.features.featuriser import Features, Featuriser
from selor.errors import InputError
from selor.io.files import PathLike
from selor.neural.backbones import Backbone
from selor.neural.towers import NetworkSettings
from selor.neural.training import Execution, TrainingSettings

from .interface import Split


@dataclass(frozen=True)
class Recipe:
    featuriser: Featuriser
    network: NetworkSettings
    settings: TrainingSettings
    execution: Execution
    pretrained: PathLike | None = None  # the name or folder of a Hugging Face encoder

    def backbone(self) -> Backbone:
        """A new backbone, as the base model starts from."""
        return Backbone(self.featuriser, self.network, self.pretrained)


def features_of(split: Split) -> Features:
    if split.features is None:
        raise InputError(
            "This method has a backbone, but the split has no features. "
            "Pass Split(rows, targets, featuriser.transform(rows))."
        )
    return split.features
