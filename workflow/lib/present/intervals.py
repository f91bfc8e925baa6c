"""95% intervals from Student's t."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy import stats


@dataclass(frozen=True)
class Estimate:
    """Without an error, as from one seed alone, the interval's ends are NaN."""

    value: float = math.nan
    error: float = math.nan  # the standard error
    low: float = math.nan
    high: float = math.nan
    over: str = ""  # what was repeated to find the error

    def within(self, least: float, most: float) -> Self:
        """With the interval cut to the values that the measure can take."""
        low, high = np.clip([self.low, self.high], least, most).tolist()
        return replace(self, low=low, high=high)


def around(value: float, error: float, repeats: float, over: str) -> Estimate:
    if repeats < 2 or math.isnan(error):
        return Estimate(value)
    reach = stats.t.ppf(0.975, repeats - 1) * error
    return Estimate(value, error, value - reach, value + reach, over)


def mean_of(values: pd.Series, over: str = "seeds") -> Estimate:
    return around(values.mean(), values.std() / math.sqrt(len(values)), len(values), over)


def over_rows_and_seeds(means: pd.Series, errors: pd.Series, rows: pd.Series) -> Estimate:
    """From each seed's mean over the same rows, its standard error, and the number of rows.

    The variance over rows is that of one seed, as more seeds bring no new rows. That between the
    seeds is added, with Satterthwaite's degrees of freedom. Both hold the part that differs by row
    and seed at once, so the interval errs on the wide side.
    """
    known = means.notna()
    means, errors, rows = means[known], errors[known], rows[known]
    if means.empty or errors.isna().any():
        return Estimate(means.mean())
    parts = [((errors**2).mean(), rows.min() - 1)]
    if len(means) > 1:
        parts.append((means.var() / len(means), len(means) - 1))
    variance = sum(part for part, _ in parts)
    freedom = variance**2 / sum(part**2 / own for part, own in parts) if variance else 1
    over = "rows and seeds" if len(means) > 1 else "rows"
    return around(means.mean(), math.sqrt(variance), freedom + 1, over)


def difference(changed: pd.Series, main: pd.Series) -> Estimate:
    """The mean of `changed` less that of `main`. Both are indexed by seed.

    The seeds that they share are paired. A single run has no spread of its own, so it is taken
    to vary as the other side's runs do, and is set against their mean.
    """
    if (len(changed) == 1) == (len(main) == 1):
        return mean_of((changed - main).dropna())
    several = max(changed, main, key=len).dropna()
    error = several.std() * math.sqrt(1 + 1 / len(several))
    over = "the main runs' seeds" if len(main) > 1 else "seeds"
    return around(changed.mean() - main.mean(), error, len(several), over)


def jackknife_error(pairs: pd.Series) -> float:
    """The standard error of a mean over pairs of seeds, which are not independent.

    The index holds each pair's two seeds. Each seed is left out in turn, which takes three.
    """
    seeds = {seed for pair in pairs.index for seed in pair}
    without = [pairs[[seed not in pair for pair in pairs.index]].mean() for seed in seeds]
    return math.sqrt((len(seeds) - 1) * np.var(without))


def ratio(means: np.ndarray, errors: np.ndarray, repeats: int, over: str) -> Estimate:
    """The first of two independent, positive means over the second, judged on a log scale."""
    value = means[0] / means[1]
    log = around(math.log(value), math.hypot(*errors / means), repeats, over)
    return Estimate(value, value * log.error, math.exp(log.low), math.exp(log.high), log.over)
