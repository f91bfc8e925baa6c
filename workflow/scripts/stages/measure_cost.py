"""Time how long each method takes to train for an epoch, and to answer a row."""

import logging
import time
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from baselines.interface import Split
from selor.data.rows import Rows
from selor.errors import InputError
from workflow.lib.datasets.parts import Splits
from workflow.lib.methods.interface import Fitted, fit
from workflow.lib.runtime.devices import device_name
from workflow.lib.runtime.job import Job, script, write_frame
from workflow.lib.runtime.networks import load_inputs

_WARM_UP_ROWS = 256
_REPEATS = 4


def _first_rows(split: Split) -> Split:
    assert split.features is not None
    numbers = np.arange(len(split.rows))[:_WARM_UP_ROWS]
    rows = Rows(split.rows.frame.iloc[numbers], split.rows.schema)
    return Split(rows, split.targets[numbers], split.features.take(numbers))


def _seconds_per_row(fitted: Fitted, rows: pd.DataFrame) -> float:
    started = time.perf_counter()
    fitted.answer(rows)
    return (time.perf_counter() - started) / len(rows)


@script
def main(job: Job) -> None:
    # The job holds every core to keep others away, but computes with the usual number.
    job.use_threads(min(job.threads, job.settings["threads"]))
    splits = Splits.of(job)
    data = load_inputs(job, splits)
    data = replace(data, execution=replace(data.execution, checkpoints=None))
    training, validation = _first_rows(data.training), _first_rows(data.validation)
    warm_up = replace(data, training=training, validation=validation, whole=None)
    records = []
    for method, settings in job.settings["methods"].items():
        # A first, small round keeps imports and compilation out of the timings.
        logging.disable(logging.WARNING)
        with suppress(InputError):  # a custom method need not work on so few rows
            fit(warm_up, settings).answer(splits.validation.frame[:1])
        logging.disable(logging.NOTSET)
        started = time.perf_counter()
        fitted = fit(data, settings)
        seconds = time.perf_counter() - started
        epoch = sum(record["seconds"] for record in fitted.epochs)
        slow, test = "rows" in settings, splits.test.frame
        singles = [test[n : n + 1] for n in range(min(len(test), job.settings["single_rows"]))]
        alone = 1000 * pd.Series([_seconds_per_row(fitted, row) for row in singles])
        rows = singles[0] if slow else test[: job.settings["rows"]]
        times = alone
        if not slow:
            times = 1000 * pd.Series([_seconds_per_row(fitted, rows) for _ in range(_REPEATS)])
        records.append(
            {
                "method": method,
                "epoch_seconds": epoch or np.nan,
                "other_seconds": seconds - epoch,
                "ms_per_row": times.mean(),
                "ms_standard_error": times.sem(),
                "timings": len(times),
                "rows": len(rows),
                "ms_alone": alone.mean(),
                "ms_alone_standard_error": alone.sem(),
                "timings_alone": len(alone),
            }
        )
    write_frame(job.output.cost, pd.DataFrame(records).assign(hardware=device_name(job)))
