import sqlite3

import numpy as np
import pandas as pd
import pytest

from selor import Atom, InputError, Rule
from tests.fixtures.databases import DIALECTS, opened
from tests.logic.test_rule import NASTY


@pytest.fixture(scope="module", params=DIALECTS)
def check(request):
    """Assert that the database selects the rows that each atom holds of, and return those."""
    with opened(request.param) as run:

        def check(frame, atoms):
            rules = [Rule([atom]) for atom in atoms]
            found = run(frame, *(rule.to_sql(request.param) for rule in rules))
            selected = [[row for row, truth in enumerate(truths) if truth] for truths in found]
            for rule, rows in zip(rules, selected, strict=True):
                assert rows == np.flatnonzero(rule.covers(frame)).tolist(), rule
            return selected

        yield check


def both_sides(column, cuts):
    return [Atom(column, op, cut) for cut in cuts for op in ("<", ">=")]


def test_names_and_values_stay_text(check):
    frame = pd.DataFrame({name: [name, "other", None, "third"] for name in NASTY})
    for op, rows in [("==", [0]), ("!=", [1, 3]), ("in", [0, 1]), ("not in", [3])]:
        atoms = [Atom(name, op, (name, "other") if "in" in op else name) for name in NASTY]
        assert check(frame, atoms) == [rows] * len(NASTY)
    assert check(frame, [Atom(name, "is missing") for name in NASTY]) == [[2]] * len(NASTY)


def test_booleans_and_codes(check):
    frame = pd.DataFrame({"flag": [True, False, True], "code": [1, 2, 3]})
    atoms = [Atom("flag", "==", False), Atom("code", "in", (1, 3)), Atom("code", ">=", 1.7)]
    assert check(frame, atoms) == [[1], [0, 2], [1, 2]]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_numbers_at_and_beside_a_cut(check, dtype):
    rng = np.random.default_rng(0)
    drawn = [float(f"{rng.normal() * 10.0 ** rng.integers(-9, 12):.{n % 11}e}") for n in range(38)]
    cuts = [0.7, -0.7, 0.1, 0.70000001, 0.100000001, 1e-7, 0, 16777217, 1.1e10, 0.1 + 0.2, *drawn]
    at = np.array(cuts, dtype)
    cells = [np.nextafter(at, -np.inf), at, np.nextafter(at, np.inf), [np.nan, np.inf, -np.inf]]
    frame = pd.DataFrame({"x": np.concatenate(cells, dtype=dtype)})
    selected = check(frame, both_sides("x", cuts))
    assert len(cuts) in selected[1]  # the cell 0.7 satisfies `>= 0.7`


@pytest.mark.parametrize("zone", [None, "Asia/Kolkata"])
def test_dates_at_and_beside_a_cut(check, zone):
    cuts = [pd.Timestamp(cut) for cut in ("2020-01-31", "2020-01-31 09:30", "1960-05-01 0:0:0.25")]
    steps = pd.to_timedelta(["-1D", "-1us", "0s", "1us", "3h"])
    days = pd.Series([*(cut + step for cut in cuts for step in steps), pd.NaT])
    days = days.dt.tz_localize("UTC").dt.tz_convert(zone) if zone else days
    selected = check(pd.DataFrame({"day": days}), both_sides("day", cuts))
    assert selected[1] == [2, 3, 4, 6, 7, 8, 9]


def test_sqlite_reads_each_iso_spelling_of_a_date():
    days = ["2020-01-30", "2020-01-31", "2020-01-31T00:00:00Z", "2020-01-31T00:30+01:00"]
    with opened("sqlite") as run:
        found = run(pd.DataFrame({"d": days}), Rule.parse("d >= 2020-01-31").to_sql("sqlite"))
    assert found == [[0, 1, 1, 0]]


def test_sqlite_does_not_take_an_absent_column_for_a_string():
    with opened("sqlite") as run, pytest.raises(sqlite3.OperationalError, match="no such column"):
        run(pd.DataFrame({"years": [1]}), Rule.parse("age >= 37").to_sql("sqlite"))


@pytest.mark.parametrize("dialect", ["sqlite", "postgresql"])
@pytest.mark.parametrize("text", ["age < 3 AND NOT awful", "awful BEFORE food"])
def test_a_dialect_without_words_says_so(dialect, text):
    with pytest.raises(InputError, match=r"cannot test '.*awful'. Use the dialect 'duckdb'"):
        Rule.parse(text).to_sql(dialect)


def test_what_sql_cannot_say_is_refused():
    with pytest.raises(InputError, match="Did you mean 'postgresql'"):
        Rule().to_sql("postgres")
    with pytest.raises(InputError, match="NUL"):
        Rule([Atom("a", "==", "x\0y")]).to_sql()
