"""The last pass over a list, on all the training rows: nothing in it is idle."""

from collections.abc import Callable, Sequence
from functools import cache, reduce

import numpy as np

from selor.data.rows import Rows
from selor.lists.bins import set_atom
from selor.logic.atom import SET_OPS, Atom
from selor.logic.matrix import TrueMatrix
from selor.logic.pool import NULL, Pool
from selor.logic.rule import Rule


def _simpler(atoms: list[Atom]) -> list[list[Atom]]:
    """The rule without each of its atoms in turn, and then without each category of its sets."""
    found = [[other for other in atoms if other is not atom] for atom in atoms]
    for atom in atoms:
        for value in atom.value if atom.op in SET_OPS else ():
            rest = [other for other in atom.value if other != value]
            smaller = set_atom(atom.column, atom.op == "in", rest)
            found.append([smaller if other is atom else other for other in atoms])
    return found


def _simplest(atoms: list[Atom], rows_of: Callable[[list[Atom]], np.ndarray]) -> list[Atom]:
    decided = rows_of(atoms)
    same = (simpler for simpler in _simpler(atoms) if (rows_of(simpler) == decided).all())
    return atoms if (found := next(same, None)) is None else _simplest(found, rows_of)


def tidied(rules: Sequence[list[Atom]], rows: Rows, min_support: int) -> list[Rule]:
    """Without rules that leave one too few rows, or atoms and categories that change no row's rule.

    A rule's atoms follow the order of the columns, with a range's lower end first.
    """
    everyone = TrueMatrix.of(Pool([]), rows).bits[NULL]
    truth = cache(lambda atom: TrueMatrix.of(Pool([atom]), rows).bits[1])
    left, kept = everyone.copy(), []

    def rows_of(atoms: list[Atom]) -> np.ndarray:
        return reduce(np.bitwise_and, map(truth, atoms), left)

    columns = list(rows.schema.kinds)
    for atoms in rules[:-1]:
        decided = rows_of(atoms)
        if min(np.bitwise_count([decided, left & ~decided]).sum(axis=1)) >= min_support:
            atoms = sorted(atoms, key=lambda a: (columns.index(a.column), a.op == "<", str(a)))
            kept.append(Rule(_simplest(atoms, rows_of)))
            left &= ~decided
    return [*kept, Rule()]
