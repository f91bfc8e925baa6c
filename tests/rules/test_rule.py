import datetime
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from selor.columns.splitting import split_words
from selor.errors import InputError
from selor.rules.atom import Atom
from selor.rules.rule import Rule

NASTY = [
    *("a=b", "a >= 3", "it's", 'say "hi"', "back`tick", "``", "back\\slash\\", "two\nlines", " "),
    *("AND", "x OR y", "NOT", "BEFORE", "always", "is", "missing", "contains", "text", "True"),
    *("007", "1e5", "-inf", "nan", "2020-01-01", "<=50K", "=1+1", "<script>", "'; --", "%", "年齢"),
    *("in", "not in", "{a, b}", "}", ","),
]
STRINGS = st.sampled_from(NASTY) | st.text(max_size=6)
NUMBERS = st.sampled_from([0.0001, 1e12, 1e15, 0.1 + 0.2, -5, 1e-7, 123456789.12345]) | st.floats(
    allow_nan=False, allow_infinity=False
)
WORDS = STRINGS.map(split_words).filter(bool).map(lambda words: words[0])
SETS = st.lists(STRINGS | st.booleans() | NUMBERS, min_size=1, max_size=3)
ATOMS = st.one_of(
    st.builds(Atom, STRINGS, st.sampled_from(["<", ">="]), NUMBERS | st.datetimes()),
    st.builds(Atom, STRINGS, st.sampled_from(["==", "!="]), STRINGS | st.booleans() | NUMBERS),
    st.builds(Atom, st.just("text") | STRINGS, st.sampled_from(["contains", "lacks"]), WORDS),
    st.builds(Atom, STRINGS, st.sampled_from(["in", "not in"]), SETS),
    st.builds(Atom, STRINGS, st.just("is missing")),
)


@settings(max_examples=300)
@given(st.builds(Rule, st.lists(ATOMS, max_size=3), st.sampled_from(["and", "or"])))
def test_a_rule_survives_printing_and_json(rule):
    for again in Rule.parse(str(rule)), Rule.from_dict(json.loads(json.dumps(rule.to_dict()))):
        assert (again, hash(again), str(again)) == (rule, hash(rule), str(rule))


@pytest.mark.parametrize(
    "text",
    [
        "always",
        'age >= 37 AND `home town` == "New York" AND income is missing',
        "dose < 0.0001 OR day >= 2020-01-31 OR day < 2020-01-01T09:30:00",
        'awful AND NOT friendly AND "always"',
        "title contains secret BEFORE title contains revealed",
        'zip == "007" AND married != False',
        'plan in {basic, "pro max"} AND zip not in {7, "007"}',
    ],
)
def test_the_notation(text):
    assert str(Rule.parse(text)) == text


def test_order_counts_only_for_before():
    assert Rule.parse("a AND b") == Rule.parse("b AND a") != Rule.parse("b OR a")
    assert Rule.parse("a BEFORE b") != Rule.parse("b BEFORE a")
    covered = Rule.parse("not BEFORE happy").covers(
        ["Not very happy", "happy, not", "happy not happy"]
    )
    assert covered.tolist() == [True, False, True]


def test_a_category_may_look_like_a_date():
    rule = Rule.parse("batch == 2020-01-01")
    cells = ["2020-01-01", datetime.date(2020, 1, 1), "x", None]
    assert rule.covers(pd.DataFrame({"batch": cells})).tolist() == [True, True, False, False]


@pytest.mark.parametrize(
    "text",
    [
        *("", "age > 3", "a AND b OR c", "a AND", "age < old", 'c == "open', "d < 2020-13-01", "!"),
        *("c in {}", "c in {New York}", "c in {a,}", "c in abc", "c in {a, b"),
    ],
)
def test_unreadable_rules_are_refused(text):
    with pytest.raises(InputError):
        Rule.parse(text)


def test_a_missing_column_is_named():
    with pytest.raises(InputError, match="Did you mean 'Age'"):
        Rule.parse("age < 3").covers(pd.DataFrame({"Age": [1]}))


@pytest.fixture(scope="module")
def check_sql():
    """Assert that DuckDB selects the rows that the rule covers, and return those."""
    connection = pytest.importorskip("duckdb").connect(config={"threads": 1})

    def check(rule, frame):
        connection.register("cells", frame.assign(row_number_=np.arange(len(frame))))
        query = f"SELECT row_number_ FROM cells WHERE {rule.to_sql()} ORDER BY 1"
        selected = [number for (number,) in connection.execute(query).fetchall()]
        assert selected == np.flatnonzero(rule.covers(frame)).tolist(), rule
        return selected

    return check


@pytest.mark.parametrize("connective", ["and", "or", "ordered_and"])
def test_sql_selects_the_covered_rows(counted, check_sql, connective):
    frame, _, counts = counted(100, connective)
    size = len(counts.pool)
    pairs = np.random.default_rng(0).integers(size, size=(15, 2)).tolist()
    for numbers in [[n] for n in range(size)] + pairs:
        check_sql(counts.pool.rule(numbers, connective), frame)


@pytest.mark.parametrize("name", NASTY)
def test_names_and_values_stay_text_in_sql(check_sql, name):
    frame = pd.DataFrame({name: [name, "other", None]})
    assert check_sql(Rule([Atom(name, "==", name)]), frame) == [0]


@settings(max_examples=60)
@given(NUMBERS.filter(lambda number: abs(number) < 1e300))
def test_sql_cuts_at_the_same_double(check_sql, cut):
    frame = pd.DataFrame({"x": [np.nextafter(cut, -np.inf), cut, np.nextafter(cut, np.inf)]})
    assert check_sql(Rule([Atom("x", ">=", cut)]), frame) == [1, 2]


def test_single_precision_cells_count_as_printed(check_sql):
    frame = pd.DataFrame({"x": np.array([0.6, 0.7, 0.8, np.nan], np.float32)})
    assert check_sql(Rule.parse("x < 0.7"), frame) == [0]


def test_sql_splits_words_alike_in_many_scripts(check_sql):
    texts = ["Don’t STOP_me", "CAFE\u0301 cafe", "İSTANBUL ΟΔΟΣ", "बहुत अच्छा", "ভালো না", "很好吃"]
    texts += [
        "このカメラはいい",
        "می\u200cخواهم",
        "good❤\ufe0fbad",
        "J\u030c Straße",
        "rock'n'roll 'n'",
    ]
    frame = pd.DataFrame({"text": [*texts, "", None]})
    for number, text in enumerate(texts):
        atoms = [Atom("text", "contains", word) for word in split_words(text)]
        for atom in atoms:
            assert number in check_sql(Rule([atom]), frame)
        assert check_sql(Rule(atoms, "ordered_and"), frame) == [number]


def test_an_operator_without_a_test_is_an_error():
    atom = Atom("age", ">=", 3)
    object.__setattr__(atom, "op", "between")  # as if added to `Op`, and forgotten in `holds`
    with pytest.raises(AssertionError, match="between"):
        atom.holds(pd.Series([1, 5]))
