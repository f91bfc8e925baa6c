"""Counted SELOR at prediction time: searched rules with counted consequents.

A row's strongest evidence against its prediction.

Which of the backbone's columns and words each atom cites, and which decided a row uncited.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
from safetensors.numpy import save_file

from selor.backbones.interface import Attributions, Backbone, Source, load_backbone
from selor.base.explanation import word_name
from selor.base.explanations import Explanations
from selor.columns.splitting import NEGATIONS
from selor.counted.beam import matching_rules, opposing_rules
from selor.counted.objective import Drivers, in_leading_columns
from selor.counted.settings import SearchSettings, search_criteria
from selor.counted.steps import Criteria, SearchCache
from selor.data.rows import Rows
from selor.errors import InputError
from selor.io.files import SavedFiles, write_json
from selor.rules.atom import Atom
from selor.rules.counts import TrainingCounts
from selor.rules.extensions import Bands
from selor.rules.matrix import TrueMatrix
from selor.rules.pool import NULL, Pool
from selor.rules.task import Regression, counted_consequents

_BEAM = 6
_ATOM_COST = 0.02  # each atom must raise the other class's assured share by this much


@dataclass(frozen=True, eq=False)
class CountedChooser:
    name: ClassVar[str] = "counted"
    finds_uncited: ClassVar[bool] = True
    backbone: Backbone
    settings: SearchSettings  # without any "auto"
    arrays: dict[str, np.ndarray]  # those of `Criteria`; the costs include the user's penalties
    citations: dict[str, np.ndarray]  # those of `Drivers`
    bands: Bands | None = None

    def choose(
        self, rows: Rows, counts: TrainingCounts, allowed: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Each row's best rule, and its `uncited_names`."""
        matrix, settings = counts.matrix_of(rows), self.settings
        found = self.backbone.attribute(rows)
        drivers = Drivers(
            found.offsets,
            found.numbers,
            found.amounts,
            self.citations["cited"],
            self.citations["negated"],
            float(settings.driver_penalty),
            settings.idle_penalty,
            settings.idle_word_penalty,
            settings.dissent_penalty,
        )
        if len(counts.schema.kinds) > settings.columns:
            matrix = in_leading_columns(
                matrix, found.logit_drops, drivers.cited, allowed, settings.columns
            )
        rules = self._search(matrix, counts, allowed, found.predictions, drivers)
        cited = drivers.cited[rules].reshape(len(rows), -1)
        return rules, uncited_names(found, cited, self.backbone.sources, counts)

    @cached_property
    def _memos(self) -> SearchCache:
        return SearchCache(int(self.settings.sample), bands=self.bands)

    def _search(
        self,
        matrix: TrueMatrix,
        counts: TrainingCounts,
        allowed: np.ndarray,
        predictions: np.ndarray,
        drivers: Drivers | None,
    ) -> np.ndarray:
        if (
            predictions.shape != (len(matrix), counts.task.n_outputs)
            or not np.isfinite(predictions).all()
        ):
            raise InputError(
                f"The backbone must predict {counts.task.n_outputs} finite number(s) for each row, "
                "but did not. Check the rows for extreme values, or use backbone='auto'."
            )
        criteria = search_criteria(self.settings, self.arrays, allowed)
        rules = matching_rules(counts, matrix, predictions, criteria, drivers, self._memos)
        return counts.tidy(rules, matrix, np.arange(len(matrix)))[0]

    def contrasts(
        self, rows: Rows, counts: TrainingCounts, allowed: np.ndarray, predicted: np.ndarray
    ) -> Explanations:
        criteria = search_criteria(self.settings, self.arrays, allowed)
        rules = contrast_rules(rows, counts, predicted, criteria)
        return Explanations.of(counts, rules, self.consequents)

    def consequents(
        self, rules: np.ndarray, sums: np.ndarray, counts: TrainingCounts
    ) -> np.ndarray:
        return counted_consequents(sums, counts.task)

    def to(self, device: str) -> Self:
        return replace(self, backbone=self.backbone.to(device))

    def save(self, folder: Path) -> None:
        description = {"guide": self.backbone.name, "settings": asdict(self.settings)}
        write_json(folder / "search.json", description)
        bands = vars(self.bands) if self.bands else {}
        save_file(self.arrays | self.citations | bands, folder / "search.safetensors")
        self.backbone.save(folder)

    @classmethod
    def load(cls, files: SavedFiles) -> Self:
        saved = files.json("search.json")
        backbone = load_backbone(saved["guide"], files)
        settings = SearchSettings(**saved["settings"])
        arrays = files.arrays("search.safetensors")
        citations = {name: arrays.pop(name) for name in arrays.keys() & {"cited", "negated"}}
        bands = {name: arrays.pop(name) for name in list(arrays) if name.startswith("band")}
        return cls(backbone, settings, arrays, citations, Bands(**bands) if bands else None)


