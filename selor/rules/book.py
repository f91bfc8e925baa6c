"""The book: every rule that a model can give, with its exact counts and nothing of single rows."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from safetensors.numpy import save_file

from selor.io.files import SavedFiles, write_json
from selor.rules.counts import Counts, TrainingCounts
from selor.rules.matrix import TrueMatrix, unpacked
from selor.rules.pool import NULL
from selor.rules.task import Classification

_COVER_WORDS = 2**18  # the most 64-bit words of covers that are held at once


@dataclass(frozen=True)
class RuleBook(Counts):
    """Distinct rules in ascending order of their atom numbers, so the first is "always"."""

    rules: np.ndarray  # (rules, length) atom numbers in their printed order, padded with NULL
    rule_sums: np.ndarray  # (rules, sums) the task's sums over the training rows of each

    @classmethod
    def of(cls, counts: TrainingCounts, rules: np.ndarray) -> Self:
        """Count these tidy rules, which may repeat, over all the training rows."""
        rules = np.unique(np.vstack([np.full((1, rules.shape[1]), NULL), rules]), axis=0)
        return cls(
            counts.schema, counts.task, counts.pool, counts.connective, rules, counts.sums(rules)
        )

    @property
    def totals(self) -> np.ndarray:
        return self.rule_sums[0]

    @cached_property
    def _positions(self) -> dict[tuple[int, ...], int]:
        return {tuple(rule): position for position, rule in enumerate(self.rules.tolist())}

    def positions(self, rules: np.ndarray) -> np.ndarray:
        """Return where the book has each of these rules."""
        return np.array([self._positions[tuple(rule)] for rule in rules.tolist()], np.int64)

    def sums(self, rules: np.ndarray) -> np.ndarray:
        return self.rule_sums[self.positions(rules)]

    def first_that_holds(
        self, order: np.ndarray, matrix: TrueMatrix, classes: np.ndarray, opposed: np.ndarray
    ) -> np.ndarray:
        """Return, for each row, the first position in `order` whose rule holds of it, or else 0.

        A rule is passed over for the rows whose `opposed` class is its entry in `classes`.
        """
        size = 64 * matrix.bits.shape[1]
        of_class = np.zeros((self.task.n_outputs, size), bool)
        of_class[opposed, matrix.slots] = True
        eligible = ~np.packbits(of_class, axis=1, bitorder="little").view("<u8")
        waiting, firsts = matrix.bits[NULL].copy(), np.zeros(size, np.int64)
        step = max(1, _COVER_WORDS // matrix.bits.shape[1])
        for batch in np.split(order, range(step, len(order), step)):
            covers = self.connective.cover(matrix, self.rules[batch])
            covers &= eligible[classes[batch]] & waiting
            covers[1:] &= ~np.bitwise_or.accumulate(covers[:-1])
            for line in np.flatnonzero(covers.any(axis=1)):
                firsts[unpacked(covers[line], size)] = batch[line]
                waiting &= ~covers[line]
        return firsts[matrix.slots]

    def save(self, folder: Path) -> None:
        write_json(folder / "book.json", self._description())
        sums = self.rule_sums
        if isinstance(self.task, Classification):  # with many classes, the counts are most of it
            sums = sums.astype(np.min_scalar_type(len(self)))
        arrays = {"rules": self.rules.astype(np.int32), "sums": sums}
        save_file(arrays, folder / "book.safetensors")

    @classmethod
    def load(cls, files: SavedFiles) -> Self:
        arrays = files.arrays("book.safetensors")
        rules, sums = arrays["rules"].astype(np.int64), arrays["sums"].astype(np.float64)
        return cls(*cls._described(files.json("book.json")), rules, sums)
