import json
import shutil

import numpy as np
import pandas as pd
import pytest
from openpyxl import load_workbook

import selor as library
from selor.cli import saved_model
from selor.io import writing

READERS = {
    ".CSV": lambda path: pd.read_csv(path, dtype={"uncited": "str"}),
    ".jsonl": lambda path: pd.DataFrame(map(json.loads, path.read_text("utf-8").splitlines())),
    ".xlsx": lambda path: pd.read_excel(path, dtype={"uncited": "str"}),
}


@pytest.fixture(scope="module")
def expected(selor, fitted):
    frame = selor("explain", fitted[1], fitted[0]).frame
    assert list(frame) == ["prediction", "probability", "rule", "support", "uncited"]
    assert len(frame) == 400
    return frame


@pytest.mark.parametrize("suffix", READERS)
def test_every_format_holds_the_same_rows_whatever_the_chunks(
    selor, fitted, expected, tmp_path, monkeypatch, suffix
):
    monkeypatch.setattr(saved_model, "_ROWS_AT_ONCE", 150)
    out = tmp_path / "new" / f"out{suffix}"
    result = selor("explain", fitted[1], fitted[0], "--out", out)
    assert (result.status, result.out) == (0, "")
    pd.testing.assert_frame_equal(READERS[suffix](out).fillna({"uncited": ""}), expected)


def test_rows_are_written_before_later_ones_are_explained(selor, fitted, monkeypatch):
    events, features, as_csv = [], saved_model.SavedModel.features, writing.csv_text
    monkeypatch.setattr(saved_model, "_ROWS_AT_ONCE", 200)
    monkeypatch.setattr(
        saved_model.SavedModel, "features", lambda *a: events.append("in") or features(*a)
    )
    monkeypatch.setattr(
        writing, "csv_text", lambda *a, **k: events.append("out") or as_csv(*a, **k)
    )
    selor("explain", fitted[1], fitted[0])
    assert events == ["in", "out", "in", "out"]


def test_a_terminal_gets_a_table(selor, fitted, expected):
    header, *lines = selor("explain", fitted[1], fitted[0], terminal=True).out.splitlines()
    assert header.split() == ["prediction", "probability", "support", "uncited", "rule"]
    assert [line[header.index("rule") :] for line in lines] == expected.rule.tolist()


def german(frame, path):
    frame = frame.assign(locked=frame.locked.map({True: "TRUE", False: "FALSE"}))
    frame.to_csv(path, sep=";", decimal=",", date_format="%d.%m.%Y", encoding="utf-16", index=False)


def rearranged(frame, path):
    frame = frame.drop(columns="churn").assign(remark="x", plan=frame.plan.str.upper())
    frame.iloc[:, ::-1].rename(columns=str.title).to_csv(path, index=False)


RESAVED = {
    "german.csv": german,
    "rearranged.csv.gz": rearranged,
    "zeros lost.xlsx": lambda frame, path: frame.astype({"branch": int}).to_excel(path),
    "a.parquet": pd.DataFrame.to_parquet,
    "a.jsonl": lambda frame, path: frame.to_json(
        path, orient="records", lines=True, date_format="iso"
    ),
}


@pytest.mark.parametrize("name", RESAVED)
def test_a_resaved_file_gets_the_same_answers(selor, fitted, customers, expected, tmp_path, name):
    RESAVED[name](customers, tmp_path / name)
    pd.testing.assert_frame_equal(selor("explain", fitted[1], tmp_path / name).frame, expected)


def test_a_resaved_file_gives_the_same_model(selor, fitted, customers, expected, tmp_path):
    german(customers, tmp_path / "a.csv")
    selor("fit", tmp_path / "a.csv", "--target", "churn", "--out", tmp_path / "m", "--no-scores")
    pd.testing.assert_frame_equal(selor("explain", tmp_path / "m", fitted[0]).frame, expected)


def test_unseen_and_missing_cells_get_an_answer(selor, fitted, tmp_path):
    (tmp_path / "a.csv").write_text("plan,fee,locked,branch,joined\nweekly,,,,\n?,NA,?,N/A,?\n")
    result = selor("explain", fitted[1], tmp_path / "a.csv")
    assert result.frame.rule.tolist() == ["always", "always"]
    assert "'weekly' on line 2" in result.err


def test_without(selor, fitted, expected, customers, tmp_path):
    steered = selor("explain", fitted[1], fitted[0], "--without", "LOCKED").frame
    assert expected.rule.str.contains("locked").any()
    assert not steered.rule.str.contains("locked").any()
    customers.assign(locked=~customers.locked).to_csv(tmp_path / "turned.csv", index=False)
    turned = selor("explain", fitted[1], tmp_path / "turned.csv", "--without", "LOCKED").frame
    pd.testing.assert_frame_equal(turned, steered)


