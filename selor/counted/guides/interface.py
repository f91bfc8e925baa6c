"""`Guide` is what the rule search asks of a fitted backbone: its prediction, and what drove it."""

import importlib
from pathlib import Path
from typing import ClassVar, Protocol, Self

import numpy as np

from selor.counted.guides.attributions import Attributions, Source
from selor.data.rows import Rows
from selor.errors import InputError, require_full

# Imported on demand, so that a model loads only the packages it needs.
_GUIDES = {
    "blend": ("selor.counted.guides.blend", "BlendGuide"),
    "estimator": ("selor.counted.guides.scikit_learn", "EstimatorGuide"),
    "frozen": ("selor.counted.guides.frozen", "FrozenGuide"),
    "network": ("selor.counted.guides.network", "NetworkGuide"),
}


class Guide(Protocol):
    name: ClassVar[str]

    def predict(self, rows: Rows) -> np.ndarray:
        """(rows, width): class probabilities, or the standardised value."""

    @property
    def sources(self) -> list[Source] | None:
        """The columns and words that it reads. None if it cannot attribute, as in format 1."""

    def attribute(self, rows: Rows) -> Attributions:
        """The prediction, and how far it falls without each source. No row sways another's."""

    def to(self, device: str) -> Self: ...

    def save(self, folder: Path) -> None: ...

    @classmethod
    def load(cls, folder: Path) -> Self: ...


def load_guide(name: str, folder: Path) -> Guide:
    if name not in _GUIDES:
        raise InputError(f"The model in {folder} has an unknown backbone, {name!r}. Upgrade selor.")
    if name == "network":
        require_full("torch")
    module, attribute = _GUIDES[name]
    return getattr(importlib.import_module(module), attribute).load(folder)
