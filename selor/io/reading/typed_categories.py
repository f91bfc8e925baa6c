"""Categories that are Booleans or numbers in Python, where a file has only their spelling."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

_BOOLEANS = {"true": True, "false": False}
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]{1,15})?")


def _typed_value(text: str) -> str | bool | int | float:
    """What pandas would make of a cell. A code with a leading zero stays text."""
    if number := _NUMBER.fullmatch(text):
        return float(text) if number[2] else int(text)
    return _BOOLEANS.get(text.lower(), text)


def are_typed(categories: Iterable[str]) -> bool:
    """Whether categories are all Booleans, or all different numbers."""
    values = [_typed_value(category) for category in categories]
    types = {type(value) for value in values}
    return (types == {bool} or types <= {int, float}) and 0 < len(set(values)) == len(values)


def with_typed_values(frame: pd.DataFrame, columns: Iterable[str]) -> pd.DataFrame:
    """The frame with the categories of these columns as Booleans or numbers, where they are."""
    frame = frame.copy(deep=False)
    for name in columns:
        cells = frame[name].cat
        merged, values = pd.factorize(np.array(list(map(_typed_value, cells.categories)), object))
        codes = np.append(merged, -1)[cells.codes]
        frame[name] = pd.Categorical.from_codes(codes, pd.Index(values, dtype=object))
    return frame
