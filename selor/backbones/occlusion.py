"""Attributions for a black-box backbone: replace a cell or delete a word, and predict again."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from selor.backbones.interface import Attributions, LogitDrops, Source, logit_drops_of
from selor.columns.column import convert
from selor.columns.kinds import ORDERED_KINDS, category_indices, plain
from selor.data.arrays import count_cells
from selor.data.hiding import cut_words
from selor.data.rows import Rows
from selor.rules.informative import sums_of_all, term_sums, z_scores

_STAND_INS = 8  # typical cells of a column, each of which replaces a row's cell in turn
_MAX_COLUMNS = 64
_MIN_WORDS, _MAX_WORDS = 6, 24  # tried in each text
_MAX_VOCABULARY = 10_000  # for each text column
_CHANGED_ROWS = 20_000  # in one call of the backbone, roughly
_FLOOR = 1e-4  # a probability of 0 has no logarithm

Predict = Callable[[Rows], np.ndarray]
Ask = Callable[[Rows, pd.DataFrame], np.ndarray]


def _scores(predictions: np.ndarray) -> np.ndarray:
    return np.log(predictions + _FLOOR) if predictions.shape[1] > 1 else predictions


def _informativeness(present: sparse.csr_array, targets: np.ndarray, n_outputs: int) -> np.ndarray:
    """Return a shrunken effect size for each column of `present`: its rows against all."""
    sums = term_sums(present, targets, n_outputs)
    return z_scores(sums, sums_of_all(targets, n_outputs)) / np.sqrt(sums[:, 0] + 20)


def _ranks(cells: pd.Series) -> np.ndarray:
    """Rank numbers and dates by size, and categories by frequency. Missing cells come last."""
    if not isinstance(cells.dtype, pd.CategoricalDtype):
        return cells.rank(method="min", na_option="bottom").to_numpy(np.int64) - 1
    codes = pd.factorize(cells, use_na_sentinel=False)[0]
    return _ranks(pd.Series(codes - np.bincount(codes)[codes] * len(codes)))


def _plain(cell: Any) -> Any:
    return None if pd.isna(cell) or cell in (np.inf, -np.inf) else plain(cell)


def with_changes(
    frame: pd.DataFrame, changes: pd.DataFrame, extend: Callable[[str, pd.DataFrame], pd.Series]
) -> pd.DataFrame:
    """Return a row for each change. `extend` appends a column's new cells to its old ones."""
    owners = changes["row"].to_numpy(np.int64)
    changed = frame.take(owners).reset_index(drop=True)
    for column, edits in changes.groupby("column"):
        if column in frame:
            indices = owners.copy()
            indices[edits.index] = len(frame) + np.arange(len(edits))
            changed[column] = extend(str(column), edits).take(indices).reset_index(drop=True)
    return changed


def _changed_rows(rows: Rows, changes: pd.DataFrame) -> Rows:
    def extend(name: str, edits: pd.DataFrame) -> pd.Series:
        cells = pd.concat([rows.frame[name].astype(object), edits["cell"]], ignore_index=True)
        return convert(cells, rows.schema.kinds[name])

    return rows.with_frame(with_changes(rows.frame, changes, extend))


