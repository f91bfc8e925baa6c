"""Devices, seeds and weight files."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from selor.errors import InputError
from selor.io.files import PathLike, atomic_file


def choose_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    if not re.fullmatch(r"cpu|cuda(:\d+)?", name):
        raise InputError(f"{name!r} is not a device. Use 'auto', 'cpu', 'cuda' or 'cuda:1'.")
    if name.startswith("cuda") and not torch.cuda.is_available():
        raise InputError(f"device={name!r}, but torch finds no GPU. Use device='auto' or 'cpu'.")
    return torch.device(name)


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


def save_tensors(path: PathLike, tensors: Mapping[str, Tensor], description: Any = None) -> None:
    """Write tensors atomically, with a description that JSON can hold."""
    copies = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    with atomic_file(path) as temporary:
        save_file(copies, temporary, {"description": json.dumps(description)})


def load_tensors(path: PathLike) -> tuple[dict[str, Tensor], Any]:
    with safe_open(path, "pt") as file:
        description = json.loads(file.metadata()["description"])
    return load_file(path), description
