"""Sample frequent rules of each length, balanced by class, to pretrain the estimator (B.4)."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import pandas as pd

from selor.rules import kernels
from selor.rules.counts import TrainingCounts
from selor.rules.pool import NULL

log = logging.getLogger(__name__)

_PARENTS_PER_RULE = 4  # rules kept to be extended, for each rule wanted
_TRIES_PER_RULE = 100  # candidates counted, for each rule wanted; this bounds the work
_MIN_TRIES = 200_000
_CELLS_AT_ONCE = 2**22


@dataclass(frozen=True)
class SamplingSettings:
    rules: int = 10_000  # for each length; the paper's A'
    min_df: int | Literal["auto"] = "auto"
    max_coverage: float = 0.95
    held_out: float = 0.1  # further rules, as a share of `rules`, that test the estimator


@dataclass(frozen=True)
class RuleSample:
    """Distinct rules with their exact sums."""

    rules: np.ndarray  # (rules, max_length) atom indices, padded with NULL
    sums: np.ndarray
    held_out: np.ndarray  # (rules,) Booleans

    @property
    def lengths(self) -> np.ndarray:
        return (self.rules != NULL).sum(axis=1)

    def to_frame(self) -> pd.DataFrame:
        atoms = pd.DataFrame(self.rules).add_prefix("atom_")
        return atoms.join(pd.DataFrame(self.sums).add_prefix("sum_")).assign(held_out=self.held_out)

    @classmethod
    def from_frame(cls, frame: pd.DataFrame) -> Self:
        atoms, sums = (frame.filter(like=prefix).to_numpy().copy() for prefix in ("atom_", "sum_"))
        return cls(atoms, sums, frame["held_out"].to_numpy())


def choose_min_df(atom_supports: np.ndarray, rows: int) -> int:
    """Return the minimum support: the paper's 200, or less for few rows or rare atoms."""
    return int(max(3, min(200, rows / 200, np.median(atom_supports) / 2)))


def _extensions(
    parents: np.ndarray, partners: np.ndarray, ordered: bool, tries: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Yield chunks of distinct rules one atom longer: all that can be frequent, or some `tries`."""
    chunks = np.array_split(parents, 1 + len(parents) * len(partners) // _CELLS_AT_ONCE)

    def allowed(chunk: np.ndarray) -> np.ndarray:  # (parents, atoms)
        mask = partners[chunk].all(axis=1)
        # Ascending indices give each unordered rule a single parent, and so a single chance.
        return mask if ordered else mask & (np.arange(len(partners)) > chunk[:, -1:])

    share = tries / max(tries, sum(int(allowed(chunk).sum()) for chunk in chunks))
    for chunk in chunks:
        cells = np.flatnonzero(allowed(chunk))
        parent, atom = np.divmod(cells[rng.random(len(cells)) < share], len(partners))
        yield np.column_stack([chunk[parent], atom])


def _balanced(sides: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """Draw `size` random indices, taking from each side (class) in turn while it has any left."""
    shuffled = rng.permutation(len(sides))
    turns = pd.Series(sides[shuffled]).groupby(sides[shuffled]).cumcount().to_numpy()
    return shuffled[np.argsort(turns, kind="stable")[:size]]


def sample_rules(
    counts: TrainingCounts, max_length: int, settings: SamplingSettings, seed: int
) -> RuleSample:
    """Return all rules of at most one atom, and a sample of frequent rules of each other length."""
    task, connective = counts.task, counts.connective
    singles = np.arange(len(counts.pool))[:, None]
    single_sums = counts.sums(singles)
    by_length = [(singles, single_sums, np.zeros(len(singles), dtype=bool))]

    min_df = settings.min_df
    if min_df == "auto":
        min_df = choose_min_df(task.support(single_sums), len(counts))
    min_shared = min_df if connective.narrows else 0
    partners = kernels.find_partners(counts.matrix.bits, min_shared, connective.ordered)
    n_wanted = round(settings.rules * (1 + settings.held_out))
    tries = max(_MIN_TRIES, _TRIES_PER_RULE * settings.rules)

    parents, scarce = singles[1:], []
    for length in range(2, max_length + 1):
        rng = np.random.default_rng([seed, length])
        batches = []
        for candidates in _extensions(parents, partners, connective.ordered, tries, rng):
            for chunk in np.array_split(candidates, 1 + len(candidates) // 50_000):
                sums = counts.sums(chunk)
                support = task.support(sums)
                narrow = support <= settings.max_coverage * len(counts)
                # A rule that covers too much is worth extending only where that narrows it.
                frequent = (support >= min_df) & (narrow | connective.narrows)
                batches.append((chunk[frequent], task.sides(sums[frequent]), narrow[frequent]))
        rules, sides, narrow = map(np.concatenate, zip(*batches, strict=True))
        parents = rules[_balanced(sides, _PARENTS_PER_RULE * n_wanted, rng)]
        drawn = rules[narrow][_balanced(sides[narrow], n_wanted, rng)]
        if len(drawn) < n_wanted:
            scarce.append(f"{len(drawn):,} of length {length}")
        n_training = round(len(drawn) * settings.rules / n_wanted)
        by_length.append((drawn, counts.sums(drawn), rng.permutation(len(drawn)) >= n_training))
    if scarce:
        log.warning(
            f"Found fewer than {n_wanted:,} rules that cover at least {min_df} rows, and took them "
            f"all: {', '.join(scarce)}. A lower min_df gives more."
        )

    padded = [(np.pad(r, ((0, 0), (0, max_length - r.shape[1]))), s, h) for r, s, h in by_length]
    return RuleSample(*map(np.concatenate, zip(*padded, strict=True)))
