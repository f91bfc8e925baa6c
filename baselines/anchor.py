"""Anchor (Ribeiro, Singh and Guestrin 2018), through the search of the `anchor-exp` package.

The samples follow the package's two distributions, but are drawn here: its own samplers take
neither missing cells nor a table with texts, and keep nothing of a search that is cut short.

It finds conditions under which the base model's prediction rarely changes. The search stops at the
first anchor that reaches the precision (C.4). That is 0.95. The beam is 1, which is our reading of
C.4; the package uses 4 for tables. `delta` and `tolerance` are its `delta` and `tau`.

A table's sample is a training row in which each cell that fails the candidate is replaced by a
training value that passes. In a text, each word outside the candidate becomes `UNK` half the time;
our choice is that it does so in all its places at once. `stated` is the share of such samples on
which the model keeps its prediction. It is not a precision on real rows.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from selor.data.rows import Rows
from selor.errors import InputError, import_extra

from .conditions import conjunction
from .interface import BELOW_PRECISION, OK, OUT_OF_BUDGET, Reason, require_positive
from .neighbourhood import Model, Neighbourhood, PostHoc

_STAND_IN = "UNK"
_COVERAGE_SAMPLES = 1000


@dataclass(frozen=True)
class AnchorSettings:
    precision: float = 0.95  # C.4
    beam: int = 1  # C.4 extends one anchor at a time
    delta: float = 0.1  # the chance that a bound on a precision fails; the package's default
    tolerance: float = 0.15  # the package's tau: candidates this close count as equally good
    budget: int = 50_000  # altered rows that the model may see for one explanation
    batch_size: int = 100  # rows in one call of the model

    def __post_init__(self) -> None:
        require_positive(self, "beam", "budget", "batch_size")
        for name in ("precision", "delta", "tolerance"):
            if not 0 < (value := getattr(self, name)) < 1:
                raise InputError(f"Anchor's {name} is {value}. Make it above 0 and below 1.")


class _OutOfBudgetError(Exception):
    pass


class _BatchSize(int):
    """The package reserves 10,000 times its batch size in rows, and as many again when it needs.

    That is 400 MB for a text of 400 words. This number's products stop at ten batches.
    """

    def __mul__(self, batches: int) -> int:
        return int(self) * min(batches, 10)


class _Sampler:
    """Draws rows that satisfy a candidate, a set of atom numbers, and keeps each one's score."""

    def __init__(
        self,
        model: Model,
        around: Neighbourhood,
        prediction: int,
        budget: int,
        rng: np.random.Generator,
    ) -> None:
        self.model, self.around, self.prediction, self.rng = model, around, prediction, rng
        self.left = budget
        tests = [(i, atom) for i, atoms in enumerate(around.cell_atoms) for atom in atoms]
        self.atoms = [atom for _, atom in tests] + around.words
        self.columns = [column for column, _ in tests]  # the column of each atom on a cell
        self.truth = [atom.holds(around.donors[atom.column]) for _, atom in tests]
        self.scores: dict[tuple[int, ...], np.ndarray] = defaultdict(lambda: np.zeros(2))

    def _draw(self, candidate: Sequence[int], count: int) -> tuple[np.ndarray, np.ndarray]:
        """Draw training rows, and swap each cell that fails the candidate for one that passes.

        Each word outside the candidate is kept half the time.
        """
        around, cells = self.around, len(self.columns)
        drawn = self.rng.integers(around.row_index, size=(count, 1))
        donors = np.tile(drawn, len(around.columns))
        kept = self.rng.random((count, len(around.words))) < 0.5
        allowed: dict[int, np.ndarray] = {}
        for atom in candidate:
            if atom < cells:
                column = self.columns[atom]
                allowed[column] = allowed.get(column, True) & self.truth[atom]
            else:
                kept[:, atom - cells] = True
        for column, passes in allowed.items():
            fails = ~passes[donors[:, column]]
            donors[fails, column] = self.rng.choice(np.flatnonzero(passes), fails.sum())
        return donors, kept

    def __call__(
        self, candidate: Sequence[int], count: int, compute_labels: bool = True
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return no examples, the atoms true of each drawn row, and whether the model agrees."""
        donors, kept = self._draw(candidate, count)
        cells = [truth[donors[:, i]] for i, truth in zip(self.columns, self.truth, strict=True)]
        agrees = np.zeros(0, bool)
        if compute_labels:
            if count > self.left:
                raise _OutOfBudgetError
            self.left -= count
            probabilities = self.model(self.around.copies(donors, kept, _STAND_IN))
            agrees = np.argmax(probabilities, axis=1) == self.prediction
            self.scores[tuple(candidate)] += (agrees.sum(), count)
        return np.zeros((count, 0), bool), np.column_stack([*cells, kept]), agrees


class Anchor(PostHoc):
    def __init__(
        self,
        model: Model,
        training_rows: Rows,
        settings: AnchorSettings,
        seed: int,
        checkpoints: Path | None = None,
    ) -> None:
        super().__init__(model, training_rows, seed, checkpoints)
        self.settings = settings
        self._search = import_extra("anchor.anchor_base", "explainers").AnchorBaseBeam

    def _explain_row(
        self, around: Neighbourhood, prediction: int, rng: np.random.Generator
    ) -> Reason:
        sampler = _Sampler(self.model, around, prediction, self.settings.budget, rng)
        try:
            atoms, precision = self._find(sampler)
            status = OK if precision >= self.settings.precision else BELOW_PRECISION
        except _OutOfBudgetError:
            (atoms, precision), status = self._best_so_far(sampler), OUT_OF_BUDGET
        return Reason(conjunction(sampler.atoms[i] for i in atoms), prediction, status, precision)

    def _find(self, sampler: _Sampler) -> tuple[Sequence[int], float]:
        settings = self.settings
        first_batch = min(settings.batch_size, settings.budget)
        if not sampler.atoms:
            return [], float(sampler([], first_batch)[2].mean())
        # The package draws from NumPy's global state, for examples that are not used here.
        state = np.random.get_state()  # noqa: NPY002
        try:
            anchor = self._search.anchor_beam(
                sampler,
                desired_confidence=settings.precision,
                delta=settings.delta,
                epsilon=settings.tolerance,
                beam_size=settings.beam,
                batch_size=_BatchSize(settings.batch_size),
                min_samples_start=first_batch,
                coverage_samples=_COVERAGE_SAMPLES,
                stop_on_first=True,
            )
        finally:
            np.random.set_state(state)  # noqa: NPY002
        precisions = anchor["precision"] or [anchor["all_precision"]]
        return anchor["feature"], float(precisions[-1])

    def _best_so_far(self, sampler: _Sampler) -> tuple[Sequence[int], float]:
        """Return the candidate with the highest lower bound on its precision, and its precision."""

        def lower_bound(candidate: tuple[int, ...]) -> float:
            agreed, count = sampler.scores[candidate]
            return self._search.dlow_bernoulli(agreed / count, -np.log(self.settings.delta) / count)

        best = max(sampler.scores, key=lower_bound)
        agreed, count = sampler.scores[best]
        return best, float(agreed / count)
