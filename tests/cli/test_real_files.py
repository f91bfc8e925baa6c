"""Ids, probabilities, rare classes, repeated rows, codes for gaps and a full disk."""

import errno
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from safetensors import SafetensorError
from sklearn.metrics import average_precision_score, recall_score, roc_auc_score

import selor as library
from selor.cli import saved_model
from selor.cli.splits import held_out_rows

pytestmark = pytest.mark.slow


def fit(selor, folder, frame, *options):
    frame.to_csv(folder / "a.csv", index=False)
    result = selor("fit", folder / "a.csv", "--target", "y", "--out", folder / "model", *options)
    assert result.status == 0, result.err
    return " ".join(result.out.split())


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "xlsx", "html"])
def test_kept_cells_and_probabilities_reach_every_output(
    selor, fitted, customers, tmp_path, monkeypatch, suffix
):
    monkeypatch.setattr(saved_model, "_ROWS_AT_ONCE", 3)
    ids, out = ["007", "NA", "1e5", "12345678901234567890", "<b>"], tmp_path / f"out.{suffix}"
    customers[:5].assign(**{"Customer ID": ids}).to_csv(tmp_path / "a.csv", index=False)
    options = "--keep", "customer_id", "--keep", "branch", "--probabilities", "--out", out
    assert selor("explain", fitted[1], tmp_path / "a.csv", *options).status == 0
    shares = library.load(fitted[1]).predict_proba(customers[:5])
    if suffix == "html":
        assert re.findall("Customer ID</b> <bdi>(.*?)<", out.read_text("utf-8")) == [
            *ids[:4],
            "&lt;b&gt;",
        ]
        assert f"stays</bdi> {shares[4, 1]:.3f}" in out.read_text("utf-8")
        return
    if suffix == "jsonl":
        found = pd.read_json(out, lines=True, dtype=False)
    else:
        found = (pd.read_csv if suffix == "csv" else pd.read_excel)(out, dtype=str, na_filter=False)
    assert found.iloc[:, :2].to_dict("list") == {
        "Customer ID": ids,
        "branch": list(customers.branch[:5]),
    }
    np.testing.assert_allclose(
        found[["probability_leaves", "probability_stays"]].astype(float), shares
    )


@pytest.mark.parametrize(("name", "cause"), [("custmer id", "Did you mean"), ("rule", "their own")])
def test_a_column_that_cannot_be_kept(selor, fitted, customers, tmp_path, name, cause):
    customers.assign(rule=1).to_csv(tmp_path / "a.csv", index=False)
    result = selor("explain", fitted[1], tmp_path / "a.csv", "--keep", name)
    assert (result.status, result.out, cause in result.err) == (2, "", True)


def test_a_rare_class_is_reported_and_then_found_with_weights(selor, tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"debt": rng.integers(0, 10, 1500)})
    y = np.where(rng.random(1500) < np.where(X.debt >= 8, 0.25, 0.005), "bad", "good")
    said = fit(selor, tmp_path, X.assign(y=y))
    assert "no better than predicting the majority class, good. Try --class-weight balanced" in said
    assert re.search(
        r"None predicts bad. Nearest, with \d+ of \d+ training rows: debt >= [89]", said
    )

    said = fit(selor, tmp_path, X.assign(y=y), "--class-weight", "balanced")
    held = held_out_rows(y, "classify", 0)
    model = library.SelorClassifier(class_weight="balanced").fit(X[~held], y[~held])
    truth, risk = y[held] == "bad", model.predict_proba(X[held])[:, 0]
    assert f"{roc_auc_score(truth, risk):.3f} {average_precision_score(truth, risk):.3f}" in said
    flagged = model.predict(X[held]) == "bad"
    assert recall_score(truth, flagged) > 0.8
    assert f"bad {truth.sum()} {flagged.sum()} {recall_score(truth, flagged):.3f}" in said
    assert "no better" not in said
    assert re.search(r"% bad [\d. ]+ debt >= 8", said)


def test_repeated_rows_do_not_raise_the_scores(selor, tmp_path):
    rng = np.random.default_rng(0)
    noise = pd.DataFrame(rng.normal(size=(100, 4)), columns=list("abcd")).assign(y=[*"ab"] * 50)
    said = fit(selor, tmp_path, pd.concat([noise] * 5))
    assert "Scores on 20 held-out rows" in said
    assert "SELOR 0.500" in said
    assert "no better than" in said


def test_a_code_for_gaps_holds_for_later_files_and_frames(selor, tmp_path):
    frame = pd.DataFrame({"gas": [-200, 1, 2, 3] * 30, "y": ["off", "low", "high", "high"] * 30})
    fit(selor, tmp_path, frame, "--missing", "-200", "--no-scores")
    assert (
        selor("explain", tmp_path / "model", tmp_path / "a.csv").frame.rule[0] == "gas is missing"
    )
    assert str(library.load(tmp_path / "model").explain(frame)[0].rule) == "gas is missing"


def test_a_changed_column_gets_one_notice_for_all_chunks(
    selor, fitted, customers, tmp_path, monkeypatch
):
    monkeypatch.setattr(saved_model, "_ROWS_AT_ONCE", 150)
    customers.assign(fee=customers.fee * 100, plan="m", joined="").to_csv(tmp_path / "a.csv")
    notices = selor("explain", fitted[1], tmp_path / "a.csv").err.splitlines()
    assert sorted(notice.split("'")[1] for notice in notices) == ["fee", "joined", "plan"]


def test_a_full_disk_is_named_and_a_damaged_model_replaced(selor, fitted, tmp_path, monkeypatch):
    model = shutil.copytree(fitted[1], tmp_path / "model")
    (model / "model.json").write_text("{")
    arguments = "fit", fitted[0], "--target", "churn", "--out", model, "--no-scores"

    def full(*_):
        raise SafetensorError(f"Error while serializing: I/O error (os error {errno.ENOSPC})")

    with monkeypatch.context() as patched:
        patched.setattr("selor.rules.book.save_file", full)
        result = selor(*arguments)
    assert result.status == 2
    assert f"Cannot write {model}: No space left" in result.err
    assert selor(*arguments).status == selor("explain", model, fitted[0]).status == 0
