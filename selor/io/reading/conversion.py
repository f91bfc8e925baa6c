"""Turn cells into typed columns as a layout says, and tell what was changed or lost."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from selor.data.conversion import times_of_day
from selor.errors import InputError
from selor.io.reading.categories import MISSING, missing_spellings, respell
from selor.io.reading.layout import Column
from selor.io.reading.names import counted, listed
from selor.io.reading.numbers import CURRENCY, narrowed
from selor.io.reading.values import Values


def convert(column: Column, values: Values) -> Any:
    """The column's typed array, one entry a row."""
    if column.kind == "text":
        return values.texts.mask(values.texts.isin(MISSING)).array.take(values.codes)
    if column.kind == "category":
        spelt = _categories(column, values)
        unseen = sorted(set(spelt.dropna().tolist()).difference(column.categories))
        return pd.Categorical(spelt, pd.Index([*column.categories, *unseen], dtype="str")).take(
            values.codes
        )
    typed = values.parsed(column.kind).resolve(column.convention)
    if column.kind == "time":
        return times_of_day(typed[values.codes])
    return (narrowed(typed) if column.kind == "number" else typed)[values.codes]


def _categories(column: Column, values: Values) -> pd.Series:
    missing = missing_spellings(column.categories).union(column.missing)
    texts = values.texts.mask(values.texts.isin(missing.difference(column.categories)))
    spelt = respell(texts.dropna().tolist(), column.categories)
    return pd.Series(spelt, index=texts.dropna().index, dtype="str").reindex(texts.index)


class Audit:
    """Counts, over all batches of a file, the cells that conversion changes or cannot read."""

    def __init__(self, column: Column) -> None:
        self._column = column
        self._counts: Counter[str] = Counter()
        self._examples: dict[str, str] = {}
        self._merged: dict[str, str] = {}
        self._currencies: set[str] = set()

    def add(self, values: Values) -> None:
        column = self._column
        if column.kind == "category":
            spelt = _categories(column, values)
            changed = spelt.notna() & (spelt != values.texts)
            self._merged.update(zip(values.texts[changed][:100], spelt[changed], strict=False))
            if column.categories:
                unseen = spelt.notna() & ~spelt.isin(column.categories)
                self._count("unseen", values, unseen.to_numpy())
        elif column.kind != "text":
            readable = values.parsed(column.kind).readable
            self._count("read", values, readable)
            self._count("unreadable", values, values.filled & ~readable)
        if column.kind == "date":
            self._counts["shifted"] += values.dates.shifted
        if column.kind == "number":
            self._count("percent", values, readable & values.numbers.percent)
            priced = values.texts[readable & values.texts.str.contains(CURRENCY)]
            self._currencies.update(
                priced.str.replace(f"[^{CURRENCY[1:]}", "", regex=True).unique()
            )

    def _count(self, what: str, values: Values, mask: NDArray[np.bool_]) -> None:
        if mask.any():
            self._counts[what] += values.rows(mask)
            self._examples.setdefault(what, values.example(mask))

    def notices(self) -> list[str]:
        """What a user should know. A column with values of which none is readable is refused."""
        name, kind, counts = self._column.name, self._column.kind, self._counts
        if counts["unreadable"] and not counts["read"]:
            raise InputError(
                f"{name!r} should hold {kind}s, but has none: see {self._examples['unreadable']}. "
                "Correct the column, or fit with another kind for it."
            )
        wording = {
            "unreadable": f"Read as missing in {name!r}, for not being a {kind}",
            "unseen": f"Not among the categories of {name!r} at fit",
            "percent": f"Read as fractions in {name!r} (5% is 0.05)",
        }
        notices = [
            f"{lead}: {counted(counts[what], 'cell')}, such as {self._examples[what]}."
            for what, lead in wording.items()
            if counts[what]
        ]
        if self._merged:
            pairs = [f"{listed([old])} as {listed([new])}" for old, new in self._merged.items()]
            more = ", ..." if pairs[3:] else ""
            notices.append(f"Merged spellings in {name!r}: read {', '.join(pairs[:3])}{more}.")
        if counts["shifted"]:
            notices.append(f"Times in {name!r} have time zones; converted them to UTC.")
        if len(self._currencies) > 1:
            symbols = listed(sorted(self._currencies))
            notices.append(f"{name!r} mixes currencies ({symbols}); read the amounts as they are.")
        return notices
