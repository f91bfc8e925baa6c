"""Negation, emoji, long texts and other scripts, from a user's texts to their rules."""

import numpy as np
import pytest

import selor
from selor import Explanation, InputError, Rule
from selor.columns.column import Column
from tests.fixtures.customers import fitted

FILLER = ["we", "came", "for", "lunch", "today", "and", "the", "room", "was", "full"]
OPINIONS = {"good": 1, "bad": 0, "not good": 0, "not bad": 1, "not very good": 0, "😍": 1, "😡": 0}
OPINIONS |= {"never recommend": 0, "recommend": 1, "happy": 1}


@pytest.fixture(scope="module")
def reviews():
    rng = np.random.default_rng(0)
    opinions = rng.choice(list(OPINIONS), 600)
    texts = [" ".join([*rng.choice(FILLER, 3), own, *rng.choice(FILLER, 2)]) for own in opinions]
    return texts, [OPINIONS[opinion] for opinion in opinions]


@pytest.fixture(scope="module")
def model(reviews):
    return selor.SelorClassifier().fit(*reviews)


@pytest.mark.parametrize(
    ("text", "rule", "prediction"),
    [
        ("Not bad at all", '"not bad"', 1),
        ("It was NOT, very good", '"not very good"', 0),
        ("I would NEVER recommend it", '"never recommend"', 0),
        ("so😍😍", '"😍"', 1),
        ("😡 today", '"😡"', 0),
    ],
)
def test_a_negation_and_an_emoji_are_cited(model, reviews, text, rule, prediction):
    e = model.explain([text])[0]
    assert (e.rule, e.prediction) == (selor.Rule.parse(rule), prediction)
    assert e.support == sum(f" {e.rule.atoms[0].value} " in known for known in reviews[0])


@pytest.mark.parametrize("text", ["not happy", "not very happy"])
def test_a_negated_word_is_no_reason_though_no_training_text_negates_it(model, text):
    assert model.explain(["happy"])[0].prediction == 1
    e = model.explain([text])[0]
    assert (e.prediction, "happy" in str(e.rule)) == (0, False)


@pytest.mark.parametrize("name", ["not bad", '"Not bad"', "bad"])
def test_a_phrase_is_banned_by_its_name_or_by_one_of_its_words(model, name):
    assert "not bad" not in str(model.without(name).explain(["Not bad at all"])[0].rule)


def test_a_phrase_can_be_added_unless_it_has_an_excluded_word():
    texts, y = ["out of the blue sky", "the sky out of blue"] * 20, [1, 0] * 20
    model = selor.SelorClassifier(text_columns="text", extra_atoms=["of the blue"]).fit(texts, y)
    others = {atom.value for atom in model.model_.counts.pool.atoms} - {"of the blue"}
    banned = [value for value in others if " " in value]
    assert str(model.without(banned).explain(texts)[0].rule) == '"of the blue"'
    book = model.set_params(exclude=["sky"]).fit(texts, y).rule_book_
    assert '"of the blue"' in [str(entry.rule) for entry in book]
    with pytest.raises(InputError, match="in exclude"):
        model.set_params(exclude=["blue"]).fit(texts, y)


def test_the_papers_selor_keeps_single_words_and_quartiles():
    atoms = fitted("neural").model_.counts.pool.atoms
    assert max(len(atom.words) for atom in atoms) == 1
    assert sum((atom.column, atom.op) == ("age", "<") for atom in atoms) == 3


def test_one_decisive_word_is_found_among_hundreds():
    rng, shares = np.random.default_rng(1), 1 / np.arange(1, 2001)
    filler = rng.choice(2000, (300, 600), p=shares / shares.sum())
    last = rng.choice(["divine", "splendid", "vile", "soggy"], 300)
    texts = [" ".join([*(f"w{n}" for n in row), w]) for row, w in zip(filler, last, strict=True)]
    model = selor.SelorClassifier().fit(texts[:250], np.isin(last[:250], ["vile", "soggy"]))
    assert np.mean(model.explain(texts[250:]).to_frame()["rule"] == last[250:]) > 0.9


def test_a_script_without_spaces_gets_a_warning(caplog):
    words = ["อาหาร", "อร่อย", "บริการ", "แย่มาก", "ราคา"]
    rows = np.random.default_rng(0).choice(words, (40, 5))
    for space, warned in ((" ", False), ("", True)):
        selor.SelorClassifier().fit([space.join(row) for row in rows], [0, 1] * 20)
        assert ("Thai script, which SELOR cannot split" in caplog.text) == warned


def test_printing_leaves_out_uncited_stop_words_but_no_column():
    rule = Rule.parse("awful")
    found = Explanation(rule, "bad", 9, 0.9, {"bad": 9}, uncited=("the", "slow", "a"))
    assert str(found).endswith("; also decided by slow") and found.uncited[0] == "the"
    rule._read_by({name: Column(name, "text") for name in ("text", "a")})
    assert str(found).endswith("; also decided by slow, a")
