"""Rows as a network takes them, and a network run over many."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from selor.data.features.featuriser import Features
from selor.neural.runtime import device_of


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
