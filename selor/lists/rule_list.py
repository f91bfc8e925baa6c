"""A finished list: its rules in order, and the counts of the training rows that each decides."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from selor.columns.kinds import ON_A_LINE, as_printed
from selor.columns.migration import saved_schema
from selor.columns.schema import Schema
from selor.data.rows import Rows
from selor.io.files import read_json, write_json
from selor.logic.connectives import And
from selor.logic.matrix import TrueMatrix, unpacked
from selor.logic.pool import NULL, Pool
from selor.logic.rule import Rule
from selor.logic.task import (
    Classification,
    Task,
    counted_consequents,
    sums_by,
    task_from_dict,
    task_to_dict,
)

FILE = "list.json"
_CLOCK_STEPS = (86_400, 3600, 60)  # seconds
# Digits below the size of a column's usual range: those that a step may have, and those that
# stand for one where the cells have more.
_MOST_DIGITS, _FINEST = 9, 4


def _needs_64_bits(numbers: np.ndarray) -> bool:
    with np.errstate(over="ignore"):
        printed = as_printed(numbers.astype(np.float32))
    return not np.array_equal(printed, numbers, equal_nan=True)


def measure_of(line: np.ndarray, kind: str) -> list[float]:
    """The largest usual step of which all of a column's cells are multiples, and their spread."""
    line = line[np.isfinite(line)]
    if len(cells := np.unique(line)) < 2:
        return [1.0, 1.0]
    size = math.floor(math.log10(np.ptp(np.quantile(cells, [0.25, 0.75]))))
    clock = (step for step in _CLOCK_STEPS if kind != "number" and not (cells % step).any())
    digits = range(max(0, _MOST_DIGITS - size) + 1)
    decimal = (10.0**-own for own in digits if (cells.round(own) == cells).all())
    step = next(chain(clock, decimal), 10.0 ** (size - _FINEST))
    return [float(step), float(f"{line.std():.2g}")]


@dataclass(frozen=True, eq=False)
class RuleList:
    """It stands in for the `Evidence` of other models, but holds nothing of single rows."""

    name: ClassVar[str] = "list"
    connective: ClassVar[And] = And()
    schema: Schema  # it reads only the columns that the rules name
    task: Task
    rules: tuple[Rule, ...]  # the last is "always"
    counts: np.ndarray  # (rules, sums) the task's sums over the rows that each decides
    doubles: list[str]  # columns whose numbers would not survive 32 bits, which SQL may assume
    measures: dict[str, list[float]]  # the `measure_of` each column with an order; not in format 2

    @classmethod
    def counted(
        cls,
        rules: Sequence[Rule],
        rows: Rows,
        targets: np.ndarray,
        task: Task,
    ) -> Self:
        cited = {atom.column for rule in rules for atom in rule.atoms}
        kinds = [name for name in rows.schema.kinds if name in cited]
        atoms = Pool(atom for rule in rules for atom in rule.atoms)
        schema = atoms.known_to(rows.schema.select(kinds), rows)
        words = {word for atom in atoms.atoms for word in atom.words}
        schema = schema.with_columns(
            replace(own, spellings=tuple(word for word in own.spellings if word in words))
            for own in schema.by_name.values()
        )
        numbers = schema.columns("number")
        doubles = [name for name in numbers if _needs_64_bits(rows.frame[name].to_numpy())]
        measures = {
            name: measure_of(rows.cells[name].line, schema.kinds[name])
            for name in schema.columns(*ON_A_LINE)
        }
        found = cls(schema, task, tuple(rules), np.zeros(0), doubles, measures)
        firsts = found.firsts(found.covers(rows), len(rows))
        return replace(found, counts=sums_by(firsts, len(rules), targets, task))

    def __len__(self) -> int:
        """The number of training rows."""
        return int(self.task.support(self.totals))

    @property
    def totals(self) -> np.ndarray:
        return self.counts.sum(axis=0)

    @cached_property
    def pool(self) -> Pool:
        """A column's atoms lie together, so that it is converted once."""
        atoms = (atom for rule in self.rules for atom in rule.atoms)
        return Pool(sorted(atoms, key=lambda atom: atom.column))

    @cached_property
    def numbers(self) -> np.ndarray:
        """(rules, length) the rules' atoms, as numbered by `pool`."""
        length = max(1, *(len(rule.atoms) for rule in self.rules))
        numbers = np.full((len(self.rules), length), NULL)
        for own, rule in zip(numbers, self.rules, strict=True):
            own[: len(rule.atoms)] = [self.pool.numbers[atom] for atom in rule.atoms]
        return numbers

    @cached_property
    def consequents(self) -> np.ndarray:
        return counted_consequents(self.counts, self.task)

    def covers(self, rows: Rows) -> np.ndarray:
        """(rules, words): the bits of the rows that each rule is true of."""
        return np.bitwise_and.reduce(TrueMatrix.of(self.pool, rows).bits[self.numbers], axis=1)

    @staticmethod
    def firsts(covers: np.ndarray, rows: int) -> np.ndarray:
        """For each row, the place of the first of the `covers` that has it."""
        undecided = unpacked(~np.bitwise_or.accumulate(covers[:-1]), rows)
        return undecided.sum(axis=0, dtype=np.min_scalar_type(len(covers))).astype(np.int64)

    def decisions(self, holds: np.ndarray) -> np.ndarray:
        """The number of each row's class, from (rows, rules) whether each rule holds of it."""
        assert isinstance(self.task, Classification)
        return self.task.decide(self.consequents)[holds.argmax(axis=1)]

    @property
    def flagged(self) -> int:
        """Of two classes, the number of the one that needs reasons."""
        assert isinstance(self.task, Classification)
        return self.task.flagged(self.totals)

    def fields(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def _further(self) -> dict[str, Any]:
        """The fields that a subclass adds."""
        return {}

    def save(self, folder: Path) -> None:
        rules = zip(self.rules, self.counts.tolist(), strict=True)
        description: dict[str, Any] = {
            "rules": [rule.to_dict() | {"sums": sums} for rule, sums in rules],
            "task": task_to_dict(self.task),
            "schema": self.schema.to_dict(),
            "doubles": self.doubles,
            "measures": self.measures,
        }
        write_json(folder / FILE, description | {"further": self._further()})

    @classmethod
    def load(cls, folder: Path) -> Self:
        saved = read_json(folder / FILE)
        rules = tuple(map(Rule.from_dict, saved["rules"]))
        return cls(
            Pool(atom for rule in rules for atom in rule.atoms).known_to(saved_schema(saved)),
            task_from_dict(saved["task"]),
            rules,
            np.array([rule["sums"] for rule in saved["rules"]]),
            saved["doubles"],
            saved.get("measures", {}),
            **saved.get("further", {}),
        )
