import math

import numpy as np
import pandas as pd
import pytest

from selor.errors import InputError
from workflow.lib.studies import comparison, precision
from workflow.lib.studies.statistics import agreement, paired_p_value


def items(options=("a", "b", "c"), rows=200, datasets=("toy",)):
    frame = pd.MultiIndex.from_product(
        [datasets, options, range(rows)], names=["dataset", "option", "row"]
    ).to_frame(index=False)
    return frame.assign(
        input="text",
        explanation=frame.index.astype(str),
        prediction=np.where(frame["row"] % 2, "yes", "no"),
        probability=0.5 + 0.5 * np.sqrt(frame["row"] / rows),
        status="ok",
    )


def test_raters_get_the_same_rows_in_their_own_order_under_fair_letters():
    key = comparison.plan(items(datasets=("x", "y")), raters=2, rows=150, seed=0)
    first, second = (key.of(rater).query("option == 'a'") for rater in key.raters)
    assert first["dataset"].tolist() == ["x"] * 150 + ["y"] * 150
    assert first["position"].tolist() == list(range(1, 301))
    assert sorted(first["explanation"]) == sorted(second["explanation"])
    assert first["explanation"].tolist() != second["explanation"].tolist()
    shares = pd.crosstab(key.lines["option"], key.lines["letter"], normalize="index")
    assert shares.to_numpy() == pytest.approx(np.full((3, 3), 1 / 3), abs=0.07)


def test_only_rows_that_all_options_explain_are_compared_with_a_notice(caplog):
    key = comparison.plan(items().query("option != 'c' or row < 3"), raters=1, rows=50, seed=0)
    assert set(key.lines["row"]) == {0, 1, 2}
    assert "only 3 rows" in caplog.text


def test_the_same_words_for_another_prediction_get_their_own_letter():
    same = items(rows=1).assign(explanation="same", prediction=["yes", "yes", "no"])
    a, b, c = comparison.plan(same, raters=1, rows=1, seed=0).lines["letter"]
    assert a == b != c


def test_a_row_that_nobody_explained_still_counts():
    frame = items(options=("a", "b"), rows=2)
    frame.loc[frame["row"] == 1, "explanation"] = ""
    key = comparison.plan(frame, raters=1, rows=2, seed=0)
    (line,) = comparison.form(key, "R1").lines
    summary = comparison.summarise(key, {line.id: {"Good A": "yes", "Good B": "yes"}}, "a")
    assert summary.query("measure == 'good'")["average"].tolist() == [50, 50]
    assert set(summary["marked"]) == {1}


def test_confidence_levels_at_their_boundaries():
    probability = pd.Series([0.5, 0.599, 0.6, 0.7, 0.8, 0.899, 0.9, 1.0, 0.1])
    assert precision.confidence_level(probability).tolist() == [1, 1, 2, 3, 4, 4, 5, 5, 5]


def test_precision_draws_levels_evenly_and_reports_empty_explanations():
    frame = items(options=("a", "b"))
    frame.loc[199, ["explanation", "status"]] = ["", "out of budget"]
    key = precision.plan(frame, raters=1, rows=25, seed=0)
    assert key.lines.value_counts(["option", "level"]).tolist() == [5] * 10
    assert "out of budget" in key.notes[0]
    assert (key.of("R1")["option"] == "a").diff().sum() > 10


@pytest.mark.parametrize(
    ("design", "frame", "message"),
    [
        (comparison, items(options=("a",)), "1 option"),
        (comparison, pd.concat([items(), items()]), "twice"),
        (comparison, items().drop(columns="status"), "columns status"),
        (precision, items().assign(prediction="yes"), "two classes"),
        (precision, items().assign(probability=np.nan), "probability"),
    ],
)
def test_unusable_items_are_refused(design, frame, message):
    with pytest.raises(InputError, match=message):
        design.plan(frame, raters=1, rows=5, seed=0)


def test_agreement_is_over_pairs_of_raters():
    answers = pd.DataFrame([["a", "a", "a"], ["a", "a", "b"]])
    assert agreement(answers) == pytest.approx(100 * 4 / 6)
    assert math.isnan(agreement(answers[[0]]))


def test_copies_of_a_rater_add_no_significance():
    marks, reference = pd.DataFrame({0: [1, 0, 0, 0]}), pd.DataFrame({0: [1, 1, 1, 0]})
    once = paired_p_value(marks, reference)
    assert paired_p_value(marks[[0] * 9], reference[[0] * 9]) == pytest.approx(once)
