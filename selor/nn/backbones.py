"""Backbones: a row's features in, one embedding out."""

import copy
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from selor.errors import InputError, import_extra
from selor.files import PathLike
from selor.nn.features.featuriser import Features, Featuriser
from selor.nn.features.tokens import load_pretrained
from selor.nn.layers import describe, rebuild
from selor.nn.runtime import device_of, seeded

_NARROWEST = 16  # below this size, the estimator's layer norms leave too little of an embedding


@dataclass(frozen=True)
class NetworkSettings:
    hidden: int = 64  # a fine-tuned encoder has its own size
    dropout: float = 0.0
    mixed_precision: bool = False


@dataclass(frozen=True)
class Batch:
    """`Features` on a device."""

    table: Tensor  # (rows, features)
    terms: Tensor  # (terms of all rows,)
    weights: Tensor  # (terms of all rows,)
    term_offsets: Tensor  # (rows + 1,)
    tokens: Tensor  # (rows, longest)
    segments: Tensor  # (rows, longest)
    mask: Tensor  # (rows, longest), False for padding
    embeddings: Tensor  # (rows, size or 0)

    @classmethod
    def of(cls, features: Features, device: torch.device) -> Self:
        lengths = features.tokens.lengths
        mask = np.arange(lengths.max(initial=0)) < lengths[:, None]
        tokens, segments = np.zeros((2, *mask.shape), np.int64)
        tokens[mask], segments[mask] = features.tokens.ids, features.segments
        terms = (features.terms.ids.astype(np.int64), features.weights, features.terms.offsets)
        arrays = (features.table, *terms, tokens, segments, mask, features.embeddings)
        return cls(*(torch.from_numpy(array).to(device) for array in arrays))

    def double(self) -> Self:
        parts = ("table", "weights", "embeddings")
        return replace(self, **{name: getattr(self, name).double() for name in parts})

    @property
    def term_rows(self) -> Tensor:
        """The row of each term."""
        return torch.repeat_interleave(self.term_offsets.diff())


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


class OwnTower(nn.Module):
    """A copy of the user's module, over the table or else over the dense term weights.

    A linear layer follows where its output must have another `size`, or is very narrow.
    """

    def __init__(
        self, module: nn.Module, featuriser: Featuriser, size: int | None, hidden: int
    ) -> None:
        super().__init__()
        self.features = len(featuriser.table.columns) or len(featuriser.terms) or 1
        # A lazy batch norm's empty buffers refuse deepcopy.
        lazy = (buffer for buffer in module.buffers() if nn.parameter.is_lazy(buffer))
        blanks: dict[int, Any] = {id(buffer): type(buffer)() for buffer in lazy}
        self.layers = copy.deepcopy(module, blanks).to("cpu", torch.float32).eval()
        found = self._probe()
        self.size = size or (found if found >= _NARROWEST else hidden)
        self.resize = nn.Identity() if found == self.size else nn.Linear(found, self.size)

    @torch.no_grad()
    def _probe(self) -> int:
        """The module's output size. The call also gives lazy layers their shapes."""
        contract = (
            f"The backbone module must map a (rows, {self.features}) float tensor to a "
            "(rows, size) one; torch.nn.LazyLinear finds its input size by itself."
        )
        try:
            output = self.layers(torch.zeros(2, self.features))
        except (RuntimeError, TypeError, ValueError, IndexError) as error:
            raise InputError(f"{contract} It raised: {error}") from error
        if not isinstance(output, Tensor) or output.ndim != 2 or len(output) != 2:
            found = tuple(output.shape) if isinstance(output, Tensor) else type(output).__name__
            raise InputError(f"{contract} For 2 rows it returned {found}.")
        return output.shape[1]

    def forward(self, batch: Batch) -> Tensor:
        inputs = batch.table
        if not inputs.shape[1]:
            zeros = batch.weights.new_zeros(len(inputs), self.features)
            inputs = zeros.index_put((batch.term_rows, batch.terms), batch.weights)
        self.layers.train(self.training and len(inputs) > 1)  # batch norms cannot learn from one
        return self.resize(self.layers(inputs))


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


