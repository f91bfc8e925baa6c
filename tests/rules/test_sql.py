import sqlite3

import numpy as np
import pandas as pd
import pytest

import selor
from selor import Atom, InputError, Rule
from tests.fixtures.databases import DIALECTS, opened
from tests.rules.test_rule import NASTY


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


@pytest.mark.parametrize("dialect", ["duckdb", "postgresql"])
def test_nan_is_a_missing_cell(dialect):
    cells = pd.DataFrame({"x": [0.5, 2.0, np.nan]})
    atoms = [Atom("x", op, 2) for op in ("<", ">=", "==", "!=")]
    rules = [Rule([atom]) for atom in [*atoms, Atom("x", "not in", (2,)), Atom("x", "is missing")]]
    with_nan = "(SELECT coalesce(cells.x, 'NaN'::float8) AS x) AS own"
    with opened(dialect) as run:
        found = run(cells, *(f"(SELECT {rule.to_sql(dialect)} FROM {with_nan})" for rule in rules))
        texts = run(pd.DataFrame({"x": ["NaN", "nan", None]}), rules[-1].to_sql(dialect))
    assert found == [rule.covers(cells).tolist() for rule in rules]
    assert texts == [[False, False, True]]


def test_whole_numbers_past_53_bits_are_rounded_as_the_model_rounds_them(check):
    frame = pd.DataFrame({"x": 10**18 + np.arange(0, 1000, 37)})
    selected = check(frame, both_sides("x", [10**18 + 512]))
    assert len(selected[0]) == 13  # those under 448, which lies halfway to the float below


def test_sqlite_reads_each_iso_offset():
    early = ["00:30+0100", "00:30:00+01", "05:29:59.9999+0530", "00:30:00 +01:00"]
    late = ["00:30-01", "05:30:00+0530", "00:00:00.5Z", "00:00-0030"]
    days = [f"2020-01-31T{time}" for time in early + late] + ["2020-01-30 23:45-00:30"]
    with opened("sqlite") as run:
        (found,) = run(pd.DataFrame({"d": days}), Rule.parse("d >= 2020-01-31").to_sql("sqlite"))
    assert found == [0] * 4 + [1] * 5


def test_duckdb_parts_a_word_from_an_emoji_that_it_does_not_know():
    texts = pd.DataFrame({"text": ["tired\U0001fae9", "\U0001faeatired", "tiredness"]})
    with opened("duckdb") as run:
        assert run(texts, Rule.parse("text contains tired").to_sql()) == [[True, True, False]]


@pytest.mark.parametrize("kind", [selor.SelorClassifier, selor.RuleListClassifier])
def test_names_that_differ_only_in_case_are_refused_where_case_is_ignored(kind):
    X = pd.DataFrame({"AGE": np.arange(100) % 7, "age": np.arange(100)})
    model = kind().fit(X, X["age"] < 50)
    exported = (
        model
        if "List" in kind.__name__
        else max((e.rule for e in model.explain(X)), key=lambda rule: len(rule.atoms))
    )
    assert '"age"' in exported.to_sql("postgresql")
    for dialect in ("duckdb", "sqlite"):
        with pytest.raises(InputError, match="cannot tell the column 'age' from 'AGE'"):
            exported.to_sql(dialect)
