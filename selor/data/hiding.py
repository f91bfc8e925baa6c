"""Cutting excluded words and phrases out of texts, before a backbone reads them."""

import unicodedata
from collections.abc import Collection
from functools import partial

import pandas as pd

from selor.columns.splitting import END, FOLDING, LINE_ENDS, Splitter, phrase_positions
from selor.data.rows import Rows


def cut_words(text: str, words: Collection[str], splitter: Splitter = FOLDING) -> str:
    """Remove words and phrases from a text, and keep its other words, capitals and punctuation."""
    text = unicodedata.normalize("NFC", text)
    phrases = [list(map(splitter.form, phrase.split(" "))) for phrase in words]
    # Cutting one phrase can bring the words of another together.
    while not {phrase[0] for phrase in phrases}.isdisjoint(splitter.tokens(text)):
        spans = splitter.spans(text)
        tokens = [token for _, _, token in spans]
        matches = (ends for phrase in phrases for ends in phrase_positions(phrase, tokens))
        cut = sorted({n for first, last in matches for n in range(first, last + 1)})
        if not cut:
            break
        edges = [0, *(edge for n in cut if tokens[n] != END for edge in spans[n][:2]), len(text)]
        text = " ".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
    line_ends = {ord(end): "\n" if end in splitter.sentence_ends else " " for end in LINE_ENDS}
    lines = text.translate(line_ends).split("\n")
    # Every text gets single spaces, or a gap would tell a tokenizer where a word stood.
    return "\n".join(filter(None, (" ".join(line.split()) for line in lines)))


def exclude_words(rows: Rows, words: Collection[str]) -> Rows:
    """Return the rows with these words and phrases cut from all their texts."""
    if not words:
        return rows
    cut = {}
    for name in rows.schema.columns("text"):
        without = partial(cut_words, words=words, splitter=rows.schema.by_name[name].splitter)
        cut[name] = rows.frame[name].map(without, na_action="ignore")
    return with_columns(rows, cut)


def with_columns(rows: Rows, columns: dict[str, pd.Series]) -> Rows:
    """Return the rows with other cells, which have been read already, in some columns."""
    raw = rows.given is not None and {name: rows.given_cells(name) for name in rows.cells} | columns
    replaced = rows.with_frame(pd.DataFrame(dict(rows.frame.items()) | columns), raw or None)
    replaced.groups = rows.groups
    return replaced
