"""Infer a column's description from the dtype of a frame's cells."""

import logging
import re

import pandas as pd
from pandas.api import types

from selor.columns.bands import MAX_BANDS, band_order
from selor.columns.categories import spelling
from selor.columns.cells import only
from selor.columns.column import MAX_UNREADABLE_SHARE, Column
from selor.columns.conventions import ConventionTracker
from selor.columns.inference import (
    FEW_VALUES,
    PROBED_VALUES,
    infer_from_file,
    looks_like_text,
    with_cell_forms,
)
from selor.columns.kinds import ORDERED_KINDS, Kind, categories_of, is_single, order_of
from selor.columns.names import words
from selor.columns.numbers import (
    has_codes,
)
from selor.columns.respelling import with_respellings
from selor.columns.values import Values
from selor.errors import InputError

log = logging.getLogger(__name__)

_KINDS: dict[str, Kind] = {  # keyed by the type that pandas infers
    **dict.fromkeys(("integer", "floating", "mixed-integer-float", "decimal"), "number"),
    **dict.fromkeys(("datetime64", "datetime", "date", "period"), "date"),
    **dict.fromkeys(("timedelta64", "timedelta"), "duration"),
    "time": "time",
}
_CODE_WORDS = {"id", "code", "zip", "postcode", "no", "nr", "key", "sku"}
_FILE_ADVICE = re.compile(r"(give it|give) the kind [^.]*|save the file with [^.]*")
_FRAME_ADVICE = "convert the column with pandas"


def infer_from_frame(cells: pd.Series, detect_text: bool) -> Column:
    """Describe a frame's column by its dtype. Strings that spell numbers or dates are read so."""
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
    elif inferred == "string" and (column := _infer_spelt(name, present)):
        return column
    elif inferred == "string" and detect_text and looks_like_text(present):
        return Column(name, "text")
    if not order and len(distinct := present.unique()) <= MAX_BANDS:
        order = band_order(list(distinct))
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
                column = with_cell_forms(Column(name, kind, convention=convention), values)
                return _for_sql(column, cells, values)
    # A spreadsheet may hold the code 7 now as a number, now as a string. Both are the string.
    strings, others = (categories_of(cells[mask]).values for mask in (is_string, ~is_string))
    both = set(strings).intersection(map(spelling, others))
    rest = [*strings, *(value for value in others if spelling(value) not in both)]
    return Column(name, "category").with_categories(sorted(both), rest if both else ())


def _are_codes(name: str, values: Values) -> bool:
    """Whether a frame's strings of digits were meant as strings.

    Pandas leaves numbers as strings only where some cell is none, so clean ones were made so.
    Amounts show by being round, or by hardly ever repeating.
    """
    texts = values.texts[values.filled].str.removesuffix(".0")
    if not texts.str.fullmatch(r"\d+").all():
        return False
    if _CODE_WORDS.intersection(words(name)):
        return True
    if not values.filled.all():
        return False
    if len(texts) <= FEW_VALUES:
        return True
    is_varied = len(texts) > len(values.codes) / 2 and texts.str.len().nunique() > 1
    if is_varied or texts.str.endswith("0").all():
        return False
    log.warning(
        f"{name!r} holds strings of digits, which are read as categories. If they are amounts, "
        "convert them with pd.to_numeric. A Categorical gets no such notice."
    )
    return True


def _infer_spelt(name: str, cells: pd.Series) -> Column | None:
    """Describe a frame's strings as a file's, if they spell numbers, dates, times or durations."""
    sample = cells.iloc[:: max(1, len(cells) // PROBED_VALUES)].drop_duplicates()
    if not (sample.str.contains(r"\d") & (sample.str.len() < 50)).any():
        return None
    probe = Values.of(sample)
    if probe.texts[probe.filled].str.contains(r"\d").mean() < 0.5:
        return None
    values, notices = Values.of(cells), list[str]()
    if _are_codes(name, values):
        return None
    clues = ConventionTracker(",", notices.append)
    (column,) = infer_from_file({name: values}, {}, clues, Column(name, "text"))
    for notice in notices:
        log.warning(_FILE_ADVICE.sub(_FRAME_ADVICE, notice.replace(" on line ", " at position ")))
    return _for_sql(column, cells, values) if column.kind in ORDERED_KINDS else None


def _for_sql(column: Column, cells: pd.Series, values: Values) -> Column:
    pairs = zip(cells.tolist(), values.texts.take(values.codes).tolist(), strict=True)
    changed = {raw: text for raw, text in pairs if isinstance(raw, str) and raw != text}
    return with_respellings(column, values, changed)
