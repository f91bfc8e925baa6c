"""The atoms that a model may cite."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from selor.columns.kinds import ORDERED_KINDS, category_indices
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
_MAX_CATEGORIES = 5000  # that get atoms in an informative high-cardinality column
_MIN_CATEGORY_ROWS = 3  # that each of those categories needs

Target = tuple[np.ndarray, Task]  # the rows' targets, and the task that encoded them


@dataclass(frozen=True)
class AtomSettings:
    """Which atoms to build. The defaults are the paper's (C.2)."""

    quantiles: int = 4
    not_equal: bool = True
    max_categories: int = 100
    words: int = 5000
    keep_stop_words: bool = False
    lacks: bool = False
    alphabetic: bool = False  # only words without digits or apostrophes
    count_repeats: bool = False  # rank words by term frequency, not by document frequency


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
            test: (Phrases.of(list(numbers)), np.array(list(numbers.values())))
            for test, numbers in tests.items()
        }

    def add_categories_to(self, schema: Schema, rows: Rows | None = None) -> Schema:
        """Return the schema with the atoms' categories added, and similar ones from `rows`."""
        cited: dict[str, list[Any]] = {name: [] for name in schema.columns("category")}
        for atom in self.atoms:
            cited.get(atom.column, []).extend(atom.categories)
        return schema.with_columns(
            column.with_categories(values, rows.cells[name].coded.values if rows else ())
            for name, values in cited.items()
            if not set(values).issubset((column := schema.by_name[name]).categories)
        )

    def rule(self, numbers: Iterable[int], connective: str = "and") -> Rule:
        return Rule((self.atoms[number - 1] for number in numbers if number != NULL), connective)

    def named(self, names: str | Iterable[str], schema: Schema | None = None) -> np.ndarray:
        """Return a mask of the atoms that column names, words, phrases or printed atoms refer to.

        A word also refers to the phrases that contain it. Given `schema`, a test of an ordered
        column's level that is not in the pool, such as `n == 1`, refers to any equivalent atoms.
        """
        mask = np.zeros(len(self), dtype=bool)
        for name in [names] if isinstance(names, str) else names:
            numbers = next(filter(None, map(self._by_name.get, _name_variants(str(name)))), None)
            if not numbers and (numbers := self._same_as_level(str(name), schema)) is None:
                raise InputError(
                    f"{name!r} is not a column, word or atom that the model can cite. "
                    + suggest(name, self._by_name)
                )
            mask[numbers] = True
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
        wanted = [(value == level.value) == (level.op == "==") for value in column.order]
        in_column = ((atom, n) for atom, n in self.numbers.items() if atom.column == column.name)
        return [number for atom, number in in_column if atom.holds(cells).tolist() == wanted]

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


def _name_variants(name: str) -> Iterator[str]:
    """Yield a name as given, as an atom prints, and as words. "O'Hara" yields "hara" last."""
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


def _cuts(cells: pd.Series, schema: Schema, n_bins: int, target: Target | None) -> list[Any]:
    name = str(cells.name)
    if order := schema.order(name):
        codes = category_indices(cells, order)
        cells = pd.Series(np.where(codes < 0, np.nan, codes))
    elif schema.kinds[name] not in ORDERED_KINDS:
        return []
    columns = len(schema.kinds)
    cuts = target_cuts(cells, n_bins, *target, columns) if target else thresholds(cells, n_bins)
    return [Level.of(order[math.ceil(cut)], order) for cut in cuts] if order else cuts


def _cell_atoms(
    rows: Rows, name: str, settings: AtomSettings, target: Target | None
) -> Iterator[Atom]:
    cells, schema = rows.frame[name], rows.schema
    for cut in _cuts(cells, schema, settings.quantiles, target):
        yield from (Atom(name, "<", cut), Atom(name, ">=", cut))
    if schema.kinds[name] == "category":
        counts, n_values = rows.category_counts(name), len(cells.cat.categories)
        values = sorted(counts.index, key=lambda value: (-counts.at[value], str(value)))
        limit = settings.max_categories
        if (
            target
            and len(values) > limit
            and explained_share(value_sums(cells, target[0], target[1].n_outputs))
        ):
            limit = int(np.clip((counts >= _MIN_CATEGORY_ROWS).sum(), limit, _MAX_CATEGORIES))
        for value in values[:limit]:
            if counts.at[value] < len(cells):
                yield Atom(name, "==", value)
            # With two values, `!= a` would duplicate `== b`, unless b is too rare for an atom.
            if settings.not_equal and (n_values > 2 or len(values) < n_values):
                yield Atom(name, "!=", value)
    if 0 < cells.isna().sum() < len(cells):
        yield Atom(name, "is missing")


def frequent_words(rows: Rows, limit: int, settings: AtomSettings) -> list[tuple[str, str]]:
    """Return the `limit` most frequent (column, word) pairs, most frequent first."""
    ranked = []
    for column in rows.schema.columns("text"):
        words = rows.words(column)
        present = words.counts()
        ids = words.texts.ids if settings.count_repeats else present.indices
        common = rows.are_common(column, present)
        counts = np.bincount(ids, minlength=len(common))[common]
        ranked += [
            (-count, word, column)
            for word, count in zip(words.vocabulary[common], counts.tolist(), strict=True)
            if (settings.keep_stop_words or word not in STOP_WORDS)
            and (word.isalpha() or not settings.alphabetic)
        ]
    return [(column, word) for _, word, column in sorted(ranked)[:limit]]


def build_pool(
    rows: Rows, settings: AtomSettings, extra: Sequence[Atom] = (), target: Target | None = None
) -> Pool:
    """Build the atoms of the training rows: tests on cells, then words, then the `extra` ones.

    Given a `target`, cut where it changes, and add rarer words and phrases that predict it.
    """
    atoms = [
        atom for name in rows.schema.kinds for atom in _cell_atoms(rows, name, settings, target)
    ]
    ops = WORD_OPS if settings.lacks else WORD_OPS[:1]
    words = frequent_words(rows, settings.words // len(ops), settings)
    if target:
        words += informative_phrases(rows, *target, set(words), settings.words // 2)
    atoms += [Atom(column, op, word) for op in ops for column, word in words]
    return Pool([*atoms, *extra])
