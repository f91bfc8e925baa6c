"""Decide how to read each column of a file that is seen for the first time."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from selor.data.columns import looks_like_text
from selor.data.conversion import ON_A_LINE
from selor.errors import InputError
from selor.io.reading.categories import missing_spellings, usual_spellings
from selor.io.reading.clock import HOURS_OR_MINUTES, read_durations, read_times
from selor.io.reading.conventions import Clues, undecided_order
from selor.io.reading.dates import read_dates
from selor.io.reading.layout import Column, Layout
from selor.io.reading.names import match_columns, words
from selor.io.reading.numbers import common_unit, has_codes, read_numbers
from selor.io.reading.source import Source
from selor.io.reading.values import Values

_DATE_WORDS = {"date", "datetime", "timestamp", "datum", "fecha", "dob", "day"}
_PROBED_VALUES = 1000


def infer_layout(source: Source, table: dict[str, Values], kinds: Mapping[str, str]) -> Layout:
    """The layout of a whole file. `kinds` overrides what its values suggest."""
    chosen = {column: kinds[name] for name, column in match_columns(kinds, table).items()}
    clues = Clues(source)
    drafts = []
    for name, values in table.items():
        numeric = chosen.get(name, "number") == "number"
        unit = common_unit(values.texts[values.filled]) if numeric else ""
        values = values.without(unit)
        if name in chosen:
            column = Column.of_kind(name, chosen[name])
        else:
            column = Column(name, "number" if unit else _kind(source, name, values))
        clues.add(column, values)
        drafts.append((replace(column, unit=unit), values))
    return Layout(tuple(_settle(source, clues, *draft) for draft in drafts), source.delimiter)


def _settle(source: Source, clues: Clues, column: Column, values: Values) -> Column:
    if column.kind == "date" and not column.convention and clues.lacks_order(column):
        doubt = undecided_order(column.name, values.example(values.dates.ambiguous))
        fix = "Write dates like 2024-01-31, or give the kind date-dmy or date-mdy."
        if column.chosen:
            raise InputError(f"{doubt} {fix}")
        source.note(f"{doubt} Read it as a category. {fix}")
        column = replace(column, kind="category")
    if column.kind in ON_A_LINE:
        stated = column.convention
        missing = values.texts[~values.filled & (values.texts != "")]
        convention = stated or clues.convention(column, same_dialect=False)
        return replace(column, convention=convention, missing=tuple(sorted(missing)))
    return describe_labels(column, values)


def describe_labels(column: Column, values: Values) -> Column:
    """A category or text column with its missing spellings and its categories filled in."""
    absent = _absent(values)
    column = replace(column, missing=tuple(sorted(set(values.texts[absent]) - {""})))
    if column.kind == "text":
        return column
    counts = pd.Series(values.counts, index=values.texts)[~absent].groupby(level=0).sum()
    return replace(column, categories=usual_spellings(counts))


def _absent(values: Values) -> NDArray[np.bool_]:
    spellings = missing_spellings(values.texts[:_PROBED_VALUES].tolist())
    return values.texts.isin(spellings).to_numpy()


def _kind(source: Source, name: str, values: Values) -> str:
    # The first values rule out most kinds, which saves reading a million texts as numbers.
    probe = values.marked[values.filled][:_PROBED_VALUES]
    numeric = read_numbers(probe).readable
    if numeric.any() and values.mostly(values.numbers.readable):
        if _DATE_WORDS.intersection(words(name)) and values.dates.readable[values.filled].all():
            source.note(
                f"Read the numbers in {name!r} as dates, such as {values.example(values.filled)}. "
                "If they are not, give it the kind number."
            )
            return "date"
        return "category" if has_codes(values.marked) else "number"
    spelt_dates = read_dates(values.texts[probe.index], from_numbers=False).readable.any()
    if spelt_dates and values.mostly(values.dates.readable):
        return "date"
    clocked = pd.notna(read_times(probe)) | pd.notna(read_durations(probe))
    if clocked.any() and (kind := _clock_kind(source, name, values)):
        return kind
    if numeric.sum() > max(10, len(probe) / 2):
        other = values.example(values.filled & ~values.numbers.readable)
        source.note(
            f"{name!r} mixes numbers with other values, such as {other}, so it is not read as "
            "numbers. To read those values as missing, give it the kind number."
        )
    present = values.codes[~_absent(values)[values.codes]]
    return "text" if looks_like_text(values.texts.take(present)) else "category"


def _clock_kind(source: Source, name: str, values: Values) -> str | None:
    """Whether the values are times of day or durations. One of 24 hours or more is no time."""
    if not values.mostly(values.times.readable | values.durations.readable):
        return None
    if not (beyond := values.durations.readable & ~values.times.readable).any():
        return "time"
    texts = values.texts[values.durations.readable]
    if texts.str.fullmatch(r"[\d.]+[a-zA-Z]").all() and texts.str[-1].nunique() == 1:
        return None  # 5m may be metres or millions
    if (short := values.texts.str.fullmatch(HOURS_OR_MINUTES).to_numpy()).any():
        doubt = (
            f"In {name!r}, {values.example(short & beyond if (short & beyond).any() else short)}"
        )
        if short.sum() < len(texts):
            source.note(
                f"{doubt} may count hours or minutes, so the column is not read as durations. "
                "Write them like 0:45:10, or give it the kind duration to read hours."
            )
            return None
        source.note(f"{doubt} was read as hours and minutes. For seconds, write it like 0:45:10.")
    return "duration"
