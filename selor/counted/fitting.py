"""The two stages of counted SELOR: fit a guide, and set up the search that follows it."""

from dataclasses import replace
from typing import Any

import numpy as np

from selor.counted.guides.interface import Guide
from selor.counted.reasoner import CountedReasoner
from selor.counted.search.bands import Bands
from selor.counted.search.criteria import atom_criteria
from selor.counted.search.pairs import hidden_pairs
from selor.counted.search.settings import SearchSettings, high_cardinality_atoms, word_atoms
from selor.counted.uncited import cited_sources, negated_atoms
from selor.data.rows import Rows
from selor.errors import InputError
from selor.logic.evidence import Evidence
from selor.logic.task import Task

_WORDS_IN_PAIRS = 200  # the pool lists the most frequent first
_SUMMED_ROWS = 4096  # up to so many, summing the targets one by one is as quick as bands are


def is_frozen(backbone: Any) -> bool:
    """Whether it is or holds a fitted model, which the rules are to explain."""
    if isinstance(backbone, type) or not hasattr(backbone, "get_params"):
        return False
    from selor.counted.guides.frozen import frozen_inside

    return frozen_inside(backbone) is not None


def fit_guide(
    backbone: Any,
    rows: Rows,
    targets: np.ndarray,
    task: Task,
    run_seed: int,
    progress: bool = False,
) -> Guide:
    """The guide for "auto" or a scikit-learn estimator; `targets` are as `task` encodes them.

    Both run on the CPU. A network becomes a guide through `NetworkGuide`. The guide's probabilities
    follow the task's class weights, unless the estimator is frozen.
    """
    if isinstance(backbone, str) and backbone == "auto":
        from selor.counted.guides.blend_fitting import fit_blend

        return fit_blend(rows, targets, task, run_seed, progress)
    if is_frozen(backbone):
        from selor.counted.guides.frozen import FrozenGuide

        return FrozenGuide.of(backbone, rows, targets, task)
    from selor.counted.guides.scikit_learn import EstimatorGuide

    return EstimatorGuide.fit(backbone, rows, targets, task, run_seed)


def counted_reasoner(
    guide: Guide,
    rows: Rows,
    evidence: Evidence,
    settings: SearchSettings,
    penalties: np.ndarray | None = None,
) -> CountedReasoner:
    """`rows` are those of the evidence. `penalties` adds to the cost of citing each atom."""
    evidence = replace(evidence, targets=evidence.task.winsorised(evidence.targets))
    size = len(evidence.pool)
    penalties = np.zeros(size) if penalties is None else np.array(penalties, np.float64)
    if penalties.shape != (size,) or not (penalties >= 0).all():
        raise InputError(f"Give one penalty of at least 0 for each of the {size} atoms.")
    settings, words = settings.resolved(evidence), word_atoms(evidence)
    if guide.sources == []:  # it found nothing but chance, so no rows are more alike than others
        settings = replace(settings, spread_penalty=0)
    arrays = atom_criteria(evidence, settings)
    arrays["costs"] += penalties
    if settings.max_length > 1 and settings.pairs:
        cells = np.flatnonzero(~(words | high_cardinality_atoms(evidence)))[1:]
        atoms = np.append(cells, np.flatnonzero(words)[:_WORDS_IN_PAIRS])
        pairs = hidden_pairs(evidence, atoms, int(settings.min_support))[: settings.pairs]
        arrays["pairs"] = pairs[np.lexsort(pairs.T[::-1])]
    bands = None
    if settings.spread_penalty and evidence.task.width > 1:
        bands = Bands.of_guidance(evidence, guide.predict(rows))
    elif settings.spread_penalty and len(evidence) > _SUMMED_ROWS:
        bands = Bands.of_targets(evidence)
    if guide.sources is None:
        return CountedReasoner(guide, settings, arrays, {}, bands)
    cited, negated = cited_sources(evidence.pool, guide.sources), negated_atoms(evidence.pool)
    return CountedReasoner(guide, settings, arrays, {"cited": cited, "negated": negated}, bands)
