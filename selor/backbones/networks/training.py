"""The one training loop, with checkpoints.

These environment variables make a processor with AVX-512 round as one with AVX2 does:
ATEN_CPU_CAPABILITY=avx2, MKL_ENABLE_INSTRUCTIONS=AVX2, ONEDNN_MAX_CPU_ISA=AVX2,
OPENBLAS_CORETYPE=Haswell and NPY_DISABLE_CPU_FEATURES="X86_V4 AVX512_ICL AVX512_SPR".
"""

import logging
import math
import time
from collections.abc import Callable, Collection
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol, Self, TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from tqdm.auto import tqdm

from selor.backbones.networks.runtime import (
    Progress,
    explain_out_of_memory,
    load_tensors,
    save_tensors,
    seeded,
    tensor_float_32,
)
from selor.errors import InputError, suggest

log = logging.getLogger(__name__)

_SMALLEST_BATCH = 4
History = list[dict[str, Any]]  # for each epoch: losses and seconds


def require_choices(settings: object, **choices: Collection[str | None]) -> None:
    """Refuse a value that is not among those of its setting."""
    for name, allowed in choices.items():
        if (value := getattr(settings, name)) not in allowed:
            options = suggest(value, filter(None, allowed))
            raise InputError(f"{name} of {type(settings).__name__} cannot be {value!r}. {options}")


