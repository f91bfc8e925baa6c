"""Processor time, peak memory, and how a figure is printed beside its target."""

import gc
import multiprocessing
import os
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median
from typing import Any, TypeVar

Result = TypeVar("Result")

_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS")


def limit_threads(count: int) -> None:
    """Limit the threads of libraries that are not yet imported, and of fresh processes."""
    os.environ.update(dict.fromkeys(_THREAD_LIMITS, str(count)))


def seconds(work: Callable[..., object], *arguments: Any) -> float:
    """Time a call in processor time, which other programs disturb less than wall time."""
    gc.collect()
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def medians(repeats: int, *works: Callable[[], object]) -> list[float]:
    """Return each function's median time. They take turns, so a change in load affects all."""
    runs = [[seconds(work) for work in works] for _ in range(repeats)]
    return [median(times) for times in zip(*runs, strict=True)]


def _with_peak(work: Callable[..., Result], *arguments: Any) -> tuple[Result, float]:
    result = work(*arguments)
    if sys.platform == "linux":  # where ru_maxrss starts from the parent's size
        status = Path("/proc/self/status").read_text()
        return result, int(status.split("VmHWM:")[1].split()[0]) * 1024
    return result, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def in_fresh_process(work: Callable[..., Result], *arguments: Any) -> tuple[Result, float]:
    """Return the result of a call in a new process, and that process's peak resident bytes."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_with_peak, work, *arguments).result()


def duration(taken: float) -> str:
    scale, unit = next((s, u) for s, u in ((1, "s"), (1e3, "ms"), (1e6, "µs")) if taken * s >= 1)
    return f"{_rounded(taken * scale)} {unit}"


def _rounded(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def at_least(figure: float, target: float, unit: str = "x") -> str:
    return _judged(figure, unit, f"at least {target:,}", figure >= target)


def at_most(figure: float, target: float, unit: str = "x") -> str:
    return _judged(figure, unit, f"at most {target:,}", figure <= target)


def memory(peak: float, gigabytes: float) -> str:
    return f"peak memory {at_most(peak / 1e9, gigabytes, ' GB')}"


def _judged(figure: float, unit: str, target: str, met: bool) -> str:
    return f"{_rounded(figure)}{unit} (target {target}{unit}: {'met' if met else 'MISSED'})"
