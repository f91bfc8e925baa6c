"""Later cells mean what they meant at fit, and a column that is unlike it gets one notice."""

import datetime

import numpy as np
import pandas as pd
import pytest

from selor import InputError, Rule
from selor.base.inputs import aligned
from selor.columns.column import convert
from selor.columns.schema import Schema
from selor.data.frames import as_frame
from selor.data.rows import Rows

RNG = np.random.default_rng(0)


def schema_of(cells):
    return Rows.to_learn_from(pd.DataFrame({"x": cells})).schema


def read(at_fit, later):
    cells = Rows({"x": later}, schema_of(pd.concat([pd.Series(at_fit)] * 2))).frame["x"]
    return [None if pd.isna(cell) else cell for cell in cells.tolist()]


@pytest.mark.parametrize(
    ("at_fit", "later", "meant"),
    [
        (["11", "12"], [12, 11, 13], ["12", "11", 13]),
        (["11", "12"], [12.0, np.nan], ["12", None]),
        (["007", "012"], [7, 12], ["007", "012"]),
        (pd.Categorical(["1.0", "2.5"]), [1, 2.5], ["1.0", "2.5"]),
        (pd.Categorical([11, 12]), ["12", "11.0", " 11"], [12, 11, 11]),
        ([True, False], ["TRUE", "false", "1"], [True, False, True]),
        ([True, False], [1, 0], [True, False]),
        (["True", "False"], [False, True], ["False", "True"]),
        (["Basic", "pro max"], ["BASIC", "Pro  Max "], ["Basic", "pro max"]),
        (["ab", "AB", "c"], ["AB", "ab", "Ab", "C"], ["AB", "ab", "Ab", "c"]),
        (["a", "b", None], ["", "nan", "a"], [None, None, "a"]),
        (["a", "?", None], ["?"], ["?"]),
        (
            pd.Categorical(["2024-01-31", "2024-02-01"]),
            pd.to_datetime(["2024-02-01"]),
            ["2024-02-01"],
        ),
        ([0, 1], ["True", "false", "?", "2.5"], [1.0, 0.0, None, 2.5]),
        ([1.5, 2.0], pd.Categorical(["3", "$4"]), [3.0, 4.0]),
        (np.float32([0.7, 0.1]), [float(np.float32(0.7)), 0.1], [0.7, 0.1]),
        (pd.to_datetime(["2024-01-31"]), ["2024-02-01", "?"], [pd.Timestamp("2024-02-01"), None]),
        (pd.to_timedelta(["1h"]), ["2h 50m", ""], [pd.Timedelta(minutes=170), None]),
        ([datetime.time(1)], ["10:30 PM", None], [datetime.time(22, 30), None]),
    ],
)
def test_a_column_is_read_as_it_was_at_fit(at_fit, later, meant):
    found = read(at_fit, later)
    assert found == meant
    assert list(map(type, found)) == list(map(type, meant))


def test_a_rare_spelling_of_the_training_rows_keeps_its_own_meaning():
    cells = ["a", "a", "b", "b", "A", "only once"]
    schema = schema_of(cells)
    assert Rows({"x": cells}, schema).frame["x"].tolist() == cells
    assert "only once" not in str(schema.to_dict())


@pytest.mark.parametrize(
    ("rule", "cells"),
    [
        ('x == "12"', [12, 13]),
        ("x == 12", ["12.0", "13"]),
        ("x != False", ["TRUE", "FALSE"]),
        ('x in {"007", "3"}', [7.0, 8.0]),
    ],
)
def test_a_rule_covers_a_column_of_another_type(rule, cells):
    assert Rule.parse(rule).covers(pd.DataFrame({"x": cells})).tolist() == [True, False]


@pytest.mark.parametrize(
    ("cells", "kind"),
    [(["1,234"], "number"), (pd.to_timedelta(["1h"]), "number"), ([5], "duration")],
)
def test_cells_without_one_meaning_are_refused(cells, kind):
    with pytest.raises(InputError, match=f"'x' must hold a {kind}"):
        convert(pd.Series(cells, name="x"), kind)


