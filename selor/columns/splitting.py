"""What a word is. Atoms, the `bag` backbone and exported SQL all share this definition."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from string import ascii_lowercase

import regex

# Chinese and Japanese have no spaces, so each Han or Hiragana sign is a word. Elsewhere a word is
# a run of letters, marks and digits, with inner apostrophes and joiners. RE2 reads this alike.
# It would take an emoji that is newer than itself for a letter, so their blocks are named.
_SIGN = r"\p{Han}\p{Hiragana}"
_NO_LETTER = rf"\p{{Z}}\p{{P}}\p{{S}}\p{{C}}{_SIGN}" + "\ufe0f\U0001f10d-\U0001faff"
_LETTER = f"[^{_NO_LETTER}]"
# An emoji is a word too, without its skin tone. RE2 has no class of them, so these are its blocks.
_EMOJI = (
    "[\u231a\u231b\u23e9-\u23fa\u2600-\u2767\u2794-\u27bf\u2b05-\u2b07\u2b50\u2b55"
    "\U0001f191-\U0001f19a\U0001f300-\U0001f3fa\U0001f400-\U0001faff]"
    "|[\U0001f1e6-\U0001f1ff]{2}"  # a flag
)
# An apostrophe before a vowel or h is an elision, and parts two words (Unicode's rule WB5a).
_VOWELS = "aehiouyａｅｈｉｏｕｙà-æè-ïò-öø-ýÿœı"
LINE_ENDS = "\n\r\u2028\u2029"
SENTENCE_ENDS = ".!?…。．｡！？" + LINE_ENDS
END = "."  # stands for any of them among a text's tokens

# The two capitals are those that Python and SQL would turn into different small letters.
_REPLACEMENTS = {"’": "'", "İ": "i", "Σ": "σ", "ς": "σ"}
_WIDTHS = {
    code: int(parts[1], 16)
    for code in range(0xFF10, 0xFFDD)
    if (parts := unicodedata.decomposition(chr(code)).split())
}
SPELT_LETTERS = "ßı"  # they fold into others, but a word is misspelt without them

# English words that reverse the next one.
NEGATIONS = frozenset(
    re.split(
        r"\s+",
        """no not never hardly without isn't wasn't aren't weren't don't doesn't didn't won't
        wouldn't can't cannot couldn't isnt wasnt dont doesnt didnt wont cant""",
    )
)
_EMOJI_WORD = regex.compile(_EMOJI)


def is_emoji(word: str) -> bool:
    return not word.isascii() and bool(_EMOJI_WORD.match(word))


def folded(word: str) -> str:
    """What all widths and cases of a word have in common. Turkish writes the capital of ı as I."""
    if word.isascii():
        return word
    return unicodedata.normalize(
        "NFC", word.translate(_WIDTHS).casefold().lower().replace("ı", "i")
    )


@cache
def _folding_letters(fold: Callable[[str], str]) -> dict[str, str]:
    letters = (sign for sign in map(chr, range(128, 0xFFE0)) if sign.isalnum())
    small = (s for s in letters if s == s.lower() == unicodedata.normalize("NFC", s))
    return {letter: own for letter in small if (own := fold(letter)) != letter}


@dataclass(frozen=True)
class Splitter:
    """How one column's texts are split into words. `FOLDING` and `LITERAL` are the two ways."""

    replacements: Mapping[str, str]  # of single signs, before anything else
    fold: Callable[[str], str]  # from a word in small letters to what all its forms share
    elisions: str  # an apostrophe before one of these letters parts two words
    sentence_ends: str
    spellings: tuple[str, ...] = ()  # how to write the words that folding would misspell

    @cached_property
    def pattern(self) -> str:
        """It finds the words of a text in small letters."""
        inner = f"(?:'[^{self.elisions}{_NO_LETTER}]|[\u200c\u200d]{_LETTER})"
        return f"[{_SIGN}]|{_LETTER}+(?:{inner}{_LETTER}*)*|{_EMOJI}"

    @cached_property
    def ascii_elisions(self) -> str:
        return "".join(letter for letter in ascii_lowercase if letter in self.elisions)

    @cached_property
    def _token(self) -> regex.Pattern[str]:
        return regex.compile(self.pattern + self._or_end)

    @cached_property
    def _ascii_token(self) -> re.Pattern[str]:
        joining = "".join(sorted(set(ascii_lowercase) - set(self.elisions)))
        return re.compile(f"[a-z0-9]+(?:'[{joining}0-9][a-z0-9]*)*{self._or_end}")

    @property
    def _or_end(self) -> str:
        return self.sentence_ends and f"|[{self.sentence_ends}]"

    @cached_property
    def _translation(self) -> dict[int, str]:
        return str.maketrans(dict(self.replacements))

    @cached_property
    def _spelt(self) -> dict[str, str]:
        return {folded(word): word for word in self.spellings} | dict.fromkeys(
            self.sentence_ends, END
        )

    def foldings_into(self, words: str) -> dict[str, str]:
        """The small letters that fold into a part of these folded words, each with that part."""
        parts, foldings = unicodedata.normalize("NFD", words), _folding_letters(self.fold).items()
        return {letter: to for letter, to in foldings if unicodedata.normalize("NFD", to) in parts}

    def written(self, text: str) -> list[str]:
        """The words and sentence ends of a text in small letters, but otherwise as they stand."""
        if text.isascii():
            return self._ascii_token.findall(text.lower())
        small = unicodedata.normalize("NFC", text).translate(self._translation).lower()
        # Some marks combine with the small letter only.
        return self._token.findall(unicodedata.normalize("NFC", small))

    def form(self, token: str) -> str:
        """The one form that this column has for all the ways to write a word, or `END`."""
        return self._spelt.get(token) or self._spelt.get(key := self.fold(token), key)

    def tokens(self, text: str) -> list[str]:
        """The words of a text in order, with `END` where a sentence or line ends."""
        return list(map(self.form, self.written(text)))

    def words(self, text: str) -> list[str]:
        return [token for token in self.tokens(text) if token != END]

    def spans(self, text: str) -> list[tuple[int, int, str]]:
        """The start, end and form of each of a text's `tokens`."""
        small = text.translate(self._translation).lower()  # sign for sign, so places carry over
        return [
            (own.start(), own.end(), self.form(unicodedata.normalize("NFC", own[0])))
            for own in self._token.finditer(small)
        ]

    def word_spans(self, text: str) -> list[tuple[int, int, str]]:
        return [span for span in self.spans(text) if span[2] != END]


FOLDING = Splitter(_REPLACEMENTS | {"＇": "'"}, folded, _VOWELS, SENTENCE_ENDS)
LITERAL = Splitter(_REPLACEMENTS, str, "", "")  # it only turns capitals into small letters
split_words = FOLDING.words


def phrase_places(phrase: Sequence[str], tokens: Sequence[str]) -> list[tuple[int, int]]:
    """Where among `tokens` each occurrence of a phrase has its first word and its last.

    A phrase that starts with a negation must lie within one sentence.
    """
    if phrase[0] not in tokens:
        return []
    places = [n for n, token in enumerate(tokens) if token != END or phrase[0] in NEGATIONS]
    kept, size = [tokens[place] for place in places], len(phrase)
    firsts = (n for n, token in enumerate(kept) if token == phrase[0])
    return [(places[n], places[n + size - 1]) for n in firsts if kept[n : n + size] == list(phrase)]
