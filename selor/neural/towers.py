"""The parts of a backbone. Each embeds one kind of feature."""

import copy
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from selor.data.features.featuriser import Featuriser
from selor.errors import InputError
from selor.neural.batch import Batch
from selor.neural.encoders import FEWEST_TOKENS, EncoderTraits
from selor.neural.runtime import has_bfloat16

_NARROWEST = 16  # below this size, the estimator's layer norms leave too little of an embedding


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


def _widened(part: Tensor, tokens: int) -> Tensor:
    """A (rows, tokens, ...) tensor, padded with zeros to at least so many `tokens`."""
    return functional.pad(part, (0, 0) * (part.ndim - 2) + (0, max(0, tokens - part.shape[1])))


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
        """(rows, tokens, input size): the encoder's input, before positions."""
        return self.encoder.get_input_embeddings()(batch.tokens)

    def states(self, batch: Batch, vectors: Tensor | None = None) -> Tensor:
        """(rows, tokens, size), from the batch's tokens or from their `vectors`."""
        inputs = {"input_ids": batch.tokens} if vectors is None else {"inputs_embeds": vectors}
        if getattr(self.encoder.config, "type_vocab_size", 0) > 1:
            inputs["token_type_ids"] = batch.segments
        inputs["attention_mask"] = batch.mask.long()
        if not self.traits.sees_padding:
            return self._run(inputs)
        lengths, parts = batch.mask.sum(dim=1), []
        for length in lengths.unique().tolist():
            own = {name: part[lengths == length, :length] for name, part in inputs.items()}
            states = self._run({name: _widened(part, FEWEST_TOKENS) for name, part in own.items()})
            parts.append(_widened(states[:, :length], batch.mask.shape[1]))
        return torch.cat(parts)[lengths.argsort(stable=True).argsort()]

    def _run(self, inputs: dict[str, Tensor]) -> Tensor:
        kind = "cuda" if inputs["attention_mask"].is_cuda else "cpu"
        mixed = self.mixed_precision and has_bfloat16(kind)
        with torch.autocast(kind, torch.bfloat16, enabled=mixed):
            states = self.encoder(**inputs).last_hidden_state
        return states.float() if mixed else states

    def pool(self, states: Tensor, batch: Batch) -> Tensor:
        """A text's embedding: its first token's state or, if that misses the end, the mean."""
        return states[:, 0] if self.traits.first_sees_all else _mean_state(states, batch)

    def forward(self, batch: Batch) -> Tensor:
        return self.pool(self.states(batch), batch)


class FrozenTower(nn.Module):
    """Dense layers over the mean token state of an encoder that never changes.

    If it was `fine_tuned` before, they read the state that fine-tuning taught.
    """

    def __init__(
        self, encoder: Any, traits: EncoderTraits, settings: NetworkSettings, fine_tuned: bool
    ) -> None:
        super().__init__()
        self.fine_tuned = fine_tuned
        self.frozen = EncoderTower(encoder, traits, settings.mixed_precision).requires_grad_(False)
        self.layers = (
            nn.Identity() if settings.linear_probe else dense_layers(traits.size, settings)
        )

    @torch.no_grad()
    def encode(self, batch: Batch) -> Tensor:
        self.frozen.eval()
        pool = self.frozen.pool if self.fine_tuned else _mean_state
        return pool(self.frozen.states(batch), batch)

    def forward(self, batch: Batch) -> Tensor:
        return self.layers(batch.embeddings if batch.embeddings.shape[1] else self.encode(batch))
