"""The atoms that a model may cite."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from selor.columns.kinds import ORDERED_KINDS, category_places
from selor.columns.schema import Schema
from selor.columns.splitting import LITERAL, folded, split_words
from selor.data.frames import DEFAULT_TEXT_COLUMN
from selor.data.rows import Cells, Rows
from selor.data.words import STOP_WORDS
from selor.errors import InputError, suggest
from selor.rules.atom import WORD_OPS, Atom
from selor.rules.cuts import target_cuts, thresholds
from selor.rules.informative import explained_share, informative_phrases, value_sums
from selor.rules.matching import Intervals, Phrases
from selor.rules.notation import Level
from selor.rules.rule import Rule
from selor.rules.task import Task

NULL = 0  # the atom that is true of every row; it pads short rules
_MOST_VALUES = 5000  # the most that get atoms
_ROWS_A_VALUE = 3  # that each of them needs

Target = tuple[np.ndarray, Task]  # the rows' targets, and the task that encoded them


@dataclass(frozen=True)
class AtomSettings:
    """The defaults are the paper's (C.2)."""

    quantiles: int = 4
    not_equal: bool = True
    max_categories: int = 100
    words: int = 5000
    keep_stop_words: bool = False
    lacks: bool = False
    alphabetic: bool = False  # only words without digits or apostrophes
    count_repeats: bool = False  # rank words by all their occurrences, not by their rows


class Pool:
    """Numbered atoms. Number 0 is NULL, so `atoms[i]` has the number `i + 1`."""

    def __init__(self, atoms: Iterable[Atom]) -> None:
        self.atoms = tuple(dict.fromkeys(atoms))

    def __len__(self) -> int:
        return len(self.atoms) + 1

    @cached_property
    def numbers(self) -> dict[Atom, int]:
        return {atom: number for number, atom in enumerate(self.atoms, start=1)}

    @cached_property
    def intervals(self) -> Intervals:
        return Intervals.of(self.numbers)

    @cached_property
    def phrases(self) -> dict[tuple[str, str], tuple[Phrases, np.ndarray]]:
        """For each text column and operator, the words and phrases tested, and their numbers."""
        tests: dict[tuple[str, str], dict[str, int]] = {}
        for atom, number in self.numbers.items():
            if atom.op in WORD_OPS:
                tests.setdefault((atom.column, atom.op), {})[atom.value] = number
        return {
            test: (Phrases.of(list(own)), np.array(list(own.values())))
            for test, own in tests.items()
        }

    def add_categories_to(self, schema: Schema, rows: Rows | None = None) -> Schema:
        """The schema with the categories that atoms name, and those of `rows` that are alike."""
        named: dict[str, list[Any]] = {name: [] for name in schema.columns("category")}
        for atom in self.atoms:
            named.get(atom.column, []).extend(atom.categories)
        return schema.with_columns(
            own.with_categories(values, rows.cells[name].coded.values if rows else ())
            for name, values in named.items()
            if not set(values).issubset((own := schema.by_name[name]).categories)
        )

    def rule(self, numbers: Iterable[int], connective: str = "and") -> Rule:
        return Rule((self.atoms[number - 1] for number in numbers if number != NULL), connective)

    def named(self, names: str | Iterable[str], schema: Schema | None = None) -> np.ndarray:
        """A mask of the atoms that column names, words, phrases or printed atoms refer to.

        A word also refers to the phrases that hold it. With the `schema`, a test of an ordered
        column's level that is no atom, as in `n == 1`, refers to those that say the same, if any.
        """
        mask = np.zeros(len(self), dtype=bool)
        for name in [names] if isinstance(names, str) else names:
            found = next(filter(None, map(self._by_name.get, _readings(str(name)))), None)
            if not found and (found := self._same_as_level(str(name), schema)) is None:
                raise InputError(
                    f"{name!r} is not a column, word or atom that the model can cite. "
                    + suggest(name, self._by_name)
                )
            mask[found] = True
        return mask

    def _same_as_level(self, name: str, schema: Schema | None) -> list[int] | None:
        try:
            (level,) = Rule.parse(name).atoms
        except ValueError:
            return None
        column = schema.by_name.get(level.column) if schema else None
        if not (
            column and (column.order or column.kind in ORDERED_KINDS) and level.op in ("==", "!=")
        ):
            return None
        if level.value not in column.order:  # periods, times and durations have no fixed levels
            return None if column.order or column.kind == "number" else []
        cells = Cells(column.read(pd.Series(column.order)))
        wanted = [(own == level.value) == (level.op == "==") for own in column.order]
        own_atoms = ((atom, n) for atom, n in self.numbers.items() if atom.column == column.name)
        return [number for atom, number in own_atoms if atom.holds(cells).tolist() == wanted]

    @cached_property
    def _by_name(self) -> dict[str, list[int]]:
        columns: dict[str, list[int]] = {}
        others: dict[str, list[int]] = {}
        for atom, number in self.numbers.items():
            columns.setdefault(atom.column, []).append(number)
            printed = str(atom.without_levels())
            names = {printed, " ".join(atom.words) or printed, *atom.words}
            for name in names.union(map(folded, names) if atom.words else ()):
                others.setdefault(name, []).append(number)
        return others | columns

    def to_list(self) -> list[dict[str, Any]]:
        return [atom.to_dict() for atom in self.atoms]

    @classmethod
    def from_list(cls, atoms: Iterable[dict[str, Any]]) -> Self:
        return cls(map(Atom.from_dict, atoms))


