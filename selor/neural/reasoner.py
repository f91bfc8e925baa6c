"""The paper's SELOR at prediction time: generated rules with estimated consequents."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
import torch
from torch import Tensor

from selor.data.features.featuriser import Featuriser
from selor.data.rows import Rows
from selor.logic.evidence import Evidence
from selor.neural.batch import Batch, apply
from selor.neural.consequent_estimator import ConsequentEstimator
from selor.neural.generator import Generator
from selor.neural.objectives import OBJECTIVES
from selor.neural.runtime import choose_device
from selor.neural.support import SupportCheck


@dataclass(frozen=True)
class NeuralReasoner:
    name: ClassVar[str] = "neural"
    featuriser: Featuriser
    generator: Generator
    estimator: ConsequentEstimator

    def choose(self, rows: Rows, evidence: Evidence, allowed: np.ndarray) -> np.ndarray:
        matrix = evidence.matrix_of(rows)

        def step(batch: Batch, numbers: np.ndarray) -> Tensor:
            citable = matrix.truth(numbers) & allowed
            support = SupportCheck(evidence, matrix, numbers)
            return self.generator(batch, citable, self.estimator, support=support).rules

        rules = apply(self.generator, self.featuriser.transform(rows), step)
        return evidence.tidy(rules, matrix, np.arange(len(rows)))[0]

    @torch.no_grad()
    def consequents(self, rules: np.ndarray, sums: np.ndarray, evidence: Evidence) -> np.ndarray:
        outputs = self.generator.outputs(self.estimator.estimate(rules), evidence)
        # The last digits of a double still depend on the other rules of the batch.
        return OBJECTIVES[evidence.task.name].consequents(outputs).cpu().numpy().round(10)

    def to(self, device: str) -> Self:
        for module in (self.generator, self.estimator):
            module.to(choose_device(device))
        return self

    def save(self, folder: Path) -> None:
        self.featuriser.save(folder)
        self.generator.save(folder / "generator.safetensors")
        self.estimator.save(folder / "estimator.safetensors")

    @classmethod
    def load(cls, folder: Path) -> Self:
        featuriser = Featuriser.load(folder)
        generator = Generator.load(folder / "generator.safetensors", featuriser)
        return cls(
            featuriser, generator, ConsequentEstimator.load(folder / "estimator.safetensors")
        )
