"""Which kind each column has, and the schema by which later rows are read."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api import types

from selor.data.cells import Cells
from selor.data.conversion import (
    ON_A_LINE,
    STRAY_SHARE,
    Kind,
    converted,
    converted_list,
    spelt_values,
)
from selor.data.frames import OneRow, require_columns
from selor.data.profiles import Profile
from selor.errors import InputError
from selor.io.reading.names import words
from selor.io.reading.numbers import common_unit, has_codes

log = logging.getLogger(__name__)

_KINDS: dict[str, Kind] = {  # by what pandas calls the cells
    **dict.fromkeys(("integer", "floating", "mixed-integer-float", "decimal"), "number"),
    **dict.fromkeys(("datetime64", "datetime", "date", "period"), "date"),
    **dict.fromkeys(("timedelta64", "timedelta"), "duration"),
    "time": "time",
}
_CODE_WORDS = {"id", "code", "zip", "postcode", "no", "nr", "key", "sku"}
_CONVERTERS = {
    "number": "pandas.to_numeric",
    "date": "pandas.to_datetime",
    "time": "pandas.to_datetime(...).dt.time",
    "duration": "pandas.to_timedelta",
}
_FEW_VALUES = 20
_PROBED_CELLS = 1000
_UNSPACED = "[\u3040-\u30ff\u3400-\u9fff]"  # Japanese and Chinese, where a word is about 2 signs


def looks_like_text(cells: pd.Series) -> bool:
    """Whether strings are free text rather than categories: several words, and varied."""
    present = cells.dropna().astype(str)
    present = present[present != ""]
    distinct = present.drop_duplicates()
    if len(distinct) <= 100 and len(distinct) <= len(present) / 2:
        return False
    sample = distinct.iloc[:: max(1, len(distinct) // 1000)]
    words = (sample.str.count(r"\S+") + sample.str.count(_UNSPACED) / 2).mean()
    return bool(words >= 6 or (words >= 2.5 and len(distinct) > len(present) / 2))


def _infer_kind(cells: pd.Series, detect_text: bool) -> Kind:
    cells = cells.dropna()
    if isinstance(cells.dtype, pd.CategoricalDtype):
        levels = cells.dtype.categories
        kind = _KINDS.get(levels.inferred_type) if cells.dtype.ordered else None
        return kind if kind and levels.is_monotonic_increasing else "category"
    found = types.infer_dtype(cells)
    if found == "complex":
        raise InputError(f"Complex data not supported: column {cells.name!r}. Use real numbers.")
    if found.startswith("mixed") and found not in _KINDS:
        return _kind_beside_strings(cells)
    if found == "string" and detect_text and looks_like_text(cells):
        return "text"
    return _KINDS.get(found, "category")


def _kind_beside_strings(cells: pd.Series) -> Kind:
    """That of the other cells, if the strings spell more of them, mark gaps or are a few slips."""
    spelt = cells.map(lambda cell: isinstance(cell, str)).to_numpy(bool)
    kind = _KINDS.get(types.infer_dtype(cells[~spelt]))
    if kind is None:
        return "category"
    values = spelt_values(cells)
    readable = values.parsed(kind).readable
    if not readable.any() or not values.mostly(readable) or has_codes(values.texts):
        return "category"
    strays = values.rows(values.filled & ~readable)
    return (
        kind
        if strays <= (kind != "date") * STRAY_SHARE * values.rows(values.filled)
        else "category"
    )


def _measured_kind(cells: pd.Series) -> Kind | None:
    """What strings that are read as categories seem to measure, unless they look like codes."""
    present = cells.dropna()
    values = spelt_values(present.iloc[:: max(1, len(present) // _PROBED_CELLS)])
    texts = values.texts[values.filled]
    if len(texts) <= _FEW_VALUES or texts.str.contains(r"\d").mean() < 0.5:
        return None
    if texts.str.fullmatch(r"\d+").all():
        widths = texts.str.len()
        named = _CODE_WORDS.intersection(words(str(cells.name)))
        span = np.ptp(texts.to_numpy(np.float64))
        numbered = len(texts) > max(100, span / 2) and values.filled.all()  # as 1, 2, 3, ... are
        if named or numbered or has_codes(texts) or widths.min() == widths.max() > 2:
            return None
    if common_unit(texts):
        return "number"
    return next((kind for kind in ON_A_LINE if values.mostly(values.parsed(kind).readable)), None)


@dataclass(frozen=True)
class Schema:
    """The columns that a model reads, each with its kind and with what it was like at fit."""

    kinds: dict[str, Kind]
    profiles: dict[str, Profile] = field(default_factory=dict)
    dtypes: dict[str, Any] = field(default_factory=dict, compare=False)  # as given; never saved

    @classmethod
    def infer(cls, frame: pd.DataFrame, text_columns: str | Sequence[str] = "auto") -> Self:
        detect = isinstance(text_columns, str) and text_columns == "auto"
        named = [] if detect else [text_columns] if isinstance(text_columns, str) else text_columns
        require_columns(frame, named)
        return cls(
            {
                name: "text" if name in named else _infer_kind(frame[name], detect)
                for name in frame.columns
            }
        )

    def profiled(self, given: pd.DataFrame, read: Mapping[str, Cells]) -> Self:
        """With the profiles of training rows, and a notice of strings that seem to be measured."""
        profiles = {}
        for name, kind in self.kinds.items():
            cells = given[name]
            profiles[name] = Profile.of(read[name], kind, cells)
            spelt = kind == "category" and not isinstance(cells.dtype, pd.CategoricalDtype)
            if spelt and (measured := _measured_kind(cells)):
                log.warning(
                    f"{name!r} holds strings, so it is read as categories and gets no thresholds, "
                    f"though they look like {measured}s. Convert it with {_CONVERTERS[measured]}, "
                    "or with astype('category') if they are codes."
                )
        return replace(self, profiles=profiles, dtypes=dict(given.dtypes))

    def order(self, name: str) -> tuple[Any, ...]:
        """The levels of an ordered category, lowest first; none for any other column."""
        return self.profiles[name].order if name in self.profiles else ()

    def profiles_to_dict(self) -> dict[str, Any]:
        return {name: asdict(profile) for name, profile in self.profiles.items()}

    @classmethod
    def from_dicts(cls, kinds: dict[str, Kind], profiles: Mapping[str, Any]) -> Self:
        return cls(kinds, {name: Profile.from_dict(saved) for name, saved in profiles.items()})

    def columns(self, *kinds: Kind) -> list[str]:
        return [name for name, kind in self.kinds.items() if kind in kinds]

    def read(self, table: pd.DataFrame | OneRow) -> dict[str, Cells]:
        """The schema's columns, converted. Other columns are ignored."""
        require_columns(table, self.kinds)
        found = {}
        for name, kind in self.kinds.items():
            if isinstance(table, OneRow):
                cells = converted_list(table[name], kind, name)
            else:
                cells = converted(table[name], kind)
            found[name] = Cells(self.profiles[name].read(cells) if name in self.profiles else cells)
        return found


def category_places(cells: pd.Series, known: Iterable[Any]) -> np.ndarray:
    """Each converted cell's place among the `known` categories; -1 if it is missing or unknown."""
    places = pd.Index(list(known), dtype=object).get_indexer(cells.cat.categories)
    return np.append(places, -1).astype(np.int32)[np.asarray(cells.cat.codes)]
