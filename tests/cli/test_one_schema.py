"""A model reads cells alike in Python and on the command line, and its SQL says what it needs."""

import io

import pandas as pd
import pytest

import selor as library
from tests.fixtures.databases import DIALECTS, opened

pytestmark = pytest.mark.slow


def fit_on(selor, folder, frame, *options, **saving):
    frame.to_csv(folder / "a.csv", index=False, **saving)
    result = selor(
        "fit", folder / "a.csv", "--target", "y", "--out", folder / "m", "--no-scores", *options
    )
    assert result.status == 0, result.err
    return library.load(folder / "m"), result.err


def test_python_reads_decimals_and_dates_as_the_file_had_them(selor, tmp_path, caplog):
    cells = {"x": ["7.165,2", "5.941", "12,5", "800"], "day": ["31/01/2024", "01/02/2024"] * 2}
    frame = pd.DataFrame(cells | {"y": ["big", "big", "small", "small"]}).iloc[list(range(4)) * 20]
    model, _ = fit_on(selor, tmp_path, frame, sep=";")
    caplog.clear()
    read = model.model_.read({"x": "5.941", "day": "01/02/2024"}).frame
    assert read.iloc[0].tolist() == [5941, pd.Timestamp(2024, 2, 1)]
    assert model.predict(frame).tolist() == frame.y.tolist()
    assert not caplog.messages
    other = pd.DataFrame({"x": ["5.941", "2.5"], "day": "2024-01-31"})
    assert model.model_.read(other).frame.x.tolist() == [5.941, 2.5]
    assert "'5.941' is ambiguous" in caplog.text


def test_a_slice_keeps_each_column_s_own_decimal_mark(selor, tmp_path):
    rows = [["1.234", "0.5", "big"], ["2,5", "0.5", "small"], ["2,5", "1.5", "small"]] * 20
    frame = pd.DataFrame(rows, columns=["x", "z", "y"])
    fit_on(selor, tmp_path, frame, sep=";")
    frame[:1].to_csv(tmp_path / "b.csv", sep=";", index=False)
    assert selor("explain", tmp_path / "m", tmp_path / "b.csv").frame.prediction[0] == "big"


def test_notes_hold_nothing_that_a_model_reads_by(selor, tmp_path):
    frame = pd.DataFrame({"x": [-200, 1, 2, 90] * 20, "y": ["high", "low", "low", "high"] * 20})
    model, _ = fit_on(selor, tmp_path, frame, "--missing=-200")
    assert model.notes_ == {}
    model.save(tmp_path / "again", notes={"approved": "May"})
    (first,) = library.load(tmp_path / "again").explain(frame[:1])
    assert (str(first.rule), first.rule.covers(frame).sum()) == ("x is missing", 20)
    assert "holds_precision" in selor("rules", tmp_path / "again", tmp_path / "a.csv").frame


@pytest.mark.parametrize("spelt", ["?", "NA", "", " ?"])
@pytest.mark.parametrize("estimator", [library.RuleListClassifier, library.SelorClassifier])
def test_a_frame_s_category_that_looks_missing_stays_one(selor, tmp_path, estimator, spelt):
    X = pd.DataFrame({"job": [spelt, "clerk", "nurse", "cook"] * 20, "n": 1})
    model = estimator().fit(X, y := X.job.isin([spelt, "cook"]))
    model.save(tmp_path / "m")
    X.to_csv(tmp_path / "a.csv", index=False)
    assert selor("explain", tmp_path / "m", tmp_path / "a.csv").frame.prediction.equals(y)
    assert (
        model.explain({"job": "N/A", "n": 1})[0].rule
        == model.explain({"job": None, "n": 1})[0].rule
    )


def test_a_blank_that_could_be_empty_or_missing_is_said(selor, tmp_path):
    X = pd.DataFrame({"job": ["", None, "cook"] * 20, "n": 1})
    library.SelorClassifier().fit(X, X.job.isna()).save(tmp_path / "m")
    X.to_csv(tmp_path / "a.csv", index=False)
    assert "Read as empty in 'job'" in selor("explain", tmp_path / "m", tmp_path / "a.csv").err


