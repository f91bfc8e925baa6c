"""Work out at fit how SQL can read a column's cells as written, and check that it does."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from selor.columns.categories import respell
from selor.columns.column import Column
from selor.columns.numbers import COMMA, PLAIN_NUMBER, POINT
from selor.columns.values import Values

_MINUS = "(−–"


def _replacements(column: Column, numbers: pd.Series) -> list[tuple[str, str]]:
    """Return the replacements that should turn these readable cells into plain numbers."""
    unit, decimal = column.unit.strip(), column.convention or POINT
    texts = numbers.str.replace(unit, "", regex=False) if unit else numbers
    signs = set("".join(texts.str.replace(r"^ +| +$|[-+0-9eE]", "", regex=True).unique()))
    if signs - {POINT} and decimal == POINT:
        signs.add(COMMA)  # later amounts may be larger
    pairs = [
        (sign, "-" if sign in _MINUS else str(unicodedata.decimal(sign, "")))
        for sign in sorted(signs - {decimal})
    ]
    return [(unit, "")] * bool(unit) + pairs + [(COMMA, POINT)] * (decimal == COMMA)


def _as_sql_reads(texts: pd.Series, replacements: list[tuple[str, str]]) -> np.ndarray:
    """Do what `Dialect.number` writes."""
    scale = np.where(texts.str.contains("%") & ("%" in dict(replacements)), 100.0, 1.0)
    for old, new in replacements:
        texts = texts.str.replace(old, new, regex=False)
    texts = texts.str.strip(" ")
    plain = texts.where(texts.str.fullmatch(PLAIN_NUMBER)).str.removeprefix("+")
    return plain.astype("float64[pyarrow]").to_numpy(np.float64, na_value=np.nan) / scale


def with_respellings(column: Column, values: Values, uncleaned: Mapping[str, str]) -> Column:
    """Set `respellings` and `is_respelt`. `uncleaned` maps the cells that cleaning changed.

    A category's other spellings are listed. A number gets replacements of its signs, provided that
    they give each cell the value that the model reads.
    """
    padded = column.padded or any(raw != raw.strip(" ") for raw in uncleaned)
    column = replace(column, blanks=bool((values.texts == "").any()), padded=padded)
    if column.kind == "category":
        cleaned = dict(zip(values.texts, values.texts, strict=True))
        cleaned |= {raw.strip(" "): text for raw, text in uncleaned.items()}
        meant = respell(list(cleaned.values()), list(map(str, column.categories)))
        pairs = sorted((raw, new) for raw, new in zip(cleaned, meant, strict=True) if raw != new)
        return replace(column, respellings=tuple(pairs), is_respelt=True)
    if column.kind != "number" or not (column.cleaning_steps() or uncleaned):
        return column
    ungapped = replace(column, gaps=())  # SQL takes the codes out afterwards
    bare = ungapped.bare(Values(values.marked))
    numbers = pd.Series(ungapped.parse(bare)[bare.codes], values.texts).groupby(level=0).first()
    texts = pd.Series([*numbers.index, *uncleaned], dtype="str")
    expected = numbers.reindex([*numbers.index, *uncleaned.values()]).to_numpy()
    pairs = _replacements(column, texts[~np.isnan(expected)])
    # With no comma in the column, a database would load 1.200 as a decimal.
    is_misloaded = (POINT, "") in pairs and texts[texts != ""].str.fullmatch(PLAIN_NUMBER).all()
    if is_misloaded or not np.array_equal(_as_sql_reads(texts, pairs), expected, equal_nan=True):
        return replace(
            column, odd_spelling=column.odd_spelling or re.sub(r"\d", "9", texts.iloc[-1])
        )
    return replace(column, respellings=tuple(pairs), is_respelt=True)
