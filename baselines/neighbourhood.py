"""The altered copies of a row on which LIME and Anchor query a model."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from itertools import pairwise

import numpy as np
import pandas as pd

from selor.data.columns import convert
from selor.data.rows import Rows
from selor.data.words import word_spans
from selor.logic.atom import Atom

from .conditions import Cuts, cell_atoms, quartile_cuts
from .interface import Reason, Split

Model = Callable[[pd.DataFrame], np.ndarray]
"""From rows with the schema's columns to (rows, classes) probabilities."""


class _Text:
    """One text cell, cut into words and what lies between them."""

    def __init__(self, column: str, cell: object, numbers: dict[Atom, int]) -> None:
        self.cell = cell
        spans = word_spans(cell)
        atoms = [Atom(column, "contains", word) for _, _, word in spans]
        self.words = [numbers.setdefault(atom, len(numbers)) for atom in atoms]
        edges = [0, *(edge for span in spans for edge in span[:2]), None]
        self.pieces = np.array([str(cell)[a:b] for a, b in pairwise(edges)], dtype=object)

    def altered(self, kept: np.ndarray, stand_in: str) -> pd.Series:
        if not self.words:
            return pd.Series([self.cell] * len(kept), dtype="str")
        pieces = np.tile(self.pieces, (len(kept), 1))
        pieces[:, 1::2][~kept[:, self.words]] = stand_in
        return pd.Series(["".join(text) for text in pieces.tolist()], dtype="str")


class Neighbourhood:
    """A copy of the row takes each cell from a donor, and keeps some of the row's words.

    The donors are the training rows and, last, the row itself. A word goes or stays in all its
    places in a column, as a rule can only say that a text contains it.
    """

    def __init__(self, row: pd.DataFrame, training: Rows, cuts: Cuts) -> None:
        schema = training.schema
        self.order = list(schema.kinds)
        self.columns = schema.columns("number", "date", "category")
        self.own = len(training)
        self.donors = {
            name: convert(pd.concat([training.frame[name], row[name]]), schema.kinds[name])
            for name in self.columns
        }
        self.cell_atoms = [cell_atoms(name, row[name].iloc[0], cuts) for name in self.columns]
        numbers: dict[Atom, int] = {}
        self.texts = {c: _Text(c, row[c].iloc[0], numbers) for c in schema.columns("text")}
        self.words = list(numbers)

    def copies(self, donors: np.ndarray, kept: np.ndarray, stand_in: str) -> pd.DataFrame:
        """Rows, from (copies, columns) donor numbers and (copies, words) flags."""
        cells = {c: self.donors[c].array.take(donors[:, i]) for i, c in enumerate(self.columns)}
        texts = {name: text.altered(kept, stand_in) for name, text in self.texts.items()}
        columns = cells | texts
        return pd.DataFrame({name: columns[name] for name in self.order})


class PostHoc(ABC):
    """Explains a model row by row. A row's random numbers come from the seed and its number."""

    def __init__(self, model: Model, training_rows: Rows, seed: int) -> None:
        self.model = model
        self.training_rows = training_rows
        self.cuts = quartile_cuts(training_rows)
        self.seed = seed

    def explain(self, split: Split, row_numbers: np.ndarray) -> list[Reason]:
        reasons = []
        for number in row_numbers:
            row = split.rows.frame.iloc[[number]].reset_index(drop=True)
            around = Neighbourhood(row, self.training_rows, self.cuts)
            prediction = int(np.argmax(self.model(row)))
            rng = np.random.default_rng([self.seed, number])
            reasons.append(self._explain_row(around, prediction, rng))
        return reasons

    @abstractmethod
    def _explain_row(
        self, around: Neighbourhood, prediction: int, rng: np.random.Generator
    ) -> Reason: ...
