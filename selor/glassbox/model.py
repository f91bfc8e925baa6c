"""What a rule list and a scorecard share: a fixed set of rules, with the counts of each."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from html import escape
from itertools import chain
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from selor.base.explanation import Explanation
from selor.base.explanations import Explanations
from selor.base.model import FittedModel
from selor.base.reports import encode_targets, measure_rules, warn_of_training_rows
from selor.base.training_set import TrainingSet
from selor.columns.kinds import ORDERED_KINDS, as_printed
from selor.columns.schema import Schema
from selor.data.rows import Rows
from selor.io.files import SavedFiles, write_json
from selor.rules.connectives import And
from selor.rules.matrix import TrueMatrix, unpacked
from selor.rules.pool import NULL, Pool
from selor.rules.rule import Rule
from selor.rules.sql import Dialect
from selor.rules.task import Task, counted_consequents, sums_by, task_from_dict, task_to_dict

Line = tuple[str, str, str]  # a rule's position or points, the rule, and its counts

_FILE = "list.json"
_LINE_WIDTH = 120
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


class NumberedExplanations(Explanations):
    """Explanations whose `chosen` is the place of each row's rule among the model's rules."""

    def to_frame(self, index: bool = True) -> pd.DataFrame:
        """As for other models, and last `position`: the rule's number in the model, from 1."""
        return super().to_frame(index).assign(position=self.chosen + 1)


