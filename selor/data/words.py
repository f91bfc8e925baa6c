"""Split a column of texts into words, and number and count them."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from selor.columns.column import Column
from selor.columns.splitting import (
    END,
    FOLDING,
    NEGATIONS,
    SENTENCE_ENDS,
    SPELT_LETTERS,
    Splitter,
    folded,
)
from selor.data.arrays import Ragged, count_cells, offsets_of
from selor.data.threads import map_slices

_SPACE, _APOSTROPHE, _END = f" '{END}".encode()
# Maps each byte to its lower case if it can be in a word, and else to a sentence end or a space.
_WORD_BYTES = bytes(
    byte
    if byte > 127 or chr(byte).isalnum() or byte == _APOSTROPHE
    else (_END if chr(byte) in SENTENCE_ENDS else _SPACE)
    for byte in range(256)
).lower()
_TEXTS_AT_ONCE = 1000

# English function words. Negations, contrasts and intensifiers carry meaning, and are not here.
STOP_WORDS = frozenset(
    re.split(
        r"\s+",
        """a about after also am an and any are as at be because been before being between both by
        can could did do does doing during each for from had has have having he he's her here hers
        herself him himself his how i i'd i'll i'm i've if in into is it it's its itself me my
        myself of on or other our ours ourselves own s she she's some such t than that that's the
        their theirs them themselves then there there's these they they're this those through to us
        was we we're we've were what when where which while who whom whose will with you you'll
        you're you've your yours yourself""",
    )
)

# A negation reaches past these, as in "not very good" and "won't be back".
FILLERS = STOP_WORDS | {"very", "too", "so", "really", "even", "quite"}


def _split_many(
    cells: Sequence[object], splitter: Splitter
) -> tuple[pa.Array, np.ndarray, np.ndarray]:
    """Return all the texts' words as written, each text's word count, and a mask of sentence ends.

    This is far faster than splitting text by text.
    """

    def presplit(text: str) -> str:
        return " ".join(END if word in SENTENCE_ENDS else word for word in splitter.written(text))

    texts = (cell if isinstance(cell, str) else "" for cell in cells)
    plain = [(text if text.isascii() else presplit(text)).encode() for text in texts]
    chars = np.frombuffer(b" ".join([b"", *plain, b""]).translate(_WORD_BYTES), np.uint8)
    in_word = chars > _END
    quotes = np.flatnonzero(chars == _APOSTROPHE)
    elided = np.isin(chars[quotes + 1], list(splitter.ascii_elisions.encode()))
    in_word[quotes] = in_word[quotes - 1] & in_word[quotes + 1] & ~elided
    starts, ends = np.flatnonzero(in_word[1:] != in_word[:-1]).reshape(-1, 2).T
    buffers = map(pa.py_buffer, (offsets_of(ends - starts), chars[in_word]))
    firsts = starts.searchsorted(offsets_of([len(text) + 1 for text in plain]))
    last = np.zeros(len(starts) + 1, bool)
    last[starts.searchsorted(np.flatnonzero(chars == _END))] = END in splitter.sentence_ends
    return pa.LargeStringArray.from_buffers(len(starts), *buffers), np.diff(firsts), last[1:]


@dataclass(frozen=True)
class Words:
    """A column of texts, split once: each text is a row of indices into `vocabulary`."""

    vocabulary: pd.Index
    texts: Ragged
    ends: np.ndarray  # for each of `texts.ids`, whether a sentence or line ends after it

    @classmethod
    def as_written(cls, cells: Sequence[object], splitter: Splitter) -> "Words":
        firsts = range(0, max(1, len(cells)), _TEXTS_AT_ONCE)

        def split(part: slice) -> list[tuple[pa.Array, np.ndarray, np.ndarray]]:
            blocks = (_split_many(cells[n : n + _TEXTS_AT_ONCE], splitter) for n in firsts[part])
            return [(words.dictionary_encode(), lengths, ends) for words, lengths, ends in blocks]

        blocks, lengths, ends = zip(*chain(*map_slices(split, len(firsts), 2)), strict=True)
        words = pa.chunked_array(blocks).combine_chunks()  # this joins their vocabularies
        vocabulary = pd.Index(words.dictionary.to_numpy(zero_copy_only=False), dtype=object)
        ids = words.indices.to_numpy(zero_copy_only=False, writable=True)
        texts = Ragged(ids, offsets_of(np.concatenate(lengths)))
        return cls(vocabulary, texts, np.concatenate(ends))

    @classmethod
    def of(cls, cells: Sequence[object], splitter: Splitter = FOLDING) -> "Words":
        words = cls.as_written(cells, splitter)
        written = words.vocabulary.tolist()
        if (forms := list(map(splitter.form, written))) == written:
            return words
        numbers, vocabulary = pd.Index(forms, dtype=object).factorize()
        return cls(pd.Index(vocabulary), words.texts.renumber(numbers), words.ends)

    def alphabetical(self) -> "Words":
        order = pc.sort_indices(pa.array(self.vocabulary, pa.large_string())).to_numpy()
        texts = replace(self.texts, ids=np.argsort(order).astype(np.int32)[self.texts.ids])
        return Words(self.vocabulary[order], texts, self.ends)

    def between(self, first: int, end: int) -> "Words":
        ends = self.ends[self.texts.offsets[first] : self.texts.offsets[end]]
        return Words(self.vocabulary, self.texts.between(first, end), ends)

    def numbered_by(self, words: Sequence[str] | pd.Index) -> Ragged:
        """Return the texts as indices into `words`, dropping all other words."""
        index = pd.Index(np.asarray(words, dtype=object), dtype=object)
        return self.texts.renumber(index.get_indexer(self.vocabulary))

    def negations(self) -> np.ndarray:
        """Return whether each of `texts.ids` is a negation."""
        return self.vocabulary.isin(NEGATIONS)[self.texts.ids]

    def pairs(self) -> np.ndarray:
        """Return whether each of `texts.ids` but the last forms a phrase with the next."""
        rows = self.texts.rows
        return (rows[:-1] == rows[1:]) & ~(self.ends & self.negations())[:-1]

    def long_negations(self) -> np.ndarray:
        """Return where in `texts.ids` a negation, a filler and a word follow in one sentence."""
        ids, rows, fillers = self.texts.ids, self.texts.rows, self.vocabulary.isin(FILLERS)
        starts = np.flatnonzero(self.negations()[:-2])
        within = (rows[starts] == rows[starts + 2]) & ~self.ends[starts] & ~self.ends[starts + 1]
        return starts[within & fillers[ids[starts + 1]] & ~fillers[ids[starts + 2]]]

    def counts(self) -> sparse.csr_array:
        """Return the (texts, words) counts of the vocabulary's words."""

        def count(part: slice) -> sparse.csr_array:
            texts = self.texts.between(part.start, part.stop)
            return count_cells(texts.rows, texts.ids, (len(texts), len(self.vocabulary)))

        return sparse.vstack(map_slices(count, len(self.texts), 2 * _TEXTS_AT_ONCE), format="csr")

    def document_frequency(self) -> np.ndarray:
        """Return the number of texts that contain each word of the vocabulary."""
        return np.bincount(self.counts().indices, minlength=len(self.vocabulary))


