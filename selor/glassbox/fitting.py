"""The settings and the rule simplification that lists and scorecards both use in fitting."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, reduce

import numpy as np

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
