"""Statistics of ratings. Every table here has one row per item and one column per rater."""

import math
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats


def agreement(answers: pd.DataFrame) -> float:
    """The percentage of items on which two raters agree, averaged over all pairs of raters."""
    pairs = list(combinations(answers.to_numpy().T, 2))
    return 100 * float(np.mean([first == second for first, second in pairs])) if pairs else math.nan


def paired_p_value(marks: pd.DataFrame, reference: pd.DataFrame) -> float:
    """Return the p-value of a two-sided paired t-test, or NaN if the differences do not vary.

    Raters who judge the same item are not independent, so an item counts once, with the sum of its
    marks.
    """
    differences = marks.sum(axis=1) - reference.sum(axis=1)
    if differences.nunique() < 2:
        return math.nan
    return float(stats.ttest_1samp(differences, 0).pvalue)