def contrast_rules(
    rows: Rows, counts: TrainingCounts, predicted: np.ndarray, criteria: Criteria
) -> np.ndarray:
    """(rows, length): each row's surest rule for another class than its `predicted` class number.

    The rule meets the same criteria as one that predicts. A row without any gets NULLs.
    """
    if isinstance(counts.task, Regression):
        raise InputError("A contrast is a rule for another class. In regression, leave it out.")
    criteria, matrix = (
        criteria._replace(
            costs=criteria.costs + _ATOM_COST, spread=0.0, beam=max(_BEAM, criteria.beam)
        ),
        counts.matrix_of(rows),
    )
    rules = opposing_rules(counts, matrix, np.asarray(predicted), criteria)
    return counts.tidy(rules, matrix, np.arange(len(rows)))[0]


def cited_sources(pool: Pool, sources: Sequence[Source]) -> np.ndarray:
    """(atoms, 2 or more): the numbers of each atom's column, words and phrase, then -1s.

    A column or word that the backbone does not read has the number `len(sources)`.
    """
    numbers = {source: number for number, source in enumerate(sources)}
    longest = max([1, *(len(atom.words) for atom in pool.atoms)])
    cited = np.full((len(pool), 2 + longest), -1)
    for number, atom in enumerate(pool.atoms, start=1):
        own = [numbers.get((atom.column, word), len(sources)) for word in (None, *atom.words)]
        if len(atom.words) > 1 and (atom.column, atom.value) in numbers:
            own.append(numbers[atom.column, atom.value])
        cited[number, : len(own)] = own
    return cited


def negated_atoms(pool: Pool) -> np.ndarray:
    """(atoms, 2): for "not bad", `bad` and `not`, which alone would mislead there; else NULLs.

    For "not very good" they are `good` and `very`.
    """
    negated = np.full((len(pool), 2), NULL)
    for atom, number in pool.numbers.items():
        if atom.op == "contains" and len(atom.words) > 1 and atom.words[0] in NEGATIONS:
            lone = (Atom(atom.column, atom.op, atom.words[end]) for end in (-1, -2))
            negated[number] = [pool.numbers.get(word, NULL) for word in lone]
    return negated


def uncited_names(
    attributions: Attributions, cited: np.ndarray, sources: Sequence[Source], counts: TrainingCounts
) -> np.ndarray:
    """For each row, a tuple of what turns the decision and is not `cited`, strongest first.

    `cited` is (rows, any) numbers of sources.
    """
    uncited = np.empty(len(cited), object)
    uncited.fill(())
    if not len(places := attributions.turns.nonzero()[0]):
        return uncited
    rows = attributions.offsets.searchsorted(places, side="right") - 1
    outside = (cited[rows] != attributions.numbers[places, None]).all(axis=1)
    rows, places = rows[outside], places[outside]
    numbers = attributions.numbers[places]
    order = np.lexsort((numbers, -np.abs(attributions.amounts[places]), rows))
    several = len(counts.schema.kinds) > 1  # that the only column decided is no news
    for row, number in zip(rows[order].tolist(), numbers[order].tolist(), strict=True):
        column, word = sources[number]
        listed = " " not in word if word else several
        name = word_name(word, counts.schema) if word else column
        if listed and name not in uncited[row]:
            uncited[row] += (name,)
    return uncited
