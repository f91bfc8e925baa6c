"""The base class of rule lists and scorecards: a fixed set of rules with training counts."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property, reduce
from html import escape
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from selor.base.explanation import Explanation
from selor.base.explanations import Explanations
from selor.base.intervals import Intervals
from selor.base.model import FittedModel
from selor.base.reports import encode_targets, measure_rules, warn_of_training_rows
from selor.base.training_set import TrainingSet
from selor.columns.kinds import ORDERED_KINDS, as_printed
from selor.columns.schema import Schema
from selor.data.rows import Rows
from selor.glassbox.grids import Grid, OneHot, one_hot_groups
from selor.io.files import SavedFiles, write_json
from selor.rules.atom import Atom
from selor.rules.connectives import And
from selor.rules.matrix import TrueMatrix, unpacked
from selor.rules.pool import NULL, Pool
from selor.rules.rule import Rule
from selor.rules.sql import Dialect
from selor.rules.task import Task, counted_consequents, sums_by, task_from_dict, task_to_dict

Line = tuple[str, str, str]  # a rule's position or points, the rule, and its counts

_FILE = "list.json"
_LINE_WIDTH = 120
HOLDS, FAILS, UNKNOWN = range(3)  # what a rule finds in one of its columns


def _needs_64_bits(numbers: np.ndarray) -> bool:
    with np.errstate(over="ignore"):
        printed = as_printed(numbers.astype(np.float32))
    return not np.array_equal(printed, numbers, equal_nan=True)


def parts_of(rule: Rule) -> dict[str, list[Atom]]:
    """Return a rule's atoms by their column."""
    return _by_column(rule.atoms)


def _by_column(atoms: Iterable[Atom]) -> dict[str, list[Atom]]:
    parts: dict[str, list[Atom]] = {}
    for atom in atoms:
        parts.setdefault(atom.column, []).append(atom)
    return parts


class NumberedExplanations(Explanations):
    """Explanations whose `chosen` is the index of each row's rule among the model's rules."""

    def to_frame(self, index: bool = True, *, interval: float | None = None) -> pd.DataFrame:
        """Return the usual table with a last column, `position`: the rule's number, from 1."""
        return super().to_frame(index, interval=interval).assign(position=self.chosen + 1)


