"""scikit-learn's own checks, on the estimators with their defaults."""

import pytest
from sklearn.base import is_regressor
from sklearn.utils.estimator_checks import parametrize_with_checks

import selor
from selor.backbones.ensemble import members

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def few_trees(monkeypatch):
    """The checks fit hundreds of times, and are not about the number of trees."""
    monkeypatch.setattr(members, "_ROUNDS", 20)
    monkeypatch.setattr(members, "_FOREST_TREES", 10)


@parametrize_with_checks([selor.SelorClassifier(), selor.SelorRegressor()])
def test_scikit_learn_accepts(estimator, check):
    check(estimator)


def _weights_are_no_copies(card):
    reason = "Rows are held out and counted one by one, whatever their weights."
    return {"check_sample_weight_equivalence_on_dense_data": reason} if is_regressor(card) else {}


@parametrize_with_checks(
    [selor.ScorecardClassifier(), selor.ScorecardRegressor()],
    expected_failed_checks=_weights_are_no_copies,
)
def test_scikit_learn_accepts_scorecards(estimator, check):
    check(estimator)
