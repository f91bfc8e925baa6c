"""The intervals of lists and scorecards, checked on new rows."""

import gc
import pickle
import weakref
from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeRegressor

import selor
from selor import InputError, RuleListRegressor, ScorecardRegressor

KINDS = ["list", "card"]


def claims(rows, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"age": rng.integers(18, 80, rows), "zone": rng.choice(list("abcd"), rows)})
    mean = 500 * (1 + 2 * (X["age"] < 30)) * (1 + (X["zone"] == "a"))
    return X, mean.to_numpy() * rng.lognormal(0, 0.8, rows)


def unfitted(kind):
    if kind == "card":
        return ScorecardRegressor(max_rules=8)
    return RuleListRegressor(max_rules=8, backbone=DecisionTreeRegressor(min_samples_leaf=20))


@cache
def fitted(kind):
    return unfitted(kind).fit(*claims(2000, seed=0))


@pytest.mark.parametrize("kind", KINDS)
def test_intervals_hold_their_level_and_amounts_add_up(kind):
    X, y = claims(20_000, seed=1)
    for level in (0.5, 0.8, 0.9):
        frame = fitted(kind).explain(X).to_frame(interval=level)
        assert ((frame.low <= y) & (y <= frame.high)).mean() == pytest.approx(level, abs=0.04)
    assert frame.prediction.sum() == pytest.approx(y.sum(), rel=0.05)


@pytest.mark.parametrize("kind", KINDS)
def test_intervals_survive_saving_and_pickling(kind, tmp_path):
    model, X = fitted(kind), claims(30, seed=2)[0]
    frame = model.explain(X).to_frame(interval=0.9)
    model.save(tmp_path)
    for copy in (model, selor.load(tmp_path), pickle.loads(pickle.dumps(model))):
        assert [e.interval(0.9) for e in copy.explain(X)] == list(
            zip(frame.low, frame.high, strict=True)
        )


@pytest.mark.parametrize("kind", KINDS)
def test_a_level_needs_enough_rows(kind):
    X, y = claims(60, seed=3)
    first = unfitted(kind).fit(X, y).explain(X)[0]
    assert np.less(*first.interval(0.9))
    with pytest.raises(InputError, match=r"needs 199 held-out rows, but .* had 60"):
        first.interval(0.99)


@pytest.mark.parametrize("kind", KINDS)
def test_a_group_is_held_out_whole(kind):
    """An id gives away its group's target, but tells nothing about a new group's."""
    rng, groups = np.random.default_rng(0), np.arange(400) // 20
    X, y = pd.DataFrame({"id": groups}), rng.normal(size=20)[groups] + rng.normal(0, 0.01, 400)
    model = unfitted(kind).set_params(max_rules=30)
    alone, grouped = (
        model.fit(X, y, groups=given).explain(X).to_frame(interval=0.8).eval("high - low").mean()
        for given in (None, groups)
    )
    assert grouped > 1.5 > 2 * alone


def test_a_single_rule_has_an_interval_only_in_a_list():
    assert np.less(*fitted("list").rules_[0].interval())
    with pytest.raises(InputError, match="single rule"):
        fitted("card").rules_[0].interval()


def test_a_list_does_not_keep_the_rows_that_it_explains(tmp_path):
    fitted("list").save(tmp_path)
    model = selor.load(tmp_path)
    explanations = model.explain(claims(5, seed=4)[0])
    explanations[0].interval()
    rows = weakref.ref(explanations.given)
    del explanations
    gc.collect()
    assert rows() is None
