"""A user's own model gets their cells, and decides the class that is explained."""

import datetime
import os
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

import selor
from tests.fixtures.generated_tables import generated_table

RNG = np.random.default_rng(0)
X = pd.DataFrame({"debt": RNG.uniform(0, 100, 3000).round(), "age": RNG.integers(20, 70, 3000)})
RISKY = (X["debt"] > 80).to_numpy()
RARE = (RNG.random(3000) < np.where(RISKY, 0.2, 0.005)).astype(int)

CELLS = {
    "none": pd.Series([None, "web", "shop"], dtype=object),
    "spaces": pd.Series(["?", " web", "shop "]),
    "dates": pd.Series([datetime.date(2020, month, 1) for month in (1, 2, 3)]),
    "decimals": pd.Series([Decimal(text) for text in ("0.1", "0.2", "0.3")]),
    "long codes": pd.Series([10**18 + 1, 10**18 + 2001, 10**18 + 4001]),
}


@pytest.mark.parametrize("kind", [selor.SelorClassifier, selor.RuleListClassifier])
@pytest.mark.parametrize("name", CELLS)
def test_an_encoder_that_refuses_unknown_cells_meets_none(name, kind, tmp_path):
    rows = X[:150].assign(cell=CELLS[name].take(np.arange(150) % 3).reset_index(drop=True))
    y = np.arange(150) % 3 == 0
    strict = make_column_transformer((OneHotEncoder(), rows.columns[2:]))
    mine = make_pipeline(strict, LogisticRegression()).fit(rows, y)
    model = kind(backbone=FrozenEstimator(mine)).fit(rows, y)
    if name not in ("dates", "decimals"):  # which are no part of scikit-learn
        model.save(tmp_path)
        model = selor.load(tmp_path)
    assert model.predict(rows).tolist() == y.tolist()
    assert model.predict({column: rows[column][0] for column in rows}).tolist() == [True]


@pytest.mark.parametrize(
    "mine",
    [
        FixedThresholdClassifier(DecisionTreeClassifier(max_depth=1), threshold=0.06),
        DecisionTreeClassifier(max_depth=1, class_weight="balanced"),
    ],
)
def test_rows_that_it_flags_are_explained_as_flagged(mine, caplog):
    flagged = mine.fit(X, RARE).predict(X) == 1
    model = selor.SelorClassifier(backbone=FrozenEstimator(mine)).fit(X, RARE)
    assert "they take class_weight=" in caplog.text
    assert 0.1 < flagged.mean() < 0.3
    assert model.predict(X[flagged]).mean() > 0.95
    assert model.agreement(X) == np.mean(model.predict(X) == flagged) > 0.95


def test_the_notice_looks_at_each_class(caplog):
    mine = DecisionTreeClassifier().fit(X, X["debt"] == 50)
    selor.SelorClassifier(backbone=FrozenEstimator(mine), min_support=500).fit(X, X["debt"] == 50)
    assert "of those that it calls" in caplog.text


class Leaning(ClassifierMixin, BaseEstimator):
    """It weighs the rare class, or seems to, by a parameter that no library has."""

    def __init__(self, lean=1, scale_pos_weight=1):
        self.lean, self.scale_pos_weight = lean, scale_pos_weight

    def fit(self, X, y):
        self.tree_ = DecisionTreeClassifier(max_depth=1, class_weight={0: 1, 1: self.lean})
        self.classes_ = self.tree_.fit(X, y).classes_
        return self

    def predict(self, X):
        return self.tree_.predict(X)

    def predict_proba(self, X):
        return self.tree_.predict_proba(X)


@pytest.mark.parametrize("lean", [1, 25, 500])
def test_classes_are_weighed_once_whatever_the_backbone_does(lean):
    model = selor.SelorClassifier(backbone=Leaning(lean), class_weight="balanced").fit(X, RARE)
    assert np.mean(model.predict(X) == RISKY) > 0.95


def test_inside_a_calibrator_it_gets_its_own_columns_unscaled():
    y = np.where(RISKY & (X["age"] < 50), "late", "pays")
    mine = DecisionTreeClassifier().fit(X, y)
    model = selor.SelorClassifier(backbone=CalibratedClassifierCV(FrozenEstimator(mine)))
    shuffled = X[["age", "debt"]].assign(other=1)
    assert model.fit(shuffled, y).score(shuffled, y) > 0.98


class Booster:
    feature_names = ("debt",)

    def __init__(self, answer):
        self.answer = answer

    def predict(self, X):
        (debt,) = np.asarray(X).T
        return self.answer(debt)


def test_a_predict_that_gives_probabilities_is_explained():
    mine = FrozenEstimator(Booster(lambda debt: np.where(debt > 80, 0.9, 0.1)))
    y = np.where(RISKY, "yes", "no")
    assert selor.SelorClassifier(backbone=mine).fit(X, y).score(X, y) == 1


def test_an_output_that_is_no_class_is_blamed_on_the_model():
    mine = FrozenEstimator(Booster(lambda debt: debt + 7.5))
    with pytest.raises(selor.InputError, match=r"frozen Booster predicts \d+\.5, but the classes"):
        selor.SelorClassifier(backbone=mine).fit(X, RARE)


def test_a_regressor_on_another_scale_gets_a_notice(caplog):
    price = np.exp(10 + X["debt"] / 50)
    model = selor.SelorRegressor(backbone=FrozenEstimator(Ridge().fit(X, np.log(price))))
    model.fit(X, np.log(price))
    assert "another scale" not in caplog.text
    model.fit(X, price)
    assert "another scale" in caplog.text


def test_boosting_with_a_category_is_saved(tmp_path):
    rows = X.assign(plan=pd.Categorical(["a", "b"] * 1500))[:300]
    mine = HistGradientBoostingClassifier(max_iter=10).fit(rows, RISKY[:300])
    model = selor.SelorClassifier(backbone=FrozenEstimator(mine)).fit(rows, RISKY[:300])
    model.save(tmp_path)
    assert list(selor.load(tmp_path).explain(rows)) == list(model.explain(rows))


def spelt(frame):
    return frame.astype(object).map(repr)


@pytest.mark.parametrize("seed", range(int(os.environ.get("SELOR_TABLES", 12))))
def test_a_frozen_pipeline_gets_the_cells_of_any_generated_table(seed):
    columns, y = generated_table(seed, "noisy", False, coded=False)
    rows = pd.DataFrame({name: made.given for name, made in columns.items()})
    cells = [name for name, made in columns.items() if made.kind != "text"]
    strict = make_pipeline(FunctionTransformer(spelt), OneHotEncoder())
    mine = make_pipeline(make_column_transformer((strict, cells)), LogisticRegression()).fit(
        rows, y
    )
    model = selor.SelorClassifier(backbone=FrozenEstimator(mine)).fit(rows, y)
    assert model.agreement(rows) == np.mean(model.predict(rows) == mine.predict(rows))
    backbone, read = model.model_.chooser.backbone, model.model_.read(rows)
    np.testing.assert_allclose(backbone.predict(read), mine.predict_proba(rows), atol=1e-8)
