"""Price the jobs that are left, by the model of model.py and by the jobs that have finished.

- like jobs that finished. The logs have the same stage on the same data and backbone. Its time is
  scaled by the epochs and sizes.
- its sizes and other finished jobs. The arithmetic of its rows, epochs and weights, corrected by
  all finished jobs on that kind of hardware.
- its sizes and this processor's speed. The same arithmetic, with a short test of this processor.
- its sizes and the authors' A100 times. No job has finished on a GPU, so the rates are those that
  the authors' times imply. Nobody has checked them with this code.
"""

import time
from contextlib import suppress
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from workflow.lib.costs.model import GPU, PROCESSOR, Settings, Work, exhibit_seconds
from workflow.lib.costs.sizes import Data, Network
from workflow.lib.dag.origins import read_description
from workflow.lib.dag.plan import Plan

_EXHIBITS = "tables, figures, report"
_START_SECONDS = {True: 0.6, False: 5.0}  # of a job, by whether it is forked from the server
_ENOUGH_SECONDS = 30  # of finished work, to tell this machine's speed by
_REFERENCE_PROBE = 0.010  # seconds that `_probe` takes on the core that the model describes
_MODEL, _AUTHORS = "its sizes and this processor's speed", "its sizes and the authors' A100 times"


class Pricer:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._data = cache(lambda dataset: Data.of(dataset, plan.config))

    def work(self, rule: str, wildcards: Settings, settings: Settings, gpu: bool) -> Work:
        config = self.plan.variants.get(wildcards.get("variant", ""), self.plan.config)
        name, cap = wildcards.get("backbone"), wildcards.get("rows", "all")
        if "noise_columns" in settings:  # a synthetic table
            name = config["experiments"]["validity"]["backbone"]
            data = Data(0.7 * settings["rows"], 0.2 * settings["rows"], 0)
        else:
            data = self._data(wildcards["dataset"]) if "dataset" in wildcards else Data(1, 1, 1)
            data = data.capped(None if cap == "all" else int(cap))
        backbone = config["backbones"].get(name, {})
        network = Network.of(backbone, data, tuning=rule == "fine_tune_encoder")
        rows = min(data.train, backbone.get("learning_rows") or data.train)
        length = int(wildcards.get("length") or config["max_length"])
        return Work(data, network, rows, GPU if gpu else PROCESSOR, length, config["estimator"])

    def line(self, rule: str, wildcards: Settings, settings: Settings, gpu: Any) -> Settings:
        """Return a job's modelled seconds and bytes, with the keys by which jobs are alike."""
        keys = {key: wildcards.get(key, "") for key in ("dataset", "backbone", "method", "batch")}
        if not wildcards:
            return keys | {
                "stage": _EXHIBITS,
                "gpu": False,
                "model": exhibit_seconds(settings),
                "bytes": 5e5,
            }
        if rule.startswith("answer_marked"):
            shortest = self.plan.config["experiments"]["rationales"]["shortest"]
            settings = settings | {
                "rows": min(filter(None, [settings["rows"], shortest]), default=None)
            }
        work = self.work(rule, wildcards, settings, bool(gpu))
        amounts = {
            "model": work.seconds(rule, wildcards, settings),
            "bytes": work.bytes(rule, wildcards, settings),
        }
        return keys | {"stage": rule, "gpu": bool(gpu)} | amounts

    def finished(self, log: str) -> Settings | None:
        """Return the `line` of the job that wrote this log, with its seconds, if it finished."""
        with suppress(OSError, KeyError, ValueError):
            first, *between, last = Path(log).read_text(encoding="utf-8").splitlines()
            if (
                (job := read_description(log))
                and last.endswith(" done")
                and "resuming" not in str(between)
            ):
                start, end = (datetime.fromisoformat(line[:23]) for line in (first, last))
                seconds = (end - start).total_seconds() * (1 if job["gpu"] else job["threads"])
                line = self.line(job["rule"], job["wildcards"], job["settings"], job["gpu"])
                return line | {"seconds": seconds}
        return None


