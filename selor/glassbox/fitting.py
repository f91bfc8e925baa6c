"""What lists and scorecards share in fitting: settings, barred atoms, and simplifying rules."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, reduce

import numpy as np

from selor.base.training_set import TrainingSet
from selor.data.rows import Rows
from selor.glassbox.bins import set_atom
from selor.rules.atom import SET_OPS, Atom
from selor.rules.matrix import TrueMatrix
from selor.rules.pool import NULL, AtomSettings, Pool
from selor.rules.rule import Rule

GLASSBOX_ATOMS = AtomSettings(quantiles=32, keep_stop_words=True)


@dataclass(frozen=True)
class GlassboxSettings:
    max_rules: int  # a list's closing "always" counts as one
    max_length: int
    min_support: int
    progress: bool = False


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


def _simpler(atoms: list[Atom]) -> list[list[Atom]]:
    """Return each variant of a rule that lacks one atom, or one category of a set."""
    variants = [[other for other in atoms if other is not atom] for atom in atoms]
    for atom in atoms:
        for value in atom.value if atom.op in SET_OPS else ():
            rest = [other for other in atom.value if other != value]
            smaller = set_atom(atom.column, atom.op == "in", rest)
            variants.append([smaller if other is atom else other for other in atoms])
    return variants


class Covers:
    """Computes which training rows some atoms cover, as packed bits."""

    def __init__(self, rows: Rows) -> None:
        self.everyone = TrueMatrix.of(Pool([]), rows).bits[NULL]
        self._truth = cache(lambda atom: TrueMatrix.of(Pool([atom]), rows).bits[1])
        self._columns = list(rows.schema.kinds)

    def of(self, atoms: Iterable[Atom], among: np.ndarray) -> np.ndarray:
        return reduce(np.bitwise_and, map(self._truth, atoms), among)

    def simplest(self, atoms: list[Atom], among: np.ndarray) -> Rule:
        """Return the rule without atoms and categories that make no difference `among` some rows.

        The atoms are sorted by column, with a range's lower end first.
        """
        covered = self.of(atoms, among)
        for simpler in _simpler(atoms):
            if (self.of(simpler, among) == covered).all():
                return self.simplest(simpler, among)
        columns = self._columns
        return Rule(sorted(atoms, key=lambda a: (columns.index(a.column), a.op == "<", str(a))))
