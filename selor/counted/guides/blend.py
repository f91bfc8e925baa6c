"""The default guide: boosted trees, a forest and a linear model of words, weighted and added."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from safetensors.numpy import load_file, save_file
from scipy.special import softmax

from selor.counted.guides.cells import CellRanks
from selor.counted.guides.trees import Trees
from selor.data.features.terms import TermEncoder
from selor.data.rows import Rows
from selor.io.files import read_json, write_json

_FLOOR = 0.02  # the share of a forest's probability that is spread over all classes


@dataclass(frozen=True, eq=False)
class Linear:
    slopes: np.ndarray  # (terms, outputs)
    start: np.ndarray  # (outputs,)

    def predict(self, weights: np.ndarray) -> np.ndarray:
        return weights @ self.slopes + self.start


MEMBERS: dict[str, type[Trees] | type[Linear]] = {
    "boosting": Trees,
    "forest": Trees,
    "words": Linear,
}


def as_scores(member: str, outputs: np.ndarray, width: int) -> np.ndarray:
    """(rows, width): a member's outputs on a scale where they add up: logits, or the value."""
    if member == "forest" and width > 1:
        return np.log(outputs + _FLOOR / width)
    return np.hstack([np.zeros_like(outputs), outputs]) if outputs.shape[1] < width else outputs


@dataclass(frozen=True, eq=False)
class BlendGuide:
    """Without members, it says the same of every row, and every rule is "always"."""

    name: ClassVar[str] = "blend"
    cells: CellRanks
    terms: TermEncoder
    members: dict[str, Trees | Linear]
    weights: dict[str, float]
    start: list[float]  # one for each class, or one in regression

    def predict(self, rows: Rows) -> np.ndarray:
        scores = np.tile(self.start, (len(rows), 1))
        ranks = self.cells.transform(rows)
        for name, member in self.members.items():
            outputs = member.predict(self.terms.transform(rows) if name == "words" else ranks)
            scores += self.weights[name] * as_scores(name, outputs, len(self.start))
        return softmax(scores, axis=1) if len(self.start) > 1 else scores

    def to(self, device: str) -> Self:
        return self

    def save(self, folder: Path) -> None:
        description: dict[str, Any] = {"cells": asdict(self.cells), "terms": self.terms.codes}
        description |= {"weights": self.weights, "start": self.start}
        write_json(folder / "guide.json", description)
        for name, member in self.members.items():
            arrays = {part: np.ascontiguousarray(array) for part, array in vars(member).items()}
            save_file(arrays, folder / f"guide_{name}.safetensors")

    @classmethod
    def load(cls, folder: Path) -> Self:
        saved = read_json(folder / "guide.json")
        members = {
            name: MEMBERS[name](**load_file(folder / f"guide_{name}.safetensors"))
            for name in saved["weights"]
        }
        cells, terms = CellRanks(**saved["cells"]), TermEncoder(saved["terms"])
        return cls(cells, terms, members, saved["weights"], saved["start"])
