import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC

from selor.backbones.ensemble.trees import Trees
from selor.base.saving import save_model
from selor.errors import InputError
from selor.loading.load import load_model


def predictions(model, X):
    return model.chooser.backbone.predict(model.read(X))


@pytest.fixture(scope="module")
def ranks():
    rng = np.random.default_rng(0)
    cells = rng.integers(0, 600, (400, 3)).astype(np.float32)
    cells[rng.random(400) < 0.2, 0] = np.nan
    return cells, np.nan_to_num(cells[:, 0], nan=900) + cells[:, 1]


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_copied_trees_predict_as_scikit_learn_does(ranks, classes):
    cells, y = ranks
    if classes:
        y = np.digitize(y, [500, 900][: classes - 1])
    kind = "Classifier" if classes else "Regressor"
    boosting = getattr(ensemble, f"HistGradientBoosting{kind}")(max_iter=8).fit(cells, y)
    forest = getattr(ensemble, f"RandomForest{kind}")(5, random_state=0).fit(cells, y)
    new = np.vstack([cells[::-1] + 1, np.full((1, 3), np.nan, np.float32)])
    raw = boosting.decision_function(new) if classes else boosting.predict(new)
    mean = forest.predict_proba(new) if classes else forest.predict(new)
    boosted = Trees.of_boosting([(boosting, np.arange(3))], 8)
    for trees, expected in (boosted, raw), (Trees.of_forest(forest), mean):
        np.testing.assert_allclose(trees.predict(new).squeeze(), expected, rtol=1e-5, atol=1e-5)


def test_cells_and_words_together_beat_either(fit, mixed):
    X, amount = mixed

    def unexplained(columns):
        model = fit(X[columns][:700], amount[:700])
        errors = model.counts.task.decode(predictions(model, X[700:])) - amount[700:]
        return np.mean(errors**2) / amount.var()

    both = unexplained(list(X))
    assert both < 0.25
    assert both < min(unexplained(["note"]), unexplained(list(X.columns.drop("note")))) / 2


def test_probabilities_are_calibrated_where_one_class_is_rare(fit):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=8000)})
    chance = 1 / (1 + np.exp(3 - 2 * X["x"].to_numpy()))
    model = fit(X, rng.random(8000) < chance)
    errors = predictions(model, X)[:, 1] - chance
    assert abs(errors.mean()) < 0.01
    assert np.abs(errors).mean() < 0.03


def test_a_hundred_classes(fit):
    y = np.repeat(np.arange(100), 12)
    X = pd.DataFrame({"tens": (y // 10).astype(str), "ones": (y % 10).astype(str)})
    assert [e.prediction for e in fit(X, y).explain(X)] == y.tolist()


@pytest.mark.parametrize("rows", [2, 3, 6, 7, 20])
@pytest.mark.parametrize("dtype", [int, float])
def test_tiny_inputs(fit, rows, dtype):
    y = (np.arange(rows) >= rows // 2).astype(dtype)
    X = pd.DataFrame({"x": np.arange(rows) + 100 * y, "once": [1.0] + [np.nan] * (rows - 1)})
    predicted = [e.prediction for e in fit(X, y).explain(X)]
    assert len(predicted) == rows
    if rows == 20:
        np.testing.assert_allclose(predicted, y, atol=0.2)


def test_a_class_of_one_row_and_columns_without_content(fit):
    X = pd.DataFrame({"x": np.arange(60.0), "none": np.nan, "same": "a", "huge": 1e300})
    y = np.array([0] * 30 + [1] * 29 + [2])
    assert [e.prediction for e in fit(X, y).explain(X.iloc[[0, 45]])] == [0, 1]
    assert fit(X[["none", "same"]], y).explain(X)[0].support == 60


BY_NAME = make_column_transformer(
    (OneHotEncoder(handle_unknown="ignore"), ["colour", "member"]), (TfidfVectorizer(), "note")
)
ESTIMATORS = {
    "bare": (LogisticRegression(), None),
    "dense only": (GaussianNB(), None),
    "margins only": (LinearSVC(), None),
    "unseeded": (ensemble.RandomForestClassifier(10), None),
    "boosting": (ensemble.HistGradientBoostingClassifier(max_iter=10), None),
    "named classes": (LogisticRegression(class_weight={"high": 2, "low": 1}), None),
    "needs numbers": (make_pipeline(SelectKBest(), LinearSVC()), None),
    "reads the frame": (make_pipeline(BY_NAME, LogisticRegression()), None),
    "reads texts": (make_pipeline(TfidfVectorizer(), LogisticRegression()), ["note"]),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_users_estimator_backbones_and_is_saved(fit, mixed, name, tmp_path):
    estimator, columns = ESTIMATORS[name]
    X, y = mixed[0][columns or list(mixed[0])], np.where(mixed[1] > 1.5, "high", "low")
    model = fit(X[:700], y[:700], estimator)
    assert not hasattr(estimator, "classes_")
    explanations = list(model.explain(X[700:]))
    assert np.mean([e.prediction for e in explanations] == y[700:]) > 0.6
    assert list(fit(X[:700], y[:700], estimator).explain(X[700:])) == explanations
    pytest.importorskip("skops")
    save_model(model, tmp_path / "model", {})
    assert list(load_model(tmp_path / "model").explain(X[700:])) == explanations


def test_a_users_regressor_sees_the_users_units(fit):
    X = pd.DataFrame({"x": np.linspace(-2, 3, 200)})
    y = np.exp(X["x"].to_numpy()).round()
    model = fit(X, y, PoissonRegressor(alpha=0))  # it refuses negative targets
    np.testing.assert_allclose(model.counts.task.decode(predictions(model, X)), y, atol=1)


def doubled(values):
    return 2 * values


@pytest.mark.parametrize("function", [doubled, np.nan_to_num])
def test_a_backbone_with_a_free_function_is_not_saved(fit, mixed, function, tmp_path):
    pytest.importorskip("skops")
    X, y = mixed[0][["member"]], mixed[1]
    model = fit(X, y, make_pipeline(FunctionTransformer(function), Ridge()))
    with pytest.raises(InputError, match=function.__name__):
        save_model(model, tmp_path / "model", {})
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("backbone", "message"),
    [
        (Ridge(), "must be a classifier"),
        (StandardScaler(), "must be a classifier"),
        (LogisticRegression, "not an instance"),
        (LogisticRegression(C=-1), "could not be fitted"),
    ],
)
def test_an_unfit_backbone_is_refused(fit, mixed, backbone, message):
    with pytest.raises(InputError, match=message):
        fit(mixed[0], mixed[1] > 1.5, backbone)


def test_a_network_backbones_alike_in_any_batch_and_after_loading(fit, mixed, tmp_path):
    import selor

    X, y = mixed[0], mixed[1] > 1.5
    selor.SelorClassifier(backbone="mlp").fit(X[:700], y[:700]).save(tmp_path / "first")
    model = load_model(tmp_path / "first")
    together = predictions(model, X[700:])
    assert np.mean(together.argmax(axis=1) == y[700:]) > 0.7
    alone = np.vstack([predictions(model, X[row : row + 1]) for row in range(700, 710)])
    np.testing.assert_allclose(alone, together[:10], rtol=0, atol=1e-13)
    save_model(model, tmp_path / "second", {})
    assert list(load_model(tmp_path / "second").explain(X)) == list(model.explain(X))
