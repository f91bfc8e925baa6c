"""Cutting excluded words out of texts."""

import re
import unicodedata
from collections.abc import Collection
from functools import partial

import pandas as pd

from selor.columns.splitting import FOLDING, LINE_ENDS, Splitter
from selor.data.rows import Rows


def cut_words(text: str, words: Collection[str], splitter: Splitter = FOLDING) -> str:
    """The text without `words`. Its other words, their capitals and its punctuation stay."""
    text, unwanted = unicodedata.normalize("NFC", text), set(map(splitter.form, words))
    pieces, done = [], 0
    if not unwanted.isdisjoint(splitter.tokens(text)):
        for start, end, word in splitter.spans(text):
            if word in unwanted:
                pieces.append(text[done:start])
                done = end
    text = " ".join([*pieces, text[done:]])
    lines = re.split(f"[{LINE_ENDS}]", text) if splitter.folds else [text]
    # Every text gets single spaces, or a gap would tell a tokenizer where a word stood.
    return "\n".join(filter(None, (" ".join(line.split()) for line in lines)))


def exclude_words(rows: Rows, words: Collection[str]) -> Rows:
    if not words:
        return rows
    cut = {}
    for name in rows.schema.columns("text"):
        without = partial(cut_words, words=words, splitter=rows.schema.by_name[name].splitter)
        cut[name] = rows.frame[name].map(without, na_action="ignore")
    given = rows.given is not None and {name: rows.given_cells(name) for name in rows.cells} | cut
    return rows.with_frame(pd.DataFrame(dict(rows.frame.items()) | cut), given or None)
