"""Bands, short years, day numbers and stretched words are read as people mean them."""

import numpy as np
import pandas as pd
import pytest

import selor
from selor.columns.bands import band_order
from selor.columns.frame_inference import infer_from_frame
from selor.columns.splitting import split_words
from selor.errors import InputError
from selor.io.table import read_as, read_table

THIS_YEAR = pd.Timestamp.now().year


@pytest.mark.parametrize(
    "bands",
    [
        ["<18", "18-24", "25 - 64", "65+"],
        ["Under 18", "18 to 64", "65 and over"],
        ["Less than $9,999", "$10,000–$49,999", "$50,000 or more"],
        ["0-9k", "10-50k", "50k-100k", ">100k"],
        ["(0, 2.5]", "(2.5, 10]", "(10, 100]"],
        ["1", "2", "3-9", "10+"],
        ["≤ ₩900", "₩901-₩5,000", "≥ ₩5,001"],
        ["< 1 year", "2 years", "10+ years"],
    ],
)
def test_bands_are_ordered(bands):
    assert band_order(sorted([*bands, "unknown"])) == tuple(bands)


@pytest.mark.parametrize(
    "labels",
    [["1-0", "2-1", "3-0"], ["2019-20", "2020-21", "2021-22"], ["1-5", "2-6", "3-7"], list("123")],
)
def test_other_codes_get_no_order(labels):
    assert band_order(labels) == ()


def test_a_band_that_no_training_row_had_lies_between_its_neighbours():
    lows = np.random.default_rng(0).choice([n for n in range(600, 800, 10) if n != 770], 900)
    card = selor.ScorecardRegressor().fit({"band": [f"{n}-{n + 9}" for n in lows]}, lows)
    assert card.predict({"band": "770-779"})[0] == pytest.approx(770, abs=11)


def table_of(folder, name, cells, **options):
    pd.DataFrame({name: cells, "n": 1}).to_csv(folder / "a.csv", index=False)
    return read_table(folder / "a.csv", **options)


@pytest.mark.parametrize(
    ("name", "first", "last"),
    [
        ("date_of_birth", THIS_YEAR - 99, THIS_YEAR - 1),
        ("DOB", 1940, 1960),
        ("built", 1945, 1995),
        ("built", THIS_YEAR - 98, THIS_YEAR - 5),
        ("ordered", 1995, THIS_YEAR + 1),
        ("matures", THIS_YEAR + 9, THIS_YEAR + 30),
    ],
)
def test_a_year_of_two_digits_gets_its_century(tmp_path, name, first, last):
    dates = pd.to_datetime([f"{year}-01-25" for year in range(first, last + 1)])
    table = table_of(tmp_path, name, dates.strftime("%d/%m/%y"))
    assert table.frame[name].tolist() == dates.tolist()
    table_of(tmp_path, name, dates[:1].strftime("%d/%m/%y"))
    assert next(read_as(tmp_path / "a.csv", table.schema)).frame[name].tolist() == [dates[0]]


def test_days_are_dates_only_if_their_origin_is_plain(tmp_path):
    table = table_of(tmp_path, "date", range(45_000, 45_030))
    assert table.frame["date"][0] == pd.Timestamp("2023-03-15") and "2023-03-15" in table.notices[0]
    assert table_of(tmp_path, "date", range(18_000, 18_030)).frame["date"][0] == 18_000
    with pytest.raises(InputError, match="SAS in 1960"):
        table_of(tmp_path, "date", range(18_000, 18_030), kinds={"date": "date"})


def test_a_stretched_arabic_word_is_the_same_word():
    assert split_words("جمـــيل") == split_words("جميل") == ["جميل"]


def test_an_amount_to_date_is_no_date_and_a_unit_may_end_in_a_full_stop(tmp_path):
    assert table_of(tmp_path, "sales_to_date", range(45_000, 45_030)).frame.iloc[0, 0] == 45_000
    assert table_of(tmp_path, "price", ["12 руб.", "300 руб."]).frame.price.tolist() == [12, 300]


@pytest.mark.parametrize(
    ("cells", "is_number"),
    [
        ([*range(1, 61)] * 5, False),
        ([*map(float, range(1, 61))] * 5, False),
        ([*range(1, 61), " "] * 5, True),
        ([*range(500, 3500, 50)] * 5, True),
        (range(5, 3000, 7), True),
    ],
)
def test_a_frame_s_digits_are_codes_unless_they_look_like_amounts(cells, is_number):
    column = infer_from_frame(pd.Series(list(map(str, cells)), name="a"), detect_text=True)
    assert (column.kind == "number") == is_number


def test_a_bound_among_numbers_is_no_missing_cell(tmp_path):
    cells = [*map(str, range(2, 40)), *["<1", "90+", "≥ 50"] * 9]
    table = table_of(tmp_path, "level", cells)
    assert table.frame.level[-3:].tolist() == [0.5, 90, 50] and "27 cells" in table.notices[0]
    X = pd.DataFrame({"level": cells * 5})
    model = selor.RuleListClassifier().fit(X, X.level == "<1")
    assert model.predict({"level": ["<1", "0.2", "3", ">100"]}).tolist() == [1, 1, 0, 0]
    with pytest.raises(InputError, match="<1 is 0"):
        model.to_sql()
