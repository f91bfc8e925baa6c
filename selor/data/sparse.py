"""Sparse matrices, row by row."""

from typing import Any

import numpy as np
from scipy import sparse


def count_cells(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    """How often each (row, column) occurs."""
    return sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape=shape)


def with_short_indices(matrix: Any) -> Any:
    """A CSR matrix with the 32-bit indices that scikit-learn's trees and solvers insist on."""
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)
    return matrix
