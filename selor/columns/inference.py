"""Infer a column's description from how its cells are spelt."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from selor.columns.bands import band_order
from selor.columns.categories import missing_spellings, respell, usual_spellings
from selor.columns.column import Column
from selor.columns.conventions import ConventionTracker, undecided_order
from selor.columns.dates import (
    HOURS_OR_MINUTES,
    SERIAL_RANGES,
    last_short_year,
    read_dates,
    read_durations,
    read_times,
)
from selor.columns.kinds import ISO_DATE, ORDERED_KINDS, Kind
from selor.columns.names import is_birth_date, is_named_as_date, words
from selor.columns.numbers import (
    COMMA,
    PLAIN_NUMBER,
    POINT,
    common_sign,
    common_unit,
    has_codes,
    read_numbers,
)
from selor.columns.values import Values
from selor.errors import InputError

Note = Callable[[str], None]

_PLAIN = {"number": PLAIN_NUMBER, "date": ISO_DATE, "time": r"\d\d:\d\d[\d:.]*", "duration": ""}
_FUTURE = re.compile("due|expir|matur|until|valid|renew|deadline|end")
_FUTURE_REACH, _USUAL_REACH = 40, 3  # years
# A spreadsheet's numbers of days for 1982 to 2050. SAS and R count from 1960 and 1970, so their
# numbers are lower.
_SHEET_DAYS = 30_000, 55_000
FEW_VALUES = 20
PROBED_VALUES = 1000
_UNSPACED = "[\u3040-\u30ff\u3400-\u9fff]"  # Japanese and Chinese, about 2 characters a word


def infer_from_file(
    table: Mapping[str, Values], given: Mapping[str, str], clues: ConventionTracker, shared: Column
) -> list[Column]:
    """Describe a file's columns. `given` maps names to kinds; `shared` has their common fields."""
    drafts = []
    for name, raw in table.items():
        values = raw.with_gaps(shared.gaps)
        if name not in given:
            base = _infer_column(name, values, clues.note)
        elif (base := Column.of_kind(name, given[name])).kind == "number":
            texts = values.texts[values.filled]
            base = replace(base, unit=common_unit(texts), sign=common_sign(texts))
        elif base.kind == "date":
            _refuse_unknown_origin(name, values)
        codes = tuple(raw.texts[raw.among(shared.gaps)]) if shared.gaps else ()
        reading = {key: getattr(base, key) for key in ("kind", "unit", "sign", "convention")}
        draft = replace(shared, name=name, **reading)
        drafts.append((replace(draft, chosen=base.chosen, missing=codes), draft.bare(values)))
        clues.add(*drafts[-1])
    return [_finish_column(clues, *draft) for draft in drafts]


def _finish_column(clues: ConventionTracker, column: Column, values: Values) -> Column:
    if column.kind == "date" and not column.convention and clues.lacks_order(column):
        doubt = undecided_order(column.name, values.example(values.dates.ambiguous))
        fix = "Write dates like 2024-01-31, or give the kind date-dmy or date-mdy."
        if column.chosen:
            raise InputError(f"{doubt} {fix}")
        clues.note(f"{doubt} Read it as a category. {fix}")
        column = replace(column, kind="category")
    if column.kind not in ORDERED_KINDS:
        return describe_labels(column, values)
    convention = column.convention or clues.convention(column, same_dialect=False)
    column = replace(column, convention=convention)
    if column.kind == "date" and (values.dates.short_years & values.dates.readable).any():
        column = _with_century(column, values, clues.note)
    return with_cell_forms(column, values)


def _with_century(column: Column, values: Values, note: Note) -> Column:
    """Decide which century the years of two digits lie in. Nobody is born in the future."""
    short = values.dates.short_years & values.dates.readable
    years = pd.DatetimeIndex(column.parse(values)[short]).year
    ahead = any(map(_FUTURE.match, words(column.name)))
    last = last_short_year(years, _FUTURE_REACH if ahead else _USUAL_REACH)
    column = replace(column, last_year=0 if is_birth_date(column.name) else last)
    if years.max() > pd.Timestamp.now().year:
        read = pd.DatetimeIndex(column.parse(values)[short]).year
        note(
            f"Read the years of two digits in {column.name!r} as {read.min()} to {read.max()}. "
            "If that is wrong, write them in full."
        )
    return column