def with_spellings(
    column: Column,
    texts: pd.Series,
    are_common: Callable[[sparse.csr_array], np.ndarray] | None = None,
) -> Column:
    """Return the column, set to spell words like "straße" and "kırık" as most of `texts` do.

    `are_common` says which words may be recorded, from their counts in each text.
    """
    if not texts.astype("str").str.contains(f"[{SPELT_LETTERS}]").any():
        return column
    words = Words.as_written(texts.tolist(), FOLDING)
    counts = pd.Series(words.document_frequency(), words.vocabulary)
    counts = counts[are_common(words.counts())] if are_common else counts
    ranked = counts[counts > 1].sort_values(ascending=False, kind="stable").index
    commonest = ranked[~ranked.map(folded).duplicated()]
    special = (word for word in commonest if set(word) & set(SPELT_LETTERS))
    spellings = sorted(word for word in special if folded(word) not in NEGATIONS)
    return replace(column, spellings=tuple(spellings))


def term_keys(ids: np.ndarray, texts: Words, words: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the row and key of every term: `a` for word `a`, `(a + 1) * words + b` for a pair.

    An unknown word has the id -1, and is in no term.
    """
    in_vocab, rows = ids >= 0, texts.texts.rows
    paired = in_vocab[:-1] & in_vocab[1:] & texts.pairs()
    pairs = (ids[:-1][paired] + 1) * words + ids[1:][paired]
    term_rows = np.concatenate([rows[in_vocab], rows[1:][paired]])
    return term_rows, np.concatenate([ids[in_vocab], pairs])


def count_terms(words: Words) -> tuple[sparse.csr_array, np.ndarray]:
    """Return (texts, terms) counts of words and then word pairs, and each term's key."""
    rows, keys = term_keys(words.texts.ids.astype(np.int64), words, len(words.vocabulary))
    terms, keys = pd.factorize(keys)
    return count_cells(rows, terms, (len(words.texts), len(keys))), keys
