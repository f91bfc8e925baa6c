"""What the first use costs. Every other comparison warms up first."""

import os
import tempfile
import time
from collections.abc import Iterator
from statistics import median

import numpy as np
import pandas as pd

from benchmarks.data import load
from benchmarks.speed.measuring import at_most, duration, in_fresh_process


def _first_use(cache: str, X: pd.DataFrame, y: np.ndarray) -> float:
    """The time of the whole process, with its imports, as a user waits for those too."""
    os.environ["NUMBA_CACHE_DIR"] = cache  # before Numba is imported
    from selor import SelorClassifier

    SelorClassifier().fit(X, y).explain(X).to_frame()
    return time.process_time()


def compilation(repeats: int) -> Iterator[str]:
    few = load("adult").spread(300)
    with tempfile.TemporaryDirectory() as cache:
        runs = (in_fresh_process(_first_use, cache, few.X, few.y)[0] for _ in range(1 + repeats))
        cold, *warm = runs
    yield f"a process that fits and explains 300 rows, kernels cached: {duration(median(warm))}"
    yield f"the first, which compiles them: {duration(cold)}, {at_most(cold / median(warm), 4)}"