def _day_numbers(values: Values) -> np.ndarray:
    """Return the column's numbers, if all its dates are written as numbers of days."""
    numbers = values.numbers.resolve(POINT)[values.dates.readable]
    return numbers if (numbers < SERIAL_RANGES["D"][1]).all() else numbers[:0]


def _refuse_unknown_origin(name: str, values: Values) -> None:
    if len(days := _day_numbers(values)) and days.max() < _SHEET_DAYS[0]:
        raise InputError(
            f"{name!r} counts days, such as {values.example(values.dates.readable)}, but not from "
            "which: spreadsheets start in 1900, SAS in 1960 and R in 1970. Write dates like "
            "2024-01-31, or give it the kind number."
        )


def with_cell_forms(column: Column, values: Values) -> Column:
    """Record how the missing, unreadable and readable cells of an ordered kind were written."""
    column = _with_missing(column, values.texts[~values.filled])
    column = replace(column, bounds=column.kind == "number")
    readable = pd.notna(column.parse(values))
    strays = values.rows(values.filled & ~readable) / max(1, values.rows(values.filled))
    odd = ~values.texts.str.fullmatch(_PLAIN[column.kind]).to_numpy()
    if column.convention == COMMA:
        odd |= values.numbers.ambiguous
    examples = values.texts[odd & (readable | values.parsed(column.kind).readable)]
    shape = re.sub(r"\d", "9", next(iter(examples), ""))
    return replace(column, strays=strays, odd_spelling=shape)


def _with_missing(column: Column, spellings: pd.Series) -> Column:
    return replace(column, missing=tuple(sorted({*column.missing, *spellings} - {""})))


def describe_labels(column: Column, values: Values) -> Column:
    """Fill in a category or text column's categories and its spellings of missing cells."""
    missing = _is_missing(values)
    column = _with_missing(column, values.texts[missing])
    if column.kind == "text":
        return column
    counts = pd.Series(values.counts, index=values.texts)[~missing].groupby(level=0).sum()
    categories = usual_spellings(counts)
    # The example is of the most frequent category, because a model forgets the rare ones.
    totals = counts.groupby(np.array(respell(counts.index.tolist(), categories))).transform("sum")
    odd = min(set(counts.index) - set(categories), key=lambda v: (-totals[v], v), default="")
    return replace(column, categories=categories, odd_spelling=odd, order=band_order(categories))


def _is_missing(values: Values) -> NDArray[np.bool_]:
    spellings = missing_spellings(values.texts[:PROBED_VALUES].tolist())
    return values.texts.isin(spellings).to_numpy()


def _infer_column(name: str, values: Values, note: Note) -> Column:
    texts = values.texts[values.filled]
    if sign := common_sign(texts):
        # As without a space before a unit, a few whole numbers after a letter are likelier names.
        measured = len(texts) > FEW_VALUES / 2 or texts.str.contains("[.,]").any()
        column = _infer_column(name, values.without_sign(sign), lambda _: None)
        if column.kind == "number" and (measured or not sign.isalpha()):
            return replace(column, sign=sign)
    unit = common_unit(texts)
    kind = "number" if unit[:1] in (" ", "°") else _infer_kind(name, values, note)
    if unit and kind in ("category", "text"):
        # Without a space, a few whole numbers are likelier names, as 2WD and 4WD are.
        numbers = texts.str.removesuffix(unit)
        measured = len(texts) > FEW_VALUES / 2 or numbers.str.contains("[.,]").any()
        kind = "number" if measured and not has_codes(numbers) else kind
    return Column(name, kind, unit=unit if kind == "number" else "")


def _are_known_dates(values: Values) -> bool:
    """Whether numbers are all dates, and do not count days from an unknown one."""
    days, (first, last) = _day_numbers(values), _SHEET_DAYS
    return bool(
        values.dates.readable[values.filled].all() and ((days >= first) & (days <= last)).all()
    )


