"""Sharing work among cores. Kernels and NumPy release the GIL, so threads will do."""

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

_MOST_THREADS = 8  # each thread of the search has a memo of its own


@cache
def _pools() -> ThreadpoolController:
    """OpenMP's pools or, if none is loaded, those of BLAS. Finding them takes milliseconds."""
    pools = ThreadpoolController()
    return pools.select(user_api="openmp") or pools


def thread_count() -> int:
    """The usable cores, within the limits of OMP_NUM_THREADS and of threadpoolctl."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    cores = int(limit) if limit.isdigit() else joblib.cpu_count()
    if cores <= 1:
        return 1
    return min(cores, _MOST_THREADS, *(pool.num_threads for pool in _pools().lib_controllers))


def each_part(work: Callable[[slice], Result], size: int, least: int) -> list[Result]:
    """`work` on the parts of `slice(0, size)`, one a thread. No part has under `least` items."""
    parts = min(thread_count(), size // least) if size >= 2 * least else 1
    if parts == 1:
        return [work(slice(0, size))]
    edges = [size * part // parts for part in range(parts + 1)]
    with ThreadPoolExecutor(parts) as pool:
        return list(pool.map(work, (slice(*ends) for ends in pairwise(edges))))


def in_parts(work: Callable[[slice], np.ndarray], size: int, least: int) -> np.ndarray:
    """`work(slice(0, size))`, joined from `each_part`."""
    parts = each_part(work, size, least)
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
