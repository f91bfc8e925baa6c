"""Cells, headers and labels as spreadsheets leave them."""

import pandas as pd
import pytest

import selor as library

CODES = pd.DataFrame({"code": ["A1", "7", 7] * 30, "y": ["a", "b", "b"] * 30})


@pytest.mark.parametrize("suffix", ["xlsx", "jsonl"])
@pytest.mark.parametrize("target", ["y", "code"])
def test_a_file_s_code_is_one_category_as_a_number_and_a_string(selor, tmp_path, suffix, target):
    file = tmp_path / f"a.{suffix}"
    if suffix == "xlsx":
        CODES.to_excel(file, index=False)
    else:
        CODES.to_json(file, orient="records", lines=True)
    assert selor("fit", file, "--target", target, "--out", tmp_path / "m").status == 0
    found = selor("explain", tmp_path / "m", file).frame
    assert found.prediction.astype(str).tolist() == CODES[target].astype(str).tolist()
    assert found.support.tolist() == [30, 60, 60] * 30


@pytest.mark.parametrize("kind", ["Selor", "RuleList", "Scorecard"])
@pytest.mark.parametrize(("twin", "support"), [("7", 60), ("007", 40)])
def test_a_number_among_strings_gets_one_answer_in_any_batch(kind, twin, support):
    X = pd.DataFrame({"code": ["A1"] * 30 + [twin] * 40 + [7] * 20 + ["B2"] * 30})
    y = [0] * 30 + [1] * 40 + [twin == "7"] * 20 + [0] * 30
    model = getattr(library, f"{kind}Classifier")().fit(X, list(map(int, y)))
    together = model.predict_proba(X)
    assert together.argmax(axis=1).tolist() == y
    for row in (0, 30, 70):
        assert model.predict_proba(X.iloc[[row]])[0].tolist() == together[row].tolist()
        assert model.predict_proba(dict(X.iloc[row]))[0].tolist() == together[row].tolist()
    if kind == "Selor":
        e = model.explain(X)[30]
        assert e.support == e.rule.covers(X).sum() == support
        assert e.rule.covers(X.iloc[[70]])[0] == (twin == "7")


@pytest.mark.parametrize("header", ["Home ", "Debt\nratio", "a  b"])
def test_python_finds_a_file_s_header_with_its_stray_spaces(selor, tmp_path, header):
    frame = pd.DataFrame({header: ["own", "rent"] * 30, "y": ["a", "b"] * 30})
    frame.to_csv(tmp_path / "a.csv", index=False)
    selor("fit", tmp_path / "a.csv", "--target", "y", "--out", tmp_path / "m", "--no-scores")
    model = library.load(tmp_path / "m")
    assert model.predict(frame).tolist() == frame.y.tolist()
    assert model.explain({header: "rent"})[0].rule.covers(frame).tolist() == [False, True] * 30


def test_labels_that_are_nearly_alike_get_a_notice(caplog):
    X = pd.DataFrame({"x": range(60)})
    with pytest.raises(library.InputError, match="3 classes: 'Good', 'bad', 'good'"):
        library.ScorecardClassifier().fit(X, ["good", "Good", "bad"] * 20)
    assert "differ only in letter case or spacing: 'Good', 'good'" in caplog.text
