"""What lists and scorecards share in fitting: settings, barred atoms, and simplifying rules."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, reduce
from typing import Any

import numpy as np

from selor.base.training_set import TrainingSet
from selor.data.rows import Rows, category_codes
from selor.glassbox.bins import set_atom
from selor.rules.atom import SET_OPS, Atom
from selor.rules.matrix import TrueMatrix, unpacked
from selor.rules.pool import NULL, AtomSettings, Pool
from selor.rules.rule import Rule

GLASSBOX_ATOMS = AtomSettings(quantiles=32, keep_stop_words=True)


@dataclass(frozen=True)
class GlassboxSettings:
    max_rules: int  # a list's closing "always" counts as one
    max_length: int
    min_support: int
    progress: bool = False
    strict_support: bool = True  # else a card may give an overwhelming single atom fewer rows


def _can_overlap(words: list[str], phrase: list[str]) -> bool:
    """Return whether a text can hold both runs of words so that they share a position."""
    return any(
        all(a == b for a, b in zip(first[start:], second, strict=False))
        for first, second in [(words, phrase), (phrase, words)]
        for start in range(len(first))
    )


def atom_costs(training: TrainingSet) -> np.ndarray:
    """Return each atom's penalty, which is infinite if an excluded word or phrase could turn it.

    The rules read whole texts. So an atom must not overlap what is excluded, and must hold of the
    same training rows with and without it.
    """
    pool, penalties = training.pool, training.penalties
    costs = np.zeros(len(pool)) if penalties is None else penalties.copy()
    if not training.hidden_words:
        return costs
    cut, whole = (TrueMatrix.of(pool, rows).bits for rows in (training.rows, training.uncut_rows))
    costs[(cut != whole).any(axis=1)] = np.inf
    for name in training.rows.schema.columns("text"):
        form = training.rows.schema.by_name[name].splitter.form
        hidden = [list(map(form, phrase.split(" "))) for phrase in training.hidden_words]
        for atom, number in pool.numbers.items():
            words = list(map(form, atom.words)) if atom.column == name else []
            if words and any(_can_overlap(words, phrase) for phrase in hidden):
                costs[number] = np.inf
    return costs


def excluded_categories(training: TrainingSet) -> dict[str, tuple[Any, ...]]:
    """Return, by column, the categories whose `==` atom the user excluded."""
    values: dict[str, tuple[Any, ...]] = {}
    for atom in training.excluded:
        if atom.op == "==":
            values[atom.column] = (*values.get(atom.column, ()), atom.value)
    return values


def disguised(rows: Rows, excluded: Mapping[str, tuple[Any, ...]], seed: int) -> Rows:
    """Replace each excluded category by a random other cell of its column.

    A search then gains nothing from any rule that picks it out, such as "none of the others".
    """
    if not excluded:
        return rows
    rng, indices = np.random.default_rng(seed), {}
    for name, cells in rows.cells.items():
        indices[name] = np.arange(len(rows))
        if name in excluded:
            hidden = cells.among(excluded[name])
            donors = np.flatnonzero(cells.present & ~hidden)
            indices[name][hidden] = rng.choice(donors if len(donors) else 1, hidden.sum())
    mixed = rows.mixed(indices)
    mixed.groups = rows.groups
    return mixed


class Covers:
    """Computes which training rows some atoms cover, as packed bits."""

    def __init__(self, rows: Rows) -> None:
        self.everyone = TrueMatrix.of(Pool([]), rows).bits[NULL]
        self._truth = cache(lambda atom: TrueMatrix.of(Pool([atom]), rows).bits[1])
        self._rows = rows

    def of(self, atoms: Iterable[Atom], among: np.ndarray) -> np.ndarray:
        return reduce(np.bitwise_and, map(self._truth, atoms), among)

    def _trimmed(self, atom: Atom, among: np.ndarray) -> Atom:
        """Return a set without the categories that none of these rows has."""
        places = self._rows.cells[atom.column].places(category_codes(atom.value))
        met = set(places[unpacked(among, len(places))].tolist())
        values = [value for place, value in enumerate(atom.value) if place in met]
        return set_atom(atom.column, atom.op == "in", values or atom.value[-1:])

    def simplest(self, atoms: list[Atom], among: np.ndarray) -> Rule:
        """Return the rule without atoms and categories that make no difference `among` some rows.

        The atoms are sorted by column, with a range's lower end first.
        """
        covered = self.of(atoms, among)
        variants = [(atom, [other for other in atoms if other is not atom]) for atom in atoms]
        for _, others in variants:
            if (self.of(others, among) == covered).all():
                return self.simplest(others, among)
        for atom, others in variants:
            if atom.op in SET_OPS and (less := self._trimmed(atom, self.of(others, among))) != atom:
                return self.simplest([*others, less], among)
        columns = list(self._rows.schema.kinds)
        return Rule(sorted(atoms, key=lambda a: (columns.index(a.column), a.op == "<", str(a))))
