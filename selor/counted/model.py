"""The chooser of Counted SELOR: it finds each row's rule, its contrast and what is uncited."""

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
from selor.counted.objective import Drivers, keep_strongest_columns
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

_CONTRAST_BEAM = 6  # the narrowest beam in the search for a contrast
_CONTRAST_ATOM_COST = 0.02  # each atom must raise the lower bound on the class's share this much


@dataclass(frozen=True, eq=False)
class CountedChooser:
    name: ClassVar[str] = "counted"
    finds_uncited: ClassVar[bool] = True
    backbone: Backbone
    settings: SearchSettings  # without any "auto"
    arrays: dict[str, np.ndarray]  # the arrays of `Criteria`; the costs include atom_penalties
    citations: dict[str, np.ndarray]  # `cited` and `negated`, for `Drivers`
    bands: Bands | None = None

    def choose(
        self, rows: Rows, counts: TrainingCounts, allowed: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Return each row's best rule, and its `uncited_names`."""
        matrix, settings = counts.matrix_of(rows), self.settings
        attributions = self.backbone.attribute(rows)
        drivers = Drivers(
            attributions.offsets,
            attributions.numbers,
            attributions.amounts,
            self.citations["cited"],
            self.citations["negated"],
            float(settings.driver_penalty),
            settings.idle_penalty,
            settings.idle_word_penalty,
            settings.dissent_penalty,
        )
        if len(counts.schema.kinds) > settings.columns:
            matrix = keep_strongest_columns(
                matrix, attributions.logit_drops, drivers.cited, allowed, settings.columns
            )
        rules = self._search(matrix, counts, allowed, attributions.predictions, drivers)
        cited = drivers.cited[rules].reshape(len(rows), -1)
        return rules, uncited_names(attributions, cited, self.backbone.sources, counts)

    @cached_property
    def _search_cache(self) -> SearchCache:
        return SearchCache(int(self.settings.sample), bands=self.bands)

    def _search(
        self,
        matrix: TrueMatrix,
        counts: TrainingCounts,
        allowed: np.ndarray,
        predictions: np.ndarray,
        drivers: Drivers | None,
    ) -> np.ndarray:
        expected_shape = len(matrix), counts.task.n_outputs
        if predictions.shape != expected_shape or not np.isfinite(predictions).all():
            raise InputError(
                f"The backbone must predict {counts.task.n_outputs} finite number(s) for each row, "
                "but did not. Check the rows for extreme values, or use backbone='auto'."
            )
        criteria = search_criteria(self.settings, self.arrays, allowed)
        rules = matching_rules(counts, matrix, predictions, criteria, drivers, self._search_cache)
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
    """Return (rows, length) atom numbers: each row's surest rule against its `predicted` class.

    The rule meets the same criteria as one that predicts. A row without any gets NULLs.
    """
    if isinstance(counts.task, Regression):
        raise InputError("A contrast is a rule for another class. In regression, leave it out.")
    costs, beam = criteria.costs + _CONTRAST_ATOM_COST, max(_CONTRAST_BEAM, criteria.beam)
    criteria = criteria._replace(costs=costs, spread=0.0, beam=beam)
    matrix = counts.matrix_of(rows)
    rules = opposing_rules(counts, matrix, np.asarray(predicted), criteria)
    return counts.tidy(rules, matrix, np.arange(len(rows)))[0]


def cited_sources(pool: Pool, sources: Sequence[Source]) -> np.ndarray:
    """Return (atoms, 2 or more) source numbers: each atom's column, words and phrase, then -1s.

    A column or word that the backbone does not read has the number `len(sources)`.
    """
    numbers = {source: number for number, source in enumerate(sources)}
    longest = max([1, *(len(atom.words) for atom in pool.atoms)])
    cited = np.full((len(pool), 2 + longest), -1)
    for number, atom in enumerate(pool.atoms, start=1):
        indices = [numbers.get((atom.column, word), len(sources)) for word in (None, *atom.words)]
        if len(atom.words) > 1 and (atom.column, atom.value) in numbers:
            indices.append(numbers[atom.column, atom.value])
        cited[number, : len(indices)] = indices
    return cited


def negated_atoms(pool: Pool) -> np.ndarray:
    """Return (atoms, 2): the single words that would mislead in a row with a negated phrase.

    They are `bad` and `not` for "not bad", `good` and `very` for "not very good", and else NULLs.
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
    """Return a tuple for each row: the uncited names that turn its decision, strongest first.

    `cited` holds, for each row, the numbers of the sources that its rule cites.
    """
    uncited = np.empty(len(cited), object)
    uncited.fill(())
    if not len(indices := attributions.turns.nonzero()[0]):
        return uncited
    rows = attributions.offsets.searchsorted(indices, side="right") - 1
    outside = (cited[rows] != attributions.numbers[indices, None]).all(axis=1)
    rows, indices = rows[outside], indices[outside]
    numbers = attributions.numbers[indices]
    order = np.lexsort((numbers, -np.abs(attributions.amounts[indices]), rows))
    several = len(counts.schema.kinds) > 1  # a table's only column is not worth listing
    for row, number in zip(rows[order].tolist(), numbers[order].tolist(), strict=True):
        column, word = sources[number]
        listed = " " not in word if word else several
        name = word_name(word, counts.schema) if word else column
        if listed and name not in uncited[row]:
            uncited[row] += (name,)
    return uncited
