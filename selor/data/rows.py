"""The rows that every stage takes, with each column in the forms that atoms and backbones read."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from selor.columns.categories import as_known
from selor.columns.column import MIN_ROWS, convert, converted
from selor.columns.kinds import Coded, as_series, on_number_line
from selor.columns.names import require_columns
from selor.columns.schema import Schema
from selor.columns.splitting import FOLDING, Splitter
from selor.data.arrays import count_cells
from selor.data.frames import OneRow, as_frame
from selor.data.holding_out import first_copies
from selor.data.words import Words, with_spellings

CategoryCodes = dict[Any, int]

_SWAP_SHARE = 1 / 3  # the share of a synthetic row's cells that come from another row


def category_codes(values: Iterable[Any]) -> CategoryCodes:
    return {value: code for code, value in enumerate(dict.fromkeys(values))}


def type_of(category: Any) -> type:
    return type(category) if isinstance(category, str | bool) else float


class Cells:
    """One column, from a Series or from `Column.read`. Each form is computed once, on demand."""

    def __init__(
        self, given: Any, splitter: Splitter = FOLDING, categories: Collection[Any] = ()
    ) -> None:
        """`categories` are those that the cells have already been matched to."""
        if isinstance(given, Coded):
            self.coded = given
        elif isinstance(given, np.ndarray) and given.dtype == np.float64:
            self.numbers = self.line = given
        self.given, self.splitter, self.categories = given, splitter, categories

    @cached_property
    def series(self) -> pd.Series:
        return self.given if isinstance(self.given, pd.Series) else as_series(self.given)

    @cached_property
    def present(self) -> np.ndarray:
        if isinstance(self.given, Coded):
            return self.given.codes >= 0
        return ~np.asarray(pd.isna(self.given))

    @cached_property
    def numbers(self) -> np.ndarray:
        return converted(self.series, "number")

    @cached_property
    def line(self) -> np.ndarray:
        """Converted cells of an ordered kind as numbers; see `on_number_line`."""
        return on_number_line(self.series)

    @cached_property
    def dates(self) -> pd.DatetimeIndex:
        return pd.DatetimeIndex(convert(self.series, "date"))

    @cached_property
    def durations(self) -> pd.TimedeltaIndex:
        return pd.TimedeltaIndex(convert(self.series, "duration"))

    @cached_property
    def times(self) -> np.ndarray:
        """Microseconds since midnight."""
        return (on_number_line(convert(self.series, "time")) * 1e6).round()

    @cached_property
    def coded(self) -> Coded:
        return converted(self.series, "category")

    @cached_property
    def tokens(self) -> list[list[str]]:
        return list(map(self.splitter.tokens, convert(self.series, "text").fillna("")))

    def places(self, known: CategoryCodes) -> np.ndarray:
        """Return each cell's code in `known`: `len(known)` if it is absent, and NaN if missing.

        Values are matched even if the column's type has changed.
        """
        codes, values = self.coded
        no_match = known.keys().isdisjoint(values)
        retyped = no_match and set(map(type_of, values)).isdisjoint(map(type_of, known))
        if retyped and not known.keys() <= set(self.categories):
            values = as_known(values, list(known))
        return np.array([known.get(value, len(known)) for value in values] + [np.nan])[codes]

    def among(self, values: tuple[Any, ...]) -> np.ndarray:
        codes = category_codes(values)
        return self.places(codes) < len(codes)


class Rows:
    """Rows as a schema reads them. Their frame and their words are computed once, on demand."""

    def __init__(self, X: Any, schema: Schema) -> None:
        self.schema = schema
        if not isinstance(X, OneRow):
            X = as_frame(X, next(iter(schema.kinds)) if len(schema.kinds) == 1 else None)
        require_columns(X, schema.kinds)
        self.cells = {
            name: Cells(column.read(X[name]), categories=column.categories)
            for name, column in schema.by_name.items()
        }
        self.given: Any = X  # the cells before they were read, or None
        self.groups: np.ndarray | None = None  # training rows of one group are held out together
        # For each column, the training row that each cell is from. Copies share their first row.
        self.origins: dict[str, np.ndarray] | None = None
        self._size = 1 if isinstance(X, OneRow) else len(X)
        self._words: dict[str, Words] = {}

    @classmethod
    def to_learn_from(
        cls,
        frame: pd.DataFrame,
        text_columns: str | Sequence[str] = "auto",
        targets: np.ndarray | None = None,
    ) -> Self:
        """Read training rows, and infer the schema by which later rows are read the same way.

        The `targets` tell which rows are copies. With them, whatever is learned from the rows
        holds only the words and categories that `are_common`.
        """
        rows = cls(frame, schema := Schema.infer(frame, text_columns))
        if targets is not None:
            rows.origins = dict.fromkeys(schema.kinds, first_copies(rows.frame, targets))
        names = schema.columns("category") if rows.origins else []
        common = {name: rows.category_counts(name).index.tolist() for name in names}
        rows.schema = schema.with_columns(
            column.profiled(rows.cells[name].given, common.get(name))
            for name, column in schema.by_name.items()
        )
        return rows.with_spellings()

    def with_spellings(self) -> Self:
        """Record in the schema how these training rows spell their words, and return the rows."""
        self.schema = self.schema.with_columns(
            with_spellings(column, self.cells[name].series, partial(self.are_common, name))
            for name, column in self.schema.by_name.items()
            if column.kind == "text"
        )
        return self

    def are_common(self, name: str, present: sparse.csr_array) -> np.ndarray:
        """Return which items of a column a model may hold, given their (rows, items) counts.

        An item, such as a word or a category, needs `MIN_ROWS` distinct rows, or it might point to
        a person. Rows without `origins` allow every item.
        """
        if self.origins is None:
            return np.ones(present.shape[1], bool)
        firsts = np.unique(self.origins[name], return_index=True)[1]
        distinct = present if len(firsts) == len(self) else present[firsts]
        return np.bincount(distinct.indices, minlength=present.shape[1]) >= MIN_ROWS

    def category_counts(self, name: str) -> pd.Series:
        """Return the row count of each category that a model may hold, most frequent first."""
        if self.origins is None:
            return self.frame[name].value_counts()
        codes, values = self.cells[name].coded
        filled = np.flatnonzero(codes >= 0)
        present = count_cells(filled, codes[filled], (len(self), len(values)))
        counts = np.bincount(codes[filled], minlength=len(values))
        common = np.flatnonzero(self.are_common(name, present)).tolist()
        # Ties in their order of appearance would spell out the first rows.
        common.sort(key=lambda code: (-counts[code], str(values[code])))
        return pd.Series(counts[common], pd.Index([values[code] for code in common], dtype=object))

    def origins_at(self, indices: Mapping[str, np.ndarray]) -> dict[str, np.ndarray] | None:
        """Return the `origins` of the cells at each column's `indices`."""
        return self.origins and {name: self.origins[name][at] for name, at in indices.items()}

    def with_frame(self, frame: pd.DataFrame, given: Any = None) -> "Rows":
        """Return rows with this schema from converted cells. A text cut to "" is not missing.

        A frame of the same length is taken for these rows, changed. In any other, nothing is known
        to be common.
        """
        rows = Rows(frame, Schema(self.schema.kinds))
        rows.schema, rows.given, rows.origins = self.schema, given, self.origins
        if self.origins and len(rows) != len(self):
            rows.origins = dict.fromkeys(self.origins, np.zeros(len(rows), np.int64))
        for name, column in self.schema.by_name.items():
            rows.cells[name].categories = column.categories
        return rows

    def given_cells(self, name: str) -> pd.Series | None:
        """Return a column as the user passed it, or None if that is unknown."""
        return None if self.given is None else pd.Series(self.given[name])

    def take(self, indices: np.ndarray) -> "Rows":
        rows = self.mixed(dict.fromkeys(self.cells, indices))
        rows.groups = None if self.groups is None else self.groups[indices]
        return rows

    def mixed(self, indices: Mapping[str, np.ndarray]) -> "Rows":
        """Return rows in which each column's cells are taken at that column's `indices`."""

        def taken(column: Callable[[str], Any]) -> pd.DataFrame:
            picked = {name: column(name).take(at) for name, at in indices.items()}
            return pd.DataFrame({name: s.reset_index(drop=True) for name, s in picked.items()})

        raw = None if self.given is None else taken(self.given_cells)
        rows = self.with_frame(taken(lambda name: self.cells[name].series), raw)
        rows.origins = self.origins_at(indices)
        return rows

    def with_swapped_cells(self, extra: int, rng: np.random.Generator) -> "Rows":
        """Return the rows and `extra` copies, each with some cells from one other random row.

        The copies go through the rows in order, as often as needed.
        """
        origins = np.arange(len(self) + extra) % len(self)
        donors = np.append(np.arange(len(self)), rng.integers(len(self), size=extra))
        swapped = {name: rng.random(len(origins)) < _SWAP_SHARE for name in self.cells}
        return self.mixed({name: np.where(mask, donors, origins) for name, mask in swapped.items()})

    def __len__(self) -> int:
        return self._size

    @cached_property
    def frame(self) -> pd.DataFrame:
        columns = {name: cells.series for name, cells in self.cells.items()}
        return pd.DataFrame(columns, index=pd.RangeIndex(len(self)), copy=False)

    def compare(self) -> None:
        """Warn of each column that, unlike at fit, is blank, on another scale or mostly unseen."""
        for name, column in self.schema.by_name.items():
            if column.profile:
                cells = self.cells[name].given
                column.profile.compare(name, column.kind, column.categories, cells, self._size)

    def words(self, column: str) -> Words:
        if column not in self._words:
            texts, splitter = self.cells[column].series, self.schema.by_name[column].splitter
            words = Words.of(texts.tolist(), splitter)
            # A vocabulary in its order of appearance would spell out the first texts.
            self._words[column] = words.alphabetical() if self.origins else words
        return self._words[column]
