import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from selor.base.metrics import calibration_error, classification_scores
from selor.columns.schema import Schema
from selor.data.rows import Rows
from selor.rules.pool import Pool
from selor.rules.rule import Rule
from workflow.lib.evaluation.clusters import describe_clusters, embed_rules
from workflow.lib.evaluation.rule_quality import check_rules
from workflow.lib.evaluation.stability import stability


def rules(*texts):
    return [Rule.parse(text) for text in texts]


def test_a_constant_predictor_gets_the_papers_auc_for_free():
    truth = np.repeat([0, 1], [76, 24])
    scores = classification_scores(truth, np.tile([0.76, 0.24], (100, 1)))
    expected = {"roc_auc": 0.5, "average_precision": 0.24, "paper_pr_auc": 0.62, "ece": 0}
    assert scores == pytest.approx(expected | {"macro_f1": 0.76 / 1.76})


@pytest.mark.parametrize("classes", [2, 4])
def test_scores_are_scikit_learns(classes):
    rng = np.random.default_rng(0)
    truth, shares = rng.integers(classes, size=200), rng.dirichlet(np.ones(classes), 200)
    scores = classification_scores(truth, shares, positive=0)
    true, said = (truth == 0, shares[:, 0]) if classes == 2 else (np.eye(classes)[truth], shares)
    assert scores["roc_auc"] == pytest.approx(metrics.roc_auc_score(true, said))
    assert scores["average_precision"] == pytest.approx(metrics.average_precision_score(true, said))


def test_rows_of_one_class_have_no_ranking_score():
    assert np.isnan(classification_scores(np.ones(3, int), np.full((3, 2), 0.5))["roc_auc"])


def test_calibration_error_by_hand():
    right, confidence = np.array([1, 0, 1, 1]), np.array([0.62, 0.68, 0.9, 1.0])
    assert calibration_error(right, confidence) == pytest.approx(0.5 * 0.15 + 0.5 * 0.05)


def test_stability_by_hand():
    first = rules("a AND b", "a AND b AND c", "always", "a")
    second = rules("b AND a", "a", "always", "always")
    pairs = stability([first, second, first], [4] * 4)
    np.testing.assert_allclose(pairs.atoms_shared, [1.5 / 3, 1, 1.5 / 3])
    np.testing.assert_allclose(pairs.rules_identical, [1 / 3, 1, 1 / 3])
    assert list(pairs.both_empty) == [0.25] * 3


def test_random_rules_agree_as_often_as_chance_says():
    rng = np.random.default_rng(0)
    drawn = (rng.choice(list("abcde"), rng.integers(1, 4), replace=False) for _ in range(4000))
    both = rules(*map(" AND ".join, drawn))
    found = stability([both[:2000], both[2000:]], [5] * 2000).iloc[0]
    assert found.atoms_shared == pytest.approx(found.atoms_by_chance, abs=0.02)
    assert found.rules_identical == pytest.approx(found.rules_by_chance, abs=0.012)


def test_a_rule_is_checked_on_the_other_rows_only():
    frame = pd.DataFrame({"text": ["a b", "b a", "a b c", "d", "a"]})
    explained = rules("a", "b BEFORE a", "c OR d", "a", "always")
    labels, said = np.array(list("xyxyx")), np.array(list("xyxxy"))
    checked = check_rules(explained, said, Rows(frame, Schema({"text": "text"})), labels)
    assert list(checked.holds) == [True, True, True, False, True]
    assert list(checked.coverage) == [3 / 4, 0, 1 / 4, 1, 1]
    np.testing.assert_allclose(checked.precision, [2 / 3, np.nan, 0, 3 / 4, 1 / 2])


def test_clusters_show_the_weak_group_first():
    explained = rules("good", "good AND fine", "fine", "bad", "bad")
    pool = Pool(atom for rule in explained for atom in rule.atoms)
    embeddings = embed_rules(explained, pool, np.array([[5, 5], [6, 5], [7, 5.1], [4, 5]]))
    right, positive = np.array([1, 1, 1, 0, 1]), np.array([1, 1, 1, 1, 0])
    assert describe_clusters(explained, embeddings, right, positive, 2, 0).to_dict("list") == {
        "rows": [2, 3],
        "accuracy": [0.5, 1],
        "positive_share": [0.5, 1],
        "length": [1, 4 / 3],
        "top_atoms": ["bad (2)", "good (2), fine (2)"],
    }
