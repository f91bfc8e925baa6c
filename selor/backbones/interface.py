"""The one interface of all backbones: a prediction for a row, and what drove that prediction.

Counted SELOR and rule lists take any `Backbone`. The paper's method trains through its backbone,
so it takes only the networks.

The attribution of a column or word is how far the log-odds of the predicted class fall without it.

- the default. Without a column: The trees' mean output over all training cells of that column.
  Without a word: As if an unknown word stood there.
- `"mlp"`, `"bag"`, a torch module. Without a column: Its features move to their training means, to
  first order. Without a word: The same, to first order.
- a scikit-learn estimator, a Hugging Face model. Without a column: It is asked again with up to 8
  usual cells, for the 64 columns that say most alone. Without a word: It is asked again without it,
  for up to 24 words of the text.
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

Source = tuple[str, str | None]  # a column, and a word or phrase, or None for the whole cell
LogitDrops = tuple[np.ndarray, np.ndarray, np.ndarray]  # row indices, source indices, drops

_BUILT_IN = ("auto", "mlp", "bag")
_DIGITS = 9  # further digits may vary with the batch, and would decide ties
_REGRESSION_TURN = 0.5  # the change that counts as a turn, in standard deviations of the target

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
        """Return (rows, n_outputs) class probabilities, or standardised values."""

    @property
    def sources(self) -> list[Source]:
        """The columns and words that the backbone reads."""

    def attribute(self, rows: Rows) -> "Attributions":
        """Predict each row, independently of the others, with the logit drop of each source."""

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
    """Return whether `backbone` is the name or folder of a Hugging Face model."""
    return isinstance(backbone, str | os.PathLike) and backbone not in _BUILT_IN


def is_module(backbone: Any) -> bool:
    return hasattr(backbone, "forward") and hasattr(backbone, "state_dict")


def margins(scores: np.ndarray, decided: np.ndarray) -> np.ndarray:
    """Return how far `scores` favour the decision in `decided`. Both are (rows, n_outputs).

    For logits, that is the lead over the best other class. A value is multiplied by decided's sign.
    """
    if scores.shape[1] == 1:
        return np.where(decided[:, 0] < 0, -scores[:, 0], scores[:, 0])
    if scores.shape[1] == 2:  # the same as below, many times faster
        return np.where(decided[:, 1] > decided[:, 0], 1, -1) * (scores[:, 1] - scores[:, 0])
    is_decided = np.arange(scores.shape[1]) == decided.argmax(axis=1)[:, None]
    return scores[is_decided] - np.where(is_decided, -np.inf, scores).max(axis=1)


def logit_drops_of(changes: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Return how far the margins fall when `changes` are added to `scores`."""
    return margins(scores, scores) - margins(scores + changes, scores)


@dataclass(frozen=True)
class Attributions:
    """Predictions, and how far each row's margin drops when a source is removed.

    A row's score without a column does not depend on its cell there. So if editing one cell turns
    the decision, removing that column turns either the old decision or the new one.
    """

    predictions: np.ndarray  # (rows, n_outputs), as `Backbone.predict` gives it
    offsets: np.ndarray  # (rows + 1,) where each row's entries start in the next three arrays
    numbers: np.ndarray  # source indices
    amounts: np.ndarray  # their logit drops; negative where a source speaks against the decision
    turns: np.ndarray  # whether the decision turns without the source
    sources: int

    @property
    def logit_drops(self) -> sparse.csr_array:
        """The logit drops as a sparse (rows, sources) matrix."""
        shape = len(self.predictions), self.sources
        return sparse.csr_array((self.amounts, self.numbers, self.offsets), shape=shape)

    @classmethod
    def unknown(cls, predictions: np.ndarray, sources: int) -> Self:
        """Return attributions in which nothing drives these predictions."""
        return cls.of(predictions, predictions, (), sources)

    @classmethod
    def joined(cls, batches: Sequence[Self]) -> Self:
        """Concatenate the attributions of consecutive batches of rows."""
        sizes = np.concatenate([[0], *(np.diff(batch.offsets) for batch in batches)])
        predictions, numbers, amounts, turns = (
            np.concatenate([getattr(batch, name) for batch in batches])
            for name in ("predictions", "numbers", "amounts", "turns")
        )
        return cls(predictions, sizes.cumsum(), numbers, amounts, turns, batches[0].sources)

    @classmethod
    def of(
        cls, predictions: np.ndarray, scores: np.ndarray, parts: Iterable[LogitDrops], sources: int
    ) -> Self:
        """Collect logit drops by row. In regression, a large change counts as a turn."""
        empty = np.zeros(0, np.int64)
        rows, numbers, drops = map(np.concatenate, zip((empty, empty, empty), *parts, strict=True))
        order = rows.argsort(kind="stable")
        amounts = drops[order].astype(np.float64, copy=False).round(_DIGITS)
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


@dataclass(frozen=True)
class KnownPredictions:
    """The predictions for some training rows that fitting a backbone gave at no further cost."""

    rows: np.ndarray  # indices
    values: np.ndarray  # (rows, n_outputs), as `Backbone.predict` gives them
    held_out: np.ndarray  # (rows,) whether each comes from a model that did not learn from its row

    @classmethod
    def none(cls, n_outputs: int) -> Self:
        return cls(np.zeros(0, np.int64), np.zeros((0, n_outputs)), np.zeros(0, bool))
