"""Helpers for ragged arrays and sparse matrices."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, Self

import numpy as np
from scipy import sparse


def offsets_of(lengths: np.ndarray | Sequence[int]) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64)


@dataclass(frozen=True)
class Ragged:
    """Rows of unequal length in flat arrays. Row `i` is `ids[offsets[i] : offsets[i + 1]]`."""

    ids: np.ndarray
    offsets: np.ndarray

    @classmethod
    def from_lists(cls, rows: Sequence[Sequence[int]]) -> Self:
        ids = np.fromiter(chain.from_iterable(rows), np.int32)
        return cls(ids, offsets_of([len(row) for row in rows]))

    @classmethod
    def empty(cls, rows: int) -> Self:
        return cls(np.zeros(0, np.int32), np.zeros(rows + 1, np.int64))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    @property
    def rows(self) -> np.ndarray:
        """The row of each id."""
        return np.repeat(np.arange(len(self)), self.lengths)

    def locate(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the positions in `ids` of some rows' ids, and the offsets of that selection."""
        lengths = self.offsets[rows + 1] - self.offsets[rows]
        offsets = offsets_of(lengths)
        shifts = np.repeat(self.offsets[rows] - offsets[:-1], lengths)
        return np.arange(offsets[-1]) + shifts, offsets

    def take(self, rows: np.ndarray) -> Self:
        positions, offsets = self.locate(rows)
        return type(self)(self.ids[positions], offsets)

    def between(self, first: int, end: int) -> Self:
        """Return the rows from `first` up to `end`, without copying their ids."""
        offsets = self.offsets[first : end + 1]
        return type(self)(self.ids[offsets[0] : offsets[-1]], offsets - offsets[0])

    def renumber(self, new_ids: np.ndarray) -> Self:
        """Replace each id `i` by `new_ids[i]`, or drop it where that is negative."""
        ids = new_ids[self.ids].astype(np.int32)
        return type(self)(ids[ids >= 0], offsets_of(ids >= 0)[self.offsets])


def count_cells(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    """Count how often each (row, column) pair occurs."""
    return sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape=shape)


def with_short_indices(matrix: Any) -> Any:
    """Give a CSR matrix the 32-bit indices that scikit-learn's trees and solvers require."""
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)
    return matrix
