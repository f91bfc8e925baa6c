"""The training rows and their atoms, with which the fit of every model starts."""

import logging
import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import regex

from selor.base.priors import penalties_of
from selor.data.rows import Rows
from selor.rules.atom import Atom
from selor.rules.connectives import Connective
from selor.rules.counts import TrainingCounts
from selor.rules.pool import Pool
from selor.rules.task import Task

log = logging.getLogger(__name__)

_UNSPACED = regex.compile(  # runs that are longer than most words
    "|".join(rf"(?P<{name}>\p{{{name}}}{{12}})" for name in ("Thai", "Lao", "Khmer", "Myanmar"))
)
_SAMPLE_CELLS = 500
_UNSPACED_SHARE = 0.1  # a warning needs more than this share of a column's cells
_FEW_CATEGORIES = 100


@dataclass(frozen=True)
class TrainingSet:
    """What `fit` was given, checked and read. `RuleEstimator._start_fit` makes it."""

    rows: Rows  # the rows to learn from, without the excluded columns and words
    uncut_rows: Rows  # the same with their whole texts, of which a rule must be true
    targets: np.ndarray  # as the task encodes them, with extreme amounts clipped to the usual range
    weights: np.ndarray  # all above 0
    # A rule's counts include the rows of weight 0, and use the targets without clipping.
    all_rows: Rows
    all_targets: np.ndarray
    task: Task
    pool: Pool
    connective: Connective
    atom_penalties: Mapping[Any, float] | None
    hidden_words: tuple[str, ...]
    columns: tuple[str, ...]  # all of X's, in their order
    seed: int
    excluded: tuple[Atom, ...] = ()
    multiplicities: np.ndarray | None = None  # how many rows each of `all_rows` stands for

    @cached_property
    def penalties(self) -> np.ndarray | None:
        """The user's penalty for citing each atom of the pool."""
        return penalties_of(
            self.pool, self.atom_penalties, self.columns, "atom_penalties", self.rows
        )

    def counts(self) -> TrainingCounts:
        rows, targets = self.all_rows, self.all_targets
        return TrainingCounts.of(rows, targets, self.task, self.pool, self.connective)


def warn_of_unspaced_scripts(rows: Rows) -> None:
    """Warn of columns in a script that puts no spaces between its words."""
    for name in rows.schema.columns("text", "category"):
        cells = rows.frame[name].dropna()
        # Without spaces, a text looks like a category, so varied categories are checked too.
        repeated = cells.nunique() <= min(_FEW_CATEGORIES, len(cells) / 2)
        if repeated and rows.schema.kinds[name] == "category":
            continue
        sample = cells.iloc[:: max(1, len(cells) // _SAMPLE_CELLS)].tolist()
        scripts = [match.lastgroup for cell in sample if (match := _UNSPACED.search(str(cell)))]
        if len(scripts) > _UNSPACED_SHARE * len(sample):
            log.warning(
                "Column %r is in the %s script, which SELOR cannot split into words: it reads all "
                "between two spaces as one word. Put spaces between the words with a segmenter.",
                name,
                scripts[0],
            )


def automatic_support(rows: int, n_outputs: int, rare: bool | np.bool_ = False) -> int:
    """Return the default `min_support`. `rare` atoms (words, high-cardinality values) lower it."""
    support = math.sqrt(rows / max(2, n_outputs)) / (12 if rare else 2)
    return min(rows, int(np.clip(support, 3, 50)))
