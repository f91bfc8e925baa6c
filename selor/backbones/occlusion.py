"""Attributions for a backbone that can only be asked: replace a cell or delete a word, and ask."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from selor.backbones.interface import Attributions, LogitDrops, Source, logit_drops_of
from selor.columns.column import convert
from selor.columns.kinds import ORDERED_KINDS, plain
from selor.data.arrays import count_cells
from selor.data.rows import Rows, cut_words
from selor.rules.informative import sums_of_all, term_sums, z_scores

_STAND_INS = 8  # for a column
_COLUMNS = 64
_WORDS_A_TEXT = 24
_FEWEST_WORDS = 6
_WORDS_A_COLUMN = 10_000
_CHANGED_ROWS = 20_000  # in one call of the backbone, roughly
_FLOOR = 1e-4  # a probability of 0 has no logarithm

Predict = Callable[[Rows], np.ndarray]
Ask = Callable[[Rows, pd.DataFrame], np.ndarray]


def _scores(predictions: np.ndarray) -> np.ndarray:
    return np.log(predictions + _FLOOR) if predictions.shape[1] > 1 else predictions


def _informativeness(held: sparse.csr_array, targets: np.ndarray, n_outputs: int) -> np.ndarray:
    """For each column of `held`, how far its rows' targets differ from all, cautiously."""
    sums = term_sums(held, targets, n_outputs)
    return z_scores(sums, sums_of_all(targets, n_outputs)) / np.sqrt(sums[:, 0] + 20)


def _ranks(cells: pd.Series) -> np.ndarray:
    """Numbers and dates by size, categories by frequency; missing cells last."""
    if not isinstance(cells.dtype, pd.CategoricalDtype):
        return cells.rank(method="min", na_option="bottom").to_numpy(np.int64) - 1
    codes = pd.factorize(cells, use_na_sentinel=False)[0]
    return _ranks(pd.Series(codes - np.bincount(codes)[codes] * len(codes)))


def _plain(cell: Any) -> Any:
    return None if pd.isna(cell) or cell in (np.inf, -np.inf) else plain(cell)


def with_changes(
    frame: pd.DataFrame, changes: pd.DataFrame, joined: Callable[[str, pd.DataFrame], pd.Series]
) -> pd.DataFrame:
    """A row for each change. `joined` gives a column's cells, then those of its own changes."""
    owners = changes["row"].to_numpy(np.int64)
    changed = frame.take(owners).reset_index(drop=True)
    for column, own in changes.groupby("column"):
        if column in frame:
            places = owners.copy()
            places[own.index] = len(frame) + np.arange(len(own))
            changed[column] = joined(str(column), own).take(places).reset_index(drop=True)
    return changed


def _changed_rows(rows: Rows, changes: pd.DataFrame) -> Rows:
    def joined(name: str, own: pd.DataFrame) -> pd.Series:
        cells = pd.concat([rows.frame[name].astype(object), own["cell"]], ignore_index=True)
        return convert(cells, rows.schema.kinds[name])

    return rows.with_frame(with_changes(rows.frame, changes, joined))


