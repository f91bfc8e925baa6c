"""How alike the explanations of several trainings are (C.6)."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from selor.logic.rule import Rule


def _shared(first: Rule, second: Rule) -> float:
    atoms = len(first.atoms) + len(second.atoms)
    return 2 * len(set(first.atoms) & set(second.atoms)) / atoms if atoms else 1.0


def stability(runs: Sequence[Sequence[Rule]]) -> pd.DataFrame:
    """For each pair of runs over the same rows: `atoms_shared` and `rules_identical`.

    A row's share is the number of atoms in both its rules, over the mean length of the two.
    """
    pairs = [list(zip(first, second, strict=True)) for first, second in combinations(runs, 2)]
    return pd.DataFrame(
        {
            "atoms_shared": [np.mean([_shared(a, b) for a, b in rows]) for rows in pairs],
            "rules_identical": [np.mean([a == b for a, b in rows]) for rows in pairs],
        }
    )
