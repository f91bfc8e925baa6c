"""Print rules and parse them back.

age >= 37 AND `home town` == "New York" AND income is missing
leaves >= 22:30 AND takes < 2h30m       a clock time and a duration
size >= "mid" of {low, mid, high}       an ordered category, with its levels
plan in {basic, "pro max"}              a set of categories
awful AND NOT friendly                  words of the column called `text`
"not bad" AND title contains "top ten"  phrases
title contains secret BEFORE title contains revealed
"""

import datetime
import json
import re
from collections.abc import Sequence
from typing import Any, Self

import pandas as pd
import regex

from selor.columns.categories import spelling
from selor.columns.dates import duration_text, read_durations
from selor.data.frames import DEFAULT_TEXT_COLUMN
from selor.errors import InputError, suggest

ALWAYS = "always"
JOINERS = {"and": "AND", "or": "OR", "ordered_and": "BEFORE"}

_RESERVED = {*JOINERS.values(), "NOT", ALWAYS}
_BARE = regex.compile(r"\w[\w.'/&+-]*")
_QUOTED = r'"(?:[^"\\]|\\.)*"'
# Braces mark a set only after "in" or "of". Elsewhere, they and commas are ordinary characters.
_SET = rf'(?<=\s(?:in|of)\s+)\{{(?:{_QUOTED}|[^"{{}}])*\}}'
_TOKEN = regex.compile(rf'`(?:[^`]|``)*`|{_QUOTED}|{_SET}|>=|==|!=|<|[^\s`"<>=!]+|\S')
_MEMBER = re.compile(rf'{_QUOTED}|[^\s,"]+|,')
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|-?inf", re.ASCII)
_DATE = re.compile(r"\d{4}-\d\d-\d\d(T[\d:.]+)?", re.ASCII)
_TIME = re.compile(r"\d\d:\d\d(:\d\d(\.\d+)?)?", re.ASCII)
_DURATION = re.compile(r"-?(\d+(\.\d+)?[dhms])+", re.ASCII)

Fields = tuple[str, Any, Any]  # column, operator, value


class Level(str):
    """A level of an ordered category, compared by `order`, which is empty if it is unknown."""

    order: tuple[Any, ...] = ()  # all levels, lowest first
    listed = False  # whether all levels are printed after the name

    @classmethod
    def of(cls, name: Any, order: Sequence[Any], listed: bool = True) -> Self:
        level, names = cls(spelling(name)), list(map(spelling, order))
        if names and level not in names:
            raise InputError(f"{name!r} is none of the levels. {suggest(name, names)}")
        level.order, level.listed = tuple(order), listed and bool(names)
        return level

    @property
    def place(self) -> int:
        if not self.order:
            raise InputError(
                f"The rule does not say which levels lie below {self!r}. List them all after it, "
                'as in size >= "medium" of {small, medium, large}, or use the model\'s own Rule.'
            )
        return list(map(spelling, self.order)).index(self)

    def passing(self, op: str) -> tuple[Any, ...]:
        """Return the levels that are `<` or `>=` this one."""
        return self.order[: self.place] if op == "<" else self.order[self.place :]

    def __lt__(self, other: Any) -> bool:
        return self.place < Level.of(other, self.order).place

    def __gt__(self, other: Any) -> bool:
        return self.place > Level.of(other, self.order).place

    def __le__(self, other: Any) -> bool:
        return not self > other

    def __ge__(self, other: Any) -> bool:
        return not self < other


def _can_stand_bare(text: str) -> bool:
    return bool(_BARE.fullmatch(text)) and text not in _RESERVED


def _value_of(token: str) -> Any:
    if token.startswith('"'):
        return json.loads(token, strict=False)
    if token in ("True", "False"):
        return token == "True"
    if _NUMBER.fullmatch(token):
        return int(token) if token.lstrip("+-").isdigit() else float(token)
    return token


def _members_of(token: str) -> tuple[Any, ...]:
    tokens = _MEMBER.findall(token[1:-1])
    members, commas = tokens[::2], tokens[1::2]
    if token[0] + token[-1] != "{}" or "," in members or commas != [","] * (len(members) - 1):
        raise ValueError(f'{token!r} is not a set such as {{basic, "pro max"}}')
    return tuple(map(_value_of, members))


