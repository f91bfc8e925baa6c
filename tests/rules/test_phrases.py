import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from selor.data.words import Words
from selor.rules.atom import Atom
from selor.rules.matching import Phrases
from selor.rules.rule import Rule


def texts_of(least, most):
    return st.lists(st.sampled_from(["not", "bad", "😍"]), min_size=least, max_size=most).map(
        " ".join
    )


@given(st.lists(texts_of(1, 3), min_size=1, unique=True), st.lists(texts_of(0, 6), min_size=1))
def test_phrases_are_found_where_a_plain_search_finds_them(phrases, texts):
    found = Phrases.of(phrases).found_in(Words.of(texts))
    for row, text in enumerate(texts):
        expected = {n for n, phrase in enumerate(phrases) if f" {phrase} " in f" {text} "}
        assert set(found.between(row, row + 1).ids) == expected


@pytest.mark.parametrize(
    ("rule", "covered"),
    [
        ('"not bad"', [0, 1]),
        ('NOT "not bad"', [2, 3, 4, 5]),
        ('"bad 👍"', [1]),
        ('"not not bad" AND "👍"', [1]),
    ],
)
def test_a_phrase_prints_parses_and_selects_the_same_rows_in_sql(rule, covered):
    texts = ["NOT, bad!", "not not bad👍🏽", "bad not", "knot badly", "not so bad", "", None]
    frame, parsed = pd.DataFrame({"text": texts, "row": range(7)}), Rule.parse(rule)
    assert (str(parsed), Rule.from_dict(parsed.to_dict())) == (rule, parsed)
    assert frame["row"][parsed.covers(frame)].tolist() == covered
    database = pytest.importorskip("duckdb").connect()
    database.register("reviews", frame.astype({"text": object}))
    rows = database.sql(f"SELECT row FROM reviews WHERE {parsed.to_sql()} ORDER BY row").fetchall()
    assert [row for (row,) in rows] == covered


def test_a_phrase_is_kept_as_its_words():
    assert Atom("title", "contains", "Top-Ten  list!").value == "top ten list"
