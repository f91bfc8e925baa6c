import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from sklearn import ensemble
from sklearn.linear_model import LogisticRegression

import selor
from selor.backbones.ensemble.trees import Trees
from selor.backbones.interface import Attributions, logit_drops_of
from selor.rules.rule import Rule
from tests.fixtures.customers import uncitable
from workflow.lib.evaluation.faithfulness import cites_main_driver, turned_predictions

BACKBONES = {"auto": "auto", "estimator": LogisticRegression(), "network": "mlp"}


def falls_of(model, X):
    """A frame of the backbone's logit drops, with a column for each word or column."""
    backbone = model.model_.chooser.backbone
    logit_drops = backbone.attribute(model.model_.read(X)).logit_drops.toarray()
    return pd.DataFrame(logit_drops, columns=[word or column for column, word in backbone.sources])


def log_odds(model, X):
    return logit(model.model_.chooser.backbone.predict(model.model_.read(X))[:, 1])


@pytest.fixture(scope="module")
def loans():
    """Income decides most, and sex tips the cases near the line."""
    rng, n = np.random.default_rng(0), 1200
    X = pd.DataFrame({"income": rng.normal(size=n).round(2), "sex": rng.choice([*"fm"], n)})
    X["noise"] = rng.random(n)
    score = 3 * X["income"] + 1.5 * (X["sex"] == "m") + rng.logistic(0, 0.3, n)
    return X[:1000], score[:1000].to_numpy(), X[1000:].reset_index(drop=True)


@pytest.fixture(scope="module", params=BACKBONES)
def lender(request, loans):
    return selor.SelorClassifier(backbone=BACKBONES[request.param]).fit(loans[0], loans[1] > 0.75)


@pytest.mark.parametrize("forest", [False, True])
def test_a_trees_change_is_the_mean_over_every_training_cell(forest):
    rng = np.random.default_rng(0)
    ranks = rng.integers(0, 12, (150, 3)).astype(np.float32)
    ranks[rng.random(150) < 0.2, 0] = np.nan
    y = np.digitize(np.nan_to_num(ranks[:, 0], nan=20) + ranks[:, 1] * (ranks[:, 2] > 5), [6, 13])
    if forest:
        trees = Trees.of_forest(ensemble.RandomForestClassifier(3, random_state=0).fit(ranks, y))
    else:
        boosting = ensemble.HistGradientBoostingClassifier(max_iter=3, min_samples_leaf=3)
        trees = Trees.of_boosting([(boosting.fit(ranks, y), np.arange(ranks.shape[1]))], 3)
    owners = np.array([[0, -1], [1, -1], [2, -1]])
    outputs, changes = trees.with_shares(ranks).changes(ranks[:70], owners)
    np.testing.assert_allclose(outputs, trees.predict(ranks[:70]), atol=1e-12)
    for column in range(3):
        changed = np.repeat(ranks[:70], 150, axis=0)
        changed[:, column] = np.tile(ranks[:, column], 70)
        means = trees.predict(changed).reshape(70, 150, 3).mean(axis=1)
        np.testing.assert_allclose(changes[:, column], means - outputs, atol=1e-9)


def test_a_words_fall_is_that_of_putting_an_unknown_word_in_its_place():
    rng = np.random.default_rng(0)
    words = ["good", "bad", "not", "food", "staff", "view"]
    texts = [" ".join(rng.choice(words, 4)) for _ in range(300)]
    y = [text.count("good") + rng.logistic(0, 0.5) > text.count("bad") for text in texts]
    model, text = selor.SelorClassifier().fit(texts, y), "good food not bad staff good"
    logit_drops, odds = falls_of(model, [text]).iloc[0], log_odds(model, [text])[0]
    for gone in ("good", "bad", "not", "staff", "not bad"):
        rest = " ".join("unheard" if word in gone.split() else word for word in text.split())
        expected = np.sign(odds) * (odds - log_odds(model, [rest])[0])
        assert logit_drops[gone] == pytest.approx(expected, abs=1e-4)
    assert logit_drops["view"] == 0


