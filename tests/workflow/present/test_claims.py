from collections import Counter
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from workflow.lib.present.claims import Claim
from workflow.lib.present.intervals import Estimate, difference, jackknife_error, ratio

BETTER, SAME = Claim("better", "gap", low=0), Claim("same", "gap", low=-1, high=1)
TRIALS = 300


@pytest.mark.parametrize(
    ("low", "high", "verdict"),
    [
        (-0.5, 0.9, "holds"),
        (0.5, 1.5, "inconclusive"),
        (-2, 2, "inconclusive"),
        (np.nan, np.nan, "inconclusive"),
        (1, 3, "differs"),
        (-3, -1.1, "differs"),
    ],
)
def test_a_verdict_takes_the_whole_interval(low, high, verdict):
    assert SAME.verdict(Estimate(0.6, low=low, high=high)) == verdict


def test_no_value_is_not_run_and_one_seed_is_inconclusive():
    assert BETTER.verdict(Estimate()) == "not run"
    assert BETTER.verdict(difference(pd.Series([99.0]), pd.Series([50.0]))) == "inconclusive"


def test_an_interval_is_cut_to_possible_values_and_a_missing_one_stays_missing():
    assert Estimate(11, 9, -26, 48).within(0, 100) == Estimate(11, 9, 0, 48)
    assert Estimate(56, 10, 11, 101).within(0, 100) == Estimate(56, 10, 11, 100)
    assert BETTER.verdict(Estimate(50).within(0, 100)) == "inconclusive"


def test_runs_that_share_seeds_are_paired():
    changed, main = pd.Series([80, 71, 90.5], [0, 1, 2]), pd.Series([90, 79, 70, 5], [2, 0, 1, 3])
    found = difference(changed, main)
    expected = stats.ttest_rel(changed, [79, 70, 90]).confidence_interval()
    assert (found.low, found.high) == pytest.approx(expected)


def test_one_seed_is_set_against_all_main_runs():
    main = pd.Series([76.0, 80, 81])
    found = difference(pd.Series([80.0]), main)
    expected = stats.ttest_ind([80.0], main).confidence_interval()
    assert (found.value, found.low, found.high) == pytest.approx((1, *expected))


def test_all_seeds_are_set_against_a_single_main_run():
    changed = pd.Series([76.0, 80, 81])
    found = difference(changed, pd.Series([80.0]))
    expected = stats.ttest_ind(changed, [80.0]).confidence_interval()
    assert (found.value, found.low, found.high) == pytest.approx((-1, *expected))


def simulated(gap, changed_seeds, main_seeds):
    """Scores with a standard deviation of one point, and a known gap."""
    rng = np.random.default_rng(0)
    for _ in range(TRIALS):
        changed, main = (pd.Series(rng.normal(80, 1, n)) for n in (changed_seeds, main_seeds))
        yield difference(changed + gap, main)


@pytest.mark.parametrize("seeds", [(1, 3), (3, 3), (5, 5)])
def test_noise_gives_a_verdict_one_time_in_twenty(seeds):
    verdicts = Counter(map(BETTER.verdict, simulated(0, *seeds)))
    assert 0.92 < verdicts["inconclusive"] / TRIALS < 0.98


@pytest.mark.parametrize(
    ("gap", "right", "wrong"), [(4, "holds", "differs"), (-4, "differs", "holds")]
)
def test_a_real_gap_is_found(gap, right, wrong):
    verdicts = Counter(map(BETTER.verdict, simulated(gap, 5, 5)))
    assert verdicts[right] > 0.95 * TRIALS and not verdicts[wrong]


def test_the_error_of_pairs_is_that_of_their_seeds():
    own = pd.Series([1.0, 4, 2, 9])
    pairs = pd.Series({(a, b): (own[a] + own[b]) / 2 for a, b in combinations(range(4), 2)})
    assert jackknife_error(pairs) == pytest.approx(own.sem())
    assert np.isnan(jackknife_error(pairs[:1]))


def test_a_ratio_by_hand():
    found = ratio(np.array([100.0, 2]), np.array([3, 0.08]), 4, "timings")
    assert (found.value, found.high) == pytest.approx((50, 50 * np.exp(3.18245 * 0.05)), rel=1e-5)
