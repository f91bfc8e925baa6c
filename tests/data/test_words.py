import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from selor.columns.column import Column
from selor.columns.splitting import END, FOLDING, LITERAL, split_words
from selor.data.words import STOP_WORDS, Words, with_spellings


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Don't stop_me, it's 'A-1'!", "don't stop me it's a 1"),
        ("Don’t", "don't"),
        ("CAFÉ cafe\u0301 Straße", "café café strasse"),
        ("C'est de l’arnaque, qu'à l'hôtel", "c est de l arnaque qu à l hôtel"),
        ("o'clock we've м'ясо", "o'clock we've м'ясо"),
        ("ＷｉＦｉ５ ｶﾞｲﾄﾞ ﬁne", "wifi5 ガイド fine"),
        ("KIRIK kırık GELDİ", "kirik kirik geldi"),
        ("m² Brand™", "m² brand"),
        ("İstanbul ΟΔΟΣ οδος", "istanbul οδοσ οδοσ"),
        ("Очень ХОРОШО", "очень хорошо"),
        ("बहुत अच्छा नहीं।", "बहुत अच्छा नहीं"),
        ("খুব ভালো।", "খুব ভালো"),
        ("很好吃，wifi快", "很 好 吃 wifi 快"),
        ("このカメラは良い", "こ の カメラ は 良 い"),
        ("정말 좋아요", "정말 좋아요"),
        ("جيد، می\u200cخواهم", "جيد می\u200cخواهم"),
        ("good❤\ufe0f👍bad\u00a0", "good ❤ 👍 bad"),
        ("J\u030c", "\u01f0"),
        ("", ""),
    ],
)
def test_words_in_many_scripts(text, words):
    assert split_words(text) == words.split()


@given(st.text(st.characters(max_codepoint=127)))
def test_the_shortcut_for_ascii_finds_the_same_words(text):
    assert [*split_words(text), "é"] == split_words(text + " é")


@given(st.text())
def test_a_word_splits_into_itself(text):
    assert all(split_words(word) == [word] for word in split_words(text))


def test_negations_are_not_stop_words():
    assert not STOP_WORDS & {"no", "not", "nor", "never", "don't", "can't", "without", "but"}


def test_a_column_of_texts():
    words = Words.of(["b a b", None, "", "a c"])
    assert dict(zip(words.vocabulary, words.document_frequency(), strict=True)) == {
        "a": 2,
        "b": 1,
        "c": 1,
    }
    numbered = words.numbered_by(["c", "b", "z"])
    assert (numbered.ids.tolist(), numbered.lengths.tolist()) == ([1, 1, 0], [2, 0, 0, 1])


@pytest.mark.parametrize("splitter", [FOLDING, LITERAL])
@given(st.lists(st.none() | st.text() | st.text("aB1' ’éßＡ\u200c\n\x00.!。")))
def test_a_column_has_the_words_and_ends_of_each_text_alone(splitter, cells):
    words = Words.of(cells, splitter)
    for row, cell in enumerate(cells):
        text, tokens = words.between(row, row + 1), splitter.tokens(cell or "")
        assert words.vocabulary[text.texts.ids].tolist() == splitter.words(cell or "")
        ends = [then == END for own, then in zip(tokens, [*tokens[1:], ""]) if own != END]  # noqa: B905
        assert text.ends[:-1].tolist() == ends[:-1]


def test_old_models_split_as_they_did():
    assert LITERAL.tokens("L'arnaque. KIRIK Straße Ａ") == ["l'arnaque", "kirik", "straße", "ａ"]


def test_a_word_is_spelt_as_most_training_texts_spell_it():
    texts = pd.Series(["Straße kırık ıs", "straße KIRIK ıs", "kırık is groß", "is", "is"])
    splitter = with_spellings(Column("text", "text"), texts).splitter
    assert splitter.words("STRASSE KIRIK ıs groß") == ["straße", "kırık", "is", "gross"]


def test_a_long_column_numbers_its_words_as_they_first_occur():
    cells = [f"w{number // 3} and w{number % 7}" if number > 1500 else "" for number in range(5000)]
    flat = " ".join(cells).split()
    words = Words.of(cells)
    assert words.vocabulary.tolist() == list(dict.fromkeys(flat))
    assert words.vocabulary[words.texts.ids].tolist() == flat


def test_spans_point_into_the_text_as_written():
    spans = FOLDING.spans("Don’t, Cafe\u0301 İyi!")
    assert spans == [(0, 5, "don't"), (7, 12, "café"), (13, 16, "iyi"), (16, 17, END)]
