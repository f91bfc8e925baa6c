"""What the first use costs. Every other comparison warms up first."""

import os
import tempfile
from collections.abc import Iterator
from statistics import median

from benchmarks.data import load
from benchmarks.speed.measuring import duration, in_fresh_process, seconds


def _first_use(cache: str) -> float:
    os.environ["NUMBA_CACHE_DIR"] = cache  # before Numba is imported
    from selor import SelorClassifier

    few = load("adult").spread(300)
    return seconds(lambda: SelorClassifier().fit(few.X, few.y).explain(few.X).to_frame())


def compilation(repeats: int) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as cache:
        cold, *warm = (in_fresh_process(_first_use, cache)[0] for _ in range(1 + repeats))
    yield f"fit and explain 300 rows in a new process, compiling: {duration(cold)} (one run)"
    yield f"the same with the kernels cached: {duration(median(warm))}"
