import numpy as np
import pytest
from sklearn.metrics import f1_score

from workflow.lib.present.claims import Claim, gap, macro_f1_of


def test_weighted_macro_f1_is_that_of_the_repeated_rows():
    rng = np.random.default_rng(0)
    truth, predicted, weights = *rng.integers(3, size=(2, 12)), rng.integers(3, size=(20, 12))
    expected = [f1_score(truth.repeat(w), predicted.repeat(w), average="macro") for w in weights]
    np.testing.assert_allclose(macro_f1_of(truth, predicted, weights), 100 * np.array(expected))


@pytest.mark.parametrize(
    ("value", "verdict"), [(0.5, "holds"), (1, "differs"), (-3, "differs"), (np.nan, "not run")]
)
def test_verdicts(value, verdict):
    assert Claim("same", "gap", low=-1, high=1).verdict(value) == verdict


def test_a_verdict_is_close_within_two_spreads():
    claim = Claim("better", "gap", low=0)
    assert [claim.is_close(1, spread) for spread in (0.6, 0.4, np.nan)] == [True, False, False]


class Answers:
    """Results whose runs are their own predictions."""

    def answers(self, run):
        return run

    def truth(self, run):
        return np.array([0, 0, 1, 1])

    def probabilities(self, run):
        return np.eye(2)[run]


def test_a_gap_is_paired_by_seed():
    right, half, wrong = [0, 0, 1, 1], [0, 1, 0, 1], [1, 1, 0, 0]
    terms = [(1, [right, right]), (-1, [half, wrong])]
    assert gap(Answers(), terms) == (75, pytest.approx(25), "seeds")
    assert gap(Answers(), [(1, [half]), (-1, [half])]) == (0, 0, "test rows")
