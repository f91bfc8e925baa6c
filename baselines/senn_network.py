"""SENN's network: logits that are a sum of concepts, each times its relevance."""

from dataclasses import dataclass, replace
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from selor.backbones.features import Featuriser
from selor.backbones.networks.batch import Batch
from selor.backbones.networks.embedding import EmbeddingNetwork, EncoderTower, TableTower

_TERM_SIZE = 16  # of the vector through which a term's relevance depends on its row
_SMALL_LAYERS = (10, 10, 5)


@dataclass(frozen=True)
class Concepts:
    """The concepts h(x). Kinds of input that the backbone does not read are empty."""

    table: Tensor  # (rows, features)
    weights: Tensor  # (terms of all rows,)
    vectors: Tensor  # (rows, longest, size), the tokens' embeddings


@dataclass(frozen=True)
class Contributions:
    """theta(x)_i h(x)_i for each concept and class."""

    table: Tensor  # (rows, features, classes)
    terms: Tensor  # (terms of all rows, classes)
    tokens: Tensor  # (rows, longest, classes)
    constant: Tensor  # (rows, 1 or 0, classes), of a concept that is always 1

    def logits(self, batch: Batch) -> Tensor:
        dense = self.table.sum(dim=1) + self.tokens.sum(dim=1) + self.constant.sum(dim=1)
        return dense.index_add(0, batch.term_rows, self.terms)


class SmallBackbone(nn.Module):
    """The hidden layers of the original SENN's theta, over a table."""

    def __init__(self, features: int) -> None:
        super().__init__()
        sizes = pairwise((features, *_SMALL_LAYERS))
        layers = (layer for pair in sizes for layer in (nn.Linear(*pair), nn.Tanh()))
        self.towers = nn.ModuleDict({"table": TableTower(nn.Sequential(*layers))})
        self.size = _SMALL_LAYERS[-1]


class SennNetwork(nn.Module):
    """SENN's network. On a `SmallBackbone` it has the original's constant and binary logit."""

    def __init__(
        self, backbone: EmbeddingNetwork | SmallBackbone, featuriser: Featuriser, classes: int
    ) -> None:
        super().__init__()
        self.backbone = backbone
        self.classes = classes
        small = isinstance(backbone, SmallBackbone)
        self.outputs = 1 if small and classes == 2 else classes
        if features := len(featuriser.table.columns):
            self.table_head = nn.Linear(backbone.size, features * self.outputs)
        if small:
            self.constant_head = nn.Linear(backbone.size, self.outputs)
        if terms := len(featuriser.terms):
            self.term_vectors = nn.Parameter(0.01 * torch.randn(terms, _TERM_SIZE))
            self.term_head = nn.Linear(backbone.size, classes * _TERM_SIZE)
            nn.init.normal_(self.term_head.bias)
        if self.encoder:
            size = self.encoder.encoder.get_input_embeddings().embedding_dim
            self.token_head = nn.Linear(backbone.size, size)
            self.class_vectors = nn.Parameter(torch.randn(size, classes))

    @property
    def encoder(self) -> EncoderTower | None:
        """The tower that is fine-tuned, if there is one."""
        return next((t for t in self.backbone.towers.values() if isinstance(t, EncoderTower)), None)

    def concepts(self, batch: Batch) -> Concepts:
        none = batch.table.new_zeros(len(batch.table), 0, 0)
        vectors = self.encoder.token_vectors(batch) if self.encoder else none
        return Concepts(batch.table, batch.weights, vectors)

    def contributions(self, batch: Batch, x: Concepts, h: Concepts) -> Contributions:
        """Multiply the relevances computed from `x` by the concepts `h`."""
        rows, encoder = len(batch.table), self.encoder
        batch = replace(batch, table=x.table, weights=x.weights)
        pooled = [tower(batch) for tower in self.backbone.towers.values() if tower is not encoder]
        if encoder:
            states = encoder.states(batch, x.vectors)
            pooled.append(encoder.pool(states, batch))
        context = torch.stack(pooled).sum(dim=0)

        table = tokens = constant = context.new_zeros(rows, 0, self.classes)
        terms = context.new_zeros(0, self.classes)
        if hasattr(self, "table_head"):
            table = self._for_each_class(self.table_head(context)) * h.table[..., None]
        if hasattr(self, "constant_head"):
            constant = self._for_each_class(self.constant_head(context))
        if hasattr(self, "term_head"):
            readers = self.term_head(context).view(rows, self.classes, _TERM_SIZE)
            keys = functional.embedding(batch.terms, self.term_vectors)[:, None]
            term_relevances = (readers.index_select(0, batch.term_rows) * keys).sum(dim=2)
            terms = term_relevances * h.weights[:, None]
        if encoder:
            # A token's relevance is a vector for each class. The mean keeps long texts in range.
            scale = batch.mask / batch.mask.sum(dim=1, keepdim=True).clamp(min=1)
            relevances = self.token_head(states + context[:, None]) * scale[..., None]
            tokens = (relevances * h.vectors) @ self.class_vectors
        return Contributions(table, terms, tokens, constant)

    def _for_each_class(self, relevances: Tensor) -> Tensor:
        """Reshape to (rows, concepts, classes). With a single logit, the first class gets 0."""
        by_output = relevances.view(len(relevances), -1, self.outputs)
        return functional.pad(by_output, (self.classes - self.outputs, 0))

    def forward(self, batch: Batch) -> Tensor:
        concepts = self.concepts(batch)
        return self.contributions(batch, concepts, concepts).logits(batch)

    def logits_and_penalty(self, batch: Batch, classes: Tensor) -> tuple[Tensor, Tensor]:
        """Return the logits, and each row's |grad_x f - theta^T J_h| for its entry in `classes`.

        The concepts are the inputs, so J_h is the identity, and the difference is the part of the
        gradient that flows through theta. Giving theta its own copy of the inputs isolates it.
        """
        h = self.concepts(batch)
        inputs = [part.clone().requires_grad_() for part in (h.table, h.weights, h.vectors)]
        with sdpa_kernel(SDPBackend.MATH):  # the fused kernels have no second derivative
            logits = self.contributions(batch, Concepts(*inputs), h).logits(batch)
        chosen = logits.gather(1, classes[:, None]).sum()
        table, weights, vectors = torch.autograd.grad(
            chosen, inputs, create_graph=True, materialize_grads=True
        )
        squares = table.square().sum(dim=1) + vectors.square().sum(dim=(1, 2))
        squares = squares.index_add(0, batch.term_rows, weights.square())
        return logits, (squares + 1e-12).sqrt()  # the root has no derivative at 0

    def logits_and_batch_penalty(self, batch: Batch, classes: Tensor) -> tuple[Tensor, Tensor]:
        """Return the logits of a table, and |grad_x p - theta| as one norm over all its rows.

        p is the probability of a row's entry in `classes`. theta is that class's less the mean of
        the others', which for two classes is the theta of a single logit.
        """
        x = replace(self.concepts(batch), table=batch.table.clone().requires_grad_())
        h = replace(x, table=x.table.clone())
        logits = self.contributions(batch, x, h).logits(batch)
        chosen = logits.gather(1, classes[:, None]).sum()
        margin = chosen - (logits.sum() - chosen) / (self.classes - 1)
        probability = logits.softmax(dim=1).gather(1, classes[:, None]).sum()
        (theta,) = torch.autograd.grad(margin, h.table, create_graph=True)
        (gradient,) = torch.autograd.grad(probability, x.table, create_graph=True)
        return logits, torch.linalg.vector_norm(gradient - theta)
