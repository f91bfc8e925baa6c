import subprocess
import sys

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import selor
from selor import InputError, SelorClassifier, SelorRegressor
from tests.fixtures.customers import KINDS, customers, fitted, training_rows, unfitted

X, LABELS, QUANTITY = customers()
NEW, NEW_LABELS, NEW_QUANTITY = customers(seed=1)
PETS = pd.DataFrame({"pet": ["cat", "dog"] * 30, "age": range(60)})
DOG = (PETS["pet"] == "dog").to_numpy()


def loaded_by(statement):
    code = f"import sys; {statement}; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", code], text=True).split())


def test_imports_stay_light():
    assert not loaded_by("import selor") & {"numpy", "pandas", "sklearn", "torch", "snakemake"}
    assert not loaded_by("import selor.loading.load") & {"selor.estimators", "torch", "snakemake"}


def test_the_command_line_reads_a_file_before_it_imports_scikit_learn():
    assert not loaded_by("import selor.cli.fit") & {"sklearn", "torch"}


def test_public_names():
    assert all(getattr(selor, name).__name__ == name for name in selor.__all__)
    assert not hasattr(selor, "nothing")


@pytest.mark.parametrize("kind", ["counted", "counted_mlp", "neural", "additive"])
def test_classifiers_learn(kind):
    awful = NEW["note"].str.contains("(?i)awful")
    true_risk = 2.0 * (NEW["age"] < 40) + 1.5 * (NEW["plan"] == "basic") + 2.0 * awful
    best = roc_auc_score(NEW_LABELS == "leaves", true_risk)  # without what is excluded
    found = roc_auc_score(NEW_LABELS == "leaves", fitted(kind).predict_proba(NEW)[:, 0])
    assert found - 0.5 > (best - 0.5) * 2 / 3


def test_a_counted_regressor_learns():
    assert (
        fitted("counted_regression").score(NEW, NEW_QUANTITY) > 0.35
    )  # the excluded word holds a quarter


@pytest.mark.slow
def test_a_neural_regressor_learns_on_average_over_seeds():
    models = (unfitted("neural_regression").set_params(random_state=seed) for seed in range(3))
    data = training_rows("neural_regression")
    assert np.mean([model.fit(*data).score(NEW, NEW_QUANTITY) for model in models]) > 0.35


@pytest.mark.parametrize("kind", ["counted", "neural"])
def test_predictions_are_those_of_the_explanations(kind):
    model = fitted(kind)
    explanations, probabilities = model.explain(NEW), model.predict_proba(NEW)
    assert [e.prediction for e in explanations] == model.predict(NEW).tolist()
    assert [e.probability for e in explanations] == probabilities.max(axis=1).tolist()
    assert (model.classes_[probabilities.argmax(axis=1)] == model.predict(NEW)).all()


@pytest.mark.parametrize(
    "y",
    [
        np.where(DOG, "yes", "no").tolist(),
        np.where(DOG, "10", "9"),
        np.where(DOG, 7, -1),
        DOG,
        pd.Series(DOG, dtype="boolean"),
        pd.Series(np.where(DOG, 7, 3), dtype="Int64", index=range(60, 0, -1)),
        pd.Series(np.where(DOG, "b", "a"), dtype="category"),
        pl.Series(np.where(DOG, "b", "a")),
    ],
    ids=["list", "digits", "int", "bool", "nullable_bool", "nullable_int", "category", "polars"],
)
def test_labels_come_back_as_given(y, tmp_path):
    given = y.to_list() if isinstance(y, pl.Series) else pd.Series(y).tolist()
    SelorClassifier(backbone="mlp").fit(PETS, y).save(tmp_path)
    model = selor.load(tmp_path)
    for found in (model.predict(PETS).tolist(), [e.prediction for e in model.explain(PETS)]):
        assert found == given
        assert type(found[0]) is type(given[0])
    assert model.classes_.tolist() == sorted(set(given))


def test_polars_gives_the_same_model():
    model = clone(fitted("counted")).fit(pl.from_pandas(X), pl.Series(LABELS))
    assert list(model.explain(pl.from_pandas(NEW))) == list(fitted("counted").explain(NEW))


@pytest.mark.parametrize("container", [list, np.array, pd.Series, pl.Series])
def test_a_lone_column_is_text_however_short(container):
    texts = container(["Good film", "bad film", "good book", "Bad book"] * 15)
    model = SelorClassifier().fit(texts, ["+", "-"] * 30)
    assert [str(e.rule) for e in model.explain(["so good", ""])] == ["good", "always"]
    assert len(model.explain([])) == 0


def test_columns_are_found_by_name_or_else_by_position():
    model, expected = fitted("counted"), fitted("counted").predict(NEW)
    assert model.feature_names_in_.tolist() == list(X.columns)
    reordered = NEW.iloc[:, ::-1].drop(columns="secret").assign(other=1)
    assert (model.predict(reordered) == expected).all()
    assert (model.predict(NEW.to_numpy()) == expected).all()
    with pytest.raises(InputError, match="Did you mean 'Age'"):
        model.predict(NEW.rename(columns={"age": "Age"}))
    on_array = SelorClassifier().fit(PETS.to_numpy(), DOG)
    assert not hasattr(on_array, "feature_names_in_")
    assert str(on_array.explain(PETS)[0].rule) == "x0 == cat"


