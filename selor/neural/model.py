"""The paper's SELOR at prediction time: generated rules with estimated consequents."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
import torch
from torch import Tensor

from selor.backbones.features import Featuriser
from selor.backbones.networks.base_model import OBJECTIVES
from selor.backbones.networks.batch import Batch, apply
from selor.backbones.networks.runtime import choose_device
from selor.base.explanations import Explanations
from selor.data.rows import Rows
from selor.io.files import SavedFiles
from selor.neural.consequent import ConsequentEstimator
from selor.neural.generator import Generator
from selor.neural.support import SupportCheck
from selor.rules.connectives import And
from selor.rules.counts import TrainingCounts


@dataclass(frozen=True)
class NeuralChooser:
    name: ClassVar[str] = "neural"
    finds_uncited: ClassVar[bool] = False
    featuriser: Featuriser
    generator: Generator
    estimator: ConsequentEstimator

    def choose(
        self, rows: Rows, counts: TrainingCounts, allowed: np.ndarray
    ) -> tuple[np.ndarray, None]:
        matrix = counts.matrix_of(rows)

        def step(batch: Batch, indices: np.ndarray) -> Tensor:
            citable = matrix.truth(indices) & allowed
            support = SupportCheck(counts, matrix, indices)
            return self.generator(batch, citable, self.estimator, support=support).rules

        rules = apply(self.generator, self.featuriser.transform(rows), step)
        return counts.tidy(rules, matrix, np.arange(len(rows)))[0], None

    @torch.no_grad()
    def consequents(
        self, rules: np.ndarray, sums: np.ndarray, counts: TrainingCounts
    ) -> np.ndarray:
        outputs = self.generator.outputs(self.estimator.estimate(rules), counts)
        # The last digits of a double still depend on the other rules of the batch.
        return OBJECTIVES[counts.task.name].consequents(outputs).cpu().numpy().round(10)

    def contrasts(
        self, rows: Rows, counts: TrainingCounts, allowed: np.ndarray, predicted: np.ndarray
    ) -> Explanations:
        """Find contrasts with Counted SELOR's search, since the paper's method has none."""
        from selor.counted.model import contrast_rules  # only a contrast needs the search
        from selor.counted.settings import SearchSettings, atom_criteria, search_criteria

        counts = replace(counts, connective=And())
        settings = SearchSettings(max_length=self.estimator.max_length).resolved(counts)
        criteria = search_criteria(settings, atom_criteria(counts, settings), allowed)
        rules = contrast_rules(rows, counts, predicted, criteria)
        return Explanations.of(counts, rules, lambda _, sums, __: counts.task.consequents(sums))

    def to(self, device: str) -> Self:
        for module in (self.generator, self.estimator):
            module.to(choose_device(device))
        return self

    def save(self, folder: Path) -> None:
        self.featuriser.save(folder)
        self.generator.save(folder / "generator.safetensors")
        self.estimator.save(folder / "estimator.safetensors")

    @classmethod
    def load(cls, files: SavedFiles) -> Self:
        featuriser, name = Featuriser.load(files), "generator.safetensors"
        generator = Generator.load(files.folder / name, featuriser, files.header(name))
        estimator = ConsequentEstimator.load(files.folder / "estimator.safetensors")
        return cls(featuriser, generator, estimator)
