"""The altered copies of a row on which LIME and Anchor query a model."""

import hashlib
import logging
from abc import ABC, abstractmethod
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from selor.backbones.networks.runtime import Progress
from selor.columns.column import Column, convert
from selor.columns.kinds import ORDERED_KINDS
from selor.data.rows import Rows
from selor.io.files import read_json, write_json
from selor.rules.atom import Atom

from .conditions import Cuts, cell_atoms, quartile_cuts
from .interface import Reason, Split

log = logging.getLogger(__name__)

Model = Callable[[pd.DataFrame], np.ndarray]
"""From rows with the schema's columns to (rows, classes) probabilities."""


class _Text:
    """One text cell, cut into words and what lies between them."""

    def __init__(self, column: Column, cell: object, numbers: dict[Atom, int]) -> None:
        self.cell = cell
        spans = column.splitter.word_spans(cell if isinstance(cell, str) else "")
        atoms = [Atom(column.name, "contains", word) for _, _, word in spans]
        self.words = [numbers.setdefault(atom, len(numbers)) for atom in atoms]
        edges = [0, *(edge for span in spans for edge in span[:2]), None]
        pieces = [str(cell)[a:b] for a, b in pairwise(edges)]
        # A word between spaces takes one of them with it when it is dropped. Some tokenizers, such
        # as RoBERTa's, would read a run of spaces as tokens that no training text had.
        stands_apart = [not text or text[-1].isspace() for text in pieces[:-1:2]]
        self.spaces = [
            " " * (apart and after.startswith(" "))
            for apart, after in zip(stands_apart, pieces[2::2], strict=True)
        ]
        for number, space in enumerate(self.spaces):
            pieces[2 * number + 1] += space
            pieces[2 * number + 2] = pieces[2 * number + 2].removeprefix(space)
        self.pieces = np.array(pieces, dtype=object)

    def altered(self, kept: np.ndarray, stand_in: str) -> pd.Series:
        if not self.words:
            return pd.Series([self.cell] * len(kept), dtype="str")
        pieces = np.tile(self.pieces, (len(kept), 1))
        stand_ins = np.array([stand_in and stand_in + space for space in self.spaces], dtype=object)
        pieces[:, 1::2] = np.where(kept[:, self.words], pieces[:, 1::2], stand_ins)
        return pd.Series(["".join(text) for text in pieces.tolist()], dtype="str")


class Neighbourhood:
    """A copy of the row takes each cell from a donor, and keeps some of the row's words.

    The donors are the training rows and, last, the row itself. All occurrences of a word in a
    column are kept or dropped together, as a rule can only say that a text contains it.
    """

    def __init__(self, row: pd.DataFrame, training: Rows, cuts: Cuts) -> None:
        schema = training.schema
        self.order = list(schema.kinds)
        self.columns = schema.columns(*ORDERED_KINDS, "category")
        self.row_index = len(training)  # among the donors
        self.donors = {
            name: convert(pd.concat([training.frame[name], row[name]]), schema.kinds[name])
            for name in self.columns
        }
        self.cell_atoms = [cell_atoms(name, row[name].iloc[0], cuts) for name in self.columns]
        numbers: dict[Atom, int] = {}
        self.texts = {
            c: _Text(schema.by_name[c], row[c].iloc[0], numbers) for c in schema.columns("text")
        }
        self.words = list(numbers)

    def copies(self, donors: np.ndarray, kept: np.ndarray, stand_in: str) -> pd.DataFrame:
        """Build rows from (copies, columns) donor indices and (copies, words) flags."""
        cells = {c: self.donors[c].array.take(donors[:, i]) for i, c in enumerate(self.columns)}
        texts = {name: text.altered(kept, stand_in) for name, text in self.texts.items()}
        columns = cells | texts
        return pd.DataFrame({name: columns[name] for name in self.order})


class PostHoc(ABC):
    """Explains a model row by row. A row's random numbers come from the seed and its number.

    Each finished row is kept in the folder `checkpoints`, and is not explained again with the same
    settings and seed. The folder must change when the model or the training rows do.
    """

    settings: Any

    def __init__(
        self, model: Model, training_rows: Rows, seed: int, checkpoints: Path | None = None
    ) -> None:
        self.checkpoints = checkpoints
        self.model = model
        self.training_rows = training_rows
        self.cuts = quartile_cuts(training_rows)
        self.seed = seed

    def explain(self, split: Split, row_numbers: np.ndarray) -> list[Reason]:
        rows = [split.rows.frame.iloc[[number]].reset_index(drop=True) for number in row_numbers]
        paths = list(map(self._checkpoint, rows, row_numbers))
        if finished := sum(path.exists() for path in paths if path):
            log.info(f"{type(self).__name__}: resuming after {finished} of {len(rows)} rows")
        reasons, progress = [], Progress(type(self).__name__, len(rows), finished)
        for number, row, path in zip(row_numbers, rows, paths, strict=True):
            if path and path.exists():
                reasons.append(Reason.from_dict(read_json(path)))
                continue
            around = Neighbourhood(row, self.training_rows, self.cuts)
            prediction = int(np.argmax(self.model(row)))
            rng = np.random.default_rng([self.seed, number])
            reasons.append(self._explain_row(around, prediction, rng))
            if path:
                write_json(path, reasons[-1].to_dict())
            progress.advance(1)
        return reasons

    def _checkpoint(self, row: pd.DataFrame, number: int) -> Path | None:
        if self.checkpoints is None:
            return None
        origin = repr((self.settings, int(self.seed), row.to_dict("list")))
        digest = hashlib.sha256(origin.encode()).hexdigest()[:16]
        return self.checkpoints / f"{number}-{digest}.json"

    @abstractmethod
    def _explain_row(
        self, around: Neighbourhood, prediction: int, rng: np.random.Generator
    ) -> Reason: ...
