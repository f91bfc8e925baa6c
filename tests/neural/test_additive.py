"""Additive SELOR: its weights, its decisions and what it shows."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import f1_score, log_loss

import selor
from selor.columns.schema import Schema
from selor.data.rows import Rows
from selor.neural.weights import Calibration, atom_weights, implications
from selor.rules.connectives import And
from selor.rules.counts import TrainingCounts
from selor.rules.pool import Pool
from selor.rules.task import Classification, Regression
from tests.fixtures.customers import customers, fitted, training_rows

NEW, NEW_LABELS, _ = customers(300, seed=1)
FLAGS = pd.DataFrame(np.random.default_rng(0).random((600, 3)) < 0.3, columns=list("abc"))


def counted(X, y, task, atoms):
    pool = Pool(selor.Rule.parse(atom).atoms[0] for atom in atoms)
    return TrainingCounts.of(Rows(X, Schema.infer(X, [])), task.encode(y), task, pool, And())


def weights_of(counts, min_support=1):
    return atom_weights(counts, implications(counts.matrix), min_support)[1:]


def test_two_classes_get_the_weights_of_a_logistic_regression_on_log_ratios():
    y = np.random.default_rng(1).random(600) < 0.05 + FLAGS @ [0.35, 0.3, 0.3]
    share, truth = y.mean(), FLAGS.to_numpy()
    positives, negatives = truth[y].sum(axis=0), truth[~y].sum(axis=0)
    ratios = np.log((positives + 20 * share) / (negatives + 20 * (1 - share))) - logit(share)
    # scikit-learn cannot hold the intercept fixed, so the reference is Newton's method.
    features, factors = truth * ratios, np.zeros(3)
    for _ in range(20):
        p = 1 / (1 + np.exp(-logit(share) - features @ factors))
        curvature = features.T * (p * (1 - p)) @ features + 10 * np.eye(3)
        factors -= np.linalg.solve(curvature, features.T @ (p - y) + 10 * factors)
    assert (factors > 0).all()
    weights = weights_of(counted(FLAGS, y, Classification.of(y), [f"{c} == True" for c in "abc"]))
    np.testing.assert_allclose(weights[:, 1] - weights[:, 0], factors * ratios, rtol=1e-3)
    np.testing.assert_allclose(weights.sum(axis=1), 0, atol=1e-12)


def test_amounts_get_the_weights_of_a_ridge_regression():
    y = FLAGS @ [3.0, -2.0, 1.0] + np.random.default_rng(1).normal(size=600)
    task, truth = Regression.of(y), FLAGS.to_numpy()
    evidence = task.encode(y) @ truth / (truth.sum(axis=0) + 20)
    ridge = Ridge(10, fit_intercept=False, positive=True).fit(truth * evidence, task.encode(y))
    weights = weights_of(counted(FLAGS, y, task, [f"{c} == True" for c in "abc"]))
    np.testing.assert_allclose(weights[:, 0], ridge.coef_ * evidence, rtol=1e-2)


def test_an_atom_takes_the_weight_of_wider_bounds_but_not_of_other_columns():
    X = pd.DataFrame({"age": np.arange(600) / 10})
    X["id_card"] = X["age"] < 1  # implies both bounds on these rows, by chance
    y = np.random.default_rng(0).random(600) < np.where(X["age"] < 30, 0.8, 0.2)
    atoms = ["age < 30", "age < 15", "id_card == True"]
    counts = counted(X, y, Classification.of(y), atoms)
    implied = implications(counts.matrix).toarray()[1:, 1:]
    assert implied.tolist() == [[True, False, False], [True, True, False], [True, True, True]]
    wide, narrow, by_chance = weights_of(counts)[:, 1]
    assert narrow >= wide > 5 * by_chance
    assert not weights_of(counts, min_support=11)[2].any()


@pytest.mark.parametrize("seed", range(5))
def test_calibration_changes_no_decision_and_fits_as_well_as_platt_scaling(seed):
    rng = np.random.default_rng(seed)
    sums = rng.normal(size=600)
    y = rng.random(600) < 1 / (1 + np.exp(-3 * sums))
    weights = np.column_stack([-sums, sums]) / 2
    counts = counted(FLAGS, y, Classification.of(y), ["a == True"])
    calibration = Calibration(1, [0, 0], [0, 0]).fitted(weights, np.eye(2)[1 * y], counts)
    stated = calibration.consequents(weights, counts)
    assert (stated.argmax(axis=1) == (sums > 0)).all()
    platt = LogisticRegression().fit(sums[:, None], y).predict_proba(sums[:, None])
    assert log_loss(y, stated) < log_loss(y, platt) + 0.01


def test_the_shown_weights_add_up_to_the_log_odds_of_each_class():
    explanations = [e for e in fitted("additive").explain(NEW) if e.rule.atoms]
    assert all(len(e.weights) == len(e.rule.atoms) for e in explanations)
    rests = pd.Series([logit(e.probability) - sum(e.weights) for e in explanations])
    by_class = rests.groupby([e.prediction for e in explanations])
    assert len(by_class) == 2 and (by_class.max() - by_class.min() < 1e-6).all()
    assert len({e.weights for e in explanations}) > 3


def test_the_shown_weights_add_up_to_the_amount_and_the_amounts_to_the_total():
    model, (X, y) = fitted("additive_regression"), training_rows("additive_regression")
    low, high = np.quantile(model.predict(NEW), [0, 1])  # a limit may have cut these two
    between = [e for e in model.explain(NEW) if e.rule.atoms and low < e.prediction < high]
    assert len(between) > 100 and np.ptp([e.prediction - sum(e.weights) for e in between]) < 1e-6
    assert model.predict(X).sum() == pytest.approx(y.sum(), rel=1e-6)
    assert model.score(*customers(300, seed=1)[::2]) > 0.35


def test_no_cited_atom_speaks_against_its_own_counts():
    X, y = training_rows("additive")
    for entry in fitted("additive").rule_book_:
        for atom, weight in zip(entry.rule.atoms, entry.weights, strict=True):
            rate = np.mean(y[selor.Rule([atom]).covers(X)] == entry.prediction)
            # The weights leave out a tenth of the rows, which can turn a slight lean.
            assert weight != 0 and np.sign(weight) * (rate - entry.base_rate) > -0.05


def test_a_row_without_a_known_word_gets_the_class_shares():
    texts, y = ["great food", "awful food", "great view", "great staff"] * 10, [1, 0, 1, 1] * 10
    model = selor.SelorClassifier(consequent="additive").fit(texts, y)
    known, unknown = model.explain(["awful service", "zebra"])
    assert (str(known.rule), known.prediction) == ("awful", 0)
    assert str(known).startswith("awful => 0 (weight +")
    assert str(unknown) == "always => 1 (probability 0.75; 30 of 40 training rows)"
    assert model.explain(["zebra"]).to_frame()["weights"].tolist() == [()]
    assert "weights" in model.explain([]).to_frame()


def risky(rows, seed):
    """A class of one row in twelve, which is the likelier one only where two flags meet."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.random((rows, 6)) < 0.25, columns=list("abcdef"))
    return X, rng.random(rows) < 0.02 + 0.2 * X["a"] + 0.55 * (X["a"] & X["b"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("params", "flagged"),
    [({}, "a & b"), ({"threshold": {True: 0.1}}, "a"), ({"class_weight": "balanced"}, "a")],
)
def test_a_rare_class_is_found_and_its_probabilities_stay_frequencies(params, flagged):
    model = selor.SelorClassifier(consequent="additive", **params).fit(*risky(3000, 0))
    X, y = risky(3000, 1)
    assert f1_score(X.eval(flagged), model.predict(X)) > 0.95
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), abs=0.04)
    cited = {atom.column for e in model.explain(X[model.predict(X)]) for atom in e.rule.atoms}
    assert cited <= {"a", "b"}