def test_an_estimators_fall_is_that_of_its_usual_cells():
    X = pd.DataFrame({"plan": ["a", "a", "a", "b"] * 40, "pet": np.repeat([*"xy"], 80)})
    y = (X["plan"] == "b") ^ (np.arange(160) % 13 == 0)
    model = selor.SelorClassifier(backbone=LogisticRegression()).fit(X, y)
    a, b = log_odds(model, X[2:4])
    assert falls_of(model, X[2:4])["plan"].tolist() == pytest.approx(
        [(b - a) / 4, (b - a) * 3 / 4], abs=1e-2
    )


def test_a_decision_turns_where_another_class_overtakes_it():
    scores = np.array([[3.0, 2, 0]] * 3)
    logit_drops = logit_drops_of(np.array([[-0.5, 0, 0], [0, 0, 4], [1, 0, 0]]), scores)
    assert logit_drops.tolist() == [0.5, 2, -1]
    found = Attributions.of(scores, scores, [(np.arange(3), np.zeros(3, int), logit_drops)], 1)
    assert found.turns.tolist() == [False, True, False]


def test_attributions_do_not_depend_on_the_batch(lender, loans):
    new = loans[2]
    together = falls_of(lender, new)
    assert together.abs().mean().sort_values().index.tolist() == ["noise", "sex", "income"]
    np.testing.assert_allclose(falls_of(lender, new[::-1])[::-1], together, atol=2e-9)
    np.testing.assert_allclose(falls_of(lender, new[77:78]), together[77:78], atol=2e-9)


def test_rules_cite_their_driver_and_a_cell_that_turns_is_named(lender, loans):
    X, _, new = loans

    def rules(rows):
        return [e.rule for e in lender.explain(rows)]

    def uncited(rows):
        return [e.uncited for e in lender.explain(rows)]

    assert cites_main_driver(lender.predict_proba, rules, new[:60], X, donors=20).mean() > 0.9
    turned = turned_predictions(lender.predict_proba, rules, new, X, uncited)
    assert (turned["column"] == "sex").sum() >= 8
    assert turned["named"].mean() > 0.95
    assert np.mean([not names for names in uncited(new)]) > 0.7
    for e in lender.explain(new):
        assert not {atom.column for atom in e.rule.atoms} & set(e.uncited)


def test_a_column_whose_atoms_are_banned_still_shows_where_it_decided(lender):
    rows = pd.DataFrame({"income": np.linspace(-1, 2.5, 351), "sex": "m", "noise": 0.5})
    first = (log_odds(lender, rows) > 0).argmax()  # the poorest man whom the backbone accepts
    close, clear = explanations = uncitable(lender, "sex").explain(rows.iloc[[first, -1]])
    assert ("sex" in close.uncited, clear.uncited) == (True, ())
    assert str(close).endswith(f"; also decided by {', '.join(close.uncited)}")
    assert "decided" not in str(clear)
    assert explanations.to_frame(index=False)["uncited"].tolist() == [", ".join(close.uncited), ""]
    assert list(explanations[:1]) == [close]


def test_a_value_names_what_moved_it_far_and_the_strongest_first():
    X = pd.DataFrame(np.random.default_rng(0).random((400, 3)) < 0.5, columns=[*"abc"])
    model = selor.SelorRegressor().fit(X, 0.2 * X["a"] + 3 * X["b"] + 4 * X["c"])
    explanations = uncitable(model, "a", "b", "c").explain(X[:20])
    assert {(e.rule, e.uncited) for e in explanations} == {(Rule(), ("c", "b"))}


def test_a_rule_cites_what_the_backbone_reads_and_not_its_twin(fit):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"twin": rng.random(400) < 0.5})
    X["read"] = X["twin"]
    y = X["twin"].to_numpy() ^ (rng.random(400) < 0.1)
    backbone = fit(X[["read"]], y).chooser.backbone

    def cited(**settings):
        explanations = fit(X, y, fitted=backbone, **settings).explain(X)
        return {atom.column for e in explanations for atom in e.rule.atoms}

    assert cited() == {"read"}
    assert cited(driver_penalty=0, idle_penalty=0) == {"twin"}