def _are_numbers(values: Values) -> bool:
    """Whether the values are numbers. Beside over ten of those, bounds such as "<1" count too."""
    readable = values.numbers.readable
    return values.mostly(readable) or (
        readable.sum() > 10 and values.mostly(readable | values.bounds.readable)
    )


def _infer_kind(name: str, values: Values, note: Note) -> Kind:
    # The first values rule out most kinds, which saves reading a million texts as numbers.
    probe = values.marked[values.filled][:PROBED_VALUES]
    numeric = read_numbers(probe).readable
    if numeric.any() and _are_numbers(values):
        if is_named_as_date(name) and _are_known_dates(values):
            first = pd.Timestamp(values.dates.resolve(None)[values.filled][0])
            note(
                f"Read the numbers in {name!r} as dates: {values.example(values.filled)} is "
                f"{first:%Y-%m-%d}. If they are not, give it the kind number."
            )
            return "date"
        return "category" if has_codes(values.marked) else "number"
    spelt_dates = read_dates(values.texts[probe.index], from_numbers=False).readable.any()
    if spelt_dates and values.mostly(values.dates.readable):
        return "date"
    clocked = pd.notna(read_times(probe)) | pd.notna(read_durations(probe))
    if clocked.any() and (kind := _clock_kind(name, values, note)):
        return kind
    if numeric.sum() > max(10, len(probe) / 2):
        other = values.example(values.filled & ~values.numbers.readable)
        note(
            f"{name!r} mixes numbers with other values, such as {other}, so it is not read as "
            "numbers. To read those values as missing, give it the kind number."
        )
    present = values.codes[~_is_missing(values)[values.codes]]
    return "text" if looks_like_text(values.texts.take(present)) else "category"


def _clock_kind(name: str, values: Values, note: Note) -> Kind | None:
    """Return "time", "duration" or None. A value of 24 hours or more is not a time of day."""
    if not values.mostly(values.times.readable | values.durations.readable):
        return None
    if not (beyond := values.durations.readable & ~values.times.readable).any():
        return "time"
    texts = values.texts[values.durations.readable]
    if texts.str.fullmatch(r"[\d.]+[a-zA-Z]").all() and texts.str[-1].nunique() == 1:
        return None  # 5m may be metres or millions
    if (short := values.texts.str.fullmatch(HOURS_OR_MINUTES).to_numpy()).any():
        example = values.example(short & beyond if (short & beyond).any() else short)
        doubt = f"In {name!r}, {example}"
        if short.sum() < len(texts):
            note(
                f"{doubt} may count hours or minutes, so the column is not read as durations. "
                "Write them like 0:45:10, or give it the kind duration to read hours."
            )
            return None
        note(f"{doubt} was read as hours and minutes. For seconds, write it like 0:45:10.")
    return "duration"


def looks_like_text(cells: pd.Series) -> bool:
    """Whether strings are free text rather than categories: several words, and varied."""
    present = cells.dropna().astype(str)
    present = present[present != ""]
    distinct = present.drop_duplicates()
    if len(distinct) <= 100 and len(distinct) <= len(present) / 2:
        return False
    sample = distinct.iloc[:: max(1, len(distinct) // 1000)]
    n_words = (sample.str.count(r"\S+") + sample.str.count(_UNSPACED) / 2).mean()
    varied = len(distinct) > len(present) / 2
    if n_words >= 6:
        return True
    has_parts = n_words > 1.5 or sample.str.contains(r"[/\\]").mean() > 0.5  # as paths have
    return bool(varied and (n_words >= 2.5 or (has_parts and _are_memos(sample))))


def _are_memos(texts: pd.Series) -> bool:
    """Whether most texts have a word that recurs, but not in all, as in "FUEL 48" and "RENT 9"."""
    word_sets = [set(re.findall(r"[^\W\d_]{3,}", text.lower())) for text in texts.tolist()]
    counts = Counter(word for bag in word_sets for word in bag)
    recurring = {word for word, count in counts.items() if 5 <= count < len(word_sets)}
    return (
        len(recurring) > 1 and sum(bool(recurring & bag) for bag in word_sets) > len(word_sets) / 2
    )
