"""The paper's SELOR at prediction time: generated rules with estimated consequents."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import torch
from safetensors.numpy import save_file
from torch import Tensor

from selor.backbones.features import Features, Featuriser
from selor.backbones.networks.base_model import OBJECTIVES
from selor.backbones.networks.batch import Batch, apply
from selor.backbones.networks.runtime import choose_device
from selor.base.explanations import Explanations
from selor.base.model import atoms_named, contrasts_in_book
from selor.data.rows import Rows
from selor.io.files import SavedFiles
from selor.neural.consequent import ConsequentEstimator
from selor.neural.generator import Generator
from selor.neural.support import BookCheck, Paths, SupportCheck
from selor.rules.book import RuleBook
from selor.rules.connectives import And
from selor.rules.counts import Counts
from selor.rules.matrix import TrueMatrix

_PATHS = "generator_paths.safetensors"
GENERATOR_FILE, BASE_FILE = "generator.safetensors", "guide.safetensors"


@dataclass(frozen=True)
class NeuralChooser:
    name: ClassVar[str] = "neural"
    finds_uncited: ClassVar[bool] = False
    estimator_class: ClassVar[Any] = ConsequentEstimator
    featuriser: Featuriser
    generator: Generator
    estimator: ConsequentEstimator
    paths: Paths | None = None  # if the model's counts are a book

    @property
    def hidden_words(self) -> tuple[str, ...]:
        return ()

    def banning(self, names: Sequence[str], counts: Counts) -> tuple[Self, np.ndarray]:
        """This is the paper's steering: the generator still reads what it may not cite."""
        return self, atoms_named(names, counts)

    def choose(
        self, rows: Rows, matrix: TrueMatrix, counts: Counts, allowed: np.ndarray
    ) -> tuple[np.ndarray, None]:
        return self.rules_for(self.featuriser.transform(rows), matrix, counts, allowed), None

    def picks(
        self, features: Features, matrix: TrueMatrix, counts: Any, allowed: np.ndarray
    ) -> np.ndarray:
        """Return (rows, length): the atoms that the generator picks, in the order of its steps."""

        def step(batch: Batch, rows: np.ndarray) -> Tensor:
            check = (
                BookCheck(self.paths, counts.connective, matrix, rows)
                if self.paths
                else SupportCheck(counts, matrix, rows, self.estimator.nested)
            )
            citable = matrix.truth(rows) & allowed
            return self.generator(batch, citable, self.estimator, support=check).rules

        return apply(self.generator, features, step)

    def rules_for(
        self, features: Features, matrix: TrueMatrix, counts: Any, allowed: np.ndarray
    ) -> np.ndarray:
        """Return the `picks` as they are printed."""
        picks, rows = self.picks(features, matrix, counts, allowed), np.arange(len(features))
        if self.paths:
            return self.paths.rules[self.paths.find(picks, counts.connective, matrix, rows)]
        return counts.tidy(picks, matrix, rows)[0]

    @torch.no_grad()
    def consequents(self, rules: np.ndarray, sums: np.ndarray, counts: Counts) -> np.ndarray:
        estimates = self.estimator.estimate(rules)
        outputs = self.estimator.outputs(estimates, self.generator.strength, counts)
        # The last digits of a double still depend on the other rules of the batch.
        return OBJECTIVES[counts.task.name].consequents(outputs).cpu().numpy().round(10)

    def contrasts(
        self, matrix: TrueMatrix, counts: Any, allowed: np.ndarray, predicted: np.ndarray
    ) -> Explanations:
        """Find contrasts as Counted SELOR does, since the paper's method has none."""
        bans = np.where(allowed, 0, np.inf)
        if isinstance(counts, RuleBook):
            rules = contrasts_in_book(counts, matrix, bans, predicted)
        else:
            from selor.counted.search import contrast_rules
            from selor.counted.settings import SearchSettings, atom_criteria, search_criteria

            counts = replace(counts, connective=And())
            settings = SearchSettings(max_length=self.estimator.max_length).resolved(counts)
            arrays = atom_criteria(counts, settings)
            arrays["costs"] += bans
            rules = contrast_rules(matrix, counts, predicted, search_criteria(settings, arrays))
        return Explanations.of(counts, rules, lambda _, sums, __: counts.task.consequents(sums))

    def to(self, device: str) -> Self:
        for module in (self.generator, self.estimator):
            module.to(choose_device(device))
        return self

    def _save_generator(self, folder: Path) -> None:
        self.generator.save(folder / GENERATOR_FILE)

    def save(self, folder: Path) -> None:
        self.featuriser.save(folder)
        self._save_generator(folder)
        self.estimator.save(folder / "estimator.safetensors")
        if self.paths:
            save_file({"picks": self.paths.picks, "rules": self.paths.rules}, folder / _PATHS)

    @classmethod
    def load(cls, files: SavedFiles) -> Self:
        featuriser, header = Featuriser.load(files), files.header(GENERATOR_FILE)
        base = path if (path := files.folder / BASE_FILE).exists() else None
        generator = Generator.load(files.folder / GENERATOR_FILE, featuriser, header, base)
        estimator = cls.estimator_class.load(files.folder / "estimator.safetensors")
        paths = Paths(**files.arrays(_PATHS)) if (files.folder / _PATHS).exists() else None
        return cls(featuriser, generator, estimator, paths)