class EncoderTower(nn.Module):
    """A Hugging Face encoder, fine-tuned; a text's embedding is that of its first token."""

    def __init__(self, encoder: Any, mixed_precision: bool) -> None:
        super().__init__()
        self.encoder = encoder
        self.mixed_precision = mixed_precision

    def token_vectors(self, batch: Batch) -> Tensor:
        """(rows, tokens, input size): the encoder's input, before positions."""
        return self.encoder.get_input_embeddings()(batch.tokens)

    def states(self, batch: Batch, vectors: Tensor | None = None) -> Tensor:
        """(rows, tokens, size), from the batch's tokens or from their `vectors`."""
        inputs = {"input_ids": batch.tokens} if vectors is None else {"inputs_embeds": vectors}
        if getattr(self.encoder.config, "type_vocab_size", 0) > 1:
            inputs["token_type_ids"] = batch.segments
        mixed = self.mixed_precision and batch.tokens.is_cuda and torch.cuda.is_bf16_supported()
        with torch.autocast("cuda", torch.bfloat16, enabled=mixed):
            states = self.encoder(**inputs, attention_mask=batch.mask.long()).last_hidden_state
        return states.float() if mixed else states

    def forward(self, batch: Batch) -> Tensor:
        return self.states(batch)[:, 0]


class FrozenTower(nn.Module):
    """Dense layers over the mean token state of an encoder that never changes."""

    def __init__(self, encoder: Any, settings: NetworkSettings) -> None:
        super().__init__()
        self.frozen = EncoderTower(encoder, settings.mixed_precision).requires_grad_(False)
        self.layers = dense_layers(encoder.config.hidden_size, settings)

    @torch.no_grad()
    def encode(self, batch: Batch) -> Tensor:
        self.frozen.eval()
        mask = batch.mask[..., None]
        return (self.frozen.states(batch) * mask).sum(dim=1) / mask.sum(dim=1).clamp(min=1)

    def forward(self, batch: Batch) -> Tensor:
        return self.layers(batch.embeddings if batch.embeddings.shape[1] else self.encode(batch))


class Backbone(nn.Module):
    """The sum of a tower for the table's cells and one for the texts, where there are any.

    An encoder takes its weights from the name or folder `pretrained`; without one it is blank,
    for saved weights to fill. The user's own `module` takes the place of the table's tower or,
    without a table, of the bag of terms.
    """

    def __init__(
        self,
        featuriser: Featuriser,
        settings: NetworkSettings,
        pretrained: PathLike | None = None,
        module: nn.Module | None = None,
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
                encoder = load_pretrained("AutoModel", pretrained, dtype=torch.float32)
            else:
                blank = import_extra("transformers", "transformers").AutoModel.from_config
                encoder = blank(featuriser.tokens.config, dtype=torch.float32)
            if featuriser.settings.frozen:
                self.towers["text"] = FrozenTower(encoder, settings)
            else:
                self.towers["text"] = EncoderTower(encoder, settings.mixed_precision)
                settings = replace(settings, hidden=encoder.config.hidden_size)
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
        return {"network": asdict(self.settings), "module": module}

    @classmethod
    def from_dict(cls, fields: dict[str, Any], featuriser: Featuriser) -> Self:
        """A backbone for saved weights to fill."""
        module = rebuild(fields["module"]) if fields.get("module") else None
        return cls(featuriser, NetworkSettings(**fields["network"]), module=module)

    def forward(self, batch: Batch) -> Tensor:
        first, *others = (tower(batch) for tower in self.towers.values())
        return sum(others, first)


def rows_at_once(features: Features) -> int:
    """A batch size for prediction."""
    return 32 if len(features.tokens.ids) and not features.embeddings.shape[1] else 1024


@torch.no_grad()
def apply(
    module: nn.Module, features: Features, step: Callable[[Batch, np.ndarray], Tensor] | None = None
) -> np.ndarray:
    """The outputs of `module`, or of `step(batch, rows)`, for one or more rows, in order."""
    module.eval()
    batches = features.batches(rows_at_once(features))
    outputs = []
    for rows in batches:
        batch = Batch.of(features.take(rows), device_of(module))
        outputs.append((step(batch, rows) if step else module(batch)).cpu().numpy())
    return np.concatenate(outputs)[np.argsort(np.concatenate(batches))]


def cache_embeddings(
    featuriser: Featuriser,
    splits: list[Features],
    settings: NetworkSettings,
    pretrained: PathLike | None,
    device: torch.device,
) -> list[Features]:
    """Run a frozen encoder over the rows once, so that training need not."""
    if not (pretrained and featuriser.settings.frozen):
        return splits
    with seeded(device, 0):
        tower = FrozenTower(load_pretrained("AutoModel", pretrained, dtype=torch.float32), settings)
    tower.to(device)
    return [
        replace(split, embeddings=apply(tower, split, lambda batch, _: tower.encode(batch)))
        for split in splits
    ]
