"""Fit each method on the GPU as the workflow does, and check its answers."""

import copy
import math
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from benchmarks.gpu_check.problems import Problem
from selor.backbones.networks.training import Execution
from selor.base.model import SelorModel
from selor.rules.rule import Rule
from workflow.lib.dag.fits import with_epochs
from workflow.lib.dag.methods import BUILT_IN, is_post_hoc
from workflow.lib.methods.answers import PROBABILITY
from workflow.lib.methods.interface import BackboneInputs, Fitted, fit

_ROWS = 4  # that are compared; BERT takes a CPU seconds for each
_ROUNDING, _ROUNDING_IN_BFLOAT16 = 1e-3, 5e-2


def _probabilities(answers: pd.DataFrame) -> np.ndarray:
    return answers.filter(regex=f"^{PROBABILITY}").to_numpy()


def _move_to_cpu(model: Any) -> None:
    (model.chooser if isinstance(model, SelorModel) else getattr(model, "network", model)).to("cpu")


def _faults(fitted: Fitted, rows: pd.DataFrame, tolerance: float | None) -> Iterator[str]:
    answers = fitted.answer(rows)
    if not np.isfinite(_probabilities(answers)).all():
        yield "its probabilities are not finite"
    for row, text in enumerate(answers.get("rule", [])):
        if not Rule.parse(text).covers(rows[row : row + 1]).all():
            yield f"the rule {text} is false of its row"
    if tolerance and fitted.model:
        _move_to_cpu(fitted.model)
        gaps = np.abs(_probabilities(answers) - _probabilities(fitted.answer(rows))).max(axis=1)
        if not np.median(gaps) < tolerance:  # rounding may turn one row's near tie between rules
            yield f"its probabilities are {np.median(gaps):.2g} from those on the CPU"


def _resuming_faults(
    given: BackboneInputs, settings: dict[str, Any], whole: Fitted, folder: Path
) -> Iterator[str]:
    saving = replace(given, execution=replace(given.execution, checkpoints=folder))
    first, resumed = (fit(saving, with_epochs(settings, epochs)) for epochs in (1, 2))
    if resumed.epochs[0] != first.epochs[0]:  # with its very seconds
        yield "it did not resume from its checkpoint"
    losses = [each.epochs[-1]["validation_loss"] for each in (resumed, whole)]
    if not math.isclose(*losses, rel_tol=_ROUNDING_IN_BFLOAT16):
        yield f"its loss is {losses[0]:.4f} after resuming, and {losses[1]:.4f} without"


def check(
    problem: Problem, mixed: bool, scratch: Path, changes: dict[str, Any] | None = None
) -> Iterator[dict[str, Any]]:
    """For each method with a backbone, its times, its peak memory and its faults."""
    fits = problem.fits(mixed, changes or {})
    given = problem.given(fits, Execution(device=torch.device("cuda"), tf32=fits.config["tf32"]))
    for name, method in BUILT_IN.items():
        if not method.kind.backbone or (method.tables_only and problem.encoder):
            continue
        settings = fits.settings(fits.plan.run(problem.dataset, name, problem.backbone))
        settings = with_epochs(settings, 2)  # the first warms up, and the second is timed
        rows = given.validation.rows.frame[: 1 if is_post_hoc(name) else _ROWS]
        record: dict[str, Any] = {"method": name, "step": math.nan, "faults": []}
        started = time.perf_counter()
        torch.cuda.reset_peak_memory_stats()
        try:
            fitted = fit(given, settings)
            record["peak"] = torch.cuda.max_memory_allocated()
            if fitted.epochs:
                steps = math.ceil(problem.rows / settings["training"]["batch_size"])
                record["step"] = fitted.epochs[-1]["seconds"] / steps
            tolerance = None if mixed else _ROUNDING  # bfloat16 may well choose other rules
            if given.base is None:
                record["faults"] += _resuming_faults(given, settings, fitted, scratch)
                given = replace(given, base=copy.deepcopy(fitted.model))
                tolerance = _ROUNDING_IN_BFLOAT16 if mixed else _ROUNDING
            record["faults"] += _faults(fitted, rows, tolerance)
            del fitted
        except Exception as error:  # one run should show the faults of all methods
            record["faults"].append(f"{type(error).__name__}: {error}")
        yield record | {"seconds": time.perf_counter() - started}
