"""Tables whose true rule is known, to test whether a method's rules mean anything."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
import pandas as pd

from selor.errors import InputError
from selor.rules.atom import Atom
from selor.rules.rule import Rule

FLIPPED = 0.05
_NOISE_COLUMNS = 10


@dataclass(frozen=True, eq=False)
class Planted:
    """The labels `y`, 0 or 1, follow from the Boolean `columns` of `X`, but for 5% of the rows."""

    X: pd.DataFrame
    y: np.ndarray
    columns: tuple[str, ...]
    rule: Rule | None  # the conjunction that gives 1; None for XOR, which no one rule states

    def recovered(self, rules: Sequence[Rule], X: pd.DataFrame) -> float:
        """Score how well `rules`, one for each row of X, recover the planted rule.

        For XOR, this is the share of rules that cite both columns. For a conjunction, it is the
        share of its rows whose rule is equivalent to it, or NaN if it covers no row of X.
        """
        if len(rules) != len(X):
            raise InputError(f"Give one rule for each of the {len(X)} rows, not {len(rules)}.")
        if self.rule is None:
            hits = [{atom.column for atom in rule.atoms} >= set(self.columns) for rule in rules]
        else:
            hits = [self._is_planted(rule) for rule in compress(rules, self.rule.covers(X))]
        return float(np.mean(hits)) if hits else float("nan")

    def _is_planted(self, rule: Rule) -> bool:
        assert self.rule is not None
        named = sorted(atom.column for atom in rule.atoms)
        return named == sorted(self.columns) and np.array_equal(
            rule.covers(self.X), self.rule.covers(self.X)
        )


def _noise(rows: int, index: int, rng: np.random.Generator) -> np.ndarray:
    """Draw normal numbers, four categories or Booleans, in turn as `index` grows."""
    if index % 3 == 0:
        return rng.normal(size=rows).round(3)
    return rng.choice(list("abcd"), rows) if index % 3 == 1 else rng.random(rows) < 0.5


def with_noise_columns(
    frame: pd.DataFrame, count: int, seed: int
) -> tuple[pd.DataFrame, list[str]]:
    """Return a copy of the frame with `count` more columns of noise, and their names."""
    rng = np.random.default_rng([seed, 1])
    stem = "noise"
    while any(str(name).startswith(stem) for name in frame.columns):
        stem = f"more_{stem}"
    columns = {f"{stem}_{index + 1}": _noise(len(frame), index, rng) for index in range(count)}
    return frame.assign(**columns), list(columns)


def _table(rows: int, columns: tuple[str, ...], seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Return fair coins and noise in a random order of columns, and a mask of labels to flip."""
    rng = np.random.default_rng([seed, 0])
    coins = pd.DataFrame({name: rng.random(rows) < 0.5 for name in columns})
    frame, _ = with_noise_columns(coins, _NOISE_COLUMNS, seed)
    return frame[rng.permutation(frame.columns)], rng.permutation(rows) < round(FLIPPED * rows)


def planted_xor(rows: int, seed: int) -> Planted:
    """The label is whether `a` and `b` differ, so that neither predicts it alone."""
    X, flipped = _table(rows, ("a", "b"), seed)
    return Planted(X, ((X["a"] ^ X["b"]).to_numpy() ^ flipped).astype(np.int64), ("a", "b"), None)


def planted_conjunction(rows: int, seed: int) -> Planted:
    """The label is whether `a` and `b` hold and `c` does not."""
    columns = ("a", "b", "c")
    X, flipped = _table(rows, columns, seed)
    rule = Rule(Atom(name, "==", name != "c") for name in columns)
    return Planted(X, (rule.covers(X) ^ flipped).astype(np.int64), columns, rule)