@pytest.mark.slow
def test_each_of_many_classes_is_told_by_its_word_without_filler():
    rng = np.random.default_rng(0)
    topics, fillers = [f"topic{letter}" for letter in "abcdefgh"], list("pqrstuvw")
    y = rng.choice(topics, 800)
    texts = [" ".join([topic, *(f"word{f}" for f in rng.choice(fillers, 3))]) for topic in y]
    model = selor.SelorClassifier(consequent="additive").fit(texts[:600], y[:600])
    explanations = model.explain(texts[600:])
    assert [str(e.rule) for e in explanations] == [e.prediction for e in explanations] == [*y[600:]]


@pytest.mark.slow
@pytest.mark.parametrize("fine_tune", [True, False])
def test_an_encoder_is_its_backbone_too(fine_tune, tiny_encoder, tmp_path):
    texts, y = ["good food", "bad food"] * 20, [1, 0] * 20
    params = {"consequent": "additive", "backbone": tiny_encoder, "fine_tune": fine_tune}
    model = selor.SelorClassifier(**params).fit(texts, y)
    model.save(tmp_path)
    assert list(selor.load(tmp_path).explain(texts)) == list(model.explain(texts))
    assert {str(entry.rule) for entry in model.rule_book_} == {"always", "good", "bad"}


@pytest.mark.slow
def test_the_answer_is_not_passed_through_an_atom_that_means_nothing(caplog):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(600, 3)).round(2), columns=list("abc"))
    model = selor.SelorClassifier(consequent="additive").fit(X, (X["a"] > 0) ^ (X["b"] > 0))
    assert {str(e.rule) for e in model.explain(X)} == {"always"}
    assert 'every rule is "always"' in caplog.text


@pytest.mark.slow
def test_amounts_stay_possible_and_intervals_survive_a_ban():
    def claims(seed):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame(rng.random((1000, 2)) < 0.4, columns=["young", "fast"])
        return X, X["young"] * X["fast"] * 1000 + rng.uniform(0, 50, 1000)

    model, (X, y) = selor.SelorRegressor(consequent="additive").fit(*claims(0)), claims(1)
    assert model.predict(X).min() > 0
    for each in (model, model.without("young")):
        intervals = each.explain(X).to_frame(interval=0.9)
        assert y.between(intervals["low"], intervals["high"]).mean() > 0.8


@pytest.mark.slow
def test_a_raised_risk_shows_although_the_rare_class_is_never_predicted():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"age": rng.integers(20, 70, 3000), "noise": rng.normal(size=3000)})
    y = rng.random(3000) < np.where(X["age"] >= 65, 0.17, 0.003)
    model = selor.SelorClassifier(consequent="additive").fit(X, y)
    assert model.predict_proba(X[X["age"] >= 65])[:, 1].mean() == pytest.approx(0.17, abs=0.07)


@pytest.mark.slow
def test_many_weak_words_in_few_texts_still_make_rules():
    rng = np.random.default_rng(0)
    words = np.array([a + b + c for a in "bdfgk" for b in "aeiou" for c in "lmnprstxz"])
    y, leanings = rng.integers(0, 2, 1400), np.arange(len(words)) % 2
    chances = (np.where(leanings == label, 2.5, 1) for label in y)
    texts = [" ".join(rng.choice(words, 6, p=each / each.sum())) for each in chances]
    model = selor.SelorClassifier(consequent="additive").fit(texts[:400], y[:400])
    assert model.score(texts[400:], y[400:]) > 0.62
