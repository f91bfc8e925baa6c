"""The one description of a column. It is learned at fit and saved, and it reads all later cells."""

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
from selor.columns.code_pages import MISREAD_SIGNS, foreign_letters, misread_as
from selor.columns.dates import DAY_FIRST, MONTH_FIRST
from selor.columns.kinds import Category, Coded, Kind
from selor.columns.names import counted, listed
from selor.columns.numbers import COMMA, POINT
from selor.columns.profiles import Profile, is_unlikely
from selor.columns.splitting import FOLDING, LITERAL, Splitter
from selor.columns.values import Values
from selor.errors import InputError, suggest

log = logging.getLogger(__name__)

KINDS = (*get_args(Kind), f"date-{DAY_FIRST}", f"date-{MONTH_FIRST}")
STRAY_SHARE = 0.1  # of a column's cells, which may be unreadable and then count as missing
CONVENTIONS = {COMMA: "decimal comma", DAY_FIRST: "day first", MONTH_FIRST: "month first"}
_MOST_CATEGORIES = 10_000
_SHORT = 20  # characters; no longer text is a spelling of a missing cell
_TRUTHS = {"true": 1.0, "false": 0.0}
_INFINITIES = {"inf": np.inf, "-inf": -np.inf}


@dataclass(frozen=True)
class Column:
    """With only a name and a kind, it converts cells and knows nothing of their spelling."""

    name: str
    kind: Kind
    chosen: bool = False  # whether the user gave the kind
    from_file: bool = False  # whether it was learned from a file's cells rather than a frame's
    convention: str | None = None  # the decimal mark, or "dmy" or "mdy"; None if never shown
    unit: str = ""  # what follows each number, such as " mm"
    gaps: tuple[str, ...] = ()  # codes that the user gave for a missing cell
    missing: tuple[str, ...] = ()  # what stood for a missing cell at fit, besides a blank
    spelt_gaps: bool = False  # whether "?", "NA" and the like are missing in categories and texts
    strays: float = 0.0  # the share of filled cells that were unreadable at fit
    odd_spelling: str = ""  # of a cell that a database would read otherwise; digits are all 9
    padded: bool = False  # whether its file had spaces around cells
    guessed_encoding: bool = False  # whether letters beyond ASCII may be misspelt
    letters: str = ""  # those beyond ASCII that its texts had, if the encoding was guessed
    folds: bool = True  # whether a text is split by `FOLDING`, with `spellings`, or by `LITERAL`
    spellings: tuple[str, ...] = ()
    categories: tuple[Category, ...] = ()  # of a text, those like "?" that were no missing cells
    order: tuple[Category, ...] = ()  # the levels of an ordered Categorical, lowest first
    single: bool = False  # whether the numbers had 32 bits
    profile: Profile | None = None  # None where the training rows are not known

    @classmethod
    def of_kind(cls, name: str, kind: str) -> Self:
        """A column of a kind that the user names: one of `KINDS`."""
        if kind not in KINDS:
            raise InputError(f"{kind!r} is not a kind of column. {suggest(kind, KINDS)}")
        named: Any = kind.partition("-")
        return cls(name, named[0], chosen=True, convention=named[2] or None)

    def to_dict(self) -> dict[str, Any]:
        """The fields that differ from their defaults, as JSON holds them."""
        own = {f.name: value for f in fields(self) if (value := getattr(self, f.name)) != f.default}
        return own | ({"profile": self.profile._asdict()} if self.profile else {})

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        own: Any = {key: tuple(v) if isinstance(v, list) else v for key, v in saved.items()}
        if profile := saved.get("profile"):
            own["profile"] = Profile(profile["missing"], profile["unseen"], tuple(profile["sizes"]))
        return cls(**own)

    def describe(self) -> str:
        """How it is read, in a few words, such as "number, decimal comma"."""
        parts: list[str] = [self.kind]
        if self.convention in CONVENTIONS:
            parts.append(CONVENTIONS[self.convention])
        if self.unit:
            parts.append(f"in {self.unit.strip()}")
        if self.categories:
            parts.append(counted(len(self.categories), "value"))
        if self.missing:
            parts.append(f"missing as {listed(self.missing, 3)}")
        return ", ".join(parts)

    @property
    def holds_strings(self) -> bool:
        strings = all(isinstance(own, str) for own in self.categories)
        return self.kind == "text" or (self.kind == "category" and strings)

    @cached_property
    def splitter(self) -> Splitter:
        return replace(FOLDING, spellings=self.spellings) if self.folds else LITERAL

    def with_typed_categories(self) -> Self:
        """With Booleans or numbers as categories, if that is what pandas would make of them all."""
        typed = tuple(typed_value(str(category)) for category in self.categories)
        return replace(self, categories=typed) if is_typed(typed) else self

    def with_categories(self, values: Iterable[Category], others: Iterable[Category] = ()) -> Self:
        """With these categories too, and with those of the `others` that it would then misread."""
        column = replace(self, categories=tuple(dict.fromkeys([*self.categories, *values])))
        rest = [value for value in others if value not in column._known]
        misread = (v for v, meant in zip(rest, column._meant(rest), strict=True) if meant != v)
        return replace(column, categories=(*column.categories, *misread))

    def profiled(self, cells: Any) -> Self:
        """With what its training cells were like, as `read` gave them.

        A category of a single row is kept only where it could be mistaken for another.
        """
        if self.kind == "text" and not self.from_file:
            short = cells[cells.str.len() < _SHORT].unique()
            spelt = tuple(text for text in short if clean(text) in MISSING)
            own = replace(self, categories=spelt, spelt_gaps=bool(cells.isna().any()))
            return replace(own, profile=Profile.of(cells, "text"))
        if self.kind != "category":
            return replace(self, profile=Profile.of(cells, self.kind))
        counts = kinds.as_series(cells).value_counts()
        values, often = counts.index.tolist(), min(int((counts > 1).sum()), _MOST_CATEGORIES)
        # A new row is like a training row that was left out, which then has one twin fewer.
        unseen = 1 - counts[counts > 2].iloc[:often].sum() / max(1, counts.sum())
        own = replace(self, spelt_gaps=True, profile=Profile.of(cells, "category", float(unseen)))
        return own.with_categories([*values[:often], *self.order], values[often:])

    def read(self, cells: pd.Series | list[Any]) -> Any:
        """Cells of any dtype in the form of this kind, as `kinds.as_series` takes it."""
        if isinstance(cells, list):  # plain numbers and strings need no pandas
            found = set(map(type, cells))
            if self.kind == "number" and found <= {int, float, np.int64, np.float64}:
                return self._finished(np.array(cells, np.float64))
            if self.kind == "category" and found == {str}:
                return self._categories(kinds.coded(cells))
            if self.kind == "text" and found == {str}:
                return self._texts(cells)
            cells = pd.Series(cells)
        if self.kind == "category":
            coded = self._categories(kinds.categories_of(cells))
            lost = [own for own in ("None", "NA") if own in self._known and own not in coded.values]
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
            return self._read_strings(cells) if typed is None else self._finished(typed)
        except (ValueError, TypeError) as error:
            raise InputError(
                f"Column {self.name!r} must hold a {self.kind} in each cell, or be missing there "
                f"({str(error).splitlines()[0]}). Convert or clear the other cells."
            ) from error

    def bare(self, values: Values) -> Values:
        """The values without the user's codes for gaps, and without their unit."""
        values, unit = values.with_gaps(self.gaps), self.unit.strip()
        if self.kind != "number" or not self.guessed_encoding:
            return values.without(unit)
        if not unit.isascii():
            ends = values.texts.str.lstrip("-+0123456789., ").unique()
            unit = next(iter(misread_as(ends, [unit])), unit)
        return values.without(unit).translated(MISREAD_SIGNS)

    def read_values(self, values: Values) -> Any:
        """The same as `read`, for `bare` values. One that cannot be read becomes missing."""
        if self.kind == "category":
            # A stored number and a string may be spelt alike.
            return self._categories(kinds.recoded(values.codes, values.texts.tolist()))
        if self.kind == "text":
            gaps = values.texts.isin(self._blanks)
            return pd.Series(values.texts.mask(gaps).array.take(values.codes))
        return self._finished(self.parse(values)[values.codes])

    def parse(self, values: Values) -> np.ndarray:
        """Each distinct `bare` value as a number, date or time span; missing if it is none."""
        found = values.parsed(self.kind).resolve(self.convention)
        if not (left := values.filled & pd.isna(found)).any():
            return found
        texts = values.marked[left]
        if self.kind == "number":
            # A file's true among numbers was a stray at fit, and must stay one.
            truths = not self.from_file or (not self.strays and left.sum() == values.filled.sum())
            words = (_TRUTHS if truths else {}) | ({} if self.from_file else _INFINITIES)
            found[left] = values.texts[left].str.lower().map(words).to_numpy(np.float64)
        elif self.kind == "date" and not self.from_file:
            found[left] = kinds.iso_dates(texts.where(texts.str.match(r"\d"), ""), "coerce")
        return found

    def tolerates(self, strays: int, filled: int) -> bool:
        """Whether so many unreadable cells are no more than the column had at fit."""
        return 0 < self.strays < 1 and not is_unlikely(strays, filled, self.strays)

    def _meant(self, values: list[Any]) -> list[Any]:
        """Values that are none of the categories: as one of them, as None if missing, or new."""
        texts = [clean(value) if isinstance(value, str) else value for value in values]
        declared = np.zeros(len(texts), bool)
        if self.gaps:
            spelt = Values(pd.Series(list(map(spelling, texts)), dtype="str"))
            declared = spelt.among(self.gaps)[spelt.codes]
        blank = declared | np.array([text in self._blanks for text in texts], bool)
        if is_typed(self.categories):
            texts = [typed_value(text) if isinstance(text, str) else text for text in texts]
        texts = [None if gap else text for text, gap in zip(texts, blank, strict=True)]
        found = as_known(texts, self.categories)
        if self.guessed_encoding:
            new = (value for value in found if isinstance(value, str) and value not in self._known)
            mended = misread_as(new, map(str, self.categories))
            found = [mended.get(value, value) for value in found]
        if self.from_file or is_typed(self.categories):
            return [self._known.get(value, value) for value in found]
        # A frame's rare strings were categories as they stood.
        pairs = zip(found, values, strict=True)
        return [own if own is None or own in self._known else value for own, value in pairs]

    @cached_property
    def _known(self) -> dict[Category, Category]:
        return {value: value for value in self.categories}

    @cached_property
    def _blanks(self) -> frozenset[str]:
        if not self.spelt_gaps:
            return frozenset()
        known = [clean(str(value)) for value in self.categories]
        return missing_spellings(known).union(self.missing).difference(known).union(self.gaps)

    @cached_property
    def _gap_values(self) -> np.ndarray:
        if not self.gaps:
            return np.zeros(0)
        parsed = Values(pd.Series(self.gaps, dtype="str")).parsed(self.kind)
        found = parsed.resolve(POINT if self.kind == "number" else self.convention)
        return found[pd.notna(found)]

    def _categories(self, cells: Coded) -> Coded:
        if not (self.categories or self.spelt_gaps):
            return cells
        values = cells.values
        meant: list[Any] = [self._known.get(value) for value in values]
        if new := [place for place, value in enumerate(meant) if value is None]:
            found = self._meant([values[place] for place in new])
            for place, value in zip(new, found, strict=True):
                meant[place] = value
        elif list(map(type, meant)) == list(map(type, values)):
            return cells
        return kinds.recoded(cells.codes, meant)

    def _texts(self, cells: list[Any]) -> pd.Series:
        def text(cell: str) -> str | None:
            tidy = clean(cell) if self.from_file or len(cell) < _SHORT else cell
            return None if tidy in self._blanks else tidy if self.from_file else cell

        texts = [text(cell) if isinstance(cell, str) else None for cell in cells]
        if self.letters and (new := foreign_letters(filter(None, texts)).difference(self.letters)):
            topic = f"Letters in {self.name!r} that it did not have at fit"
            log.warning(
                f"{topic}: {listed(sorted(new))}. The encoding was guessed then; if the rules "
                "misspell words, fit again with --encoding.",
                extra={"topic": topic},
            )
        return pd.Series(texts, dtype="str")

    def _finished(self, found: np.ndarray) -> Any:
        if self.kind == "number" and self.from_file and (endless := np.isinf(found)).any():
            found = np.where(endless, np.nan, found)
        if self.gaps and (coded := (found[:, None] == self._gap_values).any(axis=1)).any():
            found = np.where(coded, np.array(None, found.dtype), found)
        if self.single:
            with np.errstate(over="ignore"):
                singles = found.astype(np.float32)
            return np.where(singles == found, kinds.as_printed(singles), found)
        return kinds.times_of_day(found) if self.kind == "time" else found

    def _read_strings(self, cells: pd.Series) -> Any:
        """A frame's strings are read as a file's are, but too many unreadable ones are refused."""
        values = self.bare(Values.of(cells))
        column = self._following(values)
        found = column.parse(values)
        if (strays := values.filled & pd.isna(found)).any():
            count, filled = values.rows(strays), values.rows(values.filled)
            examples = listed(values.texts[strays], 3)
            if count > STRAY_SHARE * filled and not self.tolerates(count, filled):
                raise ValueError(f"it holds {examples}")
            log.warning(
                f"Read as missing in {self.name!r}, for not being a {self.kind}: "
                f"{counted(count, 'cell')}, such as {examples}."
            )
        return self._finished(found[values.codes])

    def _following(self, values: Values) -> Self:
        """With the convention that these values prove, if one of them needs any."""
        parsed = values.parsed(self.kind)
        if self.kind not in ("number", "date") or not parsed.ambiguous.any():
            return self
        doubtful, own = values.texts[parsed.ambiguous], only(parsed.proven)
        if own and own != (self.convention or (POINT if self.kind == "number" else own)):
            log.warning(
                f"In {self.name!r}, {listed(doubtful[:1])} is ambiguous; read it as the other "
                "cells here are written, and not as at fit."
            )
        if not (own or self.convention):
            doubtful = doubtful[doubtful.str.contains(",") | (self.kind == "date")]
            if len(doubtful):
                raise ValueError(f"{listed(doubtful[:1])} is ambiguous")
        return replace(self, convention=own or self.convention or POINT)


def converted(cells: pd.Series, kind: Kind) -> Any:
    """What `Column.read` gives where only the kind is known."""
    return Column(str(cells.name), kind).read(cells)


def convert(cells: pd.Series, kind: Kind) -> pd.Series:
    """Cells as float64, plain categories, naive UTC dates, clock times, durations or strings."""
    return kinds.as_series(converted(cells, kind))
