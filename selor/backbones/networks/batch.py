"""Batches of features as tensors, and a loop that runs a network over many rows."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from selor.backbones.features import Features
from selor.backbones.networks.runtime import (
    Progress,
    device_of,
    explain_out_of_memory,
    load_tensors,
    save_tensors,
)

log = logging.getLogger(__name__)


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
        floats = ("table", "weights", "embeddings")
        return replace(self, **{name: getattr(self, name).double() for name in floats})

    @property
    def term_rows(self) -> Tensor:
        """The row of each term."""
        return torch.repeat_interleave(self.term_offsets.diff())


def rows_at_once(features: Features) -> int:
    """Return the batch size for prediction, which is small if a text encoder must run."""
    return 32 if len(features.tokens.ids) and not features.embeddings.shape[1] else 1024


@torch.no_grad()
@explain_out_of_memory("Choose a smaller backbone or, in the workflow, lower its max_tokens.")
def apply(
    module: nn.Module,
    features: Features,
    step: Callable[[Batch, np.ndarray], Tensor] | None = None,
    checkpoint: Path | None = None,
) -> np.ndarray:
    """Return the outputs of `module`, or of `step(batch, rows)`, for one or more rows, in order.

    A long pass saves its outputs so far in the file `checkpoint`, and resumes from there. The
    path must change when any input does.
    """
    module.eval()
    batches, outputs, done = features.batches(rows_at_once(features)), [], 0
    if checkpoint and checkpoint.exists():
        saved, done = load_tensors(checkpoint)
        outputs = [saved["outputs"]]
        log.info(f"{checkpoint.stem}: resuming after {len(outputs[0]):,} rows")
    name = checkpoint.stem if checkpoint else "reading"
    progress = Progress(name, len(features), sum(map(len, outputs)))
    for number, rows in enumerate(batches[done:], start=done + 1):
        batch = Batch.of(features.take(rows), device_of(module))
        # Copy, since a view of the first token's state would keep all tokens' states in memory.
        outputs.append((step(batch, rows) if step else module(batch)).to("cpu", copy=True))
        due = progress.advance(len(rows))
        if checkpoint and (due or (number == len(batches) and checkpoint.exists())):
            save_tensors(checkpoint, {"outputs": torch.cat(outputs)}, number)
    return torch.cat(outputs).numpy()[np.argsort(np.concatenate(batches))]
