import os
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, f1_score

import selor as library
from selor.cli.splits import held_out_rows


def test_fit_says_how_it_read_each_column(fitted):
    said = " ".join(fitted[2].err.split())
    for line in ["Customer ID left out", "fee feature number", "joined feature date"]:
        assert line in said
    assert "branch feature category, 3 values" in said
    assert "churn target (2 classes)" in said


def test_the_saved_model_counts_the_whole_file(selor, fitted, customers):
    data, model, result = fitted
    explained = selor("explain", model, data).frame
    for text, rows in explained.groupby("rule"):
        covered = library.Rule.parse(text).covers(customers)
        assert covered[rows.index].all()
        assert set(rows.support) == {covered.sum()}
        assert set(rows.prediction) == {customers.churn[covered].mode()[0]}
    assert explained.rule.mode()[0] in result.out


def test_the_model_takes_the_same_file_from_pandas(selor, fitted):
    data, model, _ = fitted
    frame = pd.read_csv(data, dtype={"branch": str})
    in_python = library.load(model).explain(frame).to_frame()
    assert "locked == True" in set(in_python.rule)
    pd.testing.assert_frame_equal(in_python, selor("explain", model, data).frame)


def test_scores_come_from_rows_that_the_fit_never_saw(fitted, customers):
    X, y = customers.drop(columns=["Customer ID", "churn"]), customers.churn.to_numpy()
    held = held_out_rows(y, "classify", seed=0)
    assert held.sum() == 80
    guesses = {
        "SELOR": library.SelorClassifier().fit(X[~held], y[~held]).predict(X[held]),
        "majority baseline (stays)": ["stays"] * 80,
    }
    printed = " ".join(fitted[2].out.split())
    for name, guess in guesses.items():
        scores = accuracy_score(y[held], guess), f1_score(y[held], guess, average="macro")
        assert f"{name} {scores[0]:.3f} {scores[1]:.3f}" in printed