def _readings(name: str) -> Iterator[str]:
    """A name as it stands, as an atom prints, and as words. "O'Hara" refers to "hara" at last."""
    yield name
    try:
        rule = Rule.parse(name)
        printed = str(Rule((atom.without_levels() for atom in rule.atoms), rule.connective))
        yield from (printed, folded(printed))
        if [(atom.column, atom.op) for atom in rule.atoms] != [(DEFAULT_TEXT_COLUMN, "contains")]:
            return
        name = rule.atoms[0].value
    except InputError:
        yield " ".join(LITERAL.words(name))
    yield " ".join(words := split_words(name))
    if len(LITERAL.words(name)) == 1:
        yield words[-1]


def _cuts(cells: pd.Series, schema: Schema, parts: int, target: Target | None) -> list[Any]:
    name = str(cells.name)
    if order := schema.order(name):
        places = category_places(cells, order)
        cells = pd.Series(np.where(places < 0, np.nan, places))
    elif schema.kinds[name] not in ORDERED_KINDS:
        return []
    columns = len(schema.kinds)
    cuts = target_cuts(cells, parts, *target, columns) if target else thresholds(cells, parts)
    return [Level.of(order[math.ceil(cut)], order) for cut in cuts] if order else cuts


def _cell_atoms(
    cells: pd.Series, schema: Schema, settings: AtomSettings, target: Target | None
) -> Iterator[Atom]:
    name = str(cells.name)
    for cut in _cuts(cells, schema, settings.quantiles, target):
        yield from (Atom(name, "<", cut), Atom(name, ">=", cut))
    if schema.kinds[name] == "category":
        counts = cells.value_counts()
        values = sorted(counts.index, key=lambda value: (-counts.at[value], str(value)))
        most = settings.max_categories
        if (
            target
            and len(values) > most
            and explained_share(value_sums(cells, target[0], target[1].n_outputs))
        ):
            most = int(np.clip((counts >= _ROWS_A_VALUE).sum(), most, _MOST_VALUES))
        for value in values[:most]:
            if counts.at[value] < len(cells):
                yield Atom(name, "==", value)
            # With two values, `!= a` is `== b` in other words.
            if settings.not_equal and len(values) > 2:
                yield Atom(name, "!=", value)
    if 0 < cells.isna().sum() < len(cells):
        yield Atom(name, "is missing")


def frequent_words(rows: Rows, limit: int, settings: AtomSettings) -> list[tuple[str, str]]:
    """The most frequent (column, word) pairs, in that order."""
    ranked = []
    for column in rows.schema.columns("text"):
        words = rows.words(column)
        if settings.count_repeats:
            counts = np.bincount(words.texts.ids, minlength=len(words.vocabulary))
        else:
            counts = words.document_frequency()
        ranked += [
            (-count, word, column)
            for word, count in zip(words.vocabulary, counts.tolist(), strict=True)
            if (settings.keep_stop_words or word not in STOP_WORDS)
            and (word.isalpha() or not settings.alphabetic)
        ]
    return [(column, word) for _, word, column in sorted(ranked)[:limit]]


def build_pool(
    rows: Rows, settings: AtomSettings, extra: Sequence[Atom] = (), target: Target | None = None
) -> Pool:
    """The atoms of the training rows: tests on cells, then words, then the `extra` ones.

    With a `target`, cuts lie where it changes, and rarer words and phrases that tell it are added.
    """
    atoms = [
        atom
        for name in rows.schema.kinds
        for atom in _cell_atoms(rows.frame[name], rows.schema, settings, target)
    ]
    ops = WORD_OPS if settings.lacks else WORD_OPS[:1]
    words = frequent_words(rows, settings.words // len(ops), settings)
    if target:
        words += informative_phrases(rows, *target, set(words), settings.words // 2)
    atoms += [Atom(column, op, word) for op in ops for column, word in words]
    return Pool([*atoms, *extra])
