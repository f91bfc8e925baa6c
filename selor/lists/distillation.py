"""The rows that a list learns from, each with what the backbone says of it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from selor.data.holding_out import cases_of, hold_out
from selor.data.rows import Rows
from selor.errors import InputError
from selor.lists.loss import Loss, outcomes
from selor.logic.task import Classification, Task

Predict = Callable[[Rows], np.ndarray]  # (rows, width): probabilities, or the standardised value

_MOST_REAL = 100_000
_ENOUGH = 12_000  # rows; fewer are made up to this many
_MADE_UP_A_ROW = 8
_SWAPPED = 1 / 3  # of a made-up row's cells
_HELD_OUT = 5  # one row in so many


@dataclass(frozen=True)
class DistillationSet:
    """Real rows in random order and then, on small data, rows made by swapping their cells."""

    rows: Rows
    loss: Loss
    stats: np.ndarray  # (rows, stats), as `Loss.stats` has them
    origins: np.ndarray  # (rows,) the real row that each one is, or was made from
    held: np.ndarray  # (real rows,) whether each is kept from the search that chooses the size

    @classmethod
    def of(
        cls,
        rows: Rows,
        targets: np.ndarray,
        task: Task,
        backbone: Predict,
        rng: np.random.Generator,
    ) -> Self:
        taken = rng.permutation(len(rows))[:_MOST_REAL]
        rows, real = rows.take(taken), len(taken)
        more = min(_MADE_UP_A_ROW * real, max(0, _ENOUGH - real)) if len(rows.cells) > 1 else 0
        origins = np.append(np.arange(real), np.arange(more) % real)
        donors = np.append(np.arange(real), rng.integers(real, size=more))
        swapped = {name: rng.random(len(origins)) < _SWAPPED for name in rows.cells}
        shown = rows.mixed({name: np.where(own, donors, origins) for name, own in swapped.items()})
        said = backbone(shown)
        if said.shape != (len(shown), task.width) or not np.isfinite(said).all():
            raise InputError(
                f"The backbone must predict {task.width} finite number(s) for each row, but did "
                "not. Check the rows for extreme values, or use backbone='auto'."
            )
        soft = outcomes(task, said) * real / len(shown)
        true = outcomes(task, targets[taken])
        if isinstance(task, Classification) and task.weights:
            # The backbone's shares are weighted already, but not yet the row as a whole.
            soft, true = (
                soft / (said @ np.reciprocal(task.weights))[:, None],
                task.weighed(true),
            )
        loss = Loss.of(task, true)
        cases = cases_of(rows.frame, targets[taken], rows.groups)
        held = hold_out(task.groups(targets[taken]), cases, _HELD_OUT, rng)
        return cls(shown, loss, loss.stats(soft, true), origins, held)

    def without_held_rows(self) -> np.ndarray:
        """`stats`, in which the held-out rows and those made from them count for nothing."""
        return self.stats * ~self.held[self.origins, None]
