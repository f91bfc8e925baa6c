"""What drove a guide: how far its decision for a row falls without each column or word."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

Source = tuple[str, str | None]  # a column, and a word or phrase, or None for the whole cell
LogitDrops = tuple[
    np.ndarray, np.ndarray, np.ndarray
]  # rows, numbers of sources, and their logit drops

_DIGITS = 9  # later ones may vary with the batch, and would decide ties
_REGRESSION_TURN = 0.5  # standard deviations of the target


def margins(scores: np.ndarray, decided: np.ndarray) -> np.ndarray:
    """How far `scores` lean the way of `decided`; both are (rows, width) logits, or values.

    That is the lead of its class over the next, or the value, signed as it is.
    """
    if scores.shape[1] == 1:
        return np.where(decided[:, 0] < 0, -scores[:, 0], scores[:, 0])
    if scores.shape[1] == 2:  # the same as below, many times faster
        return np.where(decided[:, 1] > decided[:, 0], 1, -1) * (scores[:, 1] - scores[:, 0])
    own = np.arange(scores.shape[1]) == decided.argmax(axis=1)[:, None]
    return scores[own] - np.where(own, -np.inf, scores).max(axis=1)


def logit_drops_of(changes: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """How far the margins fall when `changes` are added to `scores`."""
    return margins(scores, scores) - margins(scores + changes, scores)


@dataclass(frozen=True)
class Attributions:
    """What a row is without a column does not depend on its cell there.

    So where one cell turns the decision, the decision before or after it turns without the column.
    """

    guidance: np.ndarray  # (rows, width), as `Guide.predict` gives it
    offsets: np.ndarray  # (rows + 1,) where each row's part of the next three lies
    numbers: np.ndarray  # of sources
    amounts: np.ndarray  # their logit drops; negative where a source speaks against the decision
    turns: np.ndarray  # whether the decision turns without the source
    sources: int

    @property
    def logit_drops(self) -> sparse.csr_array:
        """(rows, sources)."""
        shape = len(self.guidance), self.sources
        return sparse.csr_array((self.amounts, self.numbers, self.offsets), shape=shape)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The rows of each part, one part after another."""
        sizes = np.concatenate([[0], *(np.diff(part.offsets) for part in parts)])
        guidance, numbers, amounts, turns = (
            np.concatenate([getattr(part, name) for part in parts])
            for name in ("guidance", "numbers", "amounts", "turns")
        )
        return cls(guidance, sizes.cumsum(), numbers, amounts, turns, parts[0].sources)

    @classmethod
    def of(
        cls, guidance: np.ndarray, scores: np.ndarray, parts: Iterable[LogitDrops], sources: int
    ) -> Self:
        """A value has no decision to turn, so there a large move counts as a turn."""
        none = np.zeros(0, np.int64)
        rows, numbers, found = map(np.concatenate, zip((none, none, none), *parts, strict=True))
        order = rows.argsort(kind="stable")
        amounts = found[order].astype(np.float64, copy=False).round(_DIGITS)
        offsets = rows[order].searchsorted(np.arange(len(scores) + 1))
        if scores.shape[1] == 1:
            turns = np.abs(amounts) > _REGRESSION_TURN
        else:
            turns = amounts > margins(scores, scores).round(_DIGITS)[rows[order]]
        return cls(guidance, offsets, numbers[order], amounts, turns, sources)
