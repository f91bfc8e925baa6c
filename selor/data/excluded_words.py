"""Cutting excluded words out of texts."""

import unicodedata
from collections.abc import Collection

import pandas as pd
import regex

from selor.data.rows import Rows
from selor.data.words import REPLACEMENTS, WORD_PATTERN

_WORD = regex.compile(WORD_PATTERN)
_TRANSLATION = str.maketrans(REPLACEMENTS)


def cut_words(text: str, words: Collection[str]) -> str:
    """The text without `words`. Its other words, their capitals and its punctuation stay."""
    text = unicodedata.normalize("NFC", text)
    folded = text.translate(_TRANSLATION).lower()  # sign for sign, so places carry over
    pieces, start = [], 0
    composed = unicodedata.normalize("NFC", folded)
    if any(word in composed for word in words):
        for match in _WORD.finditer(folded):
            if unicodedata.normalize("NFC", match[0]) in words:
                pieces.append(text[start : match.start()])
                start = match.end()
    # Every text gets single spaces, or a gap would tell a tokenizer where a word stood.
    return " ".join(" ".join([*pieces, text[start:]]).split())


def exclude_words(rows: Rows, words: Collection[str]) -> Rows:
    if not words:
        return rows
    cut = {
        name: rows.frame[name].map(lambda text: cut_words(text, words), na_action="ignore")
        for name in rows.schema.columns("text")
    }
    given = rows.given is not None and {name: rows.given_cells(name) for name in rows.cells} | cut
    return rows.with_frame(pd.DataFrame(dict(rows.frame.items()) | cut), given or None)
