import numpy as np
import pandas as pd

from selor.neural.additive_fitting import AdditiveSettings
from selor.neural.support import SupportCheck
from selor.rules.task import Classification
from tests.neural.test_additive import counted
from workflow.lib.methods.additive import heaviest_rules


def test_the_control_takes_the_heaviest_atoms_that_are_worth_their_price():
    X = pd.DataFrame([[1, 1, 1, 1], [1, 1, 1, 1], [0, 1, 1, 0], [1, 0, 1, 0], [0, 0, 0, 0]]) > 0
    X.columns, y = list("abcd"), [1, 0, 1, 1, 0]
    counts = counted(X, y, Classification.of(y), [f"{name} == True" for name in X])
    log_odds = np.array([0, 1.0, 2.0, 0.1, -1.0])  # of NULL, a, b, c and d
    weights = np.column_stack([-log_odds, log_odds]) / 2
    base = np.eye(2)[y]

    def rules(**settings):
        check = SupportCheck(counts, counts.matrix, np.arange(5))
        return heaviest_rules(check, weights, base, AdditiveSettings(2, **settings)).tolist()

    # After b, a lowers the loss from 0.127 to 0.049, and c only to 0.116.
    assert rules(min_support=1, length_penalty=0.05) == [[2, 1], [4, 0], [2, 0], [1, 0], [0, 0]]
    assert rules(min_support=1, length_penalty=0.1)[0] == [2, 0]
    assert rules(min_support=3, length_penalty=0)[:2] == [[2, 3], [0, 0]]
