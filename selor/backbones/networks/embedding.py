"""The network that embeds a row: a sum of towers, each of which reads one kind of feature."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Self, cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from selor.backbones.features import Features, Featuriser
from selor.backbones.networks.batch import Batch, apply
from selor.backbones.networks.encoders import (
    FEWEST_TOKENS,
    EncoderTraits,
    blank_encoder,
    load_encoder,
)
from selor.backbones.networks.runtime import has_bfloat16, seeded
from selor.backbones.networks.training import Execution
from selor.backbones.networks.user_modules import UserTower, describe, rebuild
from selor.errors import InputError
from selor.io.files import PathLike


@dataclass(frozen=True)
class NetworkSettings:
    hidden: int = 64  # a fine-tuned encoder has its own size
    dropout: float = 0.0
    mixed_precision: bool = False
    linear_probe: bool = False  # no dense layers follow a frozen encoder


def dense_layers(features: int, settings: NetworkSettings) -> nn.Sequential:
    """The paper's DNN: FC-ReLU-FC-ReLU-FC."""
    size = settings.hidden
    return nn.Sequential(
        *(nn.Linear(features, size), nn.ReLU(), nn.Dropout(settings.dropout)),
        *(nn.Linear(size, size), nn.ReLU(), nn.Dropout(settings.dropout)),
        nn.Linear(size, size),
    )


def _at_least_one_column(table: Tensor) -> Tensor:
    return table if table.shape[1] else table.new_zeros(len(table), 1)


class TableTower(nn.Module):
    def __init__(self, layers: nn.Module) -> None:
        super().__init__()
        self.layers = layers

    def forward(self, batch: Batch) -> Tensor:
        return self.layers(_at_least_one_column(batch.table))


class BagTower(nn.Module):
    """The weighted sum of a text's term vectors."""

    def __init__(self, terms: int, settings: NetworkSettings) -> None:
        super().__init__()
        self.vectors = nn.Parameter(0.01 * torch.randn(terms, settings.hidden))
        self.dropout = nn.Dropout(settings.dropout)

    def forward(self, batch: Batch) -> Tensor:
        weights = self.dropout(batch.weights)
        if weights.requires_grad:  # embedding_bag has no second derivative
            terms = functional.embedding(batch.terms, self.vectors) * weights[:, None]
            zeros = terms.new_zeros(len(batch.table), terms.shape[1])
            return zeros.index_add(0, batch.term_rows, terms)
        return functional.embedding_bag(
            batch.terms,
            self.vectors,
            batch.term_offsets,
            mode="sum",
            per_sample_weights=weights,
            include_last_offset=True,
        )


def _padded(x: Tensor, tokens: int) -> Tensor:
    """Pad a (rows, tokens, ...) tensor with zeros to at least `tokens` tokens."""
    return functional.pad(x, (0, 0) * (x.ndim - 2) + (0, max(0, tokens - x.shape[1])))


def _mean_state(states: Tensor, batch: Batch) -> Tensor:
    mask = batch.mask[..., None]
    return (states * mask).sum(dim=1) / mask.sum(dim=1).clamp(min=1)


class EncoderTower(nn.Module):
    """A Hugging Face encoder, fine-tuned."""

    def __init__(self, encoder: Any, traits: EncoderTraits, mixed_precision: bool) -> None:
        super().__init__()
        self.encoder = encoder
        self.traits = traits
        self.mixed_precision = mixed_precision

    def token_vectors(self, batch: Batch) -> Tensor:
        """Return the encoder's (rows, tokens, input size) input, before positions are added."""
        return self.encoder.get_input_embeddings()(batch.tokens)

    def states(self, batch: Batch, vectors: Tensor | None = None) -> Tensor:
        """Return (rows, tokens, size) states, from the batch's tokens or from their `vectors`."""
        inputs = {"input_ids": batch.tokens} if vectors is None else {"inputs_embeds": vectors}
        if getattr(self.encoder.config, "type_vocab_size", 0) > 1:
            inputs["token_type_ids"] = batch.segments
        inputs["attention_mask"] = batch.mask.long()
        if not self.traits.sees_padding:
            return self._run(inputs)
        lengths, by_length = batch.mask.sum(dim=1), []
        for length in lengths.unique().tolist():
            group = {name: ids[lengths == length, :length] for name, ids in inputs.items()}
            states = self._run({name: _padded(ids, FEWEST_TOKENS) for name, ids in group.items()})
            by_length.append(_padded(states[:, :length], batch.mask.shape[1]))
        return torch.cat(by_length)[lengths.argsort(stable=True).argsort()]

    def _run(self, inputs: dict[str, Tensor]) -> Tensor:
        kind = "cuda" if inputs["attention_mask"].is_cuda else "cpu"
        mixed = self.mixed_precision and has_bfloat16(kind)
        with torch.autocast(kind, torch.bfloat16, enabled=mixed):
            states = self.encoder(**inputs).last_hidden_state
        return states.float() if mixed else states

    def pool(self, states: Tensor, batch: Batch) -> Tensor:
        """Embed a text as its first token's state, or as the mean if that misses the end."""
        return states[:, 0] if self.traits.first_sees_all else _mean_state(states, batch)

    def forward(self, batch: Batch) -> Tensor:
        return self.pool(self.states(batch), batch)


