"""Probabilities are frequencies, and amounts add up."""

import numpy as np
import pandas as pd
import pytest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier

import selor
from selor.counted.calibration import fit_sharpness
from selor.counted.model import sharpened
from selor.rules.task import Classification
from tests.fixtures.recount import Recount

TWO = Classification([0, 1])


def loans(rows, seed):
    """About one in twelve defaults."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 2)).round(1), columns=["debt", "delay"])
    chance = 1 / (1 + np.exp(3 - 1.2 * X["debt"] - 0.6 * X["delay"]))
    return X, (rng.random(rows) < chance).to_numpy(int)


@pytest.mark.parametrize(
    "settings", [{"class_weight": "balanced"}, {"class_weight": {1: 9}}, {"threshold": {1: 0.1}}]
)
def test_class_weights_and_thresholds_change_the_decision_but_not_the_frequency(settings):
    (X, y), (new, truth) = loans(2000, 0), loans(4000, 1)
    model = selor.SelorClassifier(**settings).fit(X, y)
    stated, flagged = model.predict_proba(new)[:, 1], model.predict(new) == 1
    assert flagged.mean() > 2 * truth.mean()
    assert stated.mean() == pytest.approx(truth.mean(), abs=0.02)
    assert stated[flagged].mean() == pytest.approx(truth[flagged].mean(), abs=0.05)
    assert stated[flagged].min() > stated[~flagged].max()


def test_a_frozen_model_with_a_low_threshold_is_explained_with_true_frequencies():
    (X, y), (new, truth) = loans(2000, 0), loans(1000, 1)
    own = FixedThresholdClassifier(LogisticRegression(), threshold=0.1).fit(X, y)
    model = selor.SelorClassifier(backbone=FrozenEstimator(own)).fit(X, y)
    assert np.mean(model.predict(new) == own.predict(new)) > 0.95
    assert model.predict_proba(new)[:, 1].mean() == pytest.approx(truth.mean(), abs=0.025)


def test_sharpening_raises_the_odds_to_a_power():
    assert sharpened(np.array([[0.25, 0.75]]), 2, TWO)[0] == pytest.approx([0.1, 0.9])
    # Odds of 1 are four times those at a threshold of 0.2, and become sixteen times those.
    low = Classification([0, 1], threshold=[1, 0.2])
    stated = sharpened(np.array([[0.5, 0.5], [0.8, 0.2]]), 2, low)
    assert stated[:, 1] == pytest.approx([0.8, 0.2])


@pytest.mark.parametrize("sharpness", [0.25, 0.8, 1.7, 4])
@pytest.mark.parametrize(
    "task",
    [
        TWO,
        Classification([0, 1], weights=[0.5, 6.0]),
        Classification([0, 1], threshold=[1, 0.1]),
        Classification([0, 1], threshold=[0, 0.3]),
        Classification([0, 1, 2], weights=[0.5, 1.0, 4.0]),
    ],
)
def test_sharpening_keeps_every_decision(task, sharpness):
    before = np.random.default_rng(0).dirichlet(np.ones(task.n_outputs), 500)
    after = sharpened(before, sharpness, task)
    assert after.sum(axis=1) == pytest.approx(1)
    assert (task.decide(after) == task.decide(before)).all()
    assert task.n_outputs > 2 or (after[:, 1].argsort() == before[:, 1].argsort()).all()


@pytest.mark.parametrize("sharpness", [0.25, 0.8, 1.7, 4])
@pytest.mark.parametrize("cut_off", [0.1, 0.25, 0.3, 0.5, 0.7])
def test_a_probability_right_at_the_threshold_stays_flagged(cut_off, sharpness):
    task = Classification([0, 1], threshold=[1, cut_off])
    assert task.decide(sharpened(np.array([[1 - cut_off, cut_off]]), sharpness, task)) == [1]


@pytest.mark.parametrize("power", [0.5, 1, 2])
@pytest.mark.parametrize("seed", range(3))
def test_the_fitted_sharpness_is_the_power_that_made_the_labels(power, seed):
    rng = np.random.default_rng(seed)
    shares = rng.uniform(0.05, 0.95, 4000)
    chances = shares**power / (shares**power + (1 - shares) ** power)
    sums = np.column_stack([1 - shares, shares]) * 1000
    sharpness = fit_sharpness(sums, (rng.random(4000) < chances).astype(int), TWO)
    assert sharpness == (1 if power == 1 else pytest.approx(power, rel=0.15))


def test_a_gap_on_a_handful_of_rows_is_left_alone():
    assert fit_sharpness(np.tile([20.0, 80.0], (10, 1)), np.ones(10, int), TWO) == 1


def test_a_table_whose_counts_are_frequencies_states_them_as_they_are():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"plan": rng.choice(["a", "b", "c"], 1500)})
    model = selor.SelorClassifier().fit(
        X, rng.random(1500) < X["plan"].map({"a": 0.1, "b": 0.35, "c": 0.8})
    )
    assert model.model_.chooser.sharpness == 1
    for entry in model.rule_book_:
        hits = entry.class_counts[entry.prediction]
        assert entry.probability == pytest.approx((hits + 0.5) / (entry.support + 1))


def test_texts_with_many_weak_words_are_as_often_right_as_is_stated():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=2500)
    sides = np.where(rng.random((2500, 16)) < 0.7, y[:, None], 1 - y[:, None])
    words = np.char.add(
        np.array(["sad", "glad"])[sides], rng.integers(60, size=sides.shape).astype(str)
    )
    texts = [" ".join(text) for text in words]
    model = selor.SelorClassifier().fit(texts[:1500], y[:1500])
    explanations = model.explain(texts[1500:])
    right = np.mean(model.predict(texts[1500:]) == y[1500:])
    assert np.mean([e.probability for e in explanations]) == pytest.approx(right, abs=0.03)
    assert np.mean([e.rate for e in explanations]) < right - 0.03  # the counts stay as they are


@pytest.mark.parametrize("shape", ["claims", pytest.param("costs", marks=pytest.mark.slow)])
def test_skewed_amounts_add_up_to_their_total(shape):
    rng, rows = np.random.default_rng(0), 2000
    X = pd.DataFrame(
        {
            "age": rng.integers(18, 80, rows),
            "power": rng.integers(40, 250, rows),
            "region": rng.choice(list("ABCD"), rows),
        }
    )
    rate = np.exp(0.9 * (X["age"] < 26) + 0.006 * (X["power"] - 140) + 0.4 * (X["region"] == "A"))
    claims = rng.poisson(0.1 * rate) * rng.gamma(2, 1000, rows)
    y = claims if shape == "claims" else 500 * rate * rng.lognormal(0, 1, rows)
    model = selor.SelorRegressor().fit(X, y)
    assert model.predict(X).sum() == pytest.approx(y.sum(), rel=0.05)
    recount = Recount(X)
    for entry in model.rule_book_:  # the total is met by the choice of rules, not by a factor
        assert entry.prediction == pytest.approx(y[recount.covered(entry.rule)].mean(), abs=1e-6)
