"""Any method's explanations, read as rules and checked on other rows."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from selor.data.rows import Rows
from selor.rules.connectives import CONNECTIVES
from selor.rules.matrix import TrueMatrix
from selor.rules.pool import NULL, Pool
from selor.rules.rule import Rule


def _covers(rules: Sequence[Rule], rows: Rows) -> Iterator[np.ndarray]:
    """Yield, for each rule, a mask of the rows that it covers."""
    pool = Pool(atom for rule in rules for atom in rule.atoms)
    ordered = any(rule.connective == "ordered_and" for rule in rules)
    matrix = TrueMatrix.of(pool, rows, keep_order=ordered)
    for rule in rules:
        numbers = np.array([[pool.numbers[atom] for atom in rule.atoms] or [NULL]])
        bits = CONNECTIVES[rule.connective].cover(matrix, numbers)
        yield np.unpackbits(bits.view(np.uint8), bitorder="little")[: len(rows)].view(bool)


def supports(rules: Sequence[Rule], rows: Rows) -> np.ndarray:
    """Count the rows that each rule covers."""
    distinct = list(dict.fromkeys(rules))
    counts = dict(zip(distinct, map(np.count_nonzero, _covers(distinct, rows)), strict=True))
    return np.array([counts[rule] for rule in rules])


def check_rules(
    rules: Sequence[Rule], predictions: np.ndarray, rows: Rows, labels: np.ndarray
) -> pd.DataFrame:
    """Recount `rules[i]`, the explanation of row `i`, on the other rows.

    `coverage` is the share of the others that it covers, and `precision` the share of those whose
    label is `predictions[i]`; NaN if there are none. The row itself would flatter narrow rules.
    """
    records, matches = [], {value: labels == value for value in set(predictions)}
    cases = zip(rules, predictions, _covers(rules, rows), strict=True)
    for row, (rule, prediction, covered) in enumerate(cases):
        holds, covered[row] = covered[row], False
        others = np.count_nonzero(covered)
        precision = np.count_nonzero(matches[prediction] & covered) / others if others else np.nan
        records.append((len(rule.atoms), holds, others / max(1, len(rows) - 1), precision))
    return pd.DataFrame(records, columns=["length", "holds", "coverage", "precision"])


def distances(
    rules: Sequence[Rule], probabilities: np.ndarray, predictions: np.ndarray, rows: Rows
) -> np.ndarray:
    """Measure how far row `i` is from the other rows that `rules[i]` covers; NaN if none.

    That is the mean gap between the row's probability of its predicted class and the backbone's
    `predictions` of that class for those rows. Both arrays are (rows, classes). `rules` may be for
    only the first rows.
    """
    gaps = np.full(len(rules), np.nan)
    for row, covered in enumerate(_covers(rules, rows)):
        covered[row], top = False, probabilities[row].argmax()
        if covered.any():
            gaps[row] = np.abs(predictions[covered, top] - probabilities[row, top]).mean()
    return gaps
