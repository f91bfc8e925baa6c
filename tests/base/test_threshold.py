"""With a threshold, every part of an answer follows it, and probabilities stay the counted ones."""

import pickle

import duckdb
import numpy as np
import pandas as pd
import pytest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression

import selor
from selor.rules.task import Classification, counted_consequents
from tests.fixtures.customers import uncitable

BAD = {"bad": 0.25}


@pytest.fixture(scope="module")
def loans():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"debt": rng.random(3000), "income": rng.random(3000)})
    risk = 1 / (1 + np.exp(2 - 3 * X["debt"] + 3 * X["income"]))
    return X, np.where(rng.random(3000) < risk, "bad", "good")


def backbones(X, y):
    frozen = FrozenEstimator(LogisticRegression().fit(X, y))
    return {"auto": "auto", "fitted": LogisticRegression(), "frozen": frozen, "mlp": "mlp"}


@pytest.mark.parametrize("kind", ["auto", "fitted", "frozen", "mlp", "list"])
def test_a_threshold_decides_and_leaves_the_counts_plain(loans, kind, tmp_path):
    X, y = loans
    if kind == "list":
        model = selor.RuleListClassifier(threshold=BAD).fit(X, y)
    else:
        model = selor.SelorClassifier(backbone=backbones(X, y)[kind], threshold=BAD).fit(X, y)
        assert model.agreement(X) > 0.97
    risks, found = model.predict_proba(X)[:, 0], model.explain(X, contrast=True)
    declined = model.predict(X) == "bad"
    assert (declined == (risks >= 0.25)).all() and (declined & (risks < 0.5)).mean() > 0.1
    assert [e.prediction == "bad" for e in found] == declined.tolist()
    assert risks.tolist() == [(e.class_counts["bad"] + 0.5) / (e.support + 1) for e in found]
    assert all(e.contrast is None or e.contrast.prediction != e.prediction for e in found)
    first = found[int(np.flatnonzero(declined & (risks < 0.5))[0])]
    assert f"=> bad (probability {first.probability:.2f}, threshold 0.25;" in str(first)
    assert model.summary(X)["cited_for_bad"].max() <= declined.mean()
    table = model.rules(X, y, unseen=True)
    assert (table.chosen * table.chosen_precision).sum() == pytest.approx(
        len(y) * model.score(X, y)
    )
    model.save(tmp_path / "model")
    loaded = selor.load(tmp_path / "model")
    assert loaded.threshold == BAD and (loaded.predict(X) == model.predict(X)).all()


def test_uncited_names_what_would_cross_the_threshold(loans):
    X, y = loans
    mine = LogisticRegression().fit(X, y)
    model = selor.SelorClassifier(backbone=FrozenEstimator(mine), threshold=BAD).fit(X, y)
    named = [("income" in e.uncited) for e in uncitable(model, "income").explain(X)]
    before, after = (mine.predict_proba(own)[:, 0] >= 0.25 for own in (X, X.assign(income=0.5)))
    assert np.mean(named == (before != after)) > 0.98 and np.mean(named) > 0.1


def test_sql_follows_the_threshold(loans):
    X, y = loans
    model = selor.RuleListClassifier(threshold=BAD).fit(X, y)
    query = f"SELECT {model.to_sql()}, {model.to_sql(probability_of='bad')} FROM X"
    labels, risks = zip(*duckdb.connect().register("X", X).sql(query).fetchall(), strict=True)
    assert list(labels) == model.predict(X).tolist()
    np.testing.assert_allclose(risks, model.predict_proba(X)[:, 0])


@pytest.mark.parametrize("own", [0, 1])
def test_a_probability_at_the_threshold_is_decided_for_its_class(own):
    task = Classification(["a", "b"], threshold=[own, 0.25])
    shares = counted_consequents(np.array([[100, 301], [100, 302]])[:, :: 1 - 2 * own], task)
    assert shares[0, own] == 0.25
    assert task.decide(shares).tolist() == (shares * task.threshold_factors).argmax(axis=1).tolist()
    assert task.decide(shares).tolist() == [own, 1 - own]


@pytest.mark.parametrize(
    ("threshold", "message"),
    [
        (0.25, "names one class"),
        ({"bad": 0.2, "good": 0.8}, "names one class"),
        ({"Bad": 0.2}, "classes of y are"),
        ({"bad": 25}, "between 0 and 1"),
        ({"bad": np.nan}, "between 0 and 1"),
    ],
)
def test_a_bad_threshold_is_refused(loans, threshold, message):
    with pytest.raises(selor.InputError, match=message):
        selor.SelorClassifier(threshold=threshold).fit(*loans)


def test_three_classes_have_no_threshold(loans):
    with pytest.raises(selor.InputError, match="y has 3"):
        selor.RuleListClassifier(threshold={0: 0.2}).fit(loans[0], np.arange(3000) % 3)


def test_an_interval_holds_new_targets_and_is_narrow(loans):
    X = loans[0]
    y = 200_000 * X["income"] + np.random.default_rng(1).normal(0, 9000, len(X)).round()
    found = selor.SelorRegressor().fit(X[:2000], y[:2000]).explain(X[2000:])
    low, high = np.array([e.interval(0.9) for e in found]).T
    assert np.mean((low <= y[2000:]) & (y[2000:] <= high)) > 0.88
    assert np.median(high - low) < y.std()
    with pytest.raises(selor.InputError, match="between 0 and 1"):
        found[0].interval(90)
    with pytest.raises(selor.InputError, match="pickled"):
        pickle.loads(pickle.dumps(found[0])).interval()


@pytest.mark.parametrize(
    ("amount", "spread", "printed"),
    [
        (194_812.3, 52_345.0, "194,800 (spread 52,300; 9 training rows)"),
        (1_000_003.21, 2.04, "1,000,003.2 (spread 2; 9 training rows)"),
        (0.000012341, 0.0, "0.00001234 (spread 0; 9 training rows)"),
        (-0.0001, 5.0, "0 (spread 5; 9 training rows)"),
        (3.0, np.nan, "3 (9 training rows)"),
    ],
)
def test_an_amount_is_printed_as_one(amount, spread, printed):
    found = selor.Explanation(selor.Rule(), amount, 9, spread=spread)
    assert str(found) == f"always => {printed}"


def test_a_new_threshold_on_a_fitted_model_gets_a_notice(caplog):
    model = selor.ScorecardClassifier().set_params(threshold=BAD)
    model.fit(pd.DataFrame({"x": [0, 1] * 30}), ["good", "bad"] * 30).set_params(threshold=BAD)
    assert "old threshold" not in caplog.text
    model.set_params(threshold={"bad": 0.9})
    assert "old threshold until you fit it again" in caplog.text