def test_no_held_out_row_reaches_the_scoring_fit(selor, tmp_path, monkeypatch):
    seen, fit = [], library.SelorRegressor.fit
    monkeypatch.setattr(
        library.SelorRegressor,
        "fit",
        lambda self, X, y, groups: seen.append(set(y)) or fit(self, X, y),
    )
    y = np.arange(200) + 0.5
    pd.DataFrame({"x": y // 50, "y": y}).to_csv(tmp_path / "a.csv", index=False)
    result = selor("fit", tmp_path / "a.csv", "--target", "y", "--out", tmp_path / "model")
    assert seen == [set(y), set(y[~held_out_rows(y, "regress", seed=0)])]
    assert "Scores on 40 held-out rows" in result.out
    assert float(re.search(r"SELOR +(\S+)", result.out)[1]) > 0.8
    assert abs(float(re.search(r"mean baseline +(\S+)", result.out)[1])) < 0.05
    explained = selor("explain", tmp_path / "model", tmp_path / "a.csv").frame
    assert list(explained) == ["prediction", "spread", "rule", "support", "uncited"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("labels", "said"), [("ab" * 30 + "cd", "Scores on 12"), ("ab" * 3, "no scores")]
)
def test_rare_classes_and_tiny_files(selor, tmp_path, labels, said):
    (tmp_path / "a.csv").write_text("x,y\n" + "".join(f"{ord(y)},{y}\n" for y in labels) + "1,\n")
    result = selor("fit", tmp_path / "a.csv", "--target", "y", "--out", tmp_path / "model")
    assert said in result.out + result.err
    assert "Skipped 1 row without" in result.err
    assert list(library.load(tmp_path / "model").classes_) == sorted(set(labels))


def test_options_override_the_reading(selor, fit, tmp_path):
    rng = np.random.default_rng(0)
    zone, y = rng.choice([1, 2, 3], 150), rng.choice([0, 10], 150)
    y[zone == 2] = 40
    note = rng.choice(["secret fine", "fine"], 150)
    frame = pd.DataFrame({"a=b": zone, "Leak": y, "note": note, "y": y})
    options = ["--kind", "a=b=category", "--text", "NOTE", "--task", "regress", "--seed", 5]
    model, _ = fit(frame, *options, "--exclude", "leak", "--exclude", "secret")
    loaded = library.load(model)
    assert isinstance(loaded, library.SelorRegressor)
    assert (loaded.random_state, list(loaded.exclude)) == (5, ["secret"])
    (tmp_path / "new.csv").write_text("note,a=b\nfine,2.0\n")
    row = selor("explain", model, tmp_path / "new.csv").frame.iloc[0]
    assert (row.rule, row.prediction) == ("`a=b` == 2", pytest.approx(40, abs=0.5))


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (None, [], "No such file"),
        (b"", [], "empty"),
        (bytes(range(256)), [], "binary"),
        (b"x,y\n1,a\n2,a\n", [], "only one class"),
        (b"x,x,y\n1,2,a\n", [], "duplicate"),
        (b"x,y\n1,a\n2,b\n3,a,7\n", [], "Line 4"),
        (b"x,y\n1,a\n2,b\n", ["--target", "yy"], "Did you mean 'y'"),
        (b"x,y\n1,a\n2,b\n", ["--task", "regress"], "should hold numbers"),
        (b"x,y\n1,a\n2,b\n", ["--kind", "x=numbr"], "Did you mean 'number'"),
        (b"x,y\n1,a\n2,b\n", ["--kind", "x"], "COLUMN=KIND"),
        (b"x,y\n1,a\n2,b\n", ["--kind", "x=date", "--text", "x"], "two kinds"),
        (b"x,y\n1,a\n2,b\n", ["--text", "Y"], "is the target"),
        (b"x,y\n1,a\n2,b\n", ["--exclude", "Y"], "is the target"),
        (b"x,y\n1,a\n2,b\n", ["--exclude", "x"], "no column to learn from"),
        (b"size,y\n1,a\n2,b\n", ["--exclude", "sise"], "Did you mean 'size'"),
        (b"x,y\n1,a\n2,b\n", ["--seed", "-1"], "whole number"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_leaves_the_old_model(selor, fitted, tmp_path, content, options, cause):
    model = shutil.copytree(fitted[1], tmp_path / "model")
    if content is not None:
        (tmp_path / "a.csv").write_bytes(content)
    result = selor("fit", tmp_path / "a.csv", "--target", "y", "--out", model, *options)
    assert (result.status, result.out) == (2, "")
    assert cause in result.err
    assert (model / "model.json").read_bytes() == (fitted[1] / "model.json").read_bytes()


def test_a_folder_of_other_things_is_refused_before_any_work(selor, fitted, tmp_path):
    (tmp_path / "thesis.txt").write_text("mine")
    result = selor("fit", fitted[0], "--target", "churn", "--out", tmp_path)
    assert result.status == 2
    assert result.err.startswith(f"selor: error: The folder {tmp_path} is not empty")
    assert [file.name for file in tmp_path.iterdir()] == ["thesis.txt"]


@pytest.mark.skipif("SELOR_DATA_DIR" not in os.environ, reason="SELOR_DATA_DIR is not set")
@pytest.mark.parametrize(
    ("name", "target", "rows"),
    [
        ("bank_marketing", "y", 4119),
        ("banking77", "category", 10003),
        ("california_housing", "median_house_value", 20640),
        ("penguins_raw", "Species", 344),
        ("telco_churn", "Churn", 7043),
        ("titanic", "Survived", 891),
        ("webis17_title_and_body", "truthClass", 100),
        ("wine_quality_red", "quality", 1599),
    ],
)
def test_public_samples_need_only_a_target(selor, tmp_path, name, target, rows):
    data = Path(os.environ["SELOR_DATA_DIR"], "samples", f"{name}.csv")
    if not data.exists():
        pytest.skip("SELOR_DATA_DIR does not hold the sample files")
    assert "Scores on" in selor("fit", data, "--target", target, "--out", tmp_path / "m").out
    assert len(selor("explain", tmp_path / "m", data).frame) == rows


@pytest.mark.parametrize(
    ("labels", "typed"), [(["ok", "Bad"], "bad"), ([0, 1], "1"), ([False, True], "true")]
)
def test_a_threshold_names_its_class_as_a_cell_would(selor, fit, labels, typed):
    y = [labels[row < 100 and row % 3 == 0] for row in range(400)]
    frame = pd.DataFrame({"late": [row < 100 for row in range(400)], "y": y})
    said = selor("explain", *fit(frame, "--threshold", f"{typed}=0.25")).frame
    assert said.prediction.tolist() == [labels[late] for late in frame.late]
    assert said.probability[0] == pytest.approx(34.5 / 101)
