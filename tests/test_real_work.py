"""Rare classes, a model that the user has fitted, repeated rows, and many-valued categories."""

import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import selor
from selor import InputError, SelorClassifier
from selor.backbones.networks.fitting import divide
from selor.data.holding_out import duplicate_groups
from selor.rules.informative import explained_share, value_sums

pytestmark = pytest.mark.slow

RNG = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "debt": RNG.normal(size=1500).round(2),
        "kids": RNG.integers(0, 4, 1500),
        "plan": pd.Categorical(RNG.choice(["z", "m", "a"], 1500), ["z", "m", "a"]),
        "late": RNG.random(1500) < 0.3,
    }
)
RISK = 1.5 * X.debt + (X.plan == "m") + X.late + RNG.logistic(size=1500)
RARE, EVEN = np.where(RISK > 5, "bad", "good"), np.where(RISK > 0.6, "bad", "good")


def pipeline(last):
    encoder = make_column_transformer((OneHotEncoder(), ["plan"]), remainder="passthrough")
    return make_pipeline(encoder, last)


@pytest.fixture(scope="module")
def balanced():
    return SelorClassifier(class_weight="balanced").fit(X, RARE)


def test_weights_decide_but_the_counts_stay_plain(balanced):
    assert balanced_accuracy_score(RARE, balanced.predict(X)) > 0.78
    totals = pd.Series(RARE).value_counts()
    for e in {e.rule: e for e in balanced.explain(X)}.values():
        counts = pd.Series(RARE[e.rule.covers(X)]).value_counts().reindex(totals.index).fillna(0)
        assert e.class_counts == counts.to_dict()
        assert e.prediction == (counts / totals).idxmax()
        assert e.rate == counts[e.prediction] / counts.sum() >= e.base_rate
        assert e.base_rate == totals[e.prediction] / len(X)
        assert f"({e.rate:.1%} against {e.base_rate:.1%} overall; " in str(e)
    weighted = balanced.predict_proba(X) / totals[balanced.classes_].to_numpy()
    assert (balanced.classes_[weighted.argmax(1)] == balanced.predict(X)).all()
    for e in balanced.explain(X[:50], contrast=True):
        assert e.contrast is None or e.contrast.prediction != e.prediction


def test_weights_by_label_reach_another_backbone_and_survive_saving(tmp_path):
    y, weights = (RARE == "bad").astype(int), {1: 30}
    model = SelorClassifier(backbone=LogisticRegression(), class_weight=weights).fit(X, y)
    assert model.predict(X[y == 1]).mean() > 0.7
    model.save(tmp_path)
    loaded = selor.load(tmp_path)
    assert loaded.class_weight == weights
    assert loaded.explain(X).to_frame().equals(model.explain(X).to_frame())
    assert list(loaded.explain(X).to_frame())[4:6] == ["rate", "base_rate"]


@pytest.mark.parametrize(
    ("params", "cause"),
    [
        ({"class_weight": "balance"}, "'balanced'"),
        ({"class_weight": {"Bad": 2}}, "classes of y are"),
        ({"class_weight": {"bad": 0}}, "above 0"),
        ({"class_weight": "balanced", "consequent": "neural"}, "consequent='counted'"),
        ({"backbone": FrozenEstimator(LogisticRegression())}, "not fitted"),
        ({"backbone": FrozenEstimator(LinearRegression().fit([[0]], [0]))}, "a classifier"),
    ],
)
def test_mistakes_are_named(params, cause):
    with pytest.raises(InputError, match=cause):
        SelorClassifier(**params).fit(X[["debt"]], RARE)


def test_a_frame_keeps_x_s_index(balanced):
    shuffled = X[:40].sample(frac=1, random_state=0)
    found = balanced.explain(shuffled)
    with warnings.catch_warnings(action="error"):
        joined = shuffled.join(found.to_frame())
    assert joined.prediction.tolist() == balanced.predict(shuffled).tolist()
    assert found[5:8].to_frame().index.equals(shuffled.index[5:8])
    assert balanced.explain(X[:40])[5:8].to_frame().index.tolist() == [5, 6, 7]
    assert balanced.explain(X.iloc[7]).to_frame().index.tolist() == [7]
    assert balanced.explain(X.iloc[7].to_dict()).to_frame().index.tolist() == [0]
    assert found.to_frame(index=False).index.tolist() == list(range(40))


@pytest.mark.parametrize(
    "model",
    [
        pipeline(LogisticRegression()),
        HistGradientBoostingClassifier(max_iter=10),
        FixedThresholdClassifier(pipeline(LogisticRegression()), threshold=0.6),
    ],
    ids=["pipeline", "categories", "threshold"],
)
def test_a_frozen_model_is_explained_as_it_is(model, monkeypatch):
    theirs = model.fit(X[:300], EVEN[:300]).predict(X[:300])
    monkeypatch.setattr(type(model), "fit", None)
    given = X[X.columns[::-1]].assign(id=range(len(X)))
    ours = SelorClassifier(backbone=FrozenEstimator(model), exclude="id").fit(given, EVEN)
    assert ours.agreement(X[:300].astype(str)) == (ours.predict(X[:300]) == theirs).mean() > 0.97


