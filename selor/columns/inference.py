"""Infer a column's description from the dtype of a frame's cells, or the spelling of a file's."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api import types

from selor.columns.categories import missing_spellings, respell, spelling, usual_spellings
from selor.columns.cells import only
from selor.columns.code_pages import foreign_letters, without_words
from selor.columns.column import MAX_UNREADABLE_SHARE, Column
from selor.columns.conventions import ConventionTracker, undecided_order
from selor.columns.dates import HOURS_OR_MINUTES, read_dates, read_durations, read_times
from selor.columns.kinds import ISO_DATE, ORDERED_KINDS, Kind, categories_of, is_single, order_of
from selor.columns.names import DATE_WORDS, words
from selor.columns.numbers import COMMA, PLAIN_NUMBER, common_unit, has_codes, read_numbers
from selor.columns.values import Values
from selor.errors import InputError

log = logging.getLogger(__name__)

Note = Callable[[str], None]

_KINDS: dict[str, Kind] = {  # keyed by the type that pandas infers
    **dict.fromkeys(("integer", "floating", "mixed-integer-float", "decimal"), "number"),
    **dict.fromkeys(("datetime64", "datetime", "date", "period"), "date"),
    **dict.fromkeys(("timedelta64", "timedelta"), "duration"),
    "time": "time",
}
_CONVERTERS = {
    "number": "pandas.to_numeric",
    "date": "pandas.to_datetime",
    "time": "pandas.to_datetime(...).dt.time",
    "duration": "pandas.to_timedelta",
}
_PLAIN = {"number": PLAIN_NUMBER, "date": ISO_DATE, "time": r"\d\d:\d\d[\d:.]*", "duration": ""}
_CODE_WORDS = {"id", "code", "zip", "postcode", "no", "nr", "key", "sku"}
_FEW_VALUES = 20
_PROBED_VALUES = 1000
_UNSPACED = "[\u3040-\u30ff\u3400-\u9fff]"  # Japanese and Chinese, about 2 characters a word


def infer_from_frame(cells: pd.Series, detect_text: bool) -> Column:
    """Describe a frame's column by its dtype, so that strings are always categories or texts."""
    name, present, order = str(cells.name), cells.dropna(), order_of(cells)
    if isinstance(cells.dtype, pd.CategoricalDtype):
        levels = cells.dtype.categories
        if order and levels.inferred_type in _KINDS and levels.is_monotonic_increasing:
            return Column(name, _KINDS[levels.inferred_type], order=order)
    elif (inferred := types.infer_dtype(present)) in _KINDS:
        return Column(name, _KINDS[inferred], single=is_single(cells.dtype))
    elif inferred == "complex":
        raise InputError(f"Complex data not supported: column {name!r}. Use real numbers.")
    elif inferred.startswith("mixed"):
        return _infer_mixed(name, present)
    elif inferred == "string" and detect_text and looks_like_text(present):
        return Column(name, "text")
    # Between two levels, `==` says the same as a threshold.
    return Column(name, "category", order=order if len(order) > 2 else ())


def _infer_mixed(name: str, cells: pd.Series) -> Column:
    """Describe a column that mixes strings with other cells.

    It takes the other cells' kind if the strings parse as that kind, are missing or are few typos.
    """
    is_string = cells.map(lambda cell: isinstance(cell, str)).to_numpy(bool)
    if kind := _KINDS.get(types.infer_dtype(cells[~is_string])):
        values = Values.of(cells)
        parsed = values.parsed(kind)
        if parsed.readable.any() and values.mostly(parsed.readable) and not has_codes(values.texts):
            strays = values.rows(values.filled & ~parsed.readable)
            if strays <= (kind != "date") * MAX_UNREADABLE_SHARE * values.rows(values.filled):
                convention = only(parsed.proven) if kind in ("number", "date") else None
                return _with_spellings(Column(name, kind, convention=convention), values)
    # A spreadsheet may hold the code 7 now as a number, now as a string. Both are the string.
    strings, others = (categories_of(cells[mask]).values for mask in (is_string, ~is_string))
    both = set(strings).intersection(map(spelling, others))
    rest = [*strings, *(value for value in others if spelling(value) not in both)]
    return Column(name, "category").with_categories(sorted(both), rest if both else ())


