import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from selor.rules.rule import Rule
from workflow.lib.evaluation.faithfulness import (
    cites_main_driver,
    column_effects,
    deletion_drops,
    kept_rules,
    turned_predictions,
)

X = pd.DataFrame({"a": [1, 1, -1], "b": [1, -1, -1], "c": [*"xyz"]}, index=[7, 7, 3])
DONOR = pd.DataFrame({"a": [-1], "b": [1], "c": ["w"]})


def probabilities(odds):
    return np.column_stack([expit(-odds), expit(odds)])


def predict(frame):
    return probabilities((3 * frame["a"] + frame["b"]).to_numpy(float))


def saying(rule):
    return lambda frame: [Rule.parse(rule)] * len(frame)


def test_effects_are_falls_of_the_predicted_classs_log_odds():
    effects = column_effects(predict, X, DONOR, donors=3)
    np.testing.assert_allclose(effects, [[6, 0, 0], [6, -2, 0], [0, 2, 0]], atol=1e-9)


@pytest.mark.parametrize(
    ("rule", "cites"),
    [("a < 9", [1, 1, 0]), ("b < 9 AND c != w", [0, 0, 1]), ("always", [0, 0, 0])],
)
def test_a_main_driver_has_most_of_the_largest_effect(rule, cites):
    assert cites_main_driver(predict, saying(rule), X, DONOR).tolist() == cites


def test_a_turn_is_named_by_either_rule_or_by_what_is_uncited():
    def after_only(frame):
        return [Rule.parse("a < 0" if a < 0 else "b < 9") for a in frame["a"]]

    found = turned_predictions(predict, after_only, X, DONOR)
    assert found.to_numpy().tolist() == [[0, "a", True, True], [1, "a", True, True]]
    assert not turned_predictions(predict, saying("b < 9"), X, DONOR)["named"].any()

    def uncited(frame):
        return [["a"] if row == (1, -1) else [] for row in zip(frame["a"], frame["b"], strict=True)]

    found = turned_predictions(predict, saying("b < 9"), X, DONOR, uncited)
    assert (found["in_rule"].tolist(), found["named"].tolist()) == ([0, 0], [0, 1])


def test_only_rows_that_turned_are_explained():
    sizes = []

    def explain(frame):
        sizes.append(len(frame))
        return saying("a < 9")(frame)

    assert len(turned_predictions(predict, explain, X, DONOR, most=1)) == 1
    assert turned_predictions(predict, explain, X[2:], DONOR).empty
    assert sizes == [2]


@pytest.mark.parametrize(
    ("rule", "falls"), [("good", [1, 3]), ("superb AND dull", [2, 4]), ("always", [0, 3])]
)
def test_cited_words_are_set_against_as_many_of_the_strongest(rule, falls):
    def of_words(frame):
        has = frame["text"].str.lower().str.contains
        return probabilities((3.0 * has("superb") + has("good") - has("dull")).to_numpy())

    texts = pd.DataFrame({"text": ["Good, good and superb, if dull", None]})
    found = deletion_drops(of_words, saying(rule), texts, "text")
    np.testing.assert_allclose(found, [falls, [0, 0]], atol=1e-9)


def test_a_rule_may_keep_its_columns_and_change_its_cut():
    assert kept_rules(saying("a < 1"), saying("a < 2"), X).mean().tolist() == [1, 0]
    assert kept_rules(saying("a < 1"), saying("b < 1"), X).mean().tolist() == [0, 0]