@pytest.mark.parametrize("kind", KINDS)
def test_zero_rows(kind):
    model = fitted(kind)
    assert model.predict(NEW[:0]).shape == (0,)
    columns = model.explain(NEW[:1]).to_frame().shape[1]
    assert model.explain(NEW[:0]).to_frame().shape == (0, columns)
    assert model.rules(NEW[:0], []).empty
    if "regression" not in kind:
        assert model.predict_proba(NEW[:0]).shape == (0, 2)
        assert model.explain(NEW[:0], contrast=True).to_frame().shape == (0, columns + 4)


@pytest.mark.parametrize("kind", ["counted", "neural", "neural_or"])
def test_contrast(kind):
    explanations = fitted(kind).explain(NEW, contrast=True)
    found = [e.contrast is not None for e in explanations]
    assert 0 < sum(found) < len(NEW)
    assert [e.rule for e in explanations] == [e.rule for e in fitted(kind).explain(NEW)]
    assert list(explanations[50:90]) == list(explanations)[50:90]
    frame = explanations.to_frame()
    assert frame["contrast_rule"].notna().tolist() == found
    supports = [e.contrast.support for e in explanations if e.contrast]
    assert frame["contrast_support"].dropna().tolist() == supports


def test_regression_has_no_contrast():
    with pytest.raises(InputError, match="another class"):
        fitted("counted_regression").explain(NEW, contrast=True)


@pytest.mark.slow
def test_pipeline_and_grid_search():
    pipeline = make_pipeline(FunctionTransformer(lambda x: x[["pet"]]), SelorClassifier())
    search = GridSearchCV(pipeline, {"selorclassifier__min_support": [30, 5]}, cv=2).fit(PETS, DOG)
    assert search.cv_results_["mean_test_score"].tolist() == [0.5, 1.0]


@pytest.mark.parametrize("kind", ["counted", "counted_mlp", "neural"])
def test_joblib(kind, tmp_path):
    joblib.dump(fitted(kind), tmp_path / "model")
    assert list(joblib.load(tmp_path / "model").explain(NEW)) == list(fitted(kind).explain(NEW))


def test_a_scikit_learn_backbone_is_left_unfitted():
    backbone = LogisticRegression()
    assert SelorClassifier(backbone=backbone).fit(PETS, DOG).score(PETS, DOG) == 1
    assert not hasattr(backbone, "coef_")


@pytest.mark.slow
def test_only_verbose_writes(capfd, caplog):
    SelorClassifier(consequent="neural", max_length=2).fit(PETS, DOG)
    assert capfd.readouterr() == ("", "")
    assert not caplog.records
    SelorClassifier(backbone="mlp", verbose=True).fit(PETS, DOG)
    assert "epoch" in capfd.readouterr().err


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"consequent": "count"}, "Did you mean 'counted'"),
        ({"connective": "or"}, "set consequent='neural'"),
        ({"connective": "ordered_and"}, "set consequent='neural'"),
        ({"connective": "ordered_and", "consequent": "neural"}, "one text column"),
        ({"max_length": 0}, "max_length must be a whole number of at least 1"),
        ({"min_support": 0.1}, "min_support must be 'auto' or a whole number"),
        ({"min_support": 61}, "only 60 rows"),
        ({"length_penalty": np.nan}, "length_penalty must be"),
        ({"random_state": -1}, "random_state must be"),
        ({"device": "gpu"}, "not a device"),
        ({"backbone": 3}, "not a backbone"),
        ({"backbone": LogisticRegression}, "Give an instance"),
        ({"backbone": LogisticRegression(), "consequent": "neural"}, "through a network"),
        ({"backbone": LogisticRegression(), "consequent": "additive"}, "through a network"),
        ({"connective": "or", "consequent": "additive"}, "Additive consequents join"),
        ({"text_columns": ["pets"]}, "Did you mean 'pet'"),
    ],
)
def test_bad_parameters(params, message):
    with pytest.raises(InputError, match=message):
        SelorClassifier(**params).fit(PETS, DOG)


@pytest.mark.parametrize(
    ("estimator", "y", "message"),
    [
        (SelorClassifier, ["a", "b", None] * 20, r"missing .* in 20 row\(s\), first at position 2"),
        (SelorClassifier, ["a", 1] * 30, "mixed-integer values"),
        (SelorClassifier, ["a"] * 60, "only one class"),
        (SelorClassifier, np.linspace(0, 1, 60), "Use SelorRegressor"),
        (SelorClassifier, DOG[:59], "60 rows, but y has 59"),
        (SelorClassifier, np.zeros((60, 2)), "Give one column"),
        (SelorRegressor, [1.0, np.inf] * 30, "infinite"),
        (SelorRegressor, pd.Series([1, None] * 30, dtype="Int64"), "missing"),
        (SelorRegressor, ["a", "b"] * 30, "needs numbers"),
    ],
)
def test_bad_targets(estimator, y, message):
    with pytest.raises(InputError, match=message):
        estimator().fit(PETS, y)


def test_an_id_is_no_label():
    with pytest.raises(InputError, match="400 classes in 400 rows"):
        SelorClassifier().fit(X, range(400))


@pytest.mark.parametrize("method", ["explain", "rules", "without", "save"])
def test_unfitted(method):
    with pytest.raises(NotFittedError):
        getattr(SelorClassifier(), method)("x")
