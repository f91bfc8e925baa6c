"""Give a job its threads and its GPU."""

import logging
import os
import platform
from functools import cache
from itertools import count
from pathlib import Path

import torch
from filelock import BaseFileLock, FileLock, Timeout

from selor.neural.training import Execution
from workflow.lib.runtime.job import Job
from workflow.lib.runtime.provenance import processor

log = logging.getLogger(__name__)

_held: list[BaseFileLock] = []  # until the process ends, however it ends


def claim_gpu(gpus: int, folder: Path) -> int:
    """A GPU that no other job holds, or else the next in turn. Snakemake only counts them."""
    folder.mkdir(parents=True, exist_ok=True)
    for slot in count():
        lock = FileLock(folder / f"{platform.node()}-{slot}.lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            continue
        _held.append(lock)
        break
    return slot % gpus


@cache
def device_of(job: Job) -> torch.device:
    torch.set_num_threads(job.threads)
    if job.config["device"] == "cpu" or not job.gpu:
        return torch.device("cpu")
    if not torch.cuda.is_available():
        log.warning("A GPU was asked for, but torch finds none. This job runs on the CPU.")
        return torch.device("cpu")
    # Slurm shows a job its own GPUs alone.
    mine = "SLURM_JOB_ID" in os.environ and torch.cuda.device_count() == 1
    number = 0 if mine else claim_gpu(torch.cuda.device_count(), Path(".snakemake", "gpus"))
    torch.cuda.set_device(number)
    log.info("Running on cuda:%d, %s", number, torch.cuda.get_device_name())
    return torch.device("cuda", number)


def execution_of(job: Job) -> Execution:
    return Execution(job.seed, device_of(job), job.checkpoints)


def device_name(job: Job) -> str:
    device = device_of(job)
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return f"{processor()}, {torch.get_num_threads()} thread(s)"
