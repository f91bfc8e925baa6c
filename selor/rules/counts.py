"""Exact counts of any rule, from a record of every training row."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from safetensors.numpy import save_file

from selor.columns.schema import Schema
from selor.data.arrays import offsets_of
from selor.data.rows import Rows
from selor.data.threads import in_parts
from selor.io.files import SavedFiles, write_json
from selor.rules.connectives import Connective, connective_named
from selor.rules.matrix import TrueMatrix
from selor.rules.pool import NULL, Pool
from selor.rules.task import Task, task_from_dict, task_to_dict

_WORDS_AT_ONCE = 2**16  # covers of this many 64-bit words stay in the processor's cache
_STEPS_A_THREAD = 64  # the fewest such batches that are worth a thread


@dataclass(frozen=True)
class Counts(ABC):
    """A model's atoms and connective, and the sums of rules over the training rows."""

    schema: Schema
    task: Task
    pool: Pool
    connective: Connective

    @abstractmethod
    def sums(self, rules: np.ndarray) -> np.ndarray:
        """Return the task's sums over each rule's training rows. `rules` is (rules, length)."""

    @abstractmethod
    def save(self, folder: Path) -> None: ...

    @property
    @abstractmethod
    def totals(self) -> np.ndarray:
        """The task's sums over all the training rows."""

    def __len__(self) -> int:
        """Return the number of training rows."""
        return int(self.task.support(self.totals))

    def matrix_of(self, rows: Rows) -> TrueMatrix:
        """Return the true matrix of other rows, over the same atoms."""
        return TrueMatrix.of(self.pool, rows, keep_order=self.connective.ordered)

    def _description(self) -> dict[str, Any]:
        return {
            "schema": self.schema.to_dict(),
            "task": task_to_dict(self.task),
            "connective": self.connective.name,
            "atoms": self.pool.to_list(),
        }

    @staticmethod
    def _described(saved: dict[str, Any]) -> tuple[Schema, Task, Pool, Connective]:
        schema, task = Schema.from_dict(saved["schema"]), task_from_dict(saved["task"])
        return schema, task, Pool.from_list(saved["atoms"]), connective_named(saved["connective"])


@dataclass(frozen=True)
class TrainingCounts(Counts):
    """The training rows' true matrix and targets. They count any rule, and reveal every row.

    Each class starts on a new 64-bit word, so a class count is a popcount over a range of words.
    """

    matrix: TrueMatrix
    starts: np.ndarray  # (groups + 1,) the first word of each class
    targets: np.ndarray  # (slots,)

    @classmethod
    def of(
        cls, rows: Rows, targets: np.ndarray, task: Task, pool: Pool, connective: Connective
    ) -> Self:
        pool = connective.usable(pool, rows.schema)
        groups = task.groups(targets)
        sizes = np.bincount(groups, minlength=task.n_outputs)
        starts = offsets_of(-(-sizes // 64))
        order = np.argsort(groups, kind="stable")
        slots = np.empty(len(rows), np.int64)
        slots[order] = np.arange(len(rows)) + (starts * 64 - offsets_of(sizes))[groups[order]]
        by_slot = np.zeros(starts[-1] * 64, targets.dtype)
        by_slot[slots] = targets
        matrix = TrueMatrix.of(pool, rows, slots, connective.ordered)
        schema = pool.add_categories_to(rows.schema, rows)
        return cls(schema, task, pool, connective, matrix, starts, by_slot)

    def __len__(self) -> int:
        return len(self.matrix)

    @cached_property
    def totals(self) -> np.ndarray:
        return self.sums(np.array([[NULL]]))[0]

    def sums(self, rules: np.ndarray) -> np.ndarray:
        rules = np.ascontiguousarray(rules, dtype=np.int64)
        step = max(1, _WORDS_AT_ONCE // self.matrix.bits.shape[1])

        def tally(part: slice) -> np.ndarray:
            batch = rules[part]
            covers = (
                self.connective.cover(self.matrix, batch[start : start + step])
                for start in range(0, max(1, len(batch)), step)
            )
            return np.concatenate([self.task.tally(c, self.starts, self.targets) for c in covers])

        return in_parts(tally, len(rules), _STEPS_A_THREAD * step)

    def tidy(
        self, rules: np.ndarray, matrix: TrueMatrix, rows: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Simplify and sort the rules chosen for `rows`. Also return each atom's old position."""
        rules = self.connective.simplify(self.matrix, rules)
        order = self.connective.order(rules, matrix, rows)
        return np.take_along_axis(rules, order, axis=1), order

    def save(self, folder: Path) -> None:
        write_json(folder / "evidence.json", self._description())
        arrays = self.matrix.to_arrays() | {"starts": self.starts, "targets": self.targets}
        save_file(arrays, folder / "evidence.safetensors")

    @classmethod
    def load(cls, files: SavedFiles) -> Self:
        arrays = files.arrays("evidence.safetensors")
        stored = TrueMatrix.from_arrays(arrays), arrays["starts"], arrays["targets"]
        return cls(*cls._described(files.json("evidence.json")), *stored)