def _probe() -> float:
    """Return the seconds of some Python and some arithmetic on one core, as a geometric mean."""
    matrix, times = np.ones((600, 600), np.float32), []
    with threadpool_limits(1):
        for task in (lambda: matrix @ matrix, lambda: sum(n * n for n in range(400_000))):
            laps = [time.process_time()]
            for _ in range(5):
                task()
                laps.append(time.process_time())
            times.append(np.diff(laps).min())
    return float(np.sqrt(np.prod(times)))


def priced(left: pd.DataFrame, done: pd.DataFrame, slowness: float) -> pd.DataFrame:
    """Add each job's `seconds`, and what they rest on. Finished jobs correct the model.

    Like jobs do so best. Failing those, all that ran on such hardware do, or else `slowness`.
    """
    keys = ["stage", "dataset", "backbone", "method", "batch", "gpu"]
    left = left.assign(factor=np.where(left["gpu"], 1, slowness))
    left["basis"] = np.where(left["gpu"], _AUTHORS, _MODEL)
    for gpu, jobs in done.groupby("gpu") if len(done) else ():
        if jobs["model"].sum() >= _ENOUGH_SECONDS:
            factor = jobs["seconds"].sum() / jobs["model"].sum()
            left.loc[left["gpu"] == gpu, ["factor", "basis"]] = (
                factor,
                "its sizes and other finished jobs",
            )
    for like, jobs in done.groupby(keys) if len(done) else ():
        factor = jobs["seconds"].sum() / jobs["model"].sum()
        left.loc[(left[keys] == like).all(axis=1), ["factor", "basis"]] = (
            factor,
            "like jobs that finished",
        )
    return left.assign(seconds=left["model"] * left["factor"])


def _hours(seconds: float) -> str:
    hours = seconds / 3600
    return (
        f"{hours:,.0f}"
        if hours >= 10 or not hours
        else f"{hours:.2g}"
        if hours >= 0.001
        else "<0.001"
    )


def _gigabytes(size: float) -> str:
    return (
        f"{size / 1e9:,.0f}" if size >= 1e10 else f"{size / 1e9:.2g}" if size >= 1e6 else "<0.001"
    )


def print_estimate(plan: Plan, jobs: list[Any], needed: set[Any], forks: bool) -> None:
    """Print what is left, by stage. `jobs` are Snakemake's, and the `needed` ones must run."""
    pricer, jobs = Pricer(plan), [job for job in jobs if job.log]
    left = pd.DataFrame(
        pricer.line(
            job.rule.name,
            job.wildcards_dict,
            job.params.get("settings", {}),
            job.resources.get("gpu"),
        )
        for job in jobs
        if job in needed
    )
    if left.empty:
        print("Nothing is left to run.")
        return
    done = pd.DataFrame(filter(None, (pricer.finished(job.log[0]) for job in jobs)))
    slowness = _probe() / _REFERENCE_PROBE
    left = priced(left, done, slowness)
    left["seconds"] += _START_SECONDS[forks] * slowness

    def cells(stage: str, lines: pd.DataFrame, basis: str) -> Settings:
        on_gpu = lines["seconds"] * lines["gpu"]
        times = {
            "GPU hours": _hours(on_gpu.sum()),
            "CPU hours": _hours((lines["seconds"] - on_gpu).sum()),
        }
        return {
            "Stage": stage,
            "Jobs": f"{len(lines):,}",
            **times,
            "Disk (GB)": _gigabytes(lines["bytes"].sum()),
            "Rests on": basis,
        }

    stages = sorted(left.groupby("stage"), key=lambda pair: -pair[1]["seconds"].sum())
    rows = [cells(str(stage), lines, "; ".join(lines["basis"].unique())) for stage, lines in stages]
    table = pd.DataFrame([*rows, cells("total", left, "")])
    sides = ["left", *["right"] * 4, "left"]
    print(table.to_markdown(index=False, tablefmt="simple", disable_numparse=True, colalign=sides))
    print("\nAllow for a factor of two. Downloads and waiting in a queue are not counted.")
    if left["gpu"].any():
        print(
            "Until a job has finished on your GPU, its hours are unchecked, and may be further off."
        )
    else:
        print("No job asks for a GPU. To price the run with one, add --config device=cuda.")
