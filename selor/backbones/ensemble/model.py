"""The default backbone: boosted trees, a forest and a linear model of words, weighted and added."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from safetensors.numpy import save_file

from selor.backbones.ensemble.cells import CellRanks
from selor.backbones.ensemble.trees import Trees
from selor.backbones.interface import Attributions, LogitDrops, Source, logit_drops_of
from selor.backbones.terms import TermEncoder, TermSources
from selor.data.rows import Rows
from selor.data.threads import map_slices
from selor.io.files import SavedFiles, write_json

_FLOOR = 0.02  # the share of a forest's probability that is spread over all classes
_CHANGES_AT_ONCE = 2**18
_ROWS_A_THREAD = 2048


@dataclass(frozen=True, eq=False)
class Linear:
    slopes: np.ndarray  # (terms, outputs)
    start: np.ndarray  # (outputs,)

    def predict(self, weights: np.ndarray) -> np.ndarray:
        return weights @ self.slopes + self.start


def as_scores(member: str, outputs: np.ndarray, n_outputs: int) -> np.ndarray:
    """Convert a member's outputs to (..., n_outputs) additive scores: logits, or the value."""
    if member == "forest" and n_outputs > 1:
        return np.log(outputs + _FLOOR / n_outputs)
    if outputs.shape[-1] < n_outputs:
        return np.concatenate([np.zeros_like(outputs), outputs], axis=-1)
    return outputs


def as_predictions(scores: np.ndarray) -> np.ndarray:
    if scores.shape[1] == 1:
        return scores
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


@dataclass(frozen=True, eq=False)
class EnsembleBackbone:
    """A weighted sum of members. Without any, it is constant and every rule is "always"."""

    name: ClassVar[str] = "blend"
    cells: CellRanks
    terms: TermEncoder
    members: dict[str, Trees | Linear]
    weights: dict[str, float]
    start: list[float]  # the intercepts: one for each class, or one in regression
    # For each text column, its mean contribution to the linear model's outputs.
    usual: list[list[float]]
    gain: float = 0.0  # over the class shares, in nats per held-out row; it is not saved

    def predict(self, rows: Rows) -> np.ndarray:
        scores = np.tile(self.start, (len(rows), 1))
        ranks = self.cells.transform(rows)
        for name, member in self.members.items():
            outputs = member.predict(self.terms.transform(rows) if name == "words" else ranks)
            scores += self.weights[name] * as_scores(name, outputs, len(self.start))
        return as_predictions(scores)

    @cached_property
    def _terms(self) -> TermSources:
        return TermSources.of(self.terms)

    @cached_property
    def sources(self) -> list[Source]:
        columns = ((column, None) for column in self.cells.columns)
        return [*self._terms.sources, *columns]

    def attribute(self, rows: Rows) -> Attributions:
        ranks = self.cells.transform(rows)
        weights = self.terms.transform(rows) if "words" in self.members else None
        scores = np.full((len(rows), len(self.start)), self.start)
        size = (len(self.cells) + 2 * getattr(weights, "nnz", 0) // len(rows) + 1) * len(self.start)
        step = max(64, _CHANGES_AT_ONCE // size)

        def logit_drops(span: slice) -> list[LogitDrops]:
            drops = []
            for first in range(span.start, span.stop, step):
                batch = slice(first, min(first + step, span.stop))
                terms = None if weights is None else weights[batch]
                blocks = self._logit_drops(ranks[batch], terms, scores[batch])
                drops += [(first + block[0], *block[1:]) for block in blocks]
            return drops

        all_drops = chain(*map_slices(logit_drops, len(rows), _ROWS_A_THREAD))
        return Attributions.of(as_predictions(scores), scores, all_drops, len(self.sources))

    def _logit_drops(self, ranks: np.ndarray, weights: Any, scores: np.ndarray) -> list[LogitDrops]:
        """Return these rows' logit drops, and add the members' scores to `scores` in place."""
        n_outputs, blocks = len(self.start), []
        by_column = np.zeros((len(ranks), len(self.cells.columns), n_outputs))
        for name, member in self.members.items():
            weight = self.weights[name]
            if isinstance(member, Trees):
                outputs, changes = member.changes(ranks, self.cells.owners)
                without = as_scores(name, outputs[:, None] + changes, n_outputs)
                by_column += weight * (without - as_scores(name, outputs, n_outputs)[:, None])
            else:
                outputs = member.predict(weights)
                slopes = member.slopes[weights.indices]
                rows, sources, changes = self._terms.changes(weights, slopes)
                texts = sources < len(self.terms.codes)
                changes[texts] += np.array(self.usual)[sources[texts]]
                blocks.append((rows, sources, weight * as_scores(name, changes, n_outputs)))
            scores += weight * as_scores(name, outputs, n_outputs)
        rows, columns = np.nonzero(by_column.any(axis=2))
        blocks.append((rows, len(self._terms.sources) + columns, by_column[rows, columns]))
        return [
            (rows, sources, logit_drops_of(changes, scores[rows]))
            for rows, sources, changes in blocks
        ]

    def without(self, columns: Collection[str]) -> Self:
        """Return the backbone whose outputs are their means over these columns' training cells."""
        banned = [n for n, name in enumerate(self.cells.columns) if name in columns]
        ranks = np.flatnonzero(np.isin(self.cells.owners, banned).any(axis=1) if banned else [])
        members, start = dict(self.members), np.array(self.start)
        for name, member in self.members.items():
            if isinstance(member, Trees):
                members[name] = member.averaged_over(ranks)
                continue
            slopes = member.slopes.copy()
            ends = np.cumsum([0, *(len(code["keys"]) for code in self.terms.codes.values())])
            for n, text in enumerate(self.terms.codes):
                if text in columns:
                    slopes[ends[n] : ends[n + 1]] = 0
                    mean = as_scores(name, np.array(self.usual[n]), len(start))
                    start = start + self.weights[name] * mean
            members[name] = Linear(slopes, member.start)
        usual = [
            [0.0] * len(mean) if text in columns else mean
            for text, mean in zip(self.terms.codes, self.usual, strict=True)
        ]
        return replace(self, members=members, start=start.tolist(), usual=usual)

    def to(self, device: str) -> Self:
        return self

    def save(self, folder: Path) -> None:
        description: dict[str, Any] = {"cells": asdict(self.cells), "terms": self.terms.codes}
        description |= {"weights": self.weights, "start": self.start, "usual": self.usual}
        write_json(folder / "guide.json", description)
        for name, member in self.members.items():
            fields = asdict(member).items()
            arrays = {key: np.ascontiguousarray(a) for key, a in fields if a is not None}
            save_file(arrays, folder / f"guide_{name}.safetensors")

    @classmethod
    def load(cls, files: SavedFiles) -> Self:
        saved = files.json("guide.json")
        members: dict[str, Trees | Linear] = {}
        for name in saved["weights"]:
            kind: Any = Linear if name == "words" else Trees
            members[name] = kind(**files.arrays(f"guide_{name}.safetensors"))
        cells, terms = CellRanks(**saved["cells"]), TermEncoder(saved["terms"])
        return cls(cells, terms, members, saved["weights"], saved["start"], saved["usual"])
