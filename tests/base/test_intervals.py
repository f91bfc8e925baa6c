"""Intervals hold their level, or are refused."""

from functools import cache
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.frozen import FrozenEstimator

import selor
from selor.base.intervals import ConformalIntervals, spreads_without
from selor.errors import InputError
from selor.rules.task import Regression


def bounds(intervals, level, spread=0.0):
    """The interval of a rule that predicts 100, for a target whose standard deviation is 10."""
    explanations = SimpleNamespace(
        counts=SimpleNamespace(task=Regression(100.0, 10.0)),
        sums=np.array([[1, 0, spread**2]]),
        predictions=np.array([100.0]),
    )
    return np.concatenate(intervals.bounds(explanations, level)).tolist()


@pytest.mark.parametrize(
    ("level", "expected"),
    # Of 19 errors, the k-th from each end enclose a new one with a chance of 1 - 2k / 20.
    # The outermost error, 13, is kept to one digit, as 20.
    [(0.9, [50, 300]), (0.7, [70, 210]), (0.5, [90, 190]), (0.1, [130, 150]), (0.55, [70, 210])],
)
def test_the_ends_are_the_errors_at_the_conformal_ranks(level, expected):
    errors = np.random.default_rng(0).permutation(np.arange(-5.0, 14))
    assert bounds(ConformalIntervals.of(errors), level) == pytest.approx(expected)


def test_an_interval_widens_with_the_spread_of_its_rule():
    # The floor is half of the root mean square error, 3, so a spread of 4 gives a scale of 5.
    intervals = ConformalIntervals.of(np.array([-2.0, 2, 10]), np.full(3, 4.0))
    assert bounds(intervals, 0.5, spread=4) == pytest.approx([80, 200])
    assert bounds(intervals, 0.5, spread=0) == pytest.approx([88, 160])


@pytest.mark.parametrize("rows", [19, 20, 57, 400, 3001])
@pytest.mark.parametrize("level", [0.5, 0.8, 0.9])
def test_an_interval_encloses_enough_ranks_and_hardly_more(rows, level):
    errors = np.random.default_rng(rows).standard_t(3, rows)
    low, high = bounds(ConformalIntervals.of(errors), level)
    gaps = ((100 + 10 * errors >= low) & (100 + 10 * errors <= high)).sum() - 1
    assert level - 1e-9 <= gaps / (rows + 1) <= level + 4 / rows + 0.01


@pytest.mark.parametrize(("level", "needed"), [(0.5, 3), (0.8, 9), (0.9, 19), (0.99, 199)])
def test_a_level_is_refused_with_one_row_too_few(level, needed):
    bounds(ConformalIntervals.of(np.arange(needed, dtype=float)), level)
    for rows in (0, needed - 1):
        with pytest.raises(InputError, match=f"needs {needed} held-out rows.* had {rows}\\."):
            bounds(ConformalIntervals.of(np.arange(rows, dtype=float)), level)


def test_a_held_out_row_is_left_out_of_the_spread_of_its_rule():
    targets = np.array([1.0, 2, 4, 9])
    sums = np.tile([4, targets.sum(), targets @ targets], (4, 1))
    expected = [np.delete(targets, row).std() for row in range(4)]
    assert spreads_without(sums, targets) == pytest.approx(expected)


def houses(rows, seed):
    """Prices with skewed noise, which grows with the size."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"size": rng.uniform(30, 200, rows).round(), "age": rng.random(rows).round(2)})
    X["garden"] = rng.random(rows) < 0.4
    return X, (2 * X["size"] + 60 * X["garden"]) * rng.lognormal(0, 0.2, rows)


@cache
def fitted(kind):
    X, y = houses(1500, 0)
    if kind == "frozen":  # it has learnt each row by heart
        backbone = FrozenEstimator(ExtraTreesRegressor(8, random_state=0).fit(X, y))
        return selor.SelorRegressor(backbone=backbone).fit(X, y)
    if kind == "scikit-learn":
        return selor.SelorRegressor(backbone=ExtraTreesRegressor(8, random_state=0)).fit(X, y)
    return selor.SelorRegressor(consequent=kind, max_length=2 if kind == "neural" else 4).fit(X, y)


@pytest.mark.parametrize("level", [0.5, 0.8, 0.9])
@pytest.mark.parametrize(
    "kind", ["counted", "frozen", "scikit-learn", pytest.param("neural", marks=pytest.mark.slow)]
)
def test_intervals_cover_their_share_of_new_rows(kind, level):
    X, y = houses(2000, 1)
    frame = fitted(kind).explain(X).to_frame(interval=level)
    # A network holds out few rows, so its share varies by two of their standard errors.
    held_out = fitted(kind).model_.intervals.n_rows
    tolerance = max(0.04, 2 * np.sqrt(level * (1 - level) / held_out))
    assert y.between(frame["low"], frame["high"]).mean() == pytest.approx(level, abs=tolerance)


def test_a_batch_has_the_intervals_of_its_rows_and_a_higher_level_encloses_a_lower():
    explanations = fitted("counted").explain(houses(30, 1)[0])
    narrow, wide = (explanations.to_frame(interval=level) for level in (0.5, 0.9))
    assert list(wide)[:3] == ["prediction", "low", "high"]
    assert [e.interval() for e in explanations] == list(zip(wide["low"], wide["high"], strict=True))
    assert ((wide["low"] < narrow["low"]) & (narrow["high"] < wide["high"])).all()
    assert explanations[:0].to_frame(interval=0.9).empty


def test_sixty_rows_support_ninety_percent_but_not_ninety_nine():
    X, y = houses(60, 0)
    explanation = selor.SelorRegressor().fit(X, y).explain(X)[0]
    assert explanation.interval(0.9)
    with pytest.raises(InputError, match=r"99% needs 199 held-out rows.*Ask for 96% at most"):
        explanation.interval(0.99)
    assert explanation.interval(0.96)


@pytest.mark.parametrize("level", [0, 1, 90, -0.5, np.nan, "0.9"])
def test_a_level_that_is_no_share_is_refused(level):
    with pytest.raises(InputError, match="between 0 and 1"):
        fitted("counted").explain(houses(2, 1)[0]).to_frame(interval=level)


@pytest.mark.parametrize(
    "kind", [selor.SelorRegressor, selor.RuleListRegressor, selor.ScorecardRegressor]
)
def test_an_interval_of_mostly_zero_claims_starts_at_zero(kind):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"age": rng.integers(18, 80, 1000)})
    claims = (rng.random(1000) < 0.2) * rng.gamma(2, 1000, 1000)
    explained = kind().fit(X, claims).explain(X)
    for level in (0.5, 0.9):
        ends = explained.to_frame(interval=level)
        assert (ends["low"] == 0).all()
        assert (ends["high"] >= 0).all()