def _usual_places(cells: pd.Series, kind: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows of a column's usual cells, the share that each stands for, and all rows' ranks."""
    ranks = _ranks(cells.mask(np.isinf(cells)) if kind == "number" else cells)
    middles = (2 * np.arange(_STAND_INS) + 1) * len(cells) // (2 * _STAND_INS)
    taken = np.argsort(ranks, kind="stable")[middles]
    _, firsts, sizes = np.unique(ranks[taken], return_index=True, return_counts=True)
    return taken[firsts], sizes / _STAND_INS, ranks


def stand_in_rows(rows: Rows, name: str) -> np.ndarray:
    """The training rows whose cells are a column's stand-ins."""
    return _usual_places(rows.frame[name], rows.schema.kinds[name])[0]


@dataclass(frozen=True)
class Occlusion:
    """Each change costs a prediction, so only the most informative columns and words are tried."""

    # A column's usual cells, and their shares.
    stand_ins: dict[str, list[tuple[Any, float]]] = field(default_factory=dict)
    words: dict[str, list[str]] = field(default_factory=dict)  # the most informative first
    word_share: float = 1.0  # of a text's words that are tried, within the limits above

    @classmethod
    def fit(cls, rows: Rows, targets: np.ndarray, n_outputs: int) -> Self:
        count, stand_ins, informative, words = len(rows), {}, {}, {}
        for name in rows.schema.columns(*ORDERED_KINDS, "category"):
            places, shares, ranks = _usual_places(rows.frame[name], rows.schema.kinds[name])
            usual = map(_plain, rows.frame[name].take(places).tolist())
            stand_ins[name] = list(zip(usual, shares.tolist(), strict=True))
            parts = np.unique(ranks * 4 * _STAND_INS // count, return_inverse=True)[1]
            held = count_cells(np.arange(count), parts, (count, parts.max() + 1))
            informative[name] = _informativeness(held, targets, n_outputs).max()
        kept = sorted(informative, key=lambda name: -informative[name])[:_COLUMNS]
        stand_ins = {name: stand_ins[name] for name in kept}
        for name in rows.schema.columns("text"):
            own = rows.words(name)
            held = count_cells(own.texts.rows, own.texts.ids, (count, len(own.vocabulary)))
            order = np.argsort(-_informativeness(held, targets, n_outputs), kind="stable")
            words[name] = own.vocabulary[order[:_WORDS_A_COLUMN]].tolist()
            stand_ins[name] = [("", 1.0)]
        return cls(stand_ins, words)

    @cached_property
    def sources(self) -> list[Source]:
        words = [(column, word) for column, own in self.words.items() for word in own]
        return [*((column, None) for column in self.stand_ins), *words]

    def attribute(self, rows: Rows, predict: Predict, ask: Ask | None = None) -> Attributions:
        """`ask` predicts for some rows' changes. By default, `predict` gets the changed rows."""
        ask = ask or (lambda part, changes: predict(_changed_rows(part, changes)))
        predictions = predict(rows)
        scores, parts = _scores(predictions), []
        changes = sum(map(len, self.stand_ins.values())) + _WORDS_A_TEXT * len(self.words)
        step = max(1, _CHANGED_ROWS // max(1, changes))
        for first in range(0, len(rows) if changes else 0, step):
            part = (
                rows if len(rows) <= step else rows.take(np.arange(len(rows))[first : first + step])
            )
            owners, sources, logit_drops = self._logit_drops(
                part, scores[first : first + step], ask
            )
            parts.append((first + owners, sources, logit_drops))
        return Attributions.of(predictions, scores, parts, len(self.sources))

    def _changes(self, rows: Rows) -> pd.DataFrame:
        """Each change: its `row`, `source`, `column`, new `cell`, and `share` of the mean.

        A stand-in has its `place` among those of its column.
        """
        changes = [
            (row, source, column, cell, share, place)
            for source, (column, usual) in enumerate(self.stand_ins.items())
            for place, (cell, share) in enumerate(usual)
            for row in range(len(rows))
        ]
        first = len(self.stand_ins)
        for column, words in self.words.items():
            held = rows.words(column).numbered_by(words)
            splitter = rows.schema.by_name[column].splitter
            for row, text in enumerate(rows.frame[column].tolist()):
                own = np.unique(held.between(row, row + 1).ids)
                count = np.clip(int(self.word_share * len(own)), _FEWEST_WORDS, _WORDS_A_TEXT)
                tried = own[:count].tolist()
                changes += [
                    (row, first + w, column, cut_words(text, {words[w]}, splitter), 1, -1)
                    for w in tried
                ]
            first += len(words)
        return pd.DataFrame(
            changes, None, ["row", "source", "column", "cell", "share", "place"], object
        )

    def _logit_drops(self, rows: Rows, scores: np.ndarray, ask: Ask) -> LogitDrops:
        changes = self._changes(rows)
        owners, sources = (changes[name].to_numpy(np.int64) for name in ("row", "source"))
        moves = _scores(ask(rows, changes)) - scores[owners]
        keys, groups = np.unique(owners * len(self.sources) + sources, return_inverse=True)
        means = np.zeros((len(keys), scores.shape[1]))
        np.add.at(means, groups, moves * changes[["share"]].to_numpy(np.float64))
        owners, sources = np.divmod(keys, len(self.sources))
        return owners, sources, logit_drops_of(means, scores[owners])
