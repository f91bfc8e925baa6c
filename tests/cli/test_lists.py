import re
from pathlib import Path

import pandas as pd
import pytest

from selor import RuleListClassifier, load
from tests.fixtures.databases import opened


@pytest.fixture(scope="module")
def listed(selor, customers, tmp_path_factory):
    folder = tmp_path_factory.mktemp("list")
    data, model = folder / "customers.csv", folder / "model"
    plans = customers["plan"].mask(customers.index == 7, "only-Ann's")
    customers.assign(plan=plans).to_csv(data, index=False)
    result = selor("fit", data, "--target", "churn", "--out", model, "--list", "--max-rules", 4)
    assert result.status == 0, result.err
    return data, model, result


def test_fit_prints_the_list_and_its_scores_beside_the_backbone_s(selor, listed):
    _, model, result = listed
    text = load(model).to_text()
    assert 3 <= len(load(model).rules_) <= 4
    assert result.out.startswith(text)
    for who in (r"a list of \d rules", "its backbone"):
        assert float(re.search(rf"{who} +([\d.]+)", result.out)[1]) > 0.9
    assert selor("rules", model).out == text + "\n"


def test_the_folder_names_no_single_row(listed):
    assert not any("Ann" in file.read_text("utf-8") for file in listed[1].iterdir())


def test_explain_rules_and_the_sql_agree(selor, listed):
    data, model, _ = listed
    explained, rules = selor("explain", model, data).frame, selor("rules", model, data).frame
    with opened("sqlite") as run:
        table = pd.read_csv(data, dtype={"branch": str})
        (answers,) = run(table, selor("rules", model, "--sql", "sqlite").out)
    assert answers == explained["prediction"].tolist()
    counts = explained["position"].value_counts().sort_index().tolist()
    assert rules["chosen"].tolist() == rules["support"].tolist() == counts
    assert "position" in selor("rules", model, data, terminal=True).out


def test_the_page_has_the_whole_list_in_order(selor, listed, customers, tmp_path):
    customers[:1].to_csv(tmp_path / "one.csv", index=False)
    assert not selor(
        "explain", listed[1], tmp_path / "one.csv", "--out", tmp_path / "p.html"
    ).status
    page = (tmp_path / "p.html").read_text("utf-8")
    rules = re.findall(r'<tr data-rule.*?<code dir="ltr">(.*?)</code>', page)
    assert (len(rules), rules[-1]) == (len(load(listed[1]).rules_), "always")
    assert "the first rule that holds decides" in page
    assert "agrees with a model" not in page


def test_an_amount_gets_a_list_too(selor, customers, tmp_path):
    data = tmp_path / "amounts.csv"
    customers[["locked"]].assign(y=customers.index / 100 + 50 * customers["locked"]).to_csv(
        data, index=False
    )
    result = selor("fit", data, "--target", "y", "--out", tmp_path / "model", "--list")
    assert "1. locked == " in result.out
    assert float(re.search(r"its backbone +([\d.]+)", result.out)[1]) > 0.99


def test_a_list_from_python_may_cite_no_column(selor, customers, listed, tmp_path):
    RuleListClassifier(max_rules=1).fit(customers[["locked"]], customers["churn"]).save(tmp_path)
    assert selor("explain", tmp_path, listed[0]).frame["rule"].tolist() == ["always"] * 400


def test_options_that_do_not_apply_are_refused(selor, listed, tmp_path):
    data, model, _ = listed
    other = Path(__file__).parents[1] / "fixtures/saved/format1/counted"
    for arguments, cause in [
        (["fit", data, "--target", "churn", "--out", tmp_path, "--max-rules", 5], "Add --list"),
        (["explain", model, data, "--without", "plan"], "--exclude"),
        (["rules", model, data, "--sql", "sqlite"], "Leave out DATA"),
        (["rules", other], "Give DATA"),
        (["rules", other, "--sql", "duckdb"], "Only a list or scorecard"),
    ]:
        result = selor(*arguments)
        assert (result.status, cause in result.err) == (2, True), result.err


def test_a_scorecard_goes_through_every_command(selor, customers, tmp_path):
    data, model, page = tmp_path / "a.csv", tmp_path / "model", tmp_path / "page.html"
    customers.assign(w=1 + customers.index % 2).to_csv(data, index=False)
    options = "--scorecard", "--increasing", "FEE", "--weight", "w", "--threshold", "leaves=0.3"
    done = selor("fit", data, "--target", "churn", "--out", model, *options)
    assert "predicts 'leaves'" in done.out and "\n  boosting " in done.out
    card = load(model)
    assert card.monotonic_cst == {"fee": -1}  # the points are for "leaves", the first class
    assert "fee >=" in card.to_text() and "w" not in card.feature_names_in_
    assert selor("rules", model).out == card.to_text() + "\n"
    assert selor("rules", model, "--sql", "sqlite").out == card.to_sql("sqlite") + "\n"
    assert selor("rules", model, data).frame.points.tolist() == [e.points for e in card.rules_]
    said = selor("explain", model, data).frame
    assert said.prediction.tolist() == card.predict(customers).tolist()
    assert said.reasons[said.prediction == "leaves"].str.contains(r" \(\+\d").all()
    assert selor("explain", model, data, terminal=True).out.split("\n")[0].endswith("reasons")
    selor("explain", model, data, "--out", page)
    assert "This scorecard is the whole model" in page.read_text()
    refused = selor("fit", data, "--target", "churn", "--out", model, "--weight", "w")
    assert refused.status == 2 and "Add --scorecard" in refused.err


def test_a_recourse_spells_its_cells_as_the_file_did(selor, tmp_path):
    frame = pd.DataFrame({"width": [f"{n},250 mm" for n in range(10)] * 30})
    frame.assign(y=[n >= 6 for n in range(10)] * 30).to_csv(
        tmp_path / "a.csv", sep=";", index=False
    )
    selor("fit", tmp_path / "a.csv", "--target", "y", "--out", tmp_path / "m", "--scorecard")
    found = load(tmp_path / "m").recourse(frame[5:7], "width")["width"]
    assert found.tolist() == ["5,250 mm", "5,25 mm"] and found.dtype == "str"
