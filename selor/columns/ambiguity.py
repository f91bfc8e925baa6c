"""Values that two conventions read differently, such as 1.234 and 01/02/2024."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray


@dataclass(frozen=True)
class Parsed:
    """Distinct values as each of two conventions reads them; missing where one cannot."""

    by_convention: dict[str, NDArray[Any]]

    @cached_property
    def readable(self) -> NDArray[np.bool_]:
        return pd.notna(self.resolve(None))

    @cached_property
    def ambiguous(self) -> NDArray[np.bool_]:
        first, second = self.by_convention.values()
        return pd.notna(first) & pd.notna(second) & (first != second)

    @cached_property
    def proven(self) -> set[str]:
        """The conventions without which some value could not be read."""
        return {
            convention
            for convention, values in self.by_convention.items()
            for other in self.by_convention.values()
            if (pd.notna(values) & pd.isna(other)).any()
        }

    def resolve(self, convention: str | None) -> NDArray[Any]:
        """Each value by the given convention, or by the other where only that one reads it."""
        order = sorted(self.by_convention, key=lambda name: name != convention)
        preferred, other = self.by_convention[order[0]], self.by_convention[order[-1]]
        return np.where(pd.isna(preferred), other, preferred)


def only(conventions: set[str]) -> str | None:
    """The convention that the evidence agrees on, if there is one."""
    return next(iter(conventions)) if len(conventions) == 1 else None