def test_a_model_from_python_reads_by_its_own_kinds(selor, tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "member": rng.random(400) < 0.25,
            "zone": pd.Categorical(rng.choice([1, 2, 3, 4], 400)),
            "code": rng.choice(["1", "2", "3", "4"], 400),
            "day": pd.Timestamp("2020") + pd.to_timedelta(rng.integers(0, 99, 400), "D"),
        }
    )
    y = X.member | (X.zone == 2) | (X.code == "3")
    model = library.SelorClassifier().fit(X, y)
    model.save(tmp_path / "model", notes={"reading": "a note of the user's own"})
    X.assign(truth=y).to_csv(tmp_path / "a.csv", index=False)
    result = selor("explain", tmp_path / "model", tmp_path / "a.csv")
    assert {"member == True", "zone == 2", 'code == "3"'} <= set(result.frame.rule)
    assert result.err == ""
    pd.testing.assert_frame_equal(result.frame, model.explain(X).to_frame())
    rules = selor("rules", tmp_path / "model", tmp_path / "a.csv", "--target", "Truth").frame
    assert rules.chosen_precision.tolist() == model.rules(X, y).chosen_precision.tolist()


def test_labels_stay_text(selor, fit, tmp_path):
    model, data = fit(pd.DataFrame({"x": ["a", "b"] * 30, "y": ["=1+1", "red\x1b[2J"] * 30}))
    assert selor("explain", model, data).frame.prediction[0] == "'=1+1"
    assert "'=1+1" in selor("rules", model, data).frame.prediction.tolist()
    assert "red\\x1b[2J" in selor("explain", model, data, terminal=True).out
    selor("explain", model, data, "--out", tmp_path / "out.xlsx")
    cell = load_workbook(tmp_path / "out.xlsx").active["A2"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")


@pytest.mark.parametrize("link", [None, "symlink_to", "hardlink_to"])
def test_the_input_is_never_overwritten(selor, fitted, tmp_path, link):
    data = out = shutil.copy(fitted[0], tmp_path / "a.csv")
    if link:
        getattr(out := tmp_path / "b.csv", link)(data)
    result = selor("explain", fitted[1], data, "--out", out)
    assert (result.status, "is the input" in result.err) == (2, True)
    assert data.read_bytes() == fitted[0].read_bytes()


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        (lambda text: text.replace("fee", "fees", 1), [], "Did you mean 'fees'"),
        (lambda text: text + "C9,monthly\n", [], "Line 402"),
        (str, ["--without", "plans"], "Did you mean 'plan'"),
        (str, ["--out", "out.txt"], ".jsonl"),
        (str, ["--out", "."], "is a folder"),
        (str, ["--out", "out.csv/a.csv"], "Cannot write"),
        (str, ["--out", "out.xlsx"], "cannot hold 400 rows"),
    ],
)
def test_bad_input_leaves_the_old_output(
    selor, fitted, tmp_path, monkeypatch, change, options, cause
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(writing, "MAX_ROWS", 300)
    (tmp_path / "a.csv").write_text(change(fitted[0].read_text()))
    (tmp_path / "out.csv").write_text("prediction,rule,support")
    result = selor("explain", fitted[1], "a.csv", "--out", "out.csv", *options)
    assert result.status == 2
    assert cause in result.err
    assert sorted(file.name for file in tmp_path.iterdir()) == ["a.csv", "out.csv"]
    assert (tmp_path / "out.csv").read_text() == "prediction,rule,support"


def test_swapped_arguments_are_not_a_model(selor, fitted):
    result = selor("explain", fitted[0], fitted[1])
    assert (result.status, "is not a SELOR model" in result.err) == (2, True)


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".xlsx", ".html"])
def test_an_output_replaces_only_an_earlier_result(selor, fitted, tmp_path, suffix):
    (data, model, _), out = fitted, tmp_path / f"out{suffix}"
    for options in (["--probabilities", "--keep", "plan"], []):
        assert selor("explain", model, data, "--out", out, *options).status == 0
    table, results = pd.read_csv(data), selor("explain", model, data).frame
    noted = pd.DataFrame({"note": "call back"}, results.index).join(results)
    for frame in (table, table.join(results), results.assign(checked=True), noted):
        {
            ".csv": lambda frame: frame.to_csv(out, index=False),
            ".jsonl": lambda frame: frame.to_json(out, orient="records", lines=True),
            ".xlsx": lambda frame: frame.to_excel(out, sheet_name="Explanations", index=False),
            ".html": lambda frame: frame.to_html(out),
        }[suffix](frame)
        before, result = out.read_bytes(), selor("explain", model, data, "--out", out)
        assert result.status == 2 and "would be lost" in result.err and out.read_bytes() == before


def test_a_workbook_s_data_is_found_by_its_columns(selor, customers, tmp_path):
    book, model = tmp_path / "a.xlsx", tmp_path / "model"
    fit = "fit", book, "--target", "churn", "--out", model, "--no-scores"
    with pd.ExcelWriter(book) as writer:
        pd.DataFrame({"Field": list(customers), "Meaning": "..."}).to_excel(writer, index=False)
        customers.to_excel(writer, sheet_name="2024", index=False)
    assert "Read the sheet '2024'" in selor(*fit).err
    with pd.ExcelWriter(book, mode="a") as writer:
        customers[:50].to_excel(writer, sheet_name="New", index=False)
    for command in (fit, ("explain", model, book)):
        assert "The sheets '2024', 'New' have the needed columns" in selor(*command).err
    assert len(selor("explain", model, book, "--sheet", "new").frame) == 50
    assert "Did you mean 'New'" in selor("rules", model, book, "--sheet", "Nwe").err
