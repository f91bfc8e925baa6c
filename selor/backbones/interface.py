"""The one interface of all backbones: a prediction for a row, and what drove that prediction.

Counted SELOR and rule lists take any `Backbone`. The paper's method trains through its backbone,
so it takes only the networks.
"""

import importlib
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Protocol, Self

import numpy as np
from scipy import sparse

from selor.data.rows import Rows
from selor.errors import InputError, require_full
from selor.io.files import SavedFiles

_BUILT_IN = ("auto", "mlp", "bag")


Source = tuple[str, str | None]  # a column, and a word or phrase, or None for the whole cell
LogitDrops = tuple[
    np.ndarray, np.ndarray, np.ndarray
]  # rows, numbers of sources, and their logit drops

_DIGITS = 9  # later ones may vary with the batch, and would decide ties
_REGRESSION_TURN = 0.5  # standard deviations of the target


# Imported on demand, so that a model loads only the packages it needs.
_BACKBONES = {
    "blend": ("selor.backbones.ensemble.model", "EnsembleBackbone"),
    "estimator": ("selor.backbones.scikit_learn", "ScikitLearnBackbone"),
    "frozen": ("selor.backbones.frozen", "FrozenBackbone"),
    "network": ("selor.backbones.networks.model", "NetworkBackbone"),
}


class Backbone(Protocol):
    name: ClassVar[str]

    def predict(self, rows: Rows) -> np.ndarray:
        """(rows, n_outputs): class probabilities, or the standardised value."""

    @property
    def sources(self) -> list[Source]:
        """The columns and words that it reads."""

    def attribute(self, rows: Rows) -> "Attributions":
        """The prediction, and how far it falls without each source. No row sways another's."""

    def to(self, device: str) -> Self: ...

    def save(self, folder: Path) -> None: ...

    @classmethod
    def load(cls, files: SavedFiles) -> Self: ...


@dataclass(frozen=True)
class BackboneSettings:
    """The backbone that a user asks for, and how to fit it. See `SelorClassifier`."""

    model: Any = "auto"
    fine_tune: bool = True
    device: str = "cpu"
    progress: bool = False


def is_scikit_learn(backbone: Any) -> bool:
    return hasattr(backbone, "fit") and hasattr(backbone, "get_params")


def is_encoder(backbone: Any) -> bool:
    """Whether it is the name or folder of a Hugging Face model."""
    return isinstance(backbone, str | os.PathLike) and backbone not in _BUILT_IN


def is_module(backbone: Any) -> bool:
    return hasattr(backbone, "forward") and hasattr(backbone, "state_dict")


def margins(scores: np.ndarray, decided: np.ndarray) -> np.ndarray:
    """How far `scores` lean the way of `decided`; both are (rows, n_outputs) logits, or values.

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

    predictions: np.ndarray  # (rows, n_outputs), as `Backbone.predict` gives it
    offsets: np.ndarray  # (rows + 1,) where each row's part of the next three lies
    numbers: np.ndarray  # of sources
    amounts: np.ndarray  # their logit drops; negative where a source speaks against the decision
    turns: np.ndarray  # whether the decision turns without the source
    sources: int

    @property
    def logit_drops(self) -> sparse.csr_array:
        """(rows, sources)."""
        shape = len(self.predictions), self.sources
        return sparse.csr_array((self.amounts, self.numbers, self.offsets), shape=shape)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The rows of each part, one part after another."""
        sizes = np.concatenate([[0], *(np.diff(part.offsets) for part in parts)])
        predictions, numbers, amounts, turns = (
            np.concatenate([getattr(part, name) for part in parts])
            for name in ("predictions", "numbers", "amounts", "turns")
        )
        return cls(predictions, sizes.cumsum(), numbers, amounts, turns, parts[0].sources)

    @classmethod
    def of(
        cls, predictions: np.ndarray, scores: np.ndarray, parts: Iterable[LogitDrops], sources: int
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
        return cls(predictions, offsets, numbers[order], amounts, turns, sources)


def load_backbone(name: str, files: SavedFiles) -> Backbone:
    if name not in _BACKBONES:
        raise InputError(
            f"The model in {files.folder} has an unknown backbone, {name!r}. Upgrade selor."
        )
    if name == "network":
        require_full("torch")
    module, attribute = _BACKBONES[name]
    return getattr(importlib.import_module(module), attribute).load(files)
