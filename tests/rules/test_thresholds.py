import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from selor.columns.column import convert
from selor.rules.cuts import shortest_between, thresholds

NUMBERS = st.floats(allow_nan=False, allow_infinity=False)


@pytest.mark.parametrize(
    ("low", "high", "shortest"),
    [(36, 37, 37), (0.00009, 0.00013, 0.0001), (9.1e11, 1.3e12, 1e12), (-3, 2, 0), (-28, -19, -20)],
)
def test_the_shortest_number_is_taken(low, high, shortest):
    assert shortest_between(low, high, high) == shortest


@given(st.lists(NUMBERS, min_size=2, max_size=2, unique=True).map(sorted))
def test_the_number_lies_between(ends):
    assert ends[0] < shortest_between(*ends, ends[1]) <= ends[1]


@given(st.lists(st.floats() | st.integers(0, 3).map(float), max_size=60), st.integers(2, 10))
def test_every_cut_parts_the_cells_in_its_own_way(values, quantiles):
    cells = pd.Series(values, dtype=float)
    finite = cells[np.isfinite(cells)]
    below = [(finite < cut).sum() for cut in thresholds(cells, quantiles)]
    assert below == sorted(set(below)) and all(0 < n < len(finite) for n in below)
    assert bool(below) == (finite.nunique() > 1) and len(below) < quantiles


@given(st.lists(st.datetimes(), min_size=2, max_size=20, unique=True))
def test_every_cut_parts_dates_of_any_century(moments):
    cells = convert(pd.Series(moments), "date")
    below = [(cells < cut).sum() for cut in thresholds(cells, 4)]
    assert below == sorted(set(below)) and all(0 < n < len(cells) for n in below)


def test_cuts_lie_at_the_quartiles():
    cells = pd.Series(np.random.default_rng(0).lognormal(10, 1, 5000))
    cuts = thresholds(cells, 4)
    assert [(cells < cut).mean() for cut in cuts] == pytest.approx([0.25, 0.5, 0.75], abs=0.006)
    assert all(cut % 100 == 0 for cut in cuts)


def test_a_mostly_zero_column_is_cut_among_its_other_values():
    assert thresholds(pd.Series([0.0] * 900 + list(range(1, 101))), 4) == [25, 50, 75]


def test_dates_are_cut_at_midnight_where_that_parts_them():
    cells = convert(pd.Series(["2020-01-01T09:00", "2020-01-02T09:00", "9999-12-31"]), "date")
    assert thresholds(cells, 4) == [pd.Timestamp("2020-01-02"), pd.Timestamp("9999-12-31")]
