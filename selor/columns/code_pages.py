"""Repair text that was decoded with the wrong code page (an encoding that is not Unicode)."""

from collections.abc import Iterable
from contextlib import suppress

import regex

WESTERN = "cp1252"
# Given all the encodings that it knows, chardet mistakes more short files for a rare code page.
CODE_PAGES = (
    *("iso8859-2", "mac-roman", "gb18030", "big5"),
    *(f"cp{page}" for page in (874, 932, 949, *range(1250, 1258))),
)
# Restores the symbols around a number that another code page misreads, as it reads £ as Ł.
MISREAD_SIGNS = {
    ord(letter): sign
    for sign in "£€¥°²³µ"
    for page in CODE_PAGES
    for letter in sign.encode(WESTERN).decode(page, "ignore")
} | {ord(sign): sign for sign in "£€¥°²³µ"}


def foreign_letters(texts: Iterable[str]) -> set[str]:
    characters = set().union(*(text for text in texts if not text.isascii()))
    return {char for char in characters if char.isalpha() and not char.isascii()}


def without_words(letters: Iterable[str]) -> set[str]:
    """Let one character stand for all those of Han and Hiragana, each of which is a word."""
    return set(regex.sub(r"[\p{Han}\p{Hiragana}]", "々", "".join(letters)))


def _encoded(text: str) -> set[bytes]:
    encodings = set()
    for page in () if text.isascii() else CODE_PAGES:
        with suppress(UnicodeError):
            encodings.add(text.encode(page))
    return encodings


def misread_as(texts: Iterable[str], known: Iterable[str]) -> dict[str, str]:
    """Map each text to the known text that has its bytes in some code page, if just one does."""
    by_bytes: dict[bytes, set[str]] = {}
    encoded = {text: _encoded(text) for text in texts}
    for text in known if any(encoded.values()) else ():
        for data in _encoded(text):
            by_bytes.setdefault(data, set()).add(text)
    matches = {text: {k for b in raw for k in by_bytes.get(b, ())} for text, raw in encoded.items()}
    return {text: originals.pop() for text, originals in matches.items() if len(originals) == 1}