def _typical_rows(rows: Rows, name: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the rows of a column's typical cells, the share each stands for, and all ranks.

    A rare category is never typical, so a column of nothing else has no such rows.
    """
    cells, kind = rows.frame[name], rows.schema.kinds[name]
    ranks = _ranks(cells.mask(np.isinf(cells)) if kind == "number" else cells)
    order = np.argsort(ranks, kind="stable")
    if kind == "category":
        common = category_indices(cells, rows.category_counts(name).index) >= 0
        order = order[(common | cells.isna().to_numpy())[order]]
    middles = (2 * np.arange(_STAND_INS) + 1) * len(order) // (2 * _STAND_INS)
    typical = order[middles] if len(order) else order
    _, firsts, sizes = np.unique(ranks[typical], return_index=True, return_counts=True)
    return typical[firsts], sizes / _STAND_INS, ranks


def stand_in_rows(rows: Rows, name: str) -> np.ndarray:
    """Return the training rows whose cells are a column's stand-ins."""
    return _typical_rows(rows, name)[0]


@dataclass(frozen=True)
class Occlusion:
    """The changes to try. Each costs a prediction, so only informative sources are changed."""

    # Each column's typical cells, with the share of the rows that each stands for.
    stand_ins: dict[str, list[tuple[Any, float]]] = field(default_factory=dict)
    words: dict[str, list[str]] = field(default_factory=dict)  # the most informative first
    word_share: float = 1.0  # of a text's words that are tried, within the limits above

    @classmethod
    def fit(cls, rows: Rows, targets: np.ndarray, n_outputs: int) -> Self:
        n_rows, stand_ins, informative, words = len(rows), {}, {}, {}
        for name in rows.schema.columns(*ORDERED_KINDS, "category"):
            indices, shares, ranks = _typical_rows(rows, name)
            if not len(indices):
                continue
            typical = map(_plain, rows.frame[name].take(indices).tolist())
            stand_ins[name] = list(zip(typical, shares.tolist(), strict=True))
            bins = np.unique(ranks * 4 * _STAND_INS // n_rows, return_inverse=True)[1]
            present = count_cells(np.arange(n_rows), bins, (n_rows, bins.max() + 1))
            informative[name] = _informativeness(present, targets, n_outputs).max()
        kept = sorted(informative, key=lambda name: -informative[name])[:_MAX_COLUMNS]
        stand_ins = {name: stand_ins[name] for name in kept}
        for name in rows.schema.columns("text"):
            split = rows.words(name)
            present = split.counts()
            order = np.argsort(-_informativeness(present, targets, n_outputs), kind="stable")
            order = order[rows.are_common(name, present)[order]]
            words[name] = split.vocabulary[order[:_MAX_VOCABULARY]].tolist()
            stand_ins[name] = [("", 1.0)]
        return cls(stand_ins, words)

    @cached_property
    def sources(self) -> list[Source]:
        words = [(column, word) for column, vocabulary in self.words.items() for word in vocabulary]
        return [*((column, None) for column in self.stand_ins), *words]

    def attribute(self, rows: Rows, predict: Predict, ask: Ask | None = None) -> Attributions:
        """Attribute each row. `ask(rows, changes)` can replace `predict` on the changed rows."""
        ask = ask or (lambda batch, changes: predict(_changed_rows(batch, changes)))
        predictions = predict(rows)
        scores, drops = _scores(predictions), []
        changes = sum(map(len, self.stand_ins.values())) + _MAX_WORDS * len(self.words)
        step = max(1, _CHANGED_ROWS // max(1, changes))
        for first in range(0, len(rows) if changes else 0, step):
            span = slice(first, first + step)
            batch = rows if len(rows) <= step else rows.take(np.arange(len(rows))[span])
            owners, sources, logit_drops = self._logit_drops(batch, scores[span], ask)
            drops.append((first + owners, sources, logit_drops))
        return Attributions.of(predictions, scores, drops, len(self.sources))

    def _changes(self, rows: Rows) -> pd.DataFrame:
        """List each change: its `row`, `source`, `column`, new `cell` and `share` of the mean.

        `place` is a stand-in's position among those of its column, and -1 for a deleted word.
        """
        changes = [
            (row, source, column, cell, share, position)
            for source, (column, typical) in enumerate(self.stand_ins.items())
            for position, (cell, share) in enumerate(typical)
            for row in range(len(rows))
        ]
        first = len(self.stand_ins)
        for column, words in self.words.items():
            texts = rows.words(column).numbered_by(words)
            splitter = rows.schema.by_name[column].splitter
            for row, text in enumerate(rows.frame[column].tolist()):
                word_ids = np.unique(texts.between(row, row + 1).ids)
                count = np.clip(int(self.word_share * len(word_ids)), _MIN_WORDS, _MAX_WORDS)
                tried = word_ids[:count].tolist()
                changes += [
                    (row, first + w, column, cut_words(text, {words[w]}, splitter), 1, -1)
                    for w in tried
                ]
            first += len(words)
        fields = ["row", "source", "column", "cell", "share", "place"]
        return pd.DataFrame(changes, columns=fields, dtype=object)

    def _logit_drops(self, rows: Rows, scores: np.ndarray, ask: Ask) -> LogitDrops:
        changes = self._changes(rows)
        owners, sources = (changes[name].to_numpy(np.int64) for name in ("row", "source"))
        moves = _scores(ask(rows, changes)) - scores[owners]
        keys, groups = np.unique(owners * len(self.sources) + sources, return_inverse=True)
        means = np.zeros((len(keys), scores.shape[1]))
        np.add.at(means, groups, moves * changes[["share"]].to_numpy(np.float64))
        owners, sources = np.divmod(keys, len(self.sources))
        return owners, sources, logit_drops_of(means, scores[owners])
