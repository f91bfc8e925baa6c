"""What a word is. Atoms, the `bag` backbone and exported SQL all share this definition."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pandas as pd
import pyarrow as pa
import regex

from selor.data.ragged import Ragged, offsets_of
from selor.data.sparse import count_cells
from selor.data.threads import each_part

# Chinese and Japanese have no spaces, so each Han or Hiragana sign is a word. Elsewhere a word is
# a run of letters, marks and digits, with inner apostrophes and joiners. RE2 reads this alike.
# It would take an emoji that is newer than itself for a letter, so their blocks are named.
_SIGN = r"\p{Han}\p{Hiragana}"
_LETTER = rf"[^\p{{Z}}\p{{P}}\p{{S}}\p{{C}}{_SIGN}" + "\ufe0f\U0001f10d-\U0001faff]"
# An emoji is a word too, without its skin tone. RE2 has no class of them, so these are its blocks.
_EMOJI = (
    "[\u231a\u231b\u23e9-\u23fa\u2600-\u2767\u2794-\u27bf\u2b05-\u2b07\u2b50\u2b55"
    "\U0001f191-\U0001f19a\U0001f300-\U0001f3fa\U0001f400-\U0001faff]"
    "|[\U0001f1e6-\U0001f1ff]{2}"  # a flag
)
WORD_PATTERN = f"[{_SIGN}]|{_LETTER}+(?:['\u200c\u200d]{_LETTER}+)*|{_EMOJI}"

# The two capitals are those that Python and SQL would turn into different small letters.
REPLACEMENTS = {"’": "'", "İ": "i", "Σ": "σ", "ς": "σ"}

_WORD = regex.compile(WORD_PATTERN)
_EMOJI_WORD = regex.compile(_EMOJI)
_ASCII_WORD = re.compile("[a-z0-9]+(?:'[a-z0-9]+)*")
_TRANSLATION = str.maketrans(REPLACEMENTS)
_SPACE, _APOSTROPHE = b" '"
# For each byte: itself as a small letter if a word can hold it, and otherwise a space.
_WORD_BYTES = bytes(
    byte if byte > 127 or chr(byte).isalnum() or byte == _APOSTROPHE else _SPACE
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

# English words that reverse the next one.
NEGATIONS = frozenset(
    re.split(
        r"\s+",
        """no not never hardly without isn't wasn't aren't weren't don't doesn't didn't won't
        wouldn't can't cannot couldn't isnt wasnt dont doesnt didnt wont cant""",
    )
)
# A negation reaches past these, as in "not very good" and "won't be back".
FILLERS = STOP_WORDS | {"very", "too", "so", "really", "even", "quite"}


def split_words(text: str) -> list[str]:
    """The words of a text, in order and in small letters."""
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    small = unicodedata.normalize("NFC", text).translate(_TRANSLATION).lower()
    # Some marks combine with the small letter only.
    return _WORD.findall(unicodedata.normalize("NFC", small))


def is_emoji(word: str) -> bool:
    return not word.isascii() and bool(_EMOJI_WORD.match(word))


def phrase_starts(phrase: str, words: Sequence[str]) -> list[int]:
    """The places among `words` from which the one or more words of `phrase` follow in a row."""
    wanted = phrase.split(" ")
    firsts = (place for place, word in enumerate(words) if word == wanted[0])
    return [place for place in firsts if list(words[place : place + len(wanted)]) == wanted]


def word_spans(text: object) -> list[tuple[int, int, str]]:
    """The start, end and normal form of each word of a text cell."""
    if not isinstance(text, str):
        return []
    words = set(split_words(text))
    matches = _WORD.finditer(text.translate(_TRANSLATION))
    spans = [(match.start(), match.end(), "".join(split_words(match[0]))) for match in matches]
    return [span for span in spans if span[2] in words]


def _split_many(cells: Sequence[object]) -> tuple[pa.Array, np.ndarray]:
    """The words that `split_words` finds in all texts, and how many each has. Far faster."""
    texts = (cell if isinstance(cell, str) else "" for cell in cells)
    plain = [(text if text.isascii() else " ".join(split_words(text))).encode() for text in texts]
    signs = np.frombuffer(b" ".join([b"", *plain, b""]).translate(_WORD_BYTES), np.uint8)
    inside = (signs != _SPACE) & (signs != _APOSTROPHE)
    marks = np.flatnonzero(signs == _APOSTROPHE)
    inside[marks] = inside[marks - 1] & inside[marks + 1]
    starts, ends = np.flatnonzero(inside[1:] != inside[:-1]).reshape(-1, 2).T
    buffers = map(pa.py_buffer, (offsets_of(ends - starts), signs[inside]))
    firsts = starts.searchsorted(offsets_of([len(text) + 1 for text in plain]))
    return pa.LargeStringArray.from_buffers(len(starts), *buffers), np.diff(firsts)


@dataclass(frozen=True)
class Words:
    """A column of texts, split once: each text is a row of indices into `vocabulary`."""

    vocabulary: pd.Index
    texts: Ragged

    @classmethod
    def of(cls, cells: Sequence[object]) -> "Words":
        firsts = range(0, max(1, len(cells)), _TEXTS_AT_ONCE)

        def split(part: slice) -> list[tuple[pa.Array, np.ndarray]]:
            blocks = (_split_many(cells[first : first + _TEXTS_AT_ONCE]) for first in firsts[part])
            return [(words.dictionary_encode(), lengths) for words, lengths in blocks]

        blocks, lengths = zip(*chain(*each_part(split, len(firsts), 2)), strict=True)
        words = pa.chunked_array(blocks).combine_chunks()  # this joins their vocabularies
        vocabulary = pd.Index(words.dictionary.to_numpy(zero_copy_only=False), dtype=object)
        ids = words.indices.to_numpy(zero_copy_only=False, writable=True)
        return cls(vocabulary, Ragged(ids, offsets_of(np.concatenate(lengths))))

    def numbered_by(self, words: Sequence[str] | pd.Index) -> Ragged:
        """The texts as indices into `words`, without the other words."""
        known = pd.Index(np.asarray(words, dtype=object), dtype=object)
        return self.texts.renumber(known.get_indexer(self.vocabulary))

    def long_negations(self) -> np.ndarray:
        """The places in `texts.ids` where a negation, a filler and a word follow each other."""
        ids, rows, fillers = self.texts.ids, self.texts.rows, self.vocabulary.isin(FILLERS)
        starts = np.flatnonzero(self.vocabulary.isin(NEGATIONS)[ids[:-2]])
        within = rows[starts] == rows[starts + 2]
        return starts[within & fillers[ids[starts + 1]] & ~fillers[ids[starts + 2]]]

    def document_frequency(self) -> np.ndarray:
        """For each word of the vocabulary, the number of texts that hold it."""
        size = len(self.vocabulary)

        def count(part: slice) -> np.ndarray:
            texts = self.texts.between(part.start, part.stop)
            held = count_cells(texts.rows, texts.ids, (len(texts), size)).indices
            return np.bincount(held, minlength=size)

        return np.sum(each_part(count, len(self.texts), 2 * _TEXTS_AT_ONCE), axis=0)