def _value_text(value: Any) -> str:
    if isinstance(value, tuple):
        return "{" + ", ".join(map(_value_text, value)) + "}"
    if not isinstance(value, str):
        return repr(value)
    ambiguous = value in ("True", "False") or _NUMBER.fullmatch(value) or _DATE.fullmatch(value)
    if _can_stand_bare(value) and not ambiguous:
        return value
    return json.dumps(value, ensure_ascii=False)


def threshold_text(value: Any) -> str:
    match value:
        case pd.Timestamp():
            return value.isoformat().removesuffix("T00:00:00")
        case pd.Timedelta():
            return duration_text(value)
        case datetime.time(microsecond=0):
            return value.isoformat().removesuffix(":00")
        case datetime.time():
            return value.isoformat().rstrip("0")
        case Level():
            levels = f" of {_value_text(value.order)}" if value.listed else ""
            return json.dumps(value, ensure_ascii=False) + levels
    return repr(value)


def read_threshold(token: str) -> Any:
    if _DATE.fullmatch(token):
        return pd.Timestamp(token)
    if _TIME.fullmatch(token):
        return datetime.time.fromisoformat(token)
    if _DURATION.fullmatch(token):
        return pd.Timedelta(read_durations(pd.Series([token], dtype="str"))[0])
    return Level(_value_of(token)) if token.startswith('"') else _value_of(token)


def name_text(name: str) -> str:
    return name if _can_stand_bare(name) else "`" + name.replace("`", "``") + "`"


def atom_text(column: str, op: str, value: Any) -> str:
    name = name_text(column)
    if op in ("is missing", "is present"):
        return f"{name} {op}"
    if op in ("contains", "lacks") and column == DEFAULT_TEXT_COLUMN:
        word = value if _can_stand_bare(value) else json.dumps(value, ensure_ascii=False)
        return word if op == "contains" else f"NOT {word}"
    return f"{name} {op} {(threshold_text if op in ('<', '>=') else _value_text)(value)}"


def _read_atom(tokens: list[str]) -> Fields:
    def column(token: str) -> str:
        return token[1:-1].replace("``", "`") if token.startswith("`") else token

    def word(token: str) -> str:
        return _value_of(token) if token.startswith('"') else token

    match tokens:
        case [token]:
            return DEFAULT_TEXT_COLUMN, "contains", word(token)
        case ["NOT", token]:
            return DEFAULT_TEXT_COLUMN, "lacks", word(token)
        case [name, "is", ("missing" | "present") as state]:
            return column(name), f"is {state}", None
        case [name, "in", token]:
            return column(name), "in", _members_of(token)
        case [name, "not", "in", token]:
            return column(name), "not in", _members_of(token)
        case [name, ("contains" | "lacks") as op, token]:
            return column(name), op, word(token)
        case [name, ("<" | ">=") as op, token]:
            return column(name), op, read_threshold(token)
        case [name, ("<" | ">=") as op, token, "of", levels]:
            return column(name), op, Level.of(_value_of(token), _members_of(levels))
        case [name, ("==" | "!=") as op, token]:
            return column(name), op, _value_of(token)
    raise ValueError(f"{' '.join(tokens)!r} is not a condition")


def read_rule(text: str) -> tuple[list[Fields], str]:
    """Parse a printed rule into its atoms' fields and its connective."""
    tokens = _TOKEN.findall(text)
    if tokens == [ALWAYS]:
        return [], "and"
    groups: list[list[str]] = [[]]
    for token in tokens:
        if token in JOINERS.values():
            groups.append([])
        else:
            groups[-1].append(token)
    used = [name for name, joiner in JOINERS.items() if joiner in tokens] or ["and"]
    try:
        if len(used) > 1:
            raise ValueError("it mixes connectives")
        return [_read_atom(group) for group in groups], used[0]
    except ValueError as error:
        raise InputError(
            f"Cannot read the rule {text!r}: {error}. Write conditions with <, >=, ==, !=, in, "
            'not in, is missing, contains or lacks, as in: age >= 37 AND town == "New York"'
        ) from error
