import numpy as np
import pandas as pd
import pytest

from selor.errors import InputError
from selor.rules.rule import Rule
from workflow.lib.evaluation.planted import planted_conjunction, planted_xor, with_noise_columns


def test_one_label_in_twenty_is_flipped():
    xor, conjunction = planted_xor(1000, 0), planted_conjunction(1000, 0)
    assert (xor.y != (xor.X["a"] != xor.X["b"])).sum() == 50
    X = conjunction.X
    assert (conjunction.y != (X["a"] & X["b"] & ~X["c"])).sum() == 50
    assert (xor.X.shape, X.shape) == ((1000, 12), (1000, 13))


def test_the_seed_decides_the_table():
    assert planted_xor(50, 1).X.equals(planted_xor(50, 1).X)
    assert not planted_xor(50, 1).X["a"].equals(planted_xor(50, 2).X["a"])


def test_an_xor_is_recovered_by_rules_that_name_both_columns():
    truth = planted_xor(4, 0)
    texts = ["a == True AND b == False", "a == True AND b == True AND noise_1 < 0", "a == True"]
    assert truth.recovered([*map(Rule.parse, texts), Rule()], truth.X) == 0.5
    with pytest.raises(InputError, match="one rule for each"):
        truth.recovered([], truth.X)


def test_a_conjunction_is_recovered_only_exactly_and_on_its_own_rows():
    truth = planted_conjunction(400, 0)
    inside = truth.rule.covers(truth.X)
    X = pd.concat([truth.X[inside][:5], truth.X[~inside][:1]])
    texts = [
        "c == False AND b == True AND a == True",
        "a == True AND b != False AND c == False",
        "a == True AND b == True",
        "a == True AND b == True AND c == False AND noise_1 < 99",
        "a == True OR b == True OR c == False",
        "a == True AND b == True AND c == False",
    ]
    assert truth.recovered([*map(Rule.parse, texts)], X) == 0.4
    assert np.isnan(truth.recovered([Rule()], X[5:]))


def test_noise_columns_leave_the_others_alone():
    frame = pd.DataFrame({"noise_1": range(30)}, index=range(100, 130))
    wider, names = with_noise_columns(frame, 5, 0)
    assert list(wider) == ["noise_1", *names]
    assert len(names) == 5
    assert wider.notna().all(axis=None)
    pd.testing.assert_frame_equal(wider[["noise_1"]], frame)
