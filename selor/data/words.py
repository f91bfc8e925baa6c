"""What a word is. Atoms, the `bag` backbone and exported SQL all share this definition."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pandas as pd
import regex

from selor.data.ragged import Ragged, offsets_of

# Chinese and Japanese have no spaces, so each Han or Hiragana sign is a word. Elsewhere a word is
# a run of letters, marks and digits, with inner apostrophes and joiners. RE2 reads this alike.
_SIGN = r"\p{Han}\p{Hiragana}"
_LETTER = rf"[^\p{{Z}}\p{{P}}\p{{S}}\p{{C}}{_SIGN}" + "\ufe0f]"
WORD_PATTERN = f"[{_SIGN}]|{_LETTER}+(?:['\u200c\u200d]{_LETTER}+)*"

# The two capitals are those that Python and SQL would turn into different small letters.
REPLACEMENTS = {"’": "'", "İ": "i", "Σ": "σ", "ς": "σ"}

_WORD = regex.compile(WORD_PATTERN)
_ASCII_WORD = re.compile("[a-z0-9]+(?:'[a-z0-9]+)*")
_TRANSLATION = str.maketrans(REPLACEMENTS)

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


def split_words(text: str) -> list[str]:
    """The words of a text, in order and in small letters."""
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    small = unicodedata.normalize("NFC", text).translate(_TRANSLATION).lower()
    # Some marks combine with the small letter only.
    return _WORD.findall(unicodedata.normalize("NFC", small))


def word_spans(text: object) -> list[tuple[int, int, str]]:
    """The start, end and normal form of each word of a text cell."""
    if not isinstance(text, str):
        return []
    words = set(split_words(text))
    matches = _WORD.finditer(text.translate(_TRANSLATION))
    spans = [(match.start(), match.end(), "".join(split_words(match[0]))) for match in matches]
    return [span for span in spans if span[2] in words]


@dataclass(frozen=True)
class Words:
    """A column of texts, split once: each text is a row of indices into `vocabulary`."""

    vocabulary: pd.Index
    texts: Ragged

    @classmethod
    def of(cls, cells: Iterable[object]) -> "Words":
        texts = [split_words(cell) if isinstance(cell, str) else [] for cell in cells]
        ids, vocabulary = pd.factorize(np.fromiter(chain.from_iterable(texts), object))
        offsets = offsets_of([len(text) for text in texts])
        return cls(pd.Index(vocabulary, dtype=object), Ragged(ids.astype(np.int32), offsets))

    def numbered_by(self, words: Sequence[str] | pd.Index) -> Ragged:
        """The texts as indices into `words`, without the other words."""
        known = pd.Index(np.asarray(words, dtype=object), dtype=object)
        return self.texts.renumber(known.get_indexer(self.vocabulary))

    def document_frequency(self) -> np.ndarray:
        """For each word of the vocabulary, the number of texts that hold it."""
        size = max(1, len(self.vocabulary))
        pairs = pd.unique(self.texts.rows * size + self.texts.ids)
        return np.bincount(pairs % size, minlength=len(self.vocabulary))
