"""Split work among cores. Kernels and NumPy release the GIL, so threads are enough."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import TypeVar

import joblib
import numpy as np
from threadpoolctl import ThreadpoolController

Result = TypeVar("Result")

_MAX_THREADS = 8  # each thread of the search has a memo of its own


@cache
def _pools() -> ThreadpoolController:
    """Return OpenMP's thread pools, or BLAS's if none is loaded. This takes milliseconds."""
    pools = ThreadpoolController()
    return pools.select(user_api="openmp") or pools


def thread_count() -> int:
    """Return the number of usable cores, within the limits of OMP_NUM_THREADS and threadpoolctl."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    cores = int(limit) if limit.isdigit() else joblib.cpu_count()
    if cores <= 1:
        return 1
    return min(cores, _MAX_THREADS, *(pool.num_threads for pool in _pools().lib_controllers))


def map_slices(work: Callable[[slice], Result], size: int, least: int) -> list[Result]:
    """Run `work` on slices of `range(size)`, one per thread, each of at least `least` items."""
    n_threads = min(thread_count(), size // least) if size >= 2 * least else 1
    if n_threads == 1:
        return [work(slice(0, size))]
    edges = [size * i // n_threads for i in range(n_threads + 1)]
    with ThreadPoolExecutor(n_threads) as pool:
        return list(pool.map(work, (slice(*ends) for ends in pairwise(edges))))


def in_parts(work: Callable[[slice], np.ndarray], size: int, least: int) -> np.ndarray:
    """Return `work(slice(0, size))`, computed by `map_slices` and concatenated."""
    results = map_slices(work, size, least)
    return results[0] if len(results) == 1 else np.concatenate(results)