def test_a_category_that_pandas_takes_for_missing_is_said(selor, tmp_path, caplog):
    frame = pd.DataFrame({"care": ["None", "some"] * 20, "y": ["a", "b"] * 20})
    model, _ = fit_on(selor, tmp_path, frame)
    caplog.clear()
    assert model.predict(frame).tolist() == frame.y.tolist() and not caplog.messages
    model.predict(pd.read_csv(tmp_path / "a.csv"))
    assert "keep_default_na=False" in caplog.text


def test_a_text_of_only_excluded_words_is_not_missing(selor, tmp_path):
    texts = ["vegas", "", "fine food", "vegas fine"] * 20
    frame = pd.DataFrame({"note": texts, "y": ["a", "b", "a", "a"] * 20})
    model, _ = fit_on(selor, tmp_path, frame, "--text", "note", "--exclude", "vegas", "--list")
    assert model.predict(frame).tolist() == frame.y.tolist()
    assert ("note is missing", 20) in [(str(e.rule), e.support) for e in model.rules_]


def test_a_list_needs_only_the_columns_that_it_names(selor, tmp_path):
    frame = pd.DataFrame({"n": [1, 2, 3] * 20, "pet": ["cat", "dog"] * 30, "y": ["a", "b"] * 30})
    fit_on(selor, tmp_path, frame, "--list")
    (tmp_path / "b.csv").write_text("pet\ndog\n")
    assert selor("explain", tmp_path / "m", tmp_path / "b.csv").frame.prediction.tolist() == ["b"]


def test_a_parsed_rule_recounts_gaps_among_numbers():
    X = pd.DataFrame({"fee": pd.Series([1.5, "?", None, 7, "n/a"], dtype=object)})
    assert library.Rule.parse("fee is missing").covers(X).tolist() == [0, 1, 1, 0, 1]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_sql_takes_codes_and_spellings_for_missing(selor, tmp_path, dialect):
    frame = pd.DataFrame(
        {"score": [-999, 300, 700, 700, 700], "job": [" a", " a", " a", " ?", " b"]}
    )
    frame = frame.assign(y=["none", "bad", "good", "none", "bad"]).iloc[list(range(5)) * 20]
    fit_on(selor, tmp_path, frame, "--list", "--missing=-999")
    export = selor("rules", tmp_path / "m", "--sql", dialect)
    with opened(dialect) as run:
        assert run(frame, export.out) == [frame.y.tolist()]
    assert export.err == ""


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize(
    "cells",
    [
        ["£90", "£1,200", "-£5"],
        ["1.234,5", "7", "12\xa0000,25"],
        ["(12)", "3", "1 000"],
        ["5%", "70%", "0.3"],
        ["3 mm", "70 mm", "9.5 mm"],
        ["3", "?", " ", "20"],
        ["yes", "yes ", "YES", "no", "", "\xa0no", "maybe"],
        ["café", "cafe\u0301", "tea", "milk"],
    ],
)
def test_sql_reads_the_cells_of_its_own_file(selor, tmp_path, cells, dialect):
    frame = pd.DataFrame({"x": [cells[0]] * 700 + cells * 30, "z": "same"})
    for last in cells[-2:]:
        fit_on(selor, tmp_path, frame.assign(y=frame.x == last), "--scorecard")
        card = library.load(tmp_path / "m")
        assert card.rules_
        with opened(dialect) as run:
            (risks,) = run(frame, card.to_sql(dialect, probability_of=True))
        assert risks == pytest.approx(card.predict_proba(frame)[:, 1].tolist())