@dataclass(frozen=True, eq=False, kw_only=True)
class GlassboxModel(FittedModel):
    """A model that consists of its rules. It holds nothing of single training rows."""

    name: ClassVar[str]
    connective: ClassVar[And] = And()
    _counted_where: ClassVar[str]  # a rule counts the rows where it "holds", or is "chosen"
    _listing: ClassVar[type[NumberedExplanations]] = NumberedExplanations
    _saved_fields: ClassVar[tuple[str, ...]] = ()  # those that a subclass adds

    schema: Schema  # it reads only the columns that the rules name
    task: Task
    rules: tuple[Rule, ...]  # the last is "always"
    sums: np.ndarray  # (rules, sums) the task's sums over the training rows that each rule counts
    doubles: list[str]  # columns whose numbers would not survive 32 bits, which SQL may assume
    measures: dict[str, list[float]]  # the `measure_of` each column with an order
    hidden_words: tuple[str, ...]
    given_columns: tuple[str, ...]

    @classmethod
    def counted(cls, rules: Sequence[Rule], training: TrainingSet, **fields: Any) -> Self:
        """The model of these rules, with their counts over all the training rows."""
        rows, task = training.all_rows, training.task
        atoms = Pool(atom for rule in rules for atom in rule.atoms)
        cited = {atom.column for atom in atoms.atoms}
        schema = rows.schema.select(name for name in rows.schema.kinds if name in cited)
        schema = atoms.add_categories_to(schema, rows)
        words = {word for atom in atoms.atoms for word in atom.words}
        schema = schema.with_columns(
            replace(column, spellings=tuple(word for word in column.spellings if word in words))
            for column in schema.by_name.values()
        )
        numbers = schema.columns("number")
        model = cls(
            schema=schema,
            task=task,
            rules=tuple(rules),
            sums=np.zeros(0),
            doubles=[name for name in numbers if _needs_64_bits(rows.frame[name].to_numpy())],
            measures={
                name: measure_of(rows.cells[name].line, schema.kinds[name])
                for name in schema.columns(*ORDERED_KINDS)
            },
            hidden_words=training.hidden_words,
            given_columns=training.columns,
            **fields,
        )
        sums = model._sums(rows, training.all_targets, task)
        return replace(model, sums=sums[model._counted_where])

    @property
    @abstractmethod
    def totals(self) -> np.ndarray:
        """The task's sums over all the training rows."""

    @property
    @abstractmethod
    def flagged(self) -> int:
        """Of two classes, the number of the one that needs reasons."""

    @abstractmethod
    def decisions(self, holds: np.ndarray) -> np.ndarray:
        """The number of each row's class, from (rows, rules) whether each rule holds of it."""

    @abstractmethod
    def heading(self) -> list[str]:
        """Sentences that say how to apply the printed rules."""

    @abstractmethod
    def lines(self) -> list[Line]: ...

    @abstractmethod
    def sql(self, writer: Dialect, probability_of: int | None) -> str: ...

    @property
    def n_training_rows(self) -> int:
        return int(self.task.support(self.totals))

    def with_schema(self, schema: Schema) -> Self:
        return replace(self, schema=schema)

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
        for line, rule in zip(numbers, self.rules, strict=True):
            line[: len(rule.atoms)] = [self.pool.numbers[atom] for atom in rule.atoms]
        return numbers

    @cached_property
    def listed(self) -> NumberedExplanations:
        """One explanation for each rule, in order."""
        consequents, places = counted_consequents(self.sums, self.task), np.arange(len(self.rules))
        return self._listing(self, self.numbers, self.sums, consequents, places)

    @cached_property
    def shown_rules(self) -> tuple[Explanation, ...]:
        """The estimator's `rules_`."""
        return tuple(self.listed)

    def covers(self, rows: Rows) -> np.ndarray:
        """(rules, words): the bits of the rows that each rule is true of."""
        return np.bitwise_and.reduce(TrueMatrix.of(self.pool, rows).bits[self.numbers], axis=1)

    @staticmethod
    def firsts(covers: np.ndarray, rows: int) -> np.ndarray:
        """For each row, the place of the first of the `covers` that has it."""
        undecided = unpacked(~np.bitwise_or.accumulate(covers[:-1]), rows)
        return undecided.sum(axis=0, dtype=np.min_scalar_type(len(covers))).astype(np.int64)

    def _sums(self, rows: Rows, targets: np.ndarray, task: Task) -> dict[str, np.ndarray]:
        """For each rule, the sums over the rows where it holds, and where it is the first to."""
        covers = self.covers(rows)
        covered = (targets[unpacked(cover, len(rows))] for cover in covers)
        return {
            "holds": np.vstack([sums_by(np.zeros(len(t), int), 1, t, task) for t in covered]),
            "chosen": sums_by(self.firsts(covers, len(rows)), len(covers), targets, task),
        }

    def rule_table(self, rows: Rows, y: np.ndarray | None, unseen: bool | None) -> pd.DataFrame:
        task, targets = encode_targets(self.task, y, len(rows))
        sums = self._sums(rows, targets, task)
        if y is not None and unseen is None:
            # Only the counts are left to compare, so the training rows are known only as a whole.
            unseen = not np.allclose(sums[self._counted_where][:, : self.sums.shape[1]], self.sums)
            if not unseen:
                warn_of_training_rows()
        table = measure_rules(self.listed, sums, task, y is not None, unseen)
        table.insert(0, "position", table.pop("position"))
        return table

    def to_text(self) -> str:
        """A list has two lines for each rule, and a scorecard one where that fits."""
        text, lines = self.heading(), self.lines()
        if self.pool.atoms:
            text.append('A missing cell satisfies no condition but "is missing".')
        text.append("")
        width = max((len(first) for first, *_ in lines), default=0)
        for first, rule, grounds in lines:
            start = f"{first:>{width}} {rule}"
            fits = not grounds.startswith("=>") and len(start) + len(grounds) < _LINE_WIDTH
            text += [f"{start}  {grounds}"] if fits else [start, f"{'':{width}}   {grounds}"]
        return "\n".join(text).rstrip()

    def to_html(self) -> str:
        def row(first: str, rule: str, grounds: str) -> str:
            cells = first, f'<code dir="ltr">{escape(rule)}</code>', f"<bdi>{escape(grounds)}</bdi>"
            return "".join(f'<td style="text-align: left">{cell}</td>' for cell in cells)

        rows = "".join(f"<tr>{row(*line)}</tr>" for line in self.lines())
        # The classes keep a notebook from reading the text between two dollar signs as mathematics.
        table = '<table class="tex2jax_ignore mathjax_ignore">'
        return f"{table}<caption>{escape(' '.join(self.heading()))}</caption>{rows}</table>"

    def save(self, folder: Path) -> dict[str, Any]:
        rules = zip(self.rules, self.sums.tolist(), strict=True)
        description = {
            "rules": [rule.to_dict() | {"sums": sums} for rule, sums in rules],
            "task": task_to_dict(self.task),
            "schema": self.schema.to_dict(),
            "doubles": self.doubles,
            "measures": self.measures,
            "further": {name: getattr(self, name) for name in self._saved_fields},
        }
        write_json(folder / _FILE, description)
        return {"reasoner": self.name}

    @classmethod
    def load(cls, files: SavedFiles, **priors: tuple[str, ...]) -> Self:
        saved = files.json(_FILE)
        return cls(
            schema=Schema.from_dict(saved["schema"]),
            task=task_from_dict(saved["task"]),
            rules=tuple(map(Rule.from_dict, saved["rules"])),
            sums=np.array([rule["sums"] for rule in saved["rules"]]),
            doubles=saved["doubles"],
            measures=saved["measures"],
            **saved["further"],
            **priors,
        )
