"""Utilities for running torch: devices, seeds, weight files and progress messages."""

import json
import logging
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from selor.backbones.gpus import visible_gpus
from selor.errors import InputError
from selor.io.files import PathLike, SavedFiles, atomic_file

log = logging.getLogger(__name__)

_BUILDS = "https://pytorch.org/get-started/locally/"
EVERY_SECONDS = 60


def has_gpu() -> bool:
    """Return whether this process can see a real GPU, even one that torch cannot use."""
    return torch.cuda.is_available() or bool(visible_gpus(count_broken=True))


def gpu_fault(device: torch.device) -> str | None:
    """Try an operation on a GPU. If it fails, give the cause and the fix, as sentences."""
    try:
        square = torch.ones(2, 2, device=device)
        (square @ square).sum().item()
    except Exception as error:  # torch has no common class for these
        reason = str(error).strip().partition("\n")[0]
    else:
        return None
    build = f"torch {torch.__version__}"
    if re.search("driver.*(too old|insufficient)", reason):
        return (
            f"The NVIDIA driver is too old for {build}, which is built for CUDA "
            f"{torch.version.cuda}. Update the driver, or install a build of torch for the CUDA "
            f"version that nvidia-smi shows ({_BUILDS})."
        )
    if re.search("no kernel image|ARCH_MISMATCH", reason):
        major, minor = torch.cuda.get_device_capability(device)
        return (
            f"The {torch.cuda.get_device_name(device)} has compute capability {major}.{minor}, but "
            f"{build} is built for {', '.join(torch.cuda.get_arch_list())} only. Install a build "
            f"that includes it: an older GPU needs one for an older CUDA ({_BUILDS})."
        )
    if "not compiled with CUDA" in reason:
        return f"This is a CPU-only build of {build}. Install a build for CUDA ({_BUILDS})."
    return (
        f"The first operation on {device} failed: {reason.rstrip('.')}. Check with nvidia-smi that "
        "this GPU exists, works and has free memory."
    )


@cache
def _say_once(notice: str) -> None:
    log.warning(notice)


def choose_device(name: str) -> torch.device:
    """Return a device that works. "auto" is the GPU if there is one that torch can use."""
    if name == "auto":
        if has_gpu():
            if not (fault := gpu_fault(torch.device("cuda"))):
                return torch.device("cuda")
            _say_once(f"Running on the CPU, as the GPU cannot be used. {fault}")
        return torch.device("cpu")
    if not re.fullmatch(r"cpu|cuda(:\d+)?", name):
        raise InputError(f"{name!r} is not a device. Use 'auto', 'cpu', 'cuda' or 'cuda:1'.")
    if name != "cpu" and not has_gpu():
        raise InputError(f"device={name!r}, but torch finds no GPU. Use device='auto' or 'cpu'.")
    if name != "cpu" and (fault := gpu_fault(torch.device(name))):
        raise InputError(f"device={name!r}, but the GPU cannot be used. {fault}")
    return torch.device(name)


@contextmanager
def explain_out_of_memory(fix: str) -> Iterator[None]:
    """If the GPU runs out of memory in the block, say what to lower."""
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise InputError(
            f"The GPU ran out of memory. {fix} Or use a larger GPU, or set device to 'cpu'."
        ) from error


def has_bfloat16(kind: str) -> bool:
    """Return whether "cpu" or "cuda" has native bfloat16. Emulating it only costs time."""
    if kind == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()  # which every processor with AMX has too


def device_of(module: nn.Module) -> torch.device:
    return next(module.parameters()).device


@contextmanager
def seeded(device: torch.device, *seeds: int) -> Iterator[np.random.Generator]:
    """Seed torch for the block, and give the caller's random state back afterwards."""
    rng = np.random.default_rng(seeds)
    seed = int(rng.integers(2**63))
    with torch.random.fork_rng([device] if device.type == "cuda" else [], device_type="cuda"):
        torch.default_generator.manual_seed(seed)
        if device.type == "cuda":
            with torch.cuda.device(device):
                torch.cuda.manual_seed(seed)
        yield rng


@contextmanager
def tensor_float_32(wanted: bool) -> Iterator[None]:
    """If `wanted`, let a GPU multiply matrices in TF32 for the block."""
    if not wanted:
        yield
        return
    matmul = torch.backends.cuda.matmul
    before, matmul.allow_tf32 = matmul.allow_tf32, True
    try:
        yield
    finally:
        matmul.allow_tf32 = before


def save_tensors(path: PathLike, tensors: Mapping[str, Tensor], description: Any = None) -> None:
    """Write tensors atomically, with a description that JSON can hold."""
    copies = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    with atomic_file(path) as temporary:
        save_file(copies, temporary, {"description": json.dumps(description)})


def load_tensors(path: PathLike) -> tuple[dict[str, Tensor], Any]:
    """Read the tensors and the description that `save_tensors` wrote."""
    return load_file(path), SavedFiles(Path(path).parent).header(Path(path).name)


class Progress:
    """Logs the rows done and the time left, once a minute. A short pass says nothing."""

    def __init__(self, name: str, rows: int, done: int = 0) -> None:
        self.name, self.rows, self.done, self.done_before = name, rows, done, done
        self.started = self.logged_at = time.perf_counter()

    def advance(self, rows: int) -> bool:
        """Count more rows as done, and return whether that was logged."""
        self.done += rows
        if (now := time.perf_counter()) - self.logged_at < EVERY_SECONDS:
            return False
        elapsed = (now - self.started) / 60
        minutes = elapsed * (self.rows - self.done) / (self.done - self.done_before)
        log.info(f"{self.name}: {self.done:,} of {self.rows:,} rows, {minutes:.0f} min to go")
        self.logged_at = now
        return True
