"""Backbones: a row's features in, one embedding out."""

from dataclasses import asdict, replace
from typing import Any, Self

import numpy as np
from torch import Tensor, nn

from selor.data.features.featuriser import Features, Featuriser
from selor.errors import InputError
from selor.io.files import PathLike
from selor.neural.batch import Batch, apply
from selor.neural.encoders import EncoderTraits, blank_encoder, load_encoder
from selor.neural.layers import describe, rebuild
from selor.neural.runtime import seeded
from selor.neural.towers import (
    BagTower,
    EncoderTower,
    FrozenTower,
    NetworkSettings,
    OwnTower,
    TableTower,
    dense_layers,
)
from selor.neural.training import Execution


class Backbone(nn.Module):
    """The sum of a tower for the table's cells and one for the texts, where there are any.

    An encoder takes its weights from the name or folder `pretrained`; without one it is blank,
    with the saved `traits`, for saved weights to fill. The user's own `module` takes the place of
    the table's tower or, without a table, of the bag of terms.
    """

    def __init__(
        self,
        featuriser: Featuriser,
        settings: NetworkSettings,
        pretrained: PathLike | None = None,
        module: nn.Module | None = None,
        traits: EncoderTraits | None = None,
    ) -> None:
        super().__init__()
        self.settings = settings
        self.towers = nn.ModuleDict()
        features = len(featuriser.table.columns)
        if featuriser.tokens is None:
            if len(featuriser.terms) and (features or module is None):
                self.towers["text"] = BagTower(len(featuriser.terms), settings)
        else:
            if pretrained:
                encoder, traits = load_encoder(
                    pretrained, featuriser.tokens, settings.mixed_precision
                )
            else:
                traits = traits or EncoderTraits(featuriser.tokens.config.hidden_size)
                encoder = blank_encoder(featuriser.tokens, traits)
            if featuriser.settings.frozen:
                self.towers["text"] = FrozenTower(
                    encoder, traits, settings, featuriser.settings.fine_tuned
                )
            else:
                self.towers["text"] = EncoderTower(encoder, traits, settings.mixed_precision)
            if settings.linear_probe or not featuriser.settings.frozen:
                settings = replace(settings, hidden=traits.size)
        self.traits = traits
        self.size = settings.hidden
        if module is not None:
            if self.towers and not features:
                raise InputError(
                    "The encoder reads the texts, and no other column is left for the backbone "
                    "module. Give the encoder or the module."
                )
            own = OwnTower(module, featuriser, self.size if self.towers else None, self.size)
            self.towers["own"], self.size = own, own.size
        elif features or not self.towers:
            self.towers["table"] = TableTower(dense_layers(features or 1, settings))

    def to_dict(self) -> dict[str, Any]:
        """What JSON must hold to build this backbone again, apart from its weights."""
        own = getattr(self.towers, "own", None)
        module = None if own is None else describe(own.layers)
        traits = asdict(self.traits) if self.traits else None
        return {"network": asdict(self.settings), "module": module, "encoder": traits}

    @classmethod
    def from_dict(cls, fields: dict[str, Any], featuriser: Featuriser) -> Self:
        """A backbone for saved weights to fill."""
        module = rebuild(fields["module"]) if fields.get("module") else None
        traits = EncoderTraits(**fields["encoder"]) if fields.get("encoder") else None
        return cls(featuriser, NetworkSettings(**fields["network"]), None, module, traits)

    def forward(self, batch: Batch) -> Tensor:
        first, *others = (tower(batch) for tower in self.towers.values())
        return sum(others, first)


def cache_embeddings(
    featuriser: Featuriser,
    splits: list[Features],
    settings: NetworkSettings,
    pretrained: PathLike | None,
    execution: Execution,
) -> list[Features]:
    """Run a frozen encoder over the rows once, so that training need not."""
    if not (pretrained and featuriser.tokens and featuriser.settings.frozen):
        return splits
    with seeded(execution.device, 0):
        encoder, traits = load_encoder(pretrained, featuriser.tokens, settings.mixed_precision)
        tower = FrozenTower(encoder, traits, settings, featuriser.settings.fine_tuned)
    tower.to(execution.device)

    def embedded(split: Features, name: str) -> Features:
        found = apply(
            tower, split, lambda batch, _: tower.encode(batch), execution.checkpoint(name)
        )
        return replace(split, embeddings=found)

    return [embedded(split, f"embedding_{number}") for number, split in enumerate(splits, start=1)]


def pretrained_embeddings(
    featuriser: Featuriser,
    features: Features,
    settings: NetworkSettings,
    pretrained: PathLike,
    execution: Execution,
) -> np.ndarray:
    """(rows, size): each row's embedding by an encoder before it is fine-tuned."""
    assert featuriser.tokens is not None
    with seeded(execution.device, 0):
        encoder, traits = load_encoder(pretrained, featuriser.tokens, settings.mixed_precision)
    tower = EncoderTower(encoder, traits, settings.mixed_precision).to(execution.device)
    return apply(tower, features, checkpoint=execution.checkpoint("pretrained_embedding"))
