"""The connectives that join atoms, for rules given as (rules, length) arrays of atom numbers."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from selor.columns.schema import Schema
from selor.errors import InputError, suggest
from selor.rules import kernels
from selor.rules.matrix import TrueMatrix
from selor.rules.pool import NULL, Pool


class Connective(ABC):
    """A way to join atoms. NULL is only padding, and a rule of NULLs covers every row."""

    name: ClassVar[str]
    narrows: ClassVar[bool] = True  # whether adding an atom can only shrink the cover
    ordered: ClassVar[bool] = False

    @abstractmethod
    def cover(self, matrix: TrueMatrix, rules: np.ndarray) -> np.ndarray:
        """Return the packed bits of the rows that each rule covers, as (rules, words)."""

    def usable(self, pool: Pool, schema: Schema) -> Pool:
        """Return the pool of the atoms that this connective can join."""
        return pool

    def simplify(self, training: TrueMatrix, rules: np.ndarray) -> np.ndarray:
        """Turn into NULL each atom that another one makes redundant on the training rows."""
        return kernels.drop_redundant(training.bits, rules, self.narrows)

    def order(self, rules: np.ndarray, matrix: TrueMatrix, rows: np.ndarray) -> np.ndarray:
        """Return the indices that sort the atoms chosen for `rows` for printing, NULL last."""
        return np.argsort(np.where(rules == NULL, len(matrix.bits), rules), axis=1, kind="stable")


class And(Connective):
    name = "and"

    def cover(self, matrix: TrueMatrix, rules: np.ndarray) -> np.ndarray:
        return kernels.cover_all(matrix.bits, rules)


class Or(Connective):
    name = "or"
    narrows = False

    def cover(self, matrix: TrueMatrix, rules: np.ndarray) -> np.ndarray:
        return kernels.cover_any(matrix.bits, rules)


class OrderedAnd(Connective):
    name = "ordered_and"
    ordered = True

    def cover(self, matrix: TrueMatrix, rules: np.ndarray) -> np.ndarray:
        covers = kernels.cover_all(matrix.bits, rules)
        kernels.keep_in_order(covers, rules, matrix.texts.ids, matrix.texts.offsets)
        return covers

    def usable(self, pool: Pool, schema: Schema) -> Pool:
        if len(columns := schema.columns("text")) != 1:
            raise InputError(
                f"ordered_and orders the words of one text column, but the data has {len(columns)}."
                " Join the texts into one column, or use the connective 'and'."
            )
        wanted = columns[0], "contains", 1
        return Pool(a for a in pool.atoms if (a.column, a.op, len(a.words)) == wanted)

    def simplify(self, training: TrueMatrix, rules: np.ndarray) -> np.ndarray:
        return rules

    def order(self, rules: np.ndarray, matrix: TrueMatrix, rows: np.ndarray) -> np.ndarray:
        texts = matrix.texts.take(matrix.slots[rows])
        positions = kernels.first_positions(rules, texts.ids, texts.offsets)
        return np.argsort(positions, axis=1, kind="stable")


CONNECTIVES: dict[str, Connective] = {c.name: c for c in (And(), Or(), OrderedAnd())}


def connective_named(name: str) -> Connective:
    if name not in CONNECTIVES:
        raise InputError(f"{name!r} is not a connective. {suggest(name, CONNECTIVES)}")
    return CONNECTIVES[name]
