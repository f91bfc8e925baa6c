"""Match names and labels however they are typed."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

from selor.columns.code_pages import misread_as
from selor.errors import InputError, suggest


def fold(text: str) -> str:
    """One spelling for texts that differ in letter case, character width or spacing."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def squeeze(name: str) -> str:
    """One spelling for `Study Name`, `study_name` and `studyName`."""
    return re.sub(r"[ _]", "", fold(name))


def words(name: str) -> list[str]:
    """The lower-case words of a column's name, also of one written in camel case."""
    return re.findall(r"[^\W_]+", fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))


def find_columns(wanted: Iterable[str], columns: Iterable[str]) -> dict[str, str]:
    """The column that each wanted name means, if any. A name that means two is refused."""
    names, known = list(wanted), list(columns)
    found = {name: name for name in set(names).intersection(known)}
    for spell in (fold, squeeze):
        free: dict[str, list[str]] = {}
        for column in sorted(set(known).difference(found.values())):
            free.setdefault(spell(column), []).append(column)
        for name in names:
            if name not in found and (matches := free.pop(spell(name), None)):
                if len(matches) > 1:
                    raise InputError(
                        f"{name!r} could mean the column {matches[0]!r} or {matches[1]!r}. "
                        "Spell it exactly, or rename one."
                    )
                found[name] = matches[0]
    found |= misread_as(set(names).difference(found), set(known).difference(found.values()))
    return {name: found[name] for name in names if name in found}


def match_columns(wanted: Iterable[str], columns: Iterable[str], why: str = "") -> dict[str, str]:
    """As `find_columns`, but a name that means no column is refused, saying `why` it is wanted."""
    names, known = list(wanted), list(columns)
    found = find_columns(names, known)
    if absent := [name for name in names if name not in found]:
        unused = [column for column in known if column not in found.values()]
        others = f" (nor {listed(absent[1:])})" if absent[1:] else ""
        fix = suggest(absent[0], unused) if unused else "Add it to the file."
        if why and unused and not fix.startswith("Did you mean"):
            fix = f"Add it, or rename the column that holds it; the others are {listed(unused)}."
        raise InputError(f"There is no column {absent[0]!r}{others}{why}. {fix}")
    return found


def require_columns(table: Any, names: Iterable[str]) -> None:
    for name in names:
        if name not in table:
            raise InputError(f"There is no column {name!r}. {suggest(name, map(str, table))}")


def listed(values: Iterable[object], most: int = 5) -> str:
    """A few values, quoted and cut short, for a message."""
    texts = [str(value) for value in values]
    shown = ", ".join(repr(text if len(text) <= 60 else f"{text[:57]}...") for text in texts[:most])
    return f"{shown} and {len(texts) - most:,} more" if len(texts) > most else shown


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