class FrozenTower(nn.Module):
    """Dense layers over the mean token state of an encoder that never changes.

    If the encoder was `fine_tuned` earlier, they read the pooled state that it was tuned with.
    """

    def __init__(
        self, encoder: Any, traits: EncoderTraits, settings: NetworkSettings, fine_tuned: bool
    ) -> None:
        super().__init__()
        self.fine_tuned = fine_tuned
        self.frozen = EncoderTower(encoder, traits, settings.mixed_precision).requires_grad_(False)
        probe = settings.linear_probe
        self.layers = nn.Identity() if probe else dense_layers(traits.size, settings)

    @torch.no_grad()
    def encode(self, batch: Batch) -> Tensor:
        self.frozen.eval()
        pool = self.frozen.pool if self.fine_tuned else _mean_state
        return pool(self.frozen.states(batch), batch)

    def forward(self, batch: Batch) -> Tensor:
        return self.layers(batch.embeddings if batch.embeddings.shape[1] else self.encode(batch))


class EmbeddingNetwork(nn.Module):
    """The sum of a tower for the table's cells and one for the texts, where there are any.

    An encoder takes its weights from the name or folder `pretrained`. Without one, it is built from
    the saved `traits`, for saved weights to fill. A user's `module` replaces the table's tower or,
    if there is no table, the bag of terms.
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
                assert traits is not None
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
            tower = UserTower(module, featuriser, self.size if self.towers else None, self.size)
            self.towers["own"], self.size = tower, tower.size
        elif features or not self.towers:
            self.towers["table"] = TableTower(dense_layers(features or 1, settings))

    def to_dict(self) -> dict[str, Any]:
        """Describe this network for JSON, apart from its weights."""
        user_tower = getattr(self.towers, "own", None)
        module = None if user_tower is None else describe(user_tower.layers)
        traits = asdict(self.traits) if self.traits else None
        return {"network": asdict(self.settings), "module": module, "encoder": traits}

    @classmethod
    def from_dict(cls, fields: dict[str, Any], featuriser: Featuriser) -> Self:
        """Build the described network, for saved weights to fill."""
        module = rebuild(fields["module"]) if fields["module"] else None
        traits = EncoderTraits(**fields["encoder"]) if fields["encoder"] else None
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
    loaded: EmbeddingNetwork | None = None,
) -> list[Features]:
    """Run a frozen encoder over the rows once, so that training need not.

    A network that has `loaded` the encoder already lends it.
    """
    if not (pretrained and featuriser.tokens and featuriser.settings.frozen):
        return splits
    if loaded is not None:
        tower = cast(FrozenTower, loaded.towers["text"])
    else:
        with seeded(execution.device, 0):
            encoder, traits = load_encoder(pretrained, featuriser.tokens, settings.mixed_precision)
            tower = FrozenTower(encoder, traits, settings, featuriser.settings.fine_tuned)
    tower.to(execution.device)

    def embedded(split: Features, name: str) -> Features:
        checkpoint = execution.checkpoint(name)
        embeddings = apply(tower, split, lambda batch, _: tower.encode(batch), checkpoint)
        return replace(split, embeddings=embeddings)

    return [embedded(split, f"embedding_{number}") for number, split in enumerate(splits, start=1)]


def pretrained_embeddings(
    featuriser: Featuriser,
    features: Features,
    settings: NetworkSettings,
    pretrained: PathLike,
    execution: Execution,
) -> np.ndarray:
    """Return the (rows, size) embeddings of an encoder before it is fine-tuned."""
    assert featuriser.tokens is not None
    with seeded(execution.device, 0):
        encoder, traits = load_encoder(pretrained, featuriser.tokens, settings.mixed_precision)
    tower = EncoderTower(encoder, traits, settings.mixed_precision).to(execution.device)
    return apply(tower, features, checkpoint=execution.checkpoint("pretrained_embedding"))
