"""The description of a column, which is learned at fit, saved, and used to read later cells."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self, get_args

import numpy as np
import pandas as pd

from selor.columns import kinds
from selor.columns.categories import (
    MISSING,
    as_known,
    is_typed,
    missing_spellings,
    spelling,
    typed_value,
)
from selor.columns.cells import clean, only
from selor.columns.dates import DAY_FIRST, LAST_SHORT_YEAR, MONTH_FIRST
from selor.columns.kinds import Category, Coded, Kind
from selor.columns.names import counted, listed
from selor.columns.numbers import COMMA, FOREIGN_SIGN, POINT, unit_like
from selor.columns.profiles import Profile, is_unlikely
from selor.columns.splitting import SPLITTERS, Splitter
from selor.columns.values import Values, numbers_among
from selor.errors import InputError, suggest

log = logging.getLogger(__name__)

KINDS = (*get_args(Kind), f"date-{DAY_FIRST}", f"date-{MONTH_FIRST}")
MAX_UNREADABLE_SHARE = (
    0.1  # the share of a column's cells that may be unreadable, and count as missing
)
CONVENTIONS = {COMMA: "decimal comma", DAY_FIRST: "day first", MONTH_FIRST: "month first"}
MIN_ROWS = 3  # the fewest distinct rows behind any word, category or leaf that a model holds
_MAX_CATEGORIES = 10_000
_MAX_MISSING_LENGTH = 20  # characters; a longer text never spells a missing cell
_CLEAN_FORMS = {
    "number": "plain numbers",
    "date": "dates like 2024-01-31",
    "time": "times like 22:30:00",
    "duration": "intervals",
}
_BOOLEANS = {"true": 1.0, "false": 0.0}
_INFINITIES = {"inf": np.inf, "-inf": -np.inf}


@dataclass(frozen=True)
class Column:
    """How to read one column. Given only a name and a kind, it assumes nothing about spelling."""

    name: str
    kind: Kind
    chosen: bool = False  # whether the user gave the kind
    from_file: bool = False  # whether it was learned from a file's cells rather than a frame's
    convention: str | None = None  # the decimal mark, or "dmy" or "mdy"; None if never shown
    unit: str = ""  # what follows each number, such as " mm"
    sign: str = ""  # what stands before each number, if it is not ASCII, such as "£"
    bounds: bool = False  # whether cells such as "<1" and "90+" are numbers
    last_year: int = LAST_SHORT_YEAR  # that two digits can mean; 0 is the day of reading
    gaps: tuple[str, ...] = ()  # codes that the user gave for a missing cell
    missing: tuple[str, ...] = ()  # what stood for a missing cell at fit, besides a blank
    spelt_gaps: bool = False  # whether "?", "NA" and the like are missing in categories and texts
    strays: float = 0.0  # the share of filled cells that were unreadable at fit
    odd_spelling: str = ""  # a cell that a database would read differently, with digits as 9
    padded: bool = False  # whether it had spaces around cells
    blanks: bool = False  # whether it had empty strings
    # Pairs of old and new: other spellings of a category or, for SQL, of the signs in a number.
    respellings: tuple[tuple[str, str], ...] = ()
    is_respelt: bool = False  # whether SQL reads all the training cells by them
    guessed_encoding: bool = False  # whether letters beyond ASCII may be misspelt
    splitting: str = "folding"  # the name of a text's `Splitter`, to which `spellings` are added
    spellings: tuple[str, ...] = ()
    categories: tuple[Category, ...] = ()  # for a text column, cells like "?" that were not missing
    order: tuple[Category, ...] = ()  # the levels of an ordered Categorical, lowest first
    single: bool = False  # whether the numbers had 32 bits
    profile: Profile | None = None  # None where the training rows are not known

    @classmethod
    def of_kind(cls, name: str, kind: str) -> Self:
        """Return a column of the kind that the user names, which must be one of `KINDS`."""
        if kind not in KINDS:
            raise InputError(f"{kind!r} is not a kind of column. {suggest(kind, KINDS)}")
        named: Any = kind.partition("-")
        return cls(name, named[0], chosen=True, convention=named[2] or None)

    def to_dict(self) -> dict[str, Any]:
        """Return the fields that differ from their defaults, ready for JSON."""
        saved = {f.name: v for f in fields(self) if (v := getattr(self, f.name)) != f.default}
        return saved | ({"profile": self.profile._asdict()} if self.profile else {})

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        args: Any = {key: tuple(v) if isinstance(v, list) else v for key, v in saved.items()}
        args["respellings"] = tuple(map(tuple, saved.get("respellings", ())))
        if profile := saved.get("profile"):
            sizes = tuple(profile["sizes"])
            args["profile"] = Profile(profile["missing"], profile["unseen"], sizes)
        return cls(**args)

    def describe(self) -> str:
        """Say in a few words how the column is read, such as "number, decimal comma"."""
        phrases: list[str] = [self.kind]
        if self.convention in CONVENTIONS:
            phrases.append(CONVENTIONS[self.convention])
        if self.unit:
            phrases.append(f"in {self.unit.strip()}")
        if self.categories:
            phrases.append(
                counted(len(self.categories), "ordered value" if self.order else "value")
            )
        if self.missing:
            phrases.append(f"missing as {listed(self.missing, 3)}")
        return ", ".join(phrases)

    @property
    def holds_strings(self) -> bool:
        strings = all(isinstance(category, str) for category in self.categories)
        return self.kind == "text" or (self.kind == "category" and strings)

    @cached_property
    def splitter(self) -> Splitter:
        return replace(SPLITTERS[self.splitting], spellings=self.spellings)

    @property
    def typed_gaps(self) -> list[Any]:
        """The codes for a missing cell that fit the column's type in a database."""
        if self.holds_strings:
            return list(dict.fromkeys([*self.gaps, *self.missing]))
        numeric = self.kind == "number" or {*map(type, self.categories)} & {int, float}
        numbers = map(float, numbers_among(self.gaps) if numeric else ())
        return [int(code) if code.is_integer() and abs(code) < 1e15 else code for code in numbers]

    def cleaning_steps(self) -> list[str]:
        """List what turns cells that are written as at fit into a database's own values."""
        steps, kind, spelling = [], self.kind, self.odd_spelling
        if signs := [sign.strip() for sign in (self.sign, self.unit) if sign]:
            steps.append(f"drop {listed(signs)}")
        if kind == "category":
            if spelling and not isinstance(typed_value(spelling), bool):  # in any letter case
                steps.append(f"spell each value as the rules do, not as in {spelling!r}")
        elif spelling:
            hint = f" ({CONVENTIONS[self.convention]})" if self.convention in CONVENTIONS else ""
            hint += " (5% is 0.05)" if "%" in spelling else ""
            hint += " (<1 is 0.5)" if "<" in spelling else ""
            steps.append(f"turn cells of the form {spelling!r}{hint} into {_CLEAN_FORMS[kind]}")
        others = [gap for gap in self.missing if not (self.typed_gaps and numbers_among((gap,)))]
        if others and not self.holds_strings:
            steps.append(f"set {listed(others, 20)} to NULL")
        return steps + [f"set cells that are no {kind} to NULL"] * bool(self.strays)

    def with_typed_categories(self) -> Self:
        """Convert the categories to Booleans or numbers, if pandas would convert them all."""
        typed = tuple(typed_value(str(category)) for category in self.categories)
        return replace(self, categories=typed) if is_typed(typed) else self

    def with_categories(self, values: Iterable[Category], others: Iterable[Category] = ()) -> Self:
        """Add `values` as categories, and those of `others` that would otherwise be misread."""
        column = replace(self, categories=tuple(dict.fromkeys([*self.categories, *values])))
        rest = [value for value in others if value not in column._known]
        misread = (v for v, match in zip(rest, column._match(rest), strict=True) if match != v)
        return replace(column, categories=(*column.categories, *misread))

    def profiled(self, cells: Any, common: list[Category] | None = None) -> Self:
        """Return a copy with the profile of its training cells, given as `read` returns them.

        It keeps the `common` categories, which by default are those of two rows or more. Any other
        is kept only if it could be mistaken for one of them, or for a missing cell.
        """
        if self.kind == "text" and not self.from_file:
            short = cells[cells.str.len() < _MAX_MISSING_LENGTH].unique()
            spelt = tuple(text for text in short if clean(text) in MISSING)
            new = replace(self, categories=spelt, spelt_gaps=bool(cells.isna().any()))
            return replace(new, profile=Profile.of(cells, "text"))
        if self.kind != "category":
            return replace(self, profile=Profile.of(cells, self.kind))
        counts = kinds.as_series(cells).value_counts()
        values = counts.index.tolist()
        least, given = (2, self.categories) if common is None else (MIN_ROWS, ())
        kept = (values[: (counts >= least).sum()] if common is None else common)[:_MAX_CATEGORIES]
        # A leave-one-out estimate: without the row itself, its category has one row fewer.
        seen = set(kept).intersection(values[: (counts > least).sum()])
        unseen = 1 - counts[[value in seen for value in values]].sum() / max(1, counts.sum())
        profile = Profile.of(cells, "category", float(unseen))
        new = replace(self, categories=given, spelt_gaps=True, profile=profile)
        return new.with_categories([*kept, *self.order], values)

    def read(self, cells: pd.Series | list[Any]) -> Any:
        """Convert cells of any dtype to this kind's form, which `kinds.as_series` accepts."""
        if isinstance(cells, list):  # plain numbers and strings need no pandas
            types = set(map(type, cells))
            if self.kind == "number" and types <= {int, float, np.int64, np.float64}:
                return self._finalize(np.array(cells, np.float64))
            if self.kind == "category" and types == {str}:
                return self._categories(kinds.coded(cells))
            if self.kind == "text" and types == {str}:
                return self._texts(cells)
            cells = pd.Series(cells)
        if self.kind == "category":
            coded = self._categories(kinds.categories_of(cells))
            lost = [na for na in ("None", "NA") if na in self._known and na not in coded.values]
            if lost and self.from_file and cells.dtype != "category" and cells.hasnans:
                log.warning(
                    f"{self.name!r} has missing cells, but not its category {lost[0]!r}. If pandas "
                    "took that for missing, read the file with keep_default_na=False."
                )
            return coded
        if self.kind == "text":
            texts = cells.astype("str")
            return self._texts(texts.tolist()) if self.spelt_gaps else texts
        if cells.dtype == kinds.TIME and self.kind == "time" and not len(self._gap_values):
            return cells
        try:
            typed = kinds.typed_cells(cells, self.kind, self.from_file)
            return self._read_strings(cells) if typed is None else self._finalize(typed)
        except (ValueError, TypeError) as error:
            raise InputError(
                f"Column {self.name!r} must hold a {self.kind} in each cell, or be missing there "
                f"({str(error).splitlines()[0]}). Convert or clear the other cells."
            ) from error

    def bare(self, values: Values) -> Values:
        """Blank out the user's codes for missing cells, and strip the sign and the unit.

        Under a guessed encoding, they may be spelt with any other characters beyond ASCII.
        """
        values, unit = values.with_gaps(self.gaps), self.unit.strip()
        if self.guessed_encoding and not unit.isascii():
            unit = unit_like(unit, values.texts[values.filled])
        if self.sign:
            values = values.without_sign(FOREIGN_SIGN if self.guessed_encoding else self.sign)
        return values.without(unit)

    def read_values(self, values: Values) -> Any:
        """Convert `bare` values as `read` converts cells. An unreadable value becomes missing."""
        if self.kind == "category":
            # A stored number and a string may be spelt alike.
            return self._categories(kinds.recoded(values.codes, values.texts.tolist()))
        if self.kind == "text":
            gaps = values.texts.isin(self._blanks)
            return pd.Series(values.texts.mask(gaps).array.take(values.codes))
        return self._finalize(self.parse(values)[values.codes])

    def parse(self, values: Values) -> np.ndarray:
        """Parse each distinct `bare` value as a number, date or time span, or else as missing."""
        parsed = values.parsed(self.kind).resolve(self.convention)
        if self.kind == "date" and self.last_year != LAST_SHORT_YEAR:
            parsed = values.dates.not_after(parsed, self.last_year)
        if not (unread := values.filled & pd.isna(parsed)).any():
            return parsed
        texts = values.marked[unread]
        if self.kind == "number":
            # In a file, a "true" among numbers was unreadable at fit, and must stay so.
            all_unread = unread.sum() == values.filled.sum()
            booleans = not self.from_file or (not self.strays and all_unread)
            words = (_BOOLEANS if booleans else {}) | ({} if self.from_file else _INFINITIES)
            parsed[unread] = values.texts[unread].str.lower().map(words).to_numpy(np.float64)
            if self.bounds:
                parsed = np.where(np.isnan(parsed), values.bounds.resolve(self.convention), parsed)
        elif self.kind == "date" and not self.from_file:
            parsed[unread] = kinds.iso_dates(texts.where(texts.str.match(r"\d"), ""), "coerce")
        return parsed

    def tolerates(self, strays: int, filled: int) -> bool:
        """Whether this many unreadable cells is in line with the column's share of them at fit."""
        return 0 < self.strays < 1 and not is_unlikely(strays, filled, self.strays)

    def _match(self, values: list[Any]) -> list[Any]:
        """Map each unknown value to its category, to None if it is missing, or else keep it."""
        texts = [clean(value) if isinstance(value, str) else value for value in values]
        declared = np.zeros(len(texts), bool)
        if self.gaps:
            spelt = Values(pd.Series(list(map(spelling, texts)), dtype="str"))
            declared = spelt.among(self.gaps)[spelt.codes]
        blank = declared | np.array([text in self._blanks for text in texts], bool)
        if is_typed(self.categories):
            texts = [typed_value(text) if isinstance(text, str) else text for text in texts]
        texts = [None if gap else text for text, gap in zip(texts, blank, strict=True)]
        aliases = dict(self.respellings)
        matches = as_known([aliases.get(text, text) for text in texts], self.categories)
        if self.from_file or is_typed(self.categories):
            return [self._known.get(value, value) for value in matches]
        # A frame's rare strings were not cleaned at fit, so new ones stay as they are too.
        pairs = zip(matches, values, strict=True)
        return [match if match is None or match in self._known else raw for match, raw in pairs]

    @cached_property
    def _known(self) -> dict[Category, Category]:
        return {value: value for value in self.categories}

    @cached_property
    def _blanks(self) -> frozenset[str]:
        if not self.spelt_gaps:
            return frozenset()
        labels = [clean(str(value)) for value in self.categories]
        return missing_spellings(labels).union(self.missing).difference(labels).union(self.gaps)

    @cached_property
    def _gap_values(self) -> np.ndarray:
        if not self.gaps:
            return np.zeros(0)
        parsed = Values(pd.Series(self.gaps, dtype="str")).parsed(self.kind)
        codes = parsed.resolve(POINT if self.kind == "number" else self.convention)
        return codes[pd.notna(codes)]

    def _categories(self, cells: Coded) -> Coded:
        if not (self.categories or self.spelt_gaps):
            return cells
        values = cells.values
        labels: list[Any] = [self._known.get(value) for value in values]
        if new := [index for index, value in enumerate(labels) if value is None]:
            matches = self._match([values[index] for index in new])
            for index, value in zip(new, matches, strict=True):
                labels[index] = value
        elif list(map(type, labels)) == list(map(type, values)):
            return cells
        return kinds.recoded(cells.codes, labels)

    def _texts(self, cells: list[Any]) -> pd.Series:
        def text(cell: str) -> str | None:
            tidy = clean(cell) if self.from_file or len(cell) < _MAX_MISSING_LENGTH else cell
            return None if tidy in self._blanks else tidy if self.from_file else cell

        texts = [text(cell) if isinstance(cell, str) else None for cell in cells]
        return pd.Series(texts, dtype="str")

    def _finalize(self, parsed: np.ndarray) -> Any:
        if self.kind == "number" and self.from_file and (infinite := np.isinf(parsed)).any():
            parsed = np.where(infinite, np.nan, parsed)
        if self.gaps and (coded := (parsed[:, None] == self._gap_values).any(axis=1)).any():
            parsed = np.where(coded, np.array(None, parsed.dtype), parsed)
        if self.single:
            with np.errstate(over="ignore"):
                singles = parsed.astype(np.float32)
            return np.where(singles == parsed, kinds.as_printed(singles), parsed)
        return kinds.times_of_day(parsed) if self.kind == "time" else parsed

    def _read_strings(self, cells: pd.Series) -> Any:
        """Read a frame's strings like a file's, but refuse them if too many are unreadable."""
        values = self.bare(Values.of(cells))
        column = self._with_convention(values)
        parsed = column.parse(values)
        if (unreadable := values.filled & pd.isna(parsed)).any():
            count, filled = values.rows(unreadable), values.rows(values.filled)
            examples = listed(values.texts[unreadable], 3)
            if count > MAX_UNREADABLE_SHARE * filled and not self.tolerates(count, filled):
                raise ValueError(f"it holds {examples}")
            log.warning(
                f"Read as missing in {self.name!r}, for not being a {self.kind}: "
                f"{counted(count, 'cell')}, such as {examples}."
            )
        return self._finalize(parsed[values.codes])

    def _with_convention(self, values: Values) -> Self:
        """Return a copy with the convention that these values prove, if any is ambiguous."""
        parsed = values.parsed(self.kind)
        if self.kind not in ("number", "date") or not parsed.ambiguous.any():
            return self
        ambiguous, proven = values.texts[parsed.ambiguous], only(parsed.proven)
        if proven and proven != (self.convention or (POINT if self.kind == "number" else proven)):
            log.warning(
                f"In {self.name!r}, {listed(ambiguous[:1])} is ambiguous; read it as the other "
                "cells here are written, and not as at fit."
            )
        if not (proven or self.convention):
            ambiguous = ambiguous[ambiguous.str.contains(",") | (self.kind == "date")]
            if len(ambiguous):
                raise ValueError(f"{listed(ambiguous[:1])} is ambiguous")
        return replace(self, convention=proven or self.convention or POINT)


def converted(cells: pd.Series, kind: Kind) -> Any:
    """Return what `Column.read` gives when only the kind is known."""
    return Column(str(cells.name), kind).read(cells)


def convert(cells: pd.Series, kind: Kind) -> pd.Series:
    """Convert to float64, plain categories, naive UTC dates, clock times, durations or strings."""
    return kinds.as_series(converted(cells, kind))