def warn_if_parsable(cells: pd.Series) -> None:
    """Warn if a frame's strings look like numbers, dates or times, and not like codes."""
    name, present = str(cells.name), cells.dropna()
    values = Values.of(present.iloc[:: max(1, len(present) // _PROBED_VALUES)])
    texts = values.texts[values.filled]
    if len(texts) <= _FEW_VALUES or texts.str.contains(r"\d").mean() < 0.5:
        return
    if texts.str.fullmatch(r"\d+").all():
        widths, span = texts.str.len(), np.ptp(texts.to_numpy(np.float64))
        numbered = len(texts) > max(100, span / 2) and values.filled.all()  # as 1, 2, 3, ... are
        if _CODE_WORDS.intersection(words(name)) or numbered or widths.min() == widths.max() > 2:
            return
    if (kind := _infer_column(name, values, lambda _: None).kind) in ORDERED_KINDS:
        log.warning(
            f"{name!r} holds strings, so it is read as categories and gets no thresholds, "
            f"though they look like {kind}s. Convert it with {_CONVERTERS[kind]}, "
            "or with astype('category') if they are codes."
        )


def infer_from_file(
    table: Mapping[str, Values], given: Mapping[str, str], clues: ConventionTracker, shared: Column
) -> list[Column]:
    """Describe a file's columns. `given` maps names to kinds; `shared` has their common fields."""
    drafts = []
    for name, raw in table.items():
        draft = replace(shared, name=name, kind="number")
        values = raw.with_gaps(shared.gaps)
        mended = draft.bare(values)  # a misread £ or ² must not turn numbers into categories
        if mended is not values and _infer_column(name, mended, lambda _: None).kind == "number":
            values = values if common_unit(values.texts[values.filled]) else mended
        if name not in given:
            base = _infer_column(name, values, clues.note)
        elif (base := Column.of_kind(name, given[name])).kind == "number":
            base = replace(base, unit=common_unit(values.texts[values.filled]))
        codes = tuple(raw.texts[raw.among(shared.gaps)]) if shared.gaps else ()
        draft = replace(draft, kind=base.kind, unit=base.unit, convention=base.convention)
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
    return _with_spellings(replace(column, convention=convention), values)


def _with_spellings(column: Column, values: Values) -> Column:
    """Record how the missing, unreadable and readable cells of an ordered kind were written."""
    column = _with_missing(column, values.texts[~values.filled])
    readable = pd.notna(column.parse(values))
    strays = values.rows(values.filled & ~readable) / max(1, values.rows(values.filled))
    odd = ~values.texts.str.fullmatch(_PLAIN[column.kind]).to_numpy()
    if column.convention == COMMA:
        odd |= values.numbers.ambiguous
    examples = values.texts[odd & values.parsed(column.kind).readable]
    shape = re.sub(r"\d", "9", next(iter(examples), ""))
    return replace(column, strays=strays, odd_spelling=shape)


def _with_missing(column: Column, spellings: pd.Series) -> Column:
    return replace(column, missing=tuple(sorted({*column.missing, *spellings} - {""})))


def describe_labels(column: Column, values: Values) -> Column:
    """Fill in a category or text column's categories and its spellings of missing cells."""
    missing = _is_missing(values)
    column = _with_missing(column, values.texts[missing])
    if column.kind == "text":
        letters = foreign_letters(values.texts if column.guessed_encoding else ())
        return replace(column, letters="".join(sorted(without_words(letters))))
    counts = pd.Series(values.counts, index=values.texts)[~missing].groupby(level=0).sum()
    categories = usual_spellings(counts)
    # The example is of the most frequent category, because a model forgets the rare ones.
    totals = counts.groupby(np.array(respell(counts.index.tolist(), categories))).transform("sum")
    odd = min(set(counts.index) - set(categories), key=lambda v: (-totals[v], v), default="")
    return replace(column, categories=categories, odd_spelling=odd)


def _is_missing(values: Values) -> NDArray[np.bool_]:
    spellings = missing_spellings(values.texts[:_PROBED_VALUES].tolist())
    return values.texts.isin(spellings).to_numpy()


def _infer_column(name: str, values: Values, note: Note) -> Column:
    texts = values.texts[values.filled]
    unit = common_unit(texts)
    kind = "number" if unit[:1] in (" ", "°") else _infer_kind(name, values, note)
    if unit and kind in ("category", "text"):
        # Without a space, a few whole numbers are likelier names, as 2WD and 4WD are.
        numbers = texts.str.removesuffix(unit)
        measured = len(texts) > _FEW_VALUES / 2 or numbers.str.contains("[.,]").any()
        kind = "number" if measured and not has_codes(numbers) else kind
    return Column(name, kind, unit=unit if kind == "number" else "")


def _infer_kind(name: str, values: Values, note: Note) -> Kind:
    # The first values rule out most kinds, which saves reading a million texts as numbers.
    probe = values.marked[values.filled][:_PROBED_VALUES]
    numeric = read_numbers(probe).readable
    if numeric.any() and values.mostly(values.numbers.readable):
        if DATE_WORDS.intersection(words(name)) and values.dates.readable[values.filled].all():
            note(
                f"Read the numbers in {name!r} as dates, such as {values.example(values.filled)}. "
                "If they are not, give it the kind number."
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
    return bool(varied and (n_words >= 2.5 or (n_words > 1.5 and _are_memos(sample))))


def _are_memos(texts: pd.Series) -> bool:
    """Whether most texts have a word that recurs, but not in all, as in "FUEL 48" and "RENT 9"."""
    word_sets = [set(re.findall(r"[^\W\d_]{3,}", text.lower())) for text in texts.tolist()]
    counts = Counter(word for bag in word_sets for word in bag)
    recurring = {word for word, count in counts.items() if 5 <= count < len(word_sets)}
    return (
        len(recurring) > 1 and sum(bool(recurring & bag) for bag in word_sets) > len(word_sets) / 2
    )
