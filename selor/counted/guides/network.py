"""A base model as the guide."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self

import numpy as np

from selor.data.features.featuriser import Featuriser
from selor.data.rows import Rows
from selor.neural.base import BaseModel
from selor.neural.runtime import choose_device


@dataclass(frozen=True)
class NetworkGuide:
    name: ClassVar[str] = "network"
    featuriser: Featuriser
    base_model: BaseModel

    def predict(self, rows: Rows) -> np.ndarray:
        return self.base_model.predict_exactly(self.featuriser.transform(rows))

    def to(self, device: str) -> Self:
        self.base_model.to(choose_device(device))
        return self

    def save(self, folder: Path) -> None:
        self.featuriser.save(folder)
        self.base_model.save(folder / "guide.safetensors")

    @classmethod
    def load(cls, folder: Path) -> Self:
        featuriser = Featuriser.load(folder)
        return cls(featuriser, BaseModel.load(folder / "guide.safetensors", featuriser))
