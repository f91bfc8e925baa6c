"""How alike the explanations of several trainings are (C.6)."""

from collections.abc import Sequence
from itertools import combinations, repeat
from math import comb

import numpy as np
import pandas as pd

from selor.rules.rule import Rule

MEASURES = ["atoms_shared", "rules_identical", "atoms_by_chance", "rules_by_chance"]


def _compare(first: Rule, second: Rule, candidates: int | None) -> list[float]:
    a, b = len(first.atoms), len(second.atoms)
    if not a + b:
        return [np.nan] * len(MEASURES)
    found = [2 * len(set(first.atoms) & set(second.atoms)) / (a + b), first == second]
    if candidates is None:
        return [*found, np.nan, np.nan]
    return [*found, 2 * a * b / candidates / (a + b), (a == b) / comb(candidates, a)]


def stability(
    runs: Sequence[Sequence[Rule]], candidates: Sequence[int] | None = None
) -> pd.DataFrame:
    """The `MEASURES` for each pair of runs over the same rows, indexed by the two runs' places.

    A row's share is the number of atoms in both its rules, over the mean length of the two. Chance
    is what rules of the same lengths would share, if drawn from the row's `candidates` true atoms.
    Two empty rules agree on nothing, so those rows are left out, and their share is `both_empty`.
    """
    records = {}
    for pair in combinations(range(len(runs)), 2):
        rows = zip(runs[pair[0]], runs[pair[1]], candidates or repeat(None), strict=False)
        found = pd.DataFrame([_compare(*row) for row in rows], columns=MEASURES, dtype=float)
        records[pair] = {**found.mean(), "both_empty": found["atoms_shared"].isna().mean()}
    return pd.DataFrame.from_dict(records, orient="index")
