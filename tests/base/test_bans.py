"""What is banned or excluded decides nothing, unless the model is frozen."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import selor
from selor.backbones.ensemble.trees import Trees
from tests.fixtures.recount import assert_book_recounts, assert_keeps_to_its_book

BACKBONES = {"auto": "auto", "mlp": "mlp", "bag": "bag", "scikit-learn": LogisticRegression()}
FILLERS = ["food", "staff", "room", "price", "view", "night"]


def applicants(rows=400, seed=0):
    """Each column counts, and so do the word "rude" and the phrases "red flag" and "top mark"."""
    rng = np.random.default_rng(seed)
    sex, income = rng.choice(["f", "m"], rows), rng.integers(20, 80, rows)
    rude, flag, top = rng.random((3, rows)) < 0.35
    # The words of the phrases also occur apart, where they say nothing.
    starts = np.where(top, "top mark", "mark food top")
    ends = np.char.add(np.where(flag, " red flag", ""), np.where(rude, " rude", ""))
    notes = [
        f"{start} {rng.choice(FILLERS)} flag {rng.choice(FILLERS)} red {rng.choice(FILLERS)}{end}"
        for start, end in zip(starts, ends, strict=True)
    ]
    merit = 2.0 * (sex == "m") + (income - 50) / 15 - 2 * rude - 2 * flag + 2 * top - 0.3
    X = pd.DataFrame({"sex": sex, "income": income, "note": notes})
    return X, np.where(merit + rng.normal(0, 0.3, rows) > 0, "yes", "no")


@cache
def fitted(backbone):
    model = selor.SelorClassifier(backbone=BACKBONES[backbone], text_columns=["note"])
    return model.fit(*applicants())


NEW = applicants(60, seed=1)[0]
OTHERWISE = {
    "sex": NEW.assign(sex=NEW["sex"].map({"f": "m", "m": "f"})),
    "income": NEW.assign(income=100 - NEW["income"]),
    "note": NEW.assign(note=NEW["note"].to_numpy()[::-1]),
    "rude": NEW.assign(note=NEW["note"].str.replace(" rude", "")),
    "red flag": NEW.assign(note=NEW["note"].str.replace(" red flag", "")),
}


def answers(model, X):
    return model.explain(X, contrast=hasattr(model, "classes_")).to_frame()


@pytest.mark.parametrize("name", OTHERWISE)
@pytest.mark.parametrize("backbone", BACKBONES)
def test_a_banned_column_word_or_phrase_changes_no_answer(backbone, name):
    model, changed = fitted(backbone), OTHERWISE[name]
    assert (model.predict(NEW) != model.predict(changed)).any()
    banned = model.without(name)
    pd.testing.assert_frame_equal(answers(banned, NEW), answers(banned, changed))
    assert not any(name in explanation.uncited for explanation in banned.explain(NEW))
    assert len(set(banned.predict(NEW))) == 2


@pytest.mark.parametrize("backbone", BACKBONES)
def test_bans_add_up_survive_saving_and_leave_the_first_model_alone(backbone, tmp_path):
    model, before = fitted(backbone), answers(fitted(backbone), NEW)
    model.without("sex").without("red flag").save(tmp_path / "model")
    changed = OTHERWISE["red flag"].assign(sex=OTHERWISE["sex"]["sex"])
    pd.testing.assert_frame_equal(
        answers(selor.load(tmp_path / "model"), changed),
        answers(model.without(["red flag", "sex"]), NEW),
    )
    pd.testing.assert_frame_equal(answers(model, NEW), before)


@pytest.mark.parametrize("backbone", BACKBONES)
def test_a_model_with_every_column_banned_says_always(backbone):
    explanations = fitted(backbone).without(list(NEW)).explain(NEW)
    assert {(str(e.rule), e.uncited) for e in explanations} == {("always", ())}


def test_a_banned_column_changes_no_amount():
    X, _ = applicants()
    model = selor.SelorRegressor(exclude="note").fit(X, X["income"] + 30.0 * (X["sex"] == "m"))
    banned = model.without("sex")
    pd.testing.assert_frame_equal(answers(banned, NEW), answers(banned, OTHERWISE["sex"]))
    assert np.abs(banned.predict(NEW) - (NEW["income"] + 15)).mean() < 4


def test_a_banned_column_does_not_decide_together_with_another():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((500, 3)).round(2), columns=["a", "b", "c"])
    model = selor.SelorClassifier().fit(X, ((X["a"] < 0.5) != (X["b"] < 0.5)) | (X["c"] > 0.8))
    assert model.model_.chooser.backbone.cells.crossings
    banned = model.without("a")
    pd.testing.assert_frame_equal(answers(banned, X), answers(banned, X.assign(a=1 - X["a"])))


@pytest.fixture(scope="module")
def frozen():
    columns = make_column_transformer(
        (OneHotEncoder(), ["sex"]),
        (CountVectorizer(ngram_range=(1, 2)), "note"),
        remainder="passthrough",
    )
    X, y = applicants()
    own = make_pipeline(columns, LogisticRegression(solver="liblinear")).fit(X, y)
    return own, selor.SelorClassifier(backbone=FrozenEstimator(own), text_columns="note").fit(X, y)


@pytest.mark.parametrize("name", OTHERWISE)
def test_a_frozen_model_still_reads_what_is_banned_and_uncited_says_so(frozen, name):
    own, model = frozen
    banned = model.without(name)
    is_read = [name in NEW or name in note for note in NEW["note"]]
    explanations = banned.explain(NEW)
    assert [name in explanation.uncited for explanation in explanations] == is_read
    assert not any(name in (a.column, a.value) for e in explanations for a in e.rule.atoms)
    assert banned.agreement(NEW) == np.mean(banned.predict(NEW) == own.predict(NEW))


def test_an_excluded_phrase_changes_neither_the_fit_nor_an_answer():
    X, y = applicants()
    cut = X["note"].str.replace(" red flag", "")
    first, second = (
        selor.SelorClassifier(text_columns="note", exclude="red flag").fit(rows, y)
        for rows in (X, X.assign(note=cut.where(X.index % 2 == 0, cut + " red flag")))
    )
    for model in (first, second):
        pd.testing.assert_frame_equal(answers(model, OTHERWISE["red flag"]), answers(first, NEW))


@pytest.mark.parametrize("name", ["rude", "red flag"])
def test_excluding_a_word_or_phrase_keeps_the_other_phrases(name):
    rng = np.random.default_rng(0)
    parts = ["top mark", "mark top", "view"], FILLERS, FILLERS, ["rude", "red flag", "red"]
    X = pd.DataFrame({"note": [" ".join(map(rng.choice, parts)) for _ in range(300)]})
    y = X["note"].str.contains("top mark")
    model = selor.SelorClassifier(text_columns="note", exclude=name).fit(X, y)
    assert [atom.value for atom in model.explain(X[y])[0].rule.atoms] == ["top mark"]
    assert not any(name in str(entry.rule) for entry in model.rule_book_)
    assert_book_recounts(model, X, y)
    assert_keeps_to_its_book(model, NEW)


def _mean_below(trees, node, row, banned):
    column, left, right, missing = trees.splits[node]
    if column < 0:
        outputs, stored = np.zeros(len(trees.start)), slice(*trees.offsets[node : node + 2])
        outputs[trees.outputs[stored]] = trees.values[stored]
        return outputs
    if column in banned:
        on_left, on_right = (_mean_below(trees, child, row, banned) for child in (left, right))
        return trees.shares[node] * on_left + (1 - trees.shares[node]) * on_right
    child = left if row[column] <= trees.thresholds[node] else right
    return _mean_below(trees, missing if np.isnan(row[column]) else child, row, banned)


@pytest.fixture(scope="module", params=["forest", "boosting"])
def grown(request):
    rng = np.random.default_rng(0)
    ranks = rng.integers(8, size=(200, 3)).astype(np.float32)
    y = (ranks[:, 0] * ranks[:, 1] + ranks[:, 2]) // 12 % 3
    ranks[rng.random(ranks.shape) < 0.1] = np.nan
    if request.param == "forest":
        trees = Trees.of_forest(
            RandomForestClassifier(3, max_depth=6, random_state=0).fit(ranks, y)
        )
    else:
        model = HistGradientBoostingRegressor(max_iter=4, min_samples_leaf=5).fit(ranks, y)
        trees = Trees.of_boosting([(model, np.arange(3))], 4)
    return trees.with_shares(ranks), ranks


@pytest.mark.parametrize("banned", [[], [0], [2], [0, 1], [0, 1, 2]])
def test_averaged_trees_give_what_a_plain_recursion_gives(grown, banned):
    trees, ranks = grown
    averaged = trees.averaged_over(np.array(banned, int))
    expected = [
        trees.start + sum(_mean_below(trees, root, row, banned) for root in trees.roots)
        for row in ranks[:40]
    ]
    assert averaged.predict(ranks[:40]) == pytest.approx(np.array(expected), abs=1e-5)
    assert not np.isin(averaged.splits[:, 0], banned).any()


def test_averaged_trees_give_the_mean_over_the_training_cells_and_attribute_it(grown):
    trees, ranks = grown

    def mean_over(trees, column):
        swapped = np.repeat(ranks[:20], len(ranks), axis=0)
        swapped[:, column] = np.tile(ranks[:, column], 20)
        return trees.predict(swapped).reshape(20, len(ranks), -1).mean(axis=1)

    averaged = trees.averaged_over(np.array([0]))
    outputs, changes = averaged.changes(ranks[:20], np.array([[0, -1], [1, -1], [2, -1]]))
    assert outputs == pytest.approx(mean_over(trees, 0), abs=1e-5)
    for column in range(3):
        assert outputs + changes[:, column] == pytest.approx(mean_over(averaged, column), abs=1e-5)


def test_a_word_excluded_from_a_frozen_model_still_decides_and_is_named():
    texts = [
        f"{word} {filler} day" for word in ("great", "plain", "awful") for filler in FILLERS
    ] * 8
    y = ["great" in text for text in texts]
    mine = make_pipeline(CountVectorizer(), LogisticRegression()).fit(texts, y)
    model = selor.SelorClassifier(backbone=FrozenEstimator(mine), exclude=["great"]).fit(texts, y)
    assert model.agreement(texts) == np.mean(model.predict(texts) == mine.predict(texts))
    assert ["great" in e.uncited for e in model.without("great").explain(texts)] == y
    assert not any("great" in str(entry.rule) for entry in model.rule_book_)
