import json

import pandas as pd
import pytest

from selor import Rule, RuleListClassifier, SelorRegressor


def test_rules_equal_a_recount(selor, fitted, customers, tmp_path):
    later = customers.assign(joined=pd.Timestamp("2030"), churn=customers.churn.str.upper())
    later.loc[:9, "churn"] = None
    later.to_csv(tmp_path / "a.csv", index=False)
    result = selor("rules", fitted[1], tmp_path / "a.csv")
    assert "Skipped 10 rows" in result.err
    labelled = later.dropna()
    assert result.frame.chosen.sum() == 390
    for row in result.frame.itertuples():
        rule = Rule.parse(row.rule)
        covered = labelled.churn[rule.covers(labelled)].str.lower()
        assert row.holds == len(covered)
        assert row.holds_precision == pytest.approx((covered == row.prediction).mean())
        counts = customers.churn[rule.covers(customers)].value_counts()
        assert json.loads(row.class_counts) == {y: counts.get(y, 0) for y in ("leaves", "stays")}


def test_training_rows_get_no_intervals(selor, fitted):
    result = selor("rules", fitted[1], fitted[0])
    assert result.frame.holds_low.isna().all()
    assert "no intervals" in result.err


def test_without_true_values_rows_are_only_counted(selor, fitted, customers, tmp_path):
    customers.rename(columns={"churn": "outcome"}).to_csv(tmp_path / "a.csv", index=False)
    arguments = ["rules", fitted[1], tmp_path / "a.csv"]
    result = selor(*arguments)
    assert (result.frame.chosen.sum(), "holds_precision" in result.frame) == (400, False)
    assert "--target" in result.err
    assert "holds_precision" in selor(*arguments, "--target", "outcome").frame
    assert "Did you mean 'outcome'" in selor(*arguments, "--target", "outcom").err
    assert "not its target" in selor(*arguments, "--target", "plan").err


def test_a_terminal_shows_intervals_beside_their_means(selor, tmp_path):
    X = pd.DataFrame({"size": [1, 2] * 50})
    SelorRegressor().fit(X, 10 * X["size"]).save(tmp_path / "model")
    (tmp_path / "a.csv").write_text("size,price\n1,11\n1,13\n1,15\n")
    result = selor("rules", tmp_path / "model", tmp_path / "a.csv", "--target=price", terminal=True)
    # 13 ± 4.303 × 2 / √3, by Student's t with two degrees of freedom
    assert "13.000 (8.032 to 17.968)" in result.out


def test_sql_with_a_control_character_goes_to_a_file_but_not_to_a_terminal(selor, tmp_path):
    X = pd.DataFrame({"pet": ["cat", "dog"] * 50})
    RuleListClassifier().fit(X, ["a\x1b[2J", "b"] * 50).save(tmp_path)
    assert "'a\x1b[2J'" in selor("rules", tmp_path, "--sql", "sqlite").out
    shown = selor("rules", tmp_path, "--sql", "sqlite", terminal=True)
    assert (shown.status, shown.out) == (2, "") and "control character" in shown.err


def test_without_data_the_whole_book_is_printed(selor, fitted, customers):
    book = selor("rules", fitted[1]).frame
    assert book.rule[0] == "always"
    assert book.support.tolist() == [Rule.parse(rule).covers(customers).sum() for rule in book.rule]
    assert set(selor("explain", fitted[1], fitted[0]).frame.rule) <= set(book.rule)
