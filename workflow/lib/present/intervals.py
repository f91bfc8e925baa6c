"""95% intervals from Student's t."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy import stats


@dataclass(frozen=True)
class Estimate:
    """A value with its interval. Without a standard error, as with one seed, the ends are NaN."""

    value: float = math.nan
    error: float = math.nan  # the standard error
    low: float = math.nan
    high: float = math.nan
    over: str = ""  # what was repeated to find the error

    def within(self, least: float, most: float) -> Self:
        """Clip the interval to the values that the measure can take."""
        low, high = np.clip([self.low, self.high], least, most).tolist()
        return replace(self, low=low, high=high)


def around(value: float, error: float, repeats: float, over: str) -> Estimate:
    if repeats < 2 or math.isnan(error):
        return Estimate(value)
    margin = stats.t.ppf(0.975, repeats - 1) * error
    return Estimate(value, error, value - margin, value + margin, over)


def mean_of(values: pd.Series, over: str = "seeds") -> Estimate:
    return around(values.mean(), values.std() / math.sqrt(len(values)), len(values), over)


def over_rows_and_seeds(means: pd.Series, errors: pd.Series, rows: pd.Series) -> Estimate:
    """Pool each seed's mean over the same rows, given its standard error and number of rows.

    The variance over rows is that of one seed, as more seeds bring no new rows. The variance
    between seeds is added, with Satterthwaite's degrees of freedom. Both include the interaction of
    rows and seeds, so the interval is conservative.
    """
    present = means.notna()
    means, errors, rows = means[present], errors[present], rows[present]
    if means.empty or errors.isna().any():
        return Estimate(means.mean())
    terms = [((errors**2).mean(), rows.min() - 1)]
    if len(means) > 1:
        terms.append((means.var() / len(means), len(means) - 1))
    variance = sum(term for term, _ in terms)
    freedom = variance**2 / sum(term**2 / dof for term, dof in terms) if variance else 1
    over = "rows and seeds" if len(means) > 1 else "rows"
    return around(means.mean(), math.sqrt(variance), freedom + 1, over)


def difference(changed: pd.Series, main: pd.Series) -> Estimate:
    """Estimate the mean of `changed` minus that of `main`. Both are indexed by seed.

    Shared seeds are paired. A single run has no variance, so it is assumed to vary as the other
    side's runs do, and is compared with their mean.
    """
    if (len(changed) == 1) == (len(main) == 1):
        return mean_of((changed - main).dropna())
    several = max(changed, main, key=len).dropna()
    error = several.std() * math.sqrt(1 + 1 / len(several))
    over = "the main runs' seeds" if len(main) > 1 else "seeds"
    return around(changed.mean() - main.mean(), error, len(several), over)


def jackknife_error(pairs: pd.Series) -> float:
    """Return the standard error of a mean over pairs of seeds, which are not independent.

    The index holds each pair's two seeds. Each seed is left out in turn, so three are needed.
    """
    seeds = {seed for pair in pairs.index for seed in pair}
    without = [pairs[[seed not in pair for pair in pairs.index]].mean() for seed in seeds]
    return math.sqrt((len(seeds) - 1) * np.var(without))


def ratio(means: np.ndarray, errors: np.ndarray, repeats: int, over: str) -> Estimate:
    """Estimate the ratio of two independent, positive means, with an interval on a log scale."""
    value = means[0] / means[1]
    log = around(math.log(value), math.hypot(*errors / means), repeats, over)
    return Estimate(value, value * log.error, math.exp(log.low), math.exp(log.high), log.over)
