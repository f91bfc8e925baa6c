"""Tell the user which cells were changed or lost in reading a file's column."""

from collections import Counter

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from selor.columns.categories import spelling, typed_value
from selor.columns.column import Column
from selor.columns.names import counted, listed
from selor.columns.numbers import CURRENCY
from selor.columns.values import Values
from selor.errors import InputError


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
            cells, categories = column.read_values(values), set(column.categories)
            codes = np.empty(len(values.texts), np.intp)
            codes[values.codes] = cells.codes
            labels = [None if code < 0 else cells.values[code] for code in codes.tolist()]
            for text, label in zip(values.texts.tolist(), labels, strict=True):
                respelt = label not in (None, text) and label != typed_value(text)
                if respelt and len(self._merged) < 4:
                    self._merged[text] = spelling(label)
            if categories:
                unseen = np.array([not (v is None or v in categories) for v in labels], bool)
                self._count("unseen", values, unseen)
        elif column.kind != "text":
            readable = pd.notna(column.parse(values))
            self._count("read", values, readable)
            self._count("unreadable", values, values.filled & ~readable)
        if "" in column.categories and column.profile and column.profile.missing:
            self._count("blank", values, (values.texts == "").to_numpy())
        if column.kind == "date":
            self._counts["shifted"] += values.dates.shifted
        if column.kind == "number":
            if column.bounds and (others := readable & ~values.numbers.readable).any():
                self._count("bound", values, others & values.bounds.readable)
            self._count("percent", values, readable & values.numbers.percent)
            priced = values.texts[readable & values.texts.str.contains(CURRENCY)]
            self._currencies.update(
                priced.str.replace(f"[^{CURRENCY[1:]}", "", regex=True).unique()
            )

    def _count(self, topic: str, values: Values, mask: NDArray[np.bool_]) -> None:
        if mask.any():
            self._counts[topic] += values.rows(mask)
            self._examples.setdefault(topic, values.example(mask))

    def notices(self) -> list[str]:
        """Return the notices for the user. Refuse a column in which no filled cell is readable."""
        name, kind, counts = self._column.name, self._column.kind, self._counts
        unreadable = counts["unreadable"]
        if unreadable and not counts["read"] and not self._column.tolerates(unreadable, unreadable):
            raise InputError(
                f"{name!r} should hold {kind}s, but has none: see {self._examples['unreadable']}. "
                "Correct the column, or fit with another kind for it."
            )
        profile = self._column.profile  # a model does not keep rare categories
        rare = ", or rare there" if profile and profile.unseen else ""
        wording = {
            "unreadable": f"Read as missing in {name!r}, for not being a {kind}",
            "unseen": f"Not among the categories of {name!r} at fit{rare}",
            "blank": f"Read as empty in {name!r}, which had missing cells too at fit (write NA)",
            "bound": f"Read as numbers in {name!r} (>9 and 9+ are 9, and <1 is 0.5)",
            "percent": f"Read as fractions in {name!r} (5% is 0.05)",
        }
        notices = [
            f"{lead}: {counted(counts[topic], 'cell')}, such as {self._examples[topic]}."
            for topic, lead in wording.items()
            if counts[topic]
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
