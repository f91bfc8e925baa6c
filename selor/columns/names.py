"""Match column names and labels however they are typed, and list them in messages."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

from selor.errors import InputError, suggest

_DATE_WORDS = {"date", "datetime", "timestamp", "datum", "fecha", "dob", "day"}
_BIRTH = re.compile(r"birth|\b(dob|born|bday)\b|geburt|geboorte|nacimiento|naissance|nascita")


def fold(text: str) -> str:
    """Normalise a text's letter case, character width and spacing."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def squeeze(name: str) -> str:
    """Normalise a name so that `Study Name`, `study_name` and `studyName` are equal."""
    return re.sub(r"[ _]", "", fold(name))


def words(name: str) -> list[str]:
    """Split a column's name, which may be in camel case, into lower-case words."""
    return re.findall(r"[^\W_]+", fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))


def is_named_as_date(name: str) -> bool:
    """Whether a name speaks of a date. `sales_to_date` and `days_since_date` hold amounts."""
    tokens = words(name)
    is_amount = re.search(r"\w to date|\b(since|until|days)\b", " ".join(tokens))
    return not (_DATE_WORDS.isdisjoint(tokens) or is_amount)


def is_birth_date(name: str) -> bool:
    return bool(_BIRTH.search(" ".join(words(name))))


def find_columns(wanted: Iterable[str], columns: Iterable[str]) -> dict[str, str]:
    """Map each wanted name to the column that it means, if any. Refuse an ambiguous name."""
    names, headers = list(wanted), list(columns)
    matched = {name: name for name in set(names).intersection(headers)}
    for normalise in (fold, squeeze):
        unmatched: dict[str, list[str]] = {}
        for column in sorted(set(headers).difference(matched.values())):
            unmatched.setdefault(normalise(column), []).append(column)
        for name in names:
            if name not in matched and (candidates := unmatched.pop(normalise(name), None)):
                if len(candidates) > 1:
                    raise InputError(
                        f"{name!r} could mean the column {candidates[0]!r} or {candidates[1]!r}. "
                        "Spell it exactly, or rename one."
                    )
                matched[name] = candidates[0]
    return {name: matched[name] for name in names if name in matched}


def match_columns(wanted: Iterable[str], columns: Iterable[str], why: str = "") -> dict[str, str]:
    """Call `find_columns`, but refuse a name that matches no column, saying `why` it is wanted."""
    names, headers = list(wanted), list(columns)
    matched = find_columns(names, headers)
    if absent := [name for name in names if name not in matched]:
        unused = [column for column in headers if column not in matched.values()]
        others = f" (nor {listed(absent[1:])})" if absent[1:] else ""
        fix = suggest(absent[0], unused) if unused else "Add it to the file."
        if why and unused and not fix.startswith("Did you mean"):
            fix = f"Add it, or rename the column that holds it; the others are {listed(unused)}."
        raise InputError(f"There is no column {absent[0]!r}{others}{why}. {fix}")
    return matched


def require_columns(table: Any, names: Iterable[str]) -> None:
    for name in names:
        if name not in table:
            raise InputError(f"There is no column {name!r}. {suggest(name, map(str, table))}")


def listed(values: Iterable[object], most: int = 5) -> str:
    """Format the first few values for a message, quoted and shortened."""
    texts = [str(value) for value in values]
    shown = ", ".join(repr(text if len(text) <= 60 else f"{text[:57]}...") for text in texts[:most])
    return f"{shown} and {len(texts) - most:,} more" if len(texts) > most else shown


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
