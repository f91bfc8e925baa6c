"""Print each method's time a step and peak memory, and fail if any has a fault."""

import logging
import math
import os
import sys
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import torch

from benchmarks.gpu_check.checks import check
from benchmarks.gpu_check.problems import Problem, save_random_bert
from selor.backbones.networks.runtime import choose_device
from selor.errors import InputError


def report(problems: list[Problem], scratch: Path, **changes: object) -> bool:
    """Whether all is well. `changes` are keys of the config."""
    well = True
    for problem, mixed in product(problems, (False, True)):
        precision = "mixed precision" if mixed else "32 bits"
        print(f"\n{problem.backbone}, {precision}. The authors' step: {problem.reported_step} s")
        print(f"{'Method':<18}{'Step (s)':>10}{'Peak (GB)':>11}{'All (s)':>9}")
        for found in check(problem, mixed, Path(mkdtemp(dir=scratch)), changes):
            step = "" if math.isnan(found["step"]) else f"{found['step']:.3f}"
            peak, verdict = found.get("peak", math.nan) / 1e9, "; ".join(found["faults"]) or "ok"
            line = f"{found['method']:<18}{step:>10}{peak:>11.2f}{found['seconds']:>9.1f}"
            print(f"{line}  {verdict}", flush=True)
            well &= not found["faults"]
    return well


def main() -> None:
    os.environ["HF_HUB_OFFLINE"] = "1"
    logging.disable(logging.WARNING)  # so few rows give too few rules, as the sampler would say
    try:
        choose_device("cuda")
    except InputError as error:
        sys.exit(f"The check needs a GPU that works. {error}")
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}; batches of 16 rows.")
    with TemporaryDirectory() as scratch:
        bert = save_random_bert(Path(scratch, "bert"))
        problems = [
            Problem("adult", "dnn", 800, 0.037),
            Problem("snippets", "bert", 64, 0.19, bert),
        ]
        sys.exit(0 if report(problems, Path(scratch)) else "\nThe check found faults.")


if __name__ == "__main__":
    main()
