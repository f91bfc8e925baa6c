"""The chooser that searches all possible rules, for which it needs every training row.

A fit uses it to write the book.

The search is a beam search over exact bit counts. A fit also counts all pairs of atoms once, to
find those that predict the class only together. With over 100,000 training rows, rules are scored
on a sample, but their stated counts are those of all rows. A contrast's score is the other class's
share, less two standard errors. In regression, the variance term is scaled by the share of the
variance that the backbone explains, because noise grows with the amount.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from selor.backbones.interface import Backbone
from selor.base.explanations import Explanations
from selor.base.model import CONTRAST_ATOM_COST
from selor.counted.beam import matching_rules, opposing_rules
from selor.counted.model import CountedChooser, cited_sources, negated_atoms
from selor.counted.objective import Drivers
from selor.counted.settings import (
    SearchSettings,
    atom_criteria,
    high_cardinality_atoms,
    search_criteria,
    word_atoms,
)
from selor.counted.steps import Criteria, SearchCache
from selor.errors import InputError
from selor.rules.counts import TrainingCounts
from selor.rules.extensions import Bands
from selor.rules.matrix import TrueMatrix
from selor.rules.significance import interacting_pairs

_CONTRAST_BEAM = 6  # the narrowest beam in the search for a contrast
_WORDS_IN_PAIRS = 200  # the pool lists the most frequent first
_SUMMED_ROWS = 4096  # up to this many rows, summing the targets is as quick as counting bands
_CRITERIA = ("bars", "one_sided", "pairs")


@dataclass(frozen=True, eq=False)
class SearchChooser(CountedChooser):
    """Its arrays are those of `Criteria` and, if the variance has a price, those of `Bands`."""

    name: ClassVar[str] = "counted"

    @cached_property
    def cache(self) -> SearchCache:
        bands = {name: array for name, array in self.arrays.items() if name.startswith("band")}
        return SearchCache(int(self.settings.sample), bands=Bands(**bands) if bands else None)

    def criteria(self, costs: np.ndarray) -> Criteria:
        arrays = {name: self.arrays[name] for name in _CRITERIA}
        return search_criteria(self.settings, arrays | {"costs": costs})

    def _best_rules(
        self,
        matrix: TrueMatrix,
        counts: TrainingCounts,
        costs: np.ndarray,
        predictions: np.ndarray,
        drivers: Drivers | None,
    ) -> np.ndarray:
        criteria = self.criteria(costs)
        rules = matching_rules(counts, matrix, predictions, criteria, drivers, self.cache)
        return counts.tidy(rules, matrix, np.arange(len(matrix)))[0]

    def contrasts(
        self, matrix: TrueMatrix, counts: TrainingCounts, allowed: np.ndarray, predicted: np.ndarray
    ) -> Explanations:
        rules = contrast_rules(matrix, counts, predicted, self.criteria(self._costs(allowed)))
        return Explanations.of(counts, rules, self.consequents)


def contrast_rules(
    matrix: TrueMatrix, counts: TrainingCounts, predicted: np.ndarray, criteria: Criteria
) -> np.ndarray:
    """Return (rows, length) atom numbers: each row's surest rule against its `predicted` class.

    The rule meets the same criteria as one that predicts. A row without any gets NULLs.
    """
    costs, beam = criteria.costs + CONTRAST_ATOM_COST, max(_CONTRAST_BEAM, criteria.beam)
    criteria = criteria._replace(costs=costs, spread=0.0, beam=beam)
    rules = opposing_rules(counts, matrix, np.asarray(predicted), criteria)
    return counts.tidy(rules, matrix, np.arange(len(matrix)))[0]


def set_up_search(
    backbone: Backbone,
    predict_all: Callable[[], np.ndarray],
    counts: TrainingCounts,
    settings: SearchSettings,
    penalties: np.ndarray | None = None,
) -> SearchChooser:
    """Return the search over these training rows. `penalties` adds to the cost of each atom.

    `predict_all` returns the backbone's predictions for the training rows, if they are needed.
    """
    counts = replace(counts, targets=counts.task.winsorised(counts.targets))
    size = len(counts.pool)
    penalties = np.zeros(size) if penalties is None else np.array(penalties, np.float64)
    if penalties.shape != (size,) or not (penalties >= 0).all():
        raise InputError(f"Give one penalty of at least 0 for each of the {size} atoms.")
    automatic_spread = settings.spread_penalty == "auto"
    settings, words = settings.resolved(counts), word_atoms(counts)
    if backbone.sources == []:  # the backbone found only noise, so all rows are equally similar
        settings = replace(settings, spread_penalty=0)
    if automatic_spread and settings.spread_penalty and counts.task.n_outputs == 1:
        # Noise grows with the amount, so a price on noise would favour rules of low amounts.
        targets = counts.targets[counts.matrix.slots]
        explained = 1 - np.mean((predict_all()[:, 0] - targets) ** 2) / max(targets.var(), 1e-12)
        spread = float(settings.spread_penalty) * max(0.0, explained)
        settings = replace(settings, spread_penalty=round(spread, 4))
    arrays = atom_criteria(counts, settings)
    arrays["costs"] += penalties
    if settings.max_length > 1 and settings.pairs:
        cells = np.flatnonzero(~(words | high_cardinality_atoms(counts)))[1:]
        atoms = np.append(cells, np.flatnonzero(words)[:_WORDS_IN_PAIRS])
        pairs = interacting_pairs(counts, atoms, int(settings.min_support))[: settings.pairs]
        arrays["pairs"] = pairs[np.lexsort(pairs.T[::-1])]
    if settings.spread_penalty and counts.task.n_outputs > 1:
        arrays |= vars(Bands.of_predictions(counts, predict_all()))
    elif settings.spread_penalty and len(counts) > _SUMMED_ROWS:
        arrays |= vars(Bands.of_targets(counts))
    cited, negated = cited_sources(counts.pool, backbone.sources), negated_atoms(counts.pool)
    return SearchChooser(backbone, settings, arrays, {"cited": cited, "negated": negated})
