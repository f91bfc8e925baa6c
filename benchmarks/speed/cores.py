"""What more cores gain. This is wall time, so the machine must be idle."""

import time
from collections.abc import Callable, Iterator
from statistics import median

import joblib
from threadpoolctl import threadpool_limits

import selor
from benchmarks.data import load
from benchmarks.speed.measuring import at_least, duration, in_fresh_process, limit_threads
from benchmarks.speed.scaling import made_up

_ROWS = 100_000
_MADE_UP = f"{_ROWS:,} rows"


def _wall_seconds(work: Callable[[], object], threads: int) -> float:
    with threadpool_limits(threads):
        start = time.perf_counter()
        work()
        return time.perf_counter() - start


def _on_one_and_all(name: str, cores: int, repeats: int) -> dict[str, list[float]]:
    train, test = [made_up(_ROWS)[0]] * 2 if name == _MADE_UP else load(name).split(0)
    model = selor.SelorClassifier().fit(train.X, train.y)
    model.explain(train.X[:100])
    works = {
        "fit": lambda: selor.SelorClassifier().fit(train.X, train.y),
        "explain": lambda: model.explain(test.X).to_frame(),
    }
    timings = {}
    for verb, work in works.items():
        runs = [[_wall_seconds(work, threads) for threads in (1, cores)] for _ in range(repeats)]
        timings[verb] = [median(column) for column in zip(*runs, strict=True)]
    return timings


def gains(repeats: int) -> Iterator[str]:
    cores = joblib.cpu_count()
    limit_threads(cores)
    try:
        for name in (_MADE_UP, "adult", "yelp"):
            timings, _ = in_fresh_process(_on_one_and_all, name, cores, repeats)
            for verb, (one, many) in timings.items():
                yield (
                    f"{verb} {name}: {duration(one)} on one core, "
                    f"{duration(many)} on {cores}: "
                    + (at_least(one / many, 1.5) if name == _MADE_UP else f"{one / many:.2f}x")
                )
    finally:
        limit_threads(1)
