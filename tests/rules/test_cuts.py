import numpy as np
import pandas as pd
import pytest

from selor.rules.cuts import target_cuts, thresholds
from selor.rules.task import Classification, Regression

RNG = np.random.default_rng(0)
PRESSURES = pd.Series(RNG.uniform(0, 100, 3000))


def cuts_of(cells, y):
    y = np.asarray(y)
    task = (Regression if y.dtype.kind == "f" else Classification).of(y)
    return target_cuts(cells, 20, task.encode(y), task)


@pytest.mark.parametrize("dtype", [int, float])
def test_a_step_in_a_tail_is_cut_at_its_short_value_and_has_no_twin(dtype):
    cuts = cuts_of(PRESSURES, (PRESSURES >= 98).astype(dtype))
    assert [cut for cut in cuts if cut > 90] == [98]


def test_both_ends_of_a_narrow_band_are_found_through_noise():
    y = PRESSURES.between(41, 43) ^ (np.random.default_rng(1).random(3000) < 0.02)
    assert {41, 43} <= set(cuts_of(PRESSURES, y))


def test_a_column_that_says_nothing_alone_keeps_its_quantiles():
    noise, quantiles = (
        np.random.default_rng(2).integers(2, size=(30, 3000)),
        thresholds(PRESSURES, 20),
    )
    assert np.mean([cuts_of(PRESSURES, y) == quantiles for y in noise]) > 0.75


def test_shortening_a_cut_does_not_move_it_onto_the_next():
    cuts = cuts_of(pd.Series([1e12, 1e12 + 1, 2.5e20] * 40), [0, 1, 2] * 40)
    assert np.searchsorted(cuts, [1e12, 1e12 + 1, 2.5e20], side="right").tolist() == [0, 1, 2]


def test_dates_are_cut_on_the_day_and_missing_cells_are_left_out():
    days = pd.Series(pd.date_range("2020-01-01", periods=400))
    y = days >= "2021-01-25"
    assert pd.Timestamp("2021-01-25") in cuts_of(days.mask(days.index % 7 == 0), y)
