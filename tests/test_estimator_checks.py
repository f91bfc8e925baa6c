"""scikit-learn's own checks, on the default estimators. None is excepted."""

from sklearn.utils.estimator_checks import parametrize_with_checks

import selor


@parametrize_with_checks([selor.SelorClassifier(), selor.SelorRegressor()])
def test_scikit_learn_accepts(estimator, check):
    check(estimator)
