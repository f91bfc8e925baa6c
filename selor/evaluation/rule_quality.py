"""Any method's explanations, read as rules and checked on other rows."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from selor.data.rows import Rows
from selor.logic.connectives import CONNECTIVES
from selor.logic.matrix import TrueMatrix
from selor.logic.pool import NULL, Pool
from selor.logic.rule import Rule


def check_rules(
    rules: Sequence[Rule], predictions: np.ndarray, rows: Rows, labels: np.ndarray
) -> pd.DataFrame:
    """Recount `rules[i]`, the explanation of row `i`, on the other rows.

    `coverage` is the share of the others that it covers, and `precision` the share of those whose
    label is `predictions[i]`; NaN if there are none. The row itself would flatter narrow rules.
    """
    pool = Pool(atom for rule in rules for atom in rule.atoms)
    ordered = any(rule.connective == "ordered_and" for rule in rules)
    matrix = TrueMatrix.of(pool, rows, keep_order=ordered)
    records = []
    for row, (rule, prediction) in enumerate(zip(rules, predictions, strict=True)):
        numbers = np.array([[pool.numbers[atom] for atom in rule.atoms] or [NULL]])
        bits = CONNECTIVES[rule.connective].cover(matrix, numbers)
        covered = np.unpackbits(bits.view(np.uint8), bitorder="little")[: len(rows)].astype(bool)
        holds, covered[row] = covered[row], False
        others = int(covered.sum())
        precision = np.mean(labels[covered] == prediction) if others else np.nan
        records.append((len(rule.atoms), holds, others / max(1, len(rows) - 1), precision))
    return pd.DataFrame(records, columns=["length", "holds", "coverage", "precision"])