@dataclass(frozen=True, eq=False, kw_only=True)
class GlassboxModel(FittedModel):
    """A model that consists only of its rules, and stores no training rows."""

    name: ClassVar[str]
    connective: ClassVar[And] = And()
    _counted_where: ClassVar[str]  # a rule counts the rows where it "holds", or is "chosen"
    _listing: ClassVar[type[NumberedExplanations]] = NumberedExplanations
    _saved_fields: ClassVar[tuple[str, ...]] = ()  # the fields that a subclass adds

    schema: Schema  # only the columns that the rules cite
    task: Task
    rules: tuple[Rule, ...]  # the last is "always"
    sums: np.ndarray  # (rules, sums) the task's sums over the training rows that each rule counts
    doubles: list[str]  # columns whose numbers would not survive 32 bits, which SQL may assume
    grids: dict[str, Grid]  # the values of each ordered column
    one_hot: list[OneHot]
    unknown: tuple[Atom, ...] = ()  # a cell that satisfies one is scored as the average row's
    hidden_words: tuple[str, ...]
    given_columns: tuple[str, ...]
    intervals: Intervals | None = None

    @classmethod
    def counted(cls, rules: Sequence[Rule], training: TrainingSet, **fields: Any) -> Self:
        """Build a model from these rules, and count them on all the training rows."""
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
            grids={
                name: Grid.of(training.uncut_rows.cells[name].line, schema.kinds[name])
                for name in schema.columns(*ORDERED_KINDS)
            },
            one_hot=one_hot_groups(training.uncut_rows, schema.kinds),
            hidden_words=training.hidden_words,
            given_columns=training.columns,
            **fields,
        )
        sums = model._sums(rows, training.all_targets, task, training.multiplicities)
        return replace(model, sums=sums[model._counted_where])

    @property
    @abstractmethod
    def totals(self) -> np.ndarray:
        """The task's sums over all the training rows."""

    @property
    @abstractmethod
    def flagged(self) -> int:
        """The index of the class that needs reasons, in binary classification."""

    @abstractmethod
    def decisions(self, states: np.ndarray) -> np.ndarray:
        """Return each row's class index, given its (rows, rules) `states`."""

    @abstractmethod
    def heading(self) -> list[str]:
        """Return the sentences that tell a reader how to apply the printed rules."""

    @abstractmethod
    def lines(self) -> list[Line]: ...

    def footing(self) -> Iterable[str]:
        """Return any lines that follow the printed rules."""
        return ()

    @abstractmethod
    def sql(self, writer: Dialect, probability_of: int | None) -> str: ...

    @property
    def n_training_rows(self) -> int:
        return int(self.task.support(self.totals))

    def __getstate__(self) -> dict[str, Any]:
        """Leave the cached explanations out, as pickling would take away their intervals."""
        return {
            name: getattr(self, name) for name in self.__dataclass_fields__ if name in vars(self)
        }

    def with_schema(self, schema: Schema) -> Self:
        return replace(self, schema=schema)

    @cached_property
    def pool(self) -> Pool:
        """The rules' atoms, sorted by column so that each column is converted only once."""
        atoms = (atom for rule in self.rules for atom in rule.atoms)
        return Pool(sorted(atoms, key=lambda atom: atom.column))

    @cached_property
    def numbers(self) -> np.ndarray:
        """(rules, length) the rules' atoms, as numbered by `pool`."""
        length = max(1, *(len(rule.atoms) for rule in self.rules))
        numbers = np.full((len(self.rules), length), NULL)
        for row, rule in zip(numbers, self.rules, strict=True):
            row[: len(rule.atoms)] = [self.pool.numbers[atom] for atom in rule.atoms]
        return numbers

    @cached_property
    def listed(self) -> NumberedExplanations:
        """One explanation for each rule, in order."""
        consequents, indices = counted_consequents(self.sums, self.task), np.arange(len(self.rules))
        return self._listing(
            self, self.numbers, self.sums, consequents, indices, intervals=self.intervals
        )

    @cached_property
    def shown_rules(self) -> tuple[Explanation, ...]:
        """The estimator's `rules_`."""
        return tuple(self.listed)

    def covers(self, rows: Rows) -> np.ndarray:
        """Return the rows that each rule covers, as packed bits of shape (rules, words)."""
        return np.bitwise_and.reduce(TrueMatrix.of(self.pool, rows).bits[self.numbers], axis=1)

    @cached_property
    def unknown_tests(self) -> dict[str, list[Atom]]:
        return _by_column(self.unknown)

    @cached_property
    def _parts(self) -> dict[str, list[tuple[int, int, list[Atom]]]]:
        """For each column: the rules that test it, its digit's value in each, and their atoms."""
        parts: dict[str, list[tuple[int, int, list[Atom]]]] = {}
        for index, rule in enumerate(self.rules):
            for position, (name, atoms) in enumerate(parts_of(rule).items()):
                parts.setdefault(name, []).append((index, 3**position, atoms))
        return parts

    def states(
        self, names: Iterable[str], truth: Callable[[Atom], np.ndarray], rows: int
    ) -> np.ndarray:
        """Return (rows, rules): what each rule finds in these columns, given each atom's `truth`.

        A state has a digit in base 3 for each of the rule's columns: `HOLDS`, `FAILS` or `UNKNOWN`.
        So the columns' states add up, and a rule holds where its state is 0.
        """
        dtype = np.min_scalar_type(3 ** self.numbers.shape[1])
        states = np.zeros((len(self.rules), rows), dtype)
        for name in names:
            unknown = np.any([truth(atom) for atom in self.unknown_tests.get(name, ())], axis=0)
            for index, value, atoms in self._parts.get(name, ()):
                fails = ~reduce(np.logical_and, map(truth, atoms))
                states[index] += (np.where(unknown, UNKNOWN, fails) * value).astype(dtype)
        return states.T

    def firsts(self, covers: np.ndarray, rows: int) -> np.ndarray:
        """Return, for each row, the index of the first rule that covers it."""
        undecided = unpacked(~np.bitwise_or.accumulate(covers[:-1]), rows)
        return undecided.sum(axis=0, dtype=np.min_scalar_type(len(covers))).astype(np.int64)

    def _sums(
        self, rows: Rows, targets: np.ndarray, task: Task, multiplicities: np.ndarray | None = None
    ) -> dict[str, np.ndarray]:
        """Sum each rule's targets over the rows that it covers, and those that it is chosen for."""
        covers = self.covers(rows)

        def sums(groups: np.ndarray, count: int) -> np.ndarray:
            return sums_by(groups, count, targets, task, multiplicities)

        return {
            "holds": np.array([sums(unpacked(c, len(rows)).astype(int), 2)[1] for c in covers]),
            "chosen": sums(self.firsts(covers, len(rows)), len(covers)),
        }

    def rule_table(self, rows: Rows, y: np.ndarray | None, unseen: bool | None) -> pd.DataFrame:
        task, targets = encode_targets(self.task, y, len(rows))
        sums = self._sums(rows, targets, task)
        if y is not None and unseen is None:
            # Only counts are stored, so the training rows can be recognised only as a whole set.
            unseen = not np.allclose(sums[self._counted_where][:, : self.sums.shape[1]], self.sums)
            if not unseen:
                warn_of_training_rows()
        table = measure_rules(self.listed, sums, task, y is not None, unseen)
        table.insert(0, "position", table.pop("position"))
        return table

    def to_text(self) -> str:
        """Format the model: two lines for each rule of a list, one for a scorecard's if it fits."""
        text, lines = self.heading(), self.lines()
        if self.pool.atoms:
            exception = " Unknown cells are listed below the rules." if self.unknown else ""
            text.append(f'A missing cell satisfies no condition but "is missing".{exception}')
        text.append("")
        width = max((len(label) for label, *_ in lines), default=0)
        for label, rule, grounds in lines:
            start = f"{label:>{width}} {rule}"
            fits = not grounds.startswith("=>") and len(start) + len(grounds) < _LINE_WIDTH
            text += [f"{start}  {grounds}"] if fits else [start, f"{'':{width}}   {grounds}"]
        return "\n".join([*text, "", *self.footing()]).rstrip()

    def to_html(self) -> str:
        def row(label: str, rule: str, grounds: str) -> str:
            cells = label, f'<code dir="ltr">{escape(rule)}</code>', f"<bdi>{escape(grounds)}</bdi>"
            return "".join(f'<td style="text-align: left">{cell}</td>' for cell in cells)

        rows = "".join(f"<tr>{row(*line)}</tr>" for line in self.lines())
        if footing := "<br>".join(map(escape, self.footing())):
            rows += f'<tr><td colspan="3" style="text-align: left">{footing}</td></tr>'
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
            "grids": {name: asdict(grid) for name, grid in self.grids.items()},
            "one_hot": list(map(asdict, self.one_hot)),
            "unknown": [atom.to_dict() for atom in self.unknown],
            "further": {name: getattr(self, name) for name in self._saved_fields},
        }
        write_json(folder / _FILE, description)
        return {"reasoner": self.name}

    @classmethod
    def load(cls, files: SavedFiles, **shared: Any) -> Self:
        saved = files.json(_FILE)
        return cls(
            schema=Schema.from_dict(saved["schema"]),
            task=task_from_dict(saved["task"]),
            rules=tuple(map(Rule.from_dict, saved["rules"])),
            sums=np.array([rule["sums"] for rule in saved["rules"]]),
            doubles=saved["doubles"],
            grids={name: Grid(**grid) for name, grid in saved["grids"].items()},
            one_hot=[OneHot(**group) for group in saved["one_hot"]],
            unknown=tuple(map(Atom.from_dict, saved["unknown"])),
            **saved["further"],
            **shared,
        )