def test_sqlite_may_hold_the_whole_file_as_text(selor, tmp_path):
    frame = pd.DataFrame({"n": ["9", "100", "", "25"] * 30, "flag": ["TRUE", "false", "true"] * 40})
    frame["y"] = frame.n.isin(["100", "25"]) & (frame.flag != "false")
    fit_on(selor, tmp_path, frame, "--list")
    with opened("sqlite") as run:
        (answers,) = run(frame, library.load(tmp_path / "m").to_sql("sqlite"))
    assert answers == frame.y.tolist()


def test_sqlite_may_hold_codes_without_their_zeros(selor, tmp_path):
    frame = pd.DataFrame({"zip": ["01234", "99501", "", "00501"] * 30})
    fit_on(selor, tmp_path, frame := frame.assign(y=frame.zip == "01234"), "--list")
    with opened("sqlite") as run:
        for table in (frame, pd.read_csv(io.StringIO(frame.to_csv()))):
            assert run(table, library.load(tmp_path / "m").to_sql("sqlite")) == [frame.y.tolist()]


def test_thousands_that_a_database_would_load_as_decimals_are_refused(selor, tmp_path):
    frame = pd.DataFrame({"km": ["1.200", "900", "12.000"] * 30, "w": "2,5"})
    fit_on(selor, tmp_path, frame.assign(y=frame.km == "900"), "--list", sep=";")
    assert "into plain numbers" in selor("rules", tmp_path / "m", "--sql", "duckdb").err


@pytest.mark.parametrize(
    ("cells", "advice"),
    [
        (["31/01/2024", "01/02/2024"], "(day first) into dates like 2024-01-31"),
        (["12", "12-"], "into plain numbers"),
        (["2h 50m", "45m"], "into intervals"),
        (["true", "false", "?"], "set '?' to NULL"),
    ],
)
def test_sql_that_cannot_read_the_cells_is_refused(selor, tmp_path, cells, advice):
    frame = pd.DataFrame({"x": cells * 20})
    fit_on(selor, tmp_path, frame.assign(y=frame.x == cells[-1]), "--list")
    refused = selor("rules", tmp_path / "m", "--sql", "duckdb")
    assert (refused.status, refused.out) == (2, "") and advice in refused.err
    assert '"x"' in selor("rules", tmp_path / "m", "--sql", "duckdb", "--cleaned").out


@pytest.mark.parametrize("before", [0, 1, 2])
def test_options_may_stand_anywhere(selor, fitted, before):
    data, model, _ = fitted
    arguments = [model, data]
    arguments[before:before] = ["--target", "churn"]
    assert selor("rules", *arguments).frame.chosen.sum() == 400


def test_another_decimal_mark_than_at_fit_is_never_taken_silently(selor, tmp_path):
    rows = [["7.250", "2,5", "far"], ["12", "3,5", "near"]] * 30
    fit_on(selor, tmp_path, pd.DataFrame(rows, columns=["km", "w", "y"]), sep=";")
    (tmp_path / "b.csv").write_text("km,w\n7.250,2.5\n")
    assert "1.000 is one, unlike at fit" in selor("explain", tmp_path / "m", tmp_path / "b.csv").err


@pytest.mark.parametrize(
    ("cells", "task"),
    [
        (["Yes ", "yes", "No", "No"], "classify"),
        (["1", "1", "0", "0"], "classify"),
        (["TRUE", "true", "False", "False"], "classify"),
        (["$1,234.50", "$1,234.50", "$3.00", "$3.00"], "regress"),
    ],
)
def test_python_reads_true_values_as_the_file_had_them(selor, tmp_path, cells, task):
    frame = pd.DataFrame({"x": [9, 9, 1, 1] * 30, "y": cells * 30})
    model, _ = fit_on(selor, tmp_path, frame, "--task", task)
    assert model.score(frame, frame.y) > 0.99
    shown = selor("rules", tmp_path / "m", tmp_path / "a.csv").frame
    measure = "chosen_precision" if task == "classify" else "chosen_mean"
    assert model.rules(frame, frame.y)[measure].tolist() == shown[measure].tolist()