@dataclass(frozen=True)
class TrainingSettings:
    epochs: int = 10
    batch_size: int = 128
    learning_rate: float = 3e-3
    decay: float = 0.95  # of the learning rate, each epoch
    group_by_length: bool = True  # batch texts of similar length together; else a plain shuffle
    max_batches: int | None = None  # in an epoch; more rows get larger batches
    min_batches: int | None = None  # and fewer rows smaller ones

    def on(self, rows: int) -> Self:
        """Fit the batches to their bounds. Larger ones raise the learning rate by the root."""
        size = max(self.batch_size, math.ceil(rows / (self.max_batches or math.inf)))
        rate = self.learning_rate * math.sqrt(size / self.batch_size)
        if self.min_batches:
            size = min(size, max(_SMALLEST_BATCH, rows // self.min_batches))
        return replace(self, batch_size=size, learning_rate=rate)


@dataclass(frozen=True)
class Execution:
    """Where and how one training runs.

    `checkpoints` is a folder for this training alone; it must change when any input does.
    """

    seed: int = 0
    device: torch.device = field(default_factory=lambda: torch.device("cpu"))
    checkpoints: Path | None = None
    progress: bool = False
    tf32: bool = False  # a GPU may multiply matrices in TensorFloat-32 while it trains

    def checkpoint(self, name: str) -> Path | None:
        return self.checkpoints and self.checkpoints / f"{name}.safetensors"


class Batched(Protocol):
    def batches(
        self, size: int, rng: np.random.Generator | None, group_by_length: bool = True
    ) -> list[np.ndarray]: ...


Data = TypeVar("Data", bound=Batched)


class _State:
    """What one epoch hands to the next. Each epoch is seeded, so no random state is saved."""

    def __init__(self, module: nn.Module, settings: TrainingSettings, seed: int) -> None:
        self.module = module
        self.epochs = settings.epochs
        self.learned = {name: p for name, p in module.named_parameters() if p.requires_grad}
        self.optimiser = torch.optim.Adam(self.learned.values(), fused=True)
        self.best: dict[str, Tensor] = {}
        self.history: History = []
        shapes = {name: list(tensor.shape) for name, tensor in self._tensors().items()}
        self.origin = asdict(settings) | {"epochs": None, "seed": int(seed), "shapes": shapes}

    def _tensors(self) -> dict[str, Tensor]:
        return {**self.learned, **dict(self.module.named_buffers())}

    def keep_as_best(self) -> None:
        self.best = {name: t.detach().to("cpu", copy=True) for name, t in self._tensors().items()}

    def save(self, path: Path) -> None:
        tensors = {f"now/{name}": tensor for name, tensor in self._tensors().items()}
        tensors |= {f"best/{name}": tensor for name, tensor in self.best.items()}
        for number, moments in self.optimiser.state_dict()["state"].items():
            tensors |= {f"{number}/{name}": tensor for name, tensor in moments.items()}
        save_tensors(path, tensors, {"origin": self.origin, "history": self.history})

    def load(self, path: Path) -> None:
        tensors, saved = load_tensors(path)
        if saved["origin"] != self.origin or len(saved["history"]) > self.epochs:
            log.warning(f"Starting afresh: {path} is from a training with other settings.")
            return
        self.history = saved["history"]
        log.info(f"{path.stem}: resuming after epoch {len(self.history)}")
        groups: dict[str, dict[str, Tensor]] = {}
        for key, tensor in tensors.items():
            group, _, name = key.partition("/")
            groups.setdefault(group, {})[name] = tensor.clone()
        self.module.load_state_dict(groups.pop("now"), strict=False)
        self.best = groups.pop("best", {})
        moments = {int(number): group for number, group in groups.items()}
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": moments})


def _finite(number: Tensor, where: str, settings: TrainingSettings, what: str = "loss") -> float:
    if not math.isfinite(value := number.item()):
        raise InputError(
            f"The {what} became {value} in {where}: training diverged. Lower learning_rate "
            f"(now {settings.learning_rate:g}), or turn mixed_precision off if it is on."
        )
    return value


def train(
    name: str,
    module: nn.Module,
    loss: Callable[[Data, np.ndarray], Tensor],
    training: Data,
    validation: Data | None,
    settings: TrainingSettings,
    execution: Execution,
    before_epoch: Callable[[], None] = lambda: None,
) -> History:
    """Minimise `loss(data, rows)`, a mean over rows, with Adam.

    The module is left at its epoch of lowest validation loss, or else its last, in eval mode.
    """
    if settings.max_batches or settings.min_batches:
        settings = settings.on(sum(map(len, training.batches(settings.batch_size, None))))
    state = _State(module.to(execution.device), settings, execution.seed)
    checkpoint = execution.checkpoint(name)
    if checkpoint and checkpoint.exists():
        state.load(checkpoint)

    memory_advice = (
        f"In the workflow, lower the batch_size of {name} (now {settings.batch_size}) or the "
        "backbone's max_tokens. In the library, choose a smaller backbone or fine_tune=False."
    )
    epochs = range(len(state.history), settings.epochs)
    for epoch in tqdm(epochs, desc=name, unit="epoch", leave=False, disable=not execution.progress):
        where = f"epoch {epoch + 1} of {name}"
        state.optimiser.param_groups[0]["lr"] = settings.learning_rate * settings.decay**epoch
        before_epoch()
        started, losses = time.perf_counter(), []
        with (
            seeded(execution.device, execution.seed, epoch + 1) as rng,
            tensor_float_32(execution.tf32),
            explain_out_of_memory(memory_advice),
        ):
            module.train()
            batches = training.batches(settings.batch_size, rng, settings.group_by_length)
            progress = Progress(where, sum(map(len, batches)))
            for rows in batches:
                state.optimiser.zero_grad()
                value = loss(training, rows)
                losses.append(_finite(value, where, settings))
                value.backward()
                state.optimiser.step()
                progress.advance(len(rows))
        for weights in state.learned.values():  # no loss has seen the last step's result
            _finite(weights.detach().sum(), where, settings, "weights")
        record = {"loss": float(np.mean(losses)), "seconds": time.perf_counter() - started}
        if validation is not None:
            module.eval()
            batches = validation.batches(4 * settings.batch_size, None)
            with torch.no_grad(), explain_out_of_memory(memory_advice):
                losses = [_finite(loss(validation, rows), where, settings) for rows in batches]
            record["validation_loss"] = float(np.average(losses, weights=list(map(len, batches))))
            if all(record["validation_loss"] < past["validation_loss"] for past in state.history):
                state.keep_as_best()
        state.history.append(record)
        if checkpoint:
            state.save(checkpoint)
        log.info(f"{where}: " + ", ".join(f"{key} {value:.4f}" for key, value in record.items()))

    module.load_state_dict(state.best, strict=False)
    module.zero_grad()
    module.eval()
    return state.history