@pytest.mark.parametrize(
    ("cells", "kind", "notice"),
    [
        ([*np.arange(40) / 4, "?", "n/a"], "number", None),
        ([*range(40), "oops"], "number", "1 cell, such as 'oops'"),
        ([1, 2, 3, "4+"] * 10, "category", None),
        ([*pd.date_range("2024", periods=30), "?"], "date", None),
        ([str(n / 4) for n in range(40)] + ["?"], "number", None),
        ([f"{n} kg" for n in range(40)], "number", None),
        ([f"10:{n:02}" for n in range(40)], "time", None),
        (["650", "700", " ", "720"] * 9, "number", None),
        (["1", "2", "3"] * 9, "category", None),
        ([f"{day}/01/2024" for day in range(1, 30)], "date", None),
        ([f"0{day}/01/2024" for day in range(1, 9)], "category", "order of 'x' is ambiguous"),
        ([f"/{'help' if n % 2 else 'shop'}/item/{n}" for n in range(60)], "text", None),
        ([str(n) for n in range(10100, 10140)], "category", "read as categories"),
        (pd.Categorical([str(n / 4) for n in range(40)]), "category", None),
    ],
)
def test_strings_among_numbers_and_numbers_as_strings(cells, kind, notice, caplog):
    assert schema_of(cells).kinds == {"x": kind}
    assert [notice in text and "'x'" in text for text in caplog.messages] == [True] * bool(notice)


COLUMNS = {
    "normal": RNG.normal(size=1500),
    "percent": RNG.uniform(0, 100, 1500),
    "income": RNG.lognormal(10, 1.5, 1500),
    "gain": RNG.exponential(900, 1500) * (RNG.random(1500) < 0.1),
    "patchy": np.where(RNG.random(1500) < 0.4, np.nan, RNG.integers(1, 9, 1500)),
    "counter": np.arange(1500),
    "plan": RNG.choice(["basic", "plus"], 1500),
    "name": [f"n{n}" for n in RNG.integers(0, 3000, 1500)],
    "day": pd.date_range("2020", periods=1500),
}
TABLE = pd.DataFrame(COLUMNS)


@pytest.fixture(scope="module")
def notices():
    schema = Rows.to_learn_from(TABLE[:1200]).schema
    return lambda rows: Rows(rows, schema).compare()


def test_ordinary_rows_get_no_notice(notices, caplog):
    for size in (0, 1, 2, 5, 10, 20, 50, 300):
        for seed in range(4):
            notices(TABLE[1200:].sample(size, random_state=seed))
    assert not caplog.messages


@pytest.mark.parametrize(
    ("name", "change", "said"),
    [
        ("normal", lambda cells: cells * 10, "scale"),
        ("percent", lambda cells: cells / 100, "scale"),
        ("income", lambda cells: cells * 12, "scale"),
        ("gain", lambda cells: cells * 100, "scale"),
        ("patchy", lambda cells: None, "Blank"),
        ("day", lambda cells: None, "Blank"),
        ("plan", lambda cells: np.nan, "Blank"),
        ("plan", lambda cells: cells.str[0], "Not among"),
    ],
)
def test_a_changed_column_gets_one_notice(notices, caplog, name, change, said):
    notices(TABLE[1200:].assign(**{name: change(TABLE[name][1200:])}))
    (notice,) = caplog.messages
    assert said in notice
    assert repr(name) in notice


def test_named_rows_are_read_by_name():
    X = pd.DataFrame({"age": [30, 40], "plan": ["basic", "plus"], "id": [1, 2]}, index=[7, 8])
    schema, turned = Schema({"age": "number", "plan": "category"}), X[["plan", "age"]]
    rows = [turned.iloc[0], turned.iloc[1]]
    for many in (turned.to_dict("records"), turned.to_dict("list"), rows):
        found = Rows(aligned(many, list(X), "a model"), schema).frame
        assert found.to_dict("list") == {"age": [30, 40], "plan": ["basic", "plus"]}
    for one in (rows[1], rows[1].to_dict()):
        found = Rows(aligned(one, list(X), "a model"), schema).frame
        assert found.to_dict("list") == {"age": [40], "plan": ["plus"]}
        assert Rule.parse("age >= 35").covers(one).tolist() == [True]
    assert len(as_frame(pd.Series(["one text", "another"], index=["a", "b"]), "review")) == 2
