"""A word in its other forms, and a negation at the end of its sentence, by every way in."""

from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import selor
from selor.base.display import highlighted
from selor.data.words import Words
from selor.rules.matching import Phrases

SAVED = Path(__file__).parents[1] / "fixtures" / "saved"
PIECES = [*"not dirty very l arnaque Straße STRASSE kırık KIRIK ｎｏｔ ﬁt fit ｶﾞｽ ガス".split()]  # noqa: SIM905
GAPS = [" ", " ", "'", "’", ". ", "\n", "！", ", ", "…", "\u2028"]
TEXTS = st.lists(st.tuples(st.sampled_from(PIECES), st.sampled_from(GAPS)), max_size=8).map(
    lambda parts: "".join(word + gap for word, gap in parts)
)


BASE = duckdb.connect(config={"threads": 1})


def in_sql(rule, texts):
    frame = pd.DataFrame({"text": pd.Series(texts, dtype=object)})
    query = f"SELECT {rule.to_sql()} FROM frame"
    return [row[0] for row in BASE.register("frame", frame).sql(query).fetchall()]


@pytest.mark.parametrize(
    ("phrase", "found", "missed"),
    [
        ("not dirty", ["Not dirty.", "not, dirty"], ["not. Dirty", "not\ndirty", "not!dirty"]),
        ("not very good", ["not very good!"], ["not very. Good", "not… very good"]),
        ("amazon.com", ["see Amazon.com"], ["amazon"]),
        ("arnaque", ["l'arnaque", "d’ARNAQUE"], ["larnaque"]),
        ("l'arnaque", ["L'arnaque"], ["arnaque"]),
        ("kırık", ["KIRIK", "Kırık"], ["kırk"]),
        ("straße", ["STRASSE", "STRAẞE"], ["strase"]),
        ("ガス wifi", ["ｶﾞｽ ＷｉＦｉ"], ["ｶｽ wifi"]),
    ],
)
def test_worked_cases(phrase, found, missed):
    rule = selor.Rule([selor.Atom("text", "contains", phrase)])
    expected = [True] * len(found) + [False] * len(missed)
    assert rule.covers(found + missed).tolist() == in_sql(rule, found + missed) == expected
    marked = [any(on for _, on in highlighted(text, {phrase})) for text in found + missed]
    assert marked == expected


@pytest.mark.slow
@given(st.lists(TEXTS, min_size=1, max_size=20))
def test_counting_the_recount_and_sql_agree(texts):
    phrases = ["not dirty", "not very dirty", "dirty not", "arnaque", "strasse", "fit", "ガス"]
    found = Phrases.of(phrases).found_in(Words.of(texts))
    for number, phrase in enumerate(phrases):
        rule = selor.Rule([selor.Atom("text", "contains", phrase)])
        counted = np.isin(np.arange(len(texts)), found.rows[found.ids == number]).tolist()
        assert rule.covers(texts).tolist() == in_sql(rule, texts) == counted


def texts_with(endings, shares=None):
    rng = np.random.default_rng(0)
    picked = rng.choice(list(endings), 600, p=shares)
    filler = ["room", "floor", "two", "stayed", "three", "nights", "city", "hotel"]
    texts = [f"{' '.join(rng.choice(filler, 5))}, {ending}." for ending in picked]
    return texts, [endings[ending] for ending in picked]


@pytest.mark.parametrize("end", [". ", "\n", "! "])
def test_a_negation_stops_at_the_end_of_its_sentence(end):
    endings = {"clean": "good", "not clean": "bad", "dirty": "bad", "not dirty": "good"}
    model = selor.SelorClassifier().fit(*texts_with(endings, [0.42, 0.08, 0.42, 0.08]))
    stopped, reaching = model.explain([f"Again? Surely not{end}Dirty room", "a not dirty room"])
    assert (str(stopped.rule), stopped.prediction) == ("dirty", "bad")
    assert reaching.prediction == "good"


@pytest.mark.parametrize("kind", [selor.SelorClassifier, selor.RuleListClassifier])
def test_a_saved_model_finds_other_forms_and_keeps_the_usual_spelling(kind, tmp_path):
    texts, y = texts_with({"kırık": "bad", "harika": "good", "güzel": "good", "iyi": "good"})
    kind().fit(texts, y).save(tmp_path / "model")
    for found in selor.load(tmp_path / "model").explain(["KIRIK", "ｋｉｒｉｋ", "kırık"]):
        assert (str(found.rule), found.prediction) == ("kırık", "bad")
        assert found.rule.covers(texts).sum() == found.support == y.count("bad")


def test_priors_name_a_word_in_any_form():
    texts, y = texts_with({"Straße": "a", "O'Hara": "b", "O'Ede": "c"})
    cited = selor.SelorClassifier(exclude=["STRASSE", "o'hara"]).fit(texts, y).rules(texts)["rule"]
    assert not cited.str.contains("stra|hara").any()
    model = selor.SelorClassifier().fit(texts, y)
    assert {"straße", "hara"} <= set(model.rules(texts)["rule"])
    cited = model.without(["STRASSE", "O'Hara"]).rules(texts)["rule"]
    assert not cited.str.contains("stra|hara").any()


@pytest.mark.parametrize("version", [1, 2])
def test_a_released_model_keeps_its_splitting_when_saved_again(version, tmp_path):
    selor.load(SAVED / f"format{version}" / "counted").save(tmp_path / "again")
    schema = selor.load(tmp_path / "again").model_.schema
    (name,) = schema.columns("text")
    assert schema.by_name[name].splitter.tokens("Not. L'ami Straße") == ["not", "l'ami", "straße"]
