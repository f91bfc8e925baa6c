"""Give a job its threads and its GPU."""

import logging
import os
import platform
import shutil
from contextlib import suppress
from functools import cache
from itertools import count
from pathlib import Path

import torch
from filelock import BaseFileLock, FileLock, Timeout

from selor.backbones.networks.runtime import gpu_fault, has_gpu
from selor.backbones.networks.training import Execution
from selor.errors import InputError
from workflow.lib.runtime.job import Job
from workflow.lib.runtime.provenance import processor

log = logging.getLogger(__name__)

_LOCKS = Path(".snakemake", "gpus")
_acquired_locks: list[BaseFileLock] = []  # until the process ends, however it ends


def claim_gpu(gpus: int, folder: Path) -> int:
    """Lock a free GPU, or else share the next in turn. Snakemake counts GPUs but assigns none."""
    folder.mkdir(parents=True, exist_ok=True)
    for slot in count():
        lock = FileLock(folder / f"{platform.node()}-{slot}.lock", fallback_to_soft=False)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            continue
        except OSError:  # the file system has no locks, so jobs can only spread by chance
            return os.getpid() % gpus
        _acquired_locks.append(lock)
        break
    return slot % gpus


def _fall_back(job: Job, fault: str) -> torch.device:
    """Use the CPU, unless a GPU was required. A cluster job would block its GPU for a day."""
    if job.config["device"] != "auto" or os.environ.get("SELOR_ON_CLUSTER"):
        raise InputError(
            f"This job was given a GPU that torch cannot use. {fault} To run without GPUs, set "
            "device=cpu."
        )
    _LOCKS.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):  # the run's first job gives the notice
        (_LOCKS / f"{os.environ.get('SELOR_SNAKEMAKE_PID')}.notice").touch(exist_ok=False)
        log.warning(f"Running on the CPU, as the GPU cannot be used. {fault}")
    return torch.device("cpu")


@cache
def device_of(job: Job) -> torch.device:
    torch.set_num_threads(job.threads)
    if job.config["device"] == "cpu" or not job.gpu:
        return torch.device("cpu")
    # A node's GPU is real if its driver's tools are installed, even where they fail.
    granted = os.environ.get("SELOR_ON_CLUSTER") and os.environ.get("CUDA_VISIBLE_DEVICES")
    if not (has_gpu() or (granted and shutil.which("nvidia-smi"))):
        log.warning("A GPU was asked for, but torch finds none. This job runs on the CPU.")
        return torch.device("cpu")
    gpus = max(1, torch.cuda.device_count())  # torch counts none if the driver is too old
    assigned = "SLURM_JOB_ID" in os.environ and gpus == 1  # Slurm hides other jobs' GPUs
    device = torch.device("cuda", 0 if assigned else claim_gpu(gpus, _LOCKS))
    if fault := gpu_fault(device):
        return _fall_back(job, fault)
    torch.cuda.set_device(device)
    log.info("Running on %s, %s", device, torch.cuda.get_device_name())
    return device


def execution_of(job: Job) -> Execution:
    return Execution(job.seed, device_of(job), job.checkpoints, tf32=job.config["tf32"])


def device_name(job: Job) -> str:
    device = device_of(job)
    if device.type == "cuda":
        return torch.cuda.get_device_name(device) + ", TF32" * job.config["tf32"]
    return f"{processor()}, {torch.get_num_threads()} thread(s)"
