"""Older encodings give the same bytes to different signs, so a wrong guess of one misspells."""

from collections.abc import Iterable
from contextlib import suppress

WESTERN = "cp1252"
# Left to choose among all that it knows, chardet takes more short files for a rare code page.
CODE_PAGES = (
    *("iso8859-2", "mac-roman", "gb18030", "big5"),
    *(f"cp{page}" for page in (874, 932, 949, *range(1250, 1258))),
)
# What the signs around a Western number become in the other code pages, as £ becomes Ł.
MISREAD_SIGNS = {
    ord(letter): sign
    for sign in "£€¥°²³µ"
    for page in CODE_PAGES
    for letter in sign.encode(WESTERN).decode(page, "ignore")
} | {ord(sign): sign for sign in "£€¥°²³µ"}


def foreign_letters(texts: Iterable[str]) -> set[str]:
    signs = set().union(*(text for text in texts if not text.isascii()))
    return {sign for sign in signs if sign.isalpha() and not sign.isascii()}


def _encoded(text: str) -> set[bytes]:
    found = set()
    for page in () if text.isascii() else CODE_PAGES:
        with suppress(UnicodeError):
            found.add(text.encode(page))
    return found


def misread_as(texts: Iterable[str], known: Iterable[str]) -> dict[str, str]:
    """For each of the texts, the known text that has its bytes in some code page, if just one."""
    owners: dict[bytes, set[str]] = {}
    wanted = {text: _encoded(text) for text in texts}
    for text in known if any(wanted.values()) else ():
        for spelt in _encoded(text):
            owners.setdefault(spelt, set()).add(text)
    found = {text: {k for b in own for k in owners.get(b, ())} for text, own in wanted.items()}
    return {text: own.pop() for text, own in found.items() if len(own) == 1}