def test_a_frozen_model_is_saved_and_checked(tmp_path, caplog):
    model = pipeline(LogisticRegression(class_weight="balanced")).fit(X, RARE)
    ours = SelorClassifier(backbone=FrozenEstimator(model)).fit(X, RARE)
    assert (
        ours.agreement(X[:300]) == (ours.predict(X[:300]) == model.predict(X[:300])).mean() > 0.97
    )
    assert "they take class_weight=" in caplog.text
    ours.set_params(class_weight={"bad": 1}).fit(X, RARE)
    assert ours.agreement(X[:300]) == (ours.predict(X[:300]) == model.predict(X[:300])).mean() < 0.9
    assert "try another class_weight" in caplog.text
    ours.set_params(class_weight="balanced").fit(X, RARE).save(tmp_path)
    assert selor.load(tmp_path).agreement(X[:300]) == ours.agreement(X[:300]) > 0.97
    with pytest.raises(InputError, match="classes are"):
        ours.fit(X, RARE == "bad")
    with pytest.raises(InputError, match="reads the column 'kids'"):
        ours.fit(X.drop(columns="kids"), RARE)


def test_frozen_models_of_texts_arrays_and_amounts():
    texts, labels = ["great food", "awful food", "great staff", "awful staff"] * 20, [1, 0] * 40
    model = make_pipeline(CountVectorizer(), LogisticRegression()).fit(texts, labels)
    ours = SelorClassifier(backbone=FrozenEstimator(model)).fit(texts, labels)
    assert str(ours.explain(["awful view"])[0].rule) == "awful"
    cells = X[["debt", "kids"]].to_numpy()[:300]
    model = LinearRegression().fit(cells, 10 * cells[:, 1])
    with warnings.catch_warnings(action="error"):
        ours = selor.SelorRegressor(backbone=FrozenEstimator(model)).fit(cells, 10 * cells[:, 1])
        assert ours.predict([[0, 3]]) == pytest.approx(30)


def test_a_fitted_backbone_that_will_be_refitted_gets_a_notice(caplog):
    SelorClassifier(backbone=(model := LogisticRegression())).fit(X[:99], EVEN[:99])
    assert "FrozenEstimator" not in caplog.text
    SelorClassifier(backbone=model.fit([[0], [1]], [0, 1])).fit(X[:99], EVEN[:99])
    assert "FrozenEstimator(model)" in caplog.text


def test_repeated_noise_gets_no_rules(caplog):
    rng = np.random.default_rng(1)
    noise, coins = pd.DataFrame(rng.normal(size=(300, 6))), rng.random(100) < 0.5
    model = SelorClassifier().fit(pd.concat([noise[:100]] * 5), np.tile(coins, 5))
    assert {str(e.rule) for e in model.explain(noise[100:])} == {"always"}
    assert "400 of the 500 rows repeat" in caplog.text


def test_copies_are_told_from_cases_that_happen_to_be_alike():
    rng, rows = np.random.default_rng(0), np.arange(2000)
    shop = rng.integers(0, 200, 2000)
    shops = pd.DataFrame({"shop": shop.astype(str), "name": (shop + 7).astype(str)})
    coarse = pd.DataFrame(rng.integers(0, 4, (2000, 3)))
    for frame, y in [
        (shops[["shop"]], shop % 2),
        (shops, rows % 2),
        (coarse, coarse[0].to_numpy()),
    ]:
        assert duplicate_groups(frame, y).tolist() == rows.tolist()
    for frame in (pd.DataFrame(rng.integers(0, 9, (400, 8))), pd.DataFrame(rng.random(400))):
        firsts = duplicate_groups(pd.concat([frame] * 5), rows % 2)
        assert firsts.tolist() == (rows % 400).tolist()
    training, validation = divide(rows % 2, 0, firsts)
    assert (len(training), len(validation)) == (1800, 200)
    assert set(firsts[training]).isdisjoint(firsts[validation])


def test_a_category_of_many_values_is_learned(tmp_path):
    rng = np.random.default_rng(0)
    shop, good = rng.integers(0, 400, 5600), rng.random(400) < 0.5
    shops = pd.DataFrame({"shop": [f"s{n}" for n in shop], "noise": rng.normal(size=5600)})
    y = good[shop] ^ (rng.random(5600) < 0.1)
    SelorClassifier().fit(shops[:5000], y[:5000]).save(tmp_path)
    assert selor.load(tmp_path).score(shops[5000:], good[shop[5000:]]) > 0.97


@pytest.mark.parametrize("rate", [0.5, 0.02])
def test_many_values_of_noise_tell_nothing(rate):
    rng = np.random.default_rng(0)
    for values in (40, 300, 2000) * 5:
        cells = pd.Series(rng.integers(0, values, 3000), dtype="category")
        assert explained_share(value_sums(cells, (rng.random(3000) < rate).astype(int), 2)) == 0
        assert explained_share(value_sums(cells, rng.normal(size=3000), 1)) == 0


def test_a_word_is_not_counted_as_the_column_of_its_name():
    rng = np.random.default_rng(0)
    words = rng.choice(["price", "view"], 200)
    notes = [f"we spoke of the {word} on day {day}" for day, word in enumerate(words)]
    rows = pd.DataFrame({"price": rng.normal(size=200), "note": notes})
    cited = selor.SelorClassifier().fit(rows, words == "price").summary(rows)["cited"]
    assert (cited["price"], cited['"price"']) == (0, np.mean(words == "price"))


def test_a_number_among_texts_is_named():
    with pytest.raises(InputError, match="holds 404 at position 2"):
        SelorClassifier().fit(["down", None, 404, "up"], [0, 1, 0, 1])


def test_a_clear_signal_in_a_few_rare_rows_is_not_called_chance():
    rng = np.random.default_rng(6)  # the trees gain under 6 nats on this sample
    rows = pd.DataFrame(rng.normal(size=(4000, 6)), columns=list("abcdef"))
    y = rng.random(4000) < np.where(rows["a"] > 1.3, 0.1, 0.004)
    model = SelorClassifier(class_weight="balanced").fit(rows[:2000], y[:2000])
    assert np.mean(model.predict(rows[2000:]) == (rows["a"][2000:] > 1.3)) > 0.95
