"""Split texts into words. Atoms, the `bag` backbone and exported SQL share this definition."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from string import ascii_lowercase

import regex

# Chinese and Japanese have no spaces, so each Han or Hiragana character is a word. Elsewhere a word
# is a run of letters, marks and digits, with inner apostrophes and joiners. RE2 reads this alike,
# but would take an emoji newer than its Unicode tables for a letter, so the emoji blocks are named.
_SIGN = r"\p{Han}\p{Hiragana}"
_NO_LETTER = rf"\p{{Z}}\p{{P}}\p{{S}}\p{{C}}{_SIGN}" + "\ufe0f\U0001f10d-\U0001faff"
_LETTER = f"[^{_NO_LETTER}]"
# An emoji is a word too, without its skin tone. RE2 has no class of them, so these are its blocks.
_EMOJI = (
    "[\u231a\u231b\u23e9-\u23fa\u2600-\u2767\u2794-\u27bf\u2b05-\u2b07\u2b50\u2b55"
    "\U0001f191-\U0001f19a\U0001f300-\U0001f3fa\U0001f400-\U0001faff]"
    "|[\U0001f1e6-\U0001f1ff]{2}"  # a flag
)
# An apostrophe before a vowel or h is an elision, and splits two words (Unicode's rule WB5a).
_VOWELS = "aehiouyａｅｈｉｏｕｙà-æè-ïò-öø-ýÿœı"
LINE_ENDS = "\n\r\u2028\u2029"
SENTENCE_ENDS = ".!?…。．｡！？" + LINE_ENDS
END = "."  # stands for any of them among a text's tokens

# The two capitals are those that Python and SQL would turn into different lower-case letters.
_REPLACEMENTS = {"’": "'", "İ": "i", "Σ": "σ", "ς": "σ"}
_WIDTHS = {
    code: int(parts[1], 16)
    for code in range(0xFF10, 0xFFDD)
    if (parts := unicodedata.decomposition(chr(code)).split())
}
SPELT_LETTERS = "ßı"  # these fold into other letters, but a word is misspelt without them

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
    """Fold a word's character width and case, and drop the stroke that stretches an Arabic word."""
    return _case_folded(word).replace("\u0640", "")


def _case_folded(word: str) -> str:
    """Turkish writes the capital of ı as I."""
    if word.isascii():
        return word
    return unicodedata.normalize(
        "NFC", word.translate(_WIDTHS).casefold().lower().replace("ı", "i")
    )


@cache
def _folding_letters(fold: Callable[[str], str]) -> dict[str, str]:
    letters = (char for char in map(chr, range(128, 0xFFE0)) if char.isalnum())
    lower = (s for s in letters if s == s.lower() == unicodedata.normalize("NFC", s))
    return {letter: key for letter in lower if (key := fold(letter)) != letter}


@dataclass(frozen=True)
class Splitter:
    """How one column's texts are split into words. `SPLITTERS` has the ways."""

    replacements: Mapping[str, str]  # of single characters, applied first
    fold: Callable[[str], str]  # maps a lower-case word to the key that all its forms share
    elisions: str  # an apostrophe before one of these letters splits two words
    sentence_ends: str
    spellings: tuple[str, ...] = ()  # how to write the words that folding would misspell

    @cached_property
    def pattern(self) -> str:
        """The regular expression that finds the words of a lower-case text."""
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
    def _forms(self) -> dict[str, str]:
        ends = dict.fromkeys(self.sentence_ends, END)
        return {folded(word): word for word in self.spellings} | ends

    def foldings_into(self, words: str) -> dict[str, str]:
        """Map each lower-case letter that folds into a part of these folded words to that part."""
        whole, foldings = unicodedata.normalize("NFD", words), _folding_letters(self.fold).items()
        return {letter: to for letter, to in foldings if unicodedata.normalize("NFD", to) in whole}

    def written(self, text: str) -> list[str]:
        """Return a text's words and sentence ends in lower case, without folding them."""
        if text.isascii():
            return self._ascii_token.findall(text.lower())
        lower = unicodedata.normalize("NFC", text).translate(self._translation).lower()
        # Some marks combine with the lower-case letter only.
        return self._token.findall(unicodedata.normalize("NFC", lower))

    def form(self, token: str) -> str:
        """Return the column's standard spelling of a word, or `END` for a sentence end."""
        return self._forms.get(token) or self._forms.get(key := self.fold(token) or token, key)

    def tokens(self, text: str) -> list[str]:
        """Return the words of a text in order, with `END` where a sentence or line ends."""
        return list(map(self.form, self.written(text)))

    def words(self, text: str) -> list[str]:
        return [token for token in self.tokens(text) if token != END]

    def spans(self, text: str) -> list[tuple[int, int, str]]:
        """Return the start, end and standard spelling of each of a text's `tokens`."""
        lower = text.translate(self._translation).lower()  # same length, so positions carry over
        return [
            (match.start(), match.end(), self.form(unicodedata.normalize("NFC", match[0])))
            for match in self._token.finditer(lower)
        ]

    def word_spans(self, text: str) -> list[tuple[int, int, str]]:
        return [span for span in self.spans(text) if span[2] != END]


FOLDING = Splitter(_REPLACEMENTS | {"＇": "'"}, folded, _VOWELS, SENTENCE_ENDS)
LITERAL = Splitter(_REPLACEMENTS, str, "", "")  # only converts to lower case
SPLITTERS = {"folding": FOLDING, "case": replace(FOLDING, fold=_case_folded), "literal": LITERAL}
split_words = FOLDING.words


def phrase_positions(phrase: Sequence[str], tokens: Sequence[str]) -> list[tuple[int, int]]:
    """Return the indices in `tokens` of the first and last word of each occurrence of a phrase.

    A phrase that starts with a negation must lie within one sentence.
    """
    if phrase[0] not in tokens:
        return []
    index = [n for n, token in enumerate(tokens) if token != END or phrase[0] in NEGATIONS]
    kept, size = [tokens[n] for n in index], len(phrase)
    firsts = (n for n, token in enumerate(kept) if token == phrase[0])
    return [(index[n], index[n + size - 1]) for n in firsts if kept[n : n + size] == list(phrase)]
