"""What one rule of a scorecard adds to a row's total, and which column that is owed to.

Both follow from one formula. Suppose that only some of a rule's columns are known. If a known
column fails its test, the rule is worth nothing. Otherwise it is worth its points, times the share
of the training rows that pass the tests of the other columns.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from selor.glassbox.model import FAILS, UNKNOWN, parts_of
from selor.rules.atom import Atom
from selor.rules.rule import Rule


@dataclass(frozen=True)
class Term:
    """A rule with its points. A set of its columns is an integer with one bit for each."""

    rule: Rule
    points: float
    shares: list[float]  # by set of columns: the training rows that pass all their tests
    decimals: int

    @cached_property
    def parts(self) -> dict[str, list[Atom]]:
        return parts_of(self.rule)

    @property
    def average(self) -> float:
        """The points that the average training row gets."""
        return self.points * self.shares[-1]

    def points_without(self, unknown: int) -> float:
        """Return the printed points of a row that passes all tests but those of `unknown`."""
        return round(self.points * self.shares[unknown], self.decimals) if unknown else self.points

    def _columns_in(self, state: int, digit: int) -> int:
        return sum(2**n for n in range(len(self.parts)) if state // 3**n % 3 == digit)

    @cached_property
    def points_by_state(self) -> np.ndarray:
        """See `GlassboxModel.states`."""
        states = range(3 ** len(self.parts))
        points = [self.points_without(self._columns_in(state, UNKNOWN)) for state in states]
        return np.where([self._columns_in(state, FAILS) for state in states], 0.0, points)

    def contributions(self, state: int) -> np.ndarray:
        """Share the points above the `average` among the rule's columns, by their Shapley values.

        A column gets what learning its cell changes, averaged over the orders of learning them.
        """
        size, everything = len(self.parts), len(self.shares) - 1
        failing, unknown = (self._columns_in(state, digit) for digit in (FAILS, UNKNOWN))
        worths = [
            0.0 if learned & failing else self.points * self.shares[everything - learned | unknown]
            for learned in range(everything)
        ]
        worths.append(self.points_by_state[state])
        values = np.zeros(size)
        for before in range(everything):
            weight = 1 / (size * math.comb(size - 1, before.bit_count()))
            for column in range(size):
                values[column] += weight * (worths[before | 2**column] - worths[before])
        return values
