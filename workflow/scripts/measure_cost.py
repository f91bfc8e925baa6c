import logging
import time
from dataclasses import replace

import numpy as np
import pandas as pd

from baselines.interface import Split
from selor.data.rows import Rows
from selor.neural.base import BaseModel
from selor.neural.training import Execution
from workflow.lib import networks
from workflow.lib.dag.plan import POST_HOC
from workflow.lib.datasets.parts import Splits
from workflow.lib.lineup import Fitted, Lineup
from workflow.lib.runtime.devices import device_name, device_of
from workflow.lib.runtime.job import Job, run, write_frame

_WARM_UP_ROWS = 256
_REPEATS = 3


def _first_rows(split: Split) -> Split:
    assert split.features is not None
    numbers = np.arange(len(split.rows))[:_WARM_UP_ROWS]
    rows = Rows(split.rows.frame.iloc[numbers], split.rows.schema)
    return Split(rows, split.targets[numbers], split.features.take(numbers))


def _fit(lineup: Lineup, method: str, base: BaseModel) -> Fitted:
    fitted = getattr(lineup, method)(base)
    return replace(fitted, epochs=lineup.train_base()[1]) if method == "base" else fitted


def _seconds_a_row(fitted: Fitted, rows: pd.DataFrame) -> float:
    started = time.perf_counter()
    fitted.answer(rows)
    return (time.perf_counter() - started) / len(rows)


def main(job: Job) -> None:
    # The job holds every core to keep others away, but computes with the usual number.
    job.use_threads(min(job.threads, job.settings["threads"]))
    splits, featuriser = Splits.of(job), networks.load_featuriser(job)
    base = networks.load_base(job, featuriser)
    training, validation = (networks.load_split(job, p) for p in (splits.train, splits.validation))
    how = Execution(job.seed, device_of(job)), networks.encoder_folder(job)
    lineup = Lineup(splits.classes, training, validation, featuriser, job.settings, *how, epochs=1)
    warm_up = replace(lineup, training=_first_rows(training), validation=_first_rows(validation))

    records = []
    for method in ("base", "forest", *job.settings["methods"]):
        # A first, small round keeps imports and compilation out of the timings.
        logging.disable(logging.WARNING)
        _fit(warm_up, method, base).answer(splits.validation.frame[:1])
        logging.disable(logging.NOTSET)
        started = time.perf_counter()
        fitted = _fit(lineup, method, base)
        seconds = time.perf_counter() - started
        epoch = sum(record["seconds"] for record in fitted.epochs)
        slow = method in POST_HOC
        rows = splits.test.frame[: job.settings["post_hoc_rows" if slow else "rows"]]
        times = [_seconds_a_row(fitted, rows) for _ in range(1 if slow else _REPEATS)]
        records.append(
            {
                "method": method,
                "epoch_seconds": epoch or np.nan,
                "other_seconds": seconds - epoch,
                "ms_per_row": 1000 * np.median(times),
                "rows": len(rows),
            }
        )
    write_frame(job.output.cost, pd.DataFrame(records).assign(hardware=device_name(job)))


if __name__ == "__main__":
    run(main)
