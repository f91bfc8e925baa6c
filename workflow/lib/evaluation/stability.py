"""How similar the explanations of several training runs are (the paper's appendix C.6)."""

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
    observed = [2 * len(set(first.atoms) & set(second.atoms)) / (a + b), first == second]
    if candidates is None:
        return [*observed, np.nan, np.nan]
    return [*observed, 2 * a * b / candidates / (a + b), (a == b) / comb(candidates, a)]


def stability(
    runs: Sequence[Sequence[Rule]], candidates: Sequence[int] | None = None
) -> pd.DataFrame:
    """Return the `MEASURES` for each pair of runs on the same rows, indexed by their positions.

    A row's share is the number of atoms in both its rules, over the mean length of the two. Chance
    is what rules of the same lengths would share, if drawn from the row's `candidates` true atoms.
    Rows whose two rules are both empty are left out, and their share is `both_empty`.
    """
    records = {}
    for pair in combinations(range(len(runs)), 2):
        rows = zip(runs[pair[0]], runs[pair[1]], candidates or repeat(None), strict=False)
        rates = pd.DataFrame([_compare(*row) for row in rows], columns=MEASURES, dtype=float)
        records[pair] = {**rates.mean(), "both_empty": rates["atoms_shared"].isna().mean()}
    return pd.DataFrame.from_dict(records, orient="index")
