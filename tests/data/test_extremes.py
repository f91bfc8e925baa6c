import numpy as np
import pandas as pd
import pytest

import selor
from selor.rules.task import usual_range

RNG = np.random.default_rng(0)
USUAL = np.linspace(10, 90, 500)


@pytest.mark.parametrize("extremes", [[1e6], [-9999] * 20, [-9999, 99999]])
def test_slips_and_codes_are_extreme(extremes):
    assert usual_range(np.append(USUAL, extremes)) == [10, 90]


@pytest.mark.parametrize(
    "values",
    [
        USUAL,
        RNG.lognormal(size=2000),
        np.append(np.zeros(950), RNG.exponential(1000, 50)),  # claims
        np.append(USUAL, np.full(200, 5000)),  # a common price
        np.array([1, 2, 3, 100.0] * 5),
        np.ones(20),
    ],
)
def test_long_tails_and_common_values_are_not(values):
    assert usual_range(values) is None


@pytest.mark.parametrize("kind", [selor.SelorRegressor, selor.RuleListRegressor])
def test_a_slip_is_named_and_leaves_the_rules_and_their_true_means(kind, caplog, tmp_path):
    X = pd.DataFrame({"area": np.arange(400) % 100 + 20.0})
    y = 10 * X["area"].to_numpy() + np.arange(400) % 7
    y[7] = 1_000_000
    kind().fit(X, y).save(tmp_path)
    assert "extreme in 1 row(s): 1,000,000" in caplog.text
    found = selor.load(tmp_path).explain(X)
    assert np.median(np.abs([e.prediction for e in found] - y)) < 60
    decided = [e.rule == found[7].rule for e in found]
    rows = decided if "List" in kind.__name__ else found[7].rule.covers(X)
    assert found[7].prediction == pytest.approx(y[rows].mean())


@pytest.mark.parametrize("kind", [selor.SelorRegressor, selor.RuleListRegressor])
def test_rows_that_are_all_zero_predict_zero(kind):
    X = pd.DataFrame({"open": np.arange(300) % 3 > 0})
    e = kind().fit(X, X["open"] * (500.1 + np.arange(300) % 7)).explain({"open": False})[0]
    assert (e.prediction, e.spread) == (0, 0)
