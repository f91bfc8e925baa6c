"""Add noise columns to a real table, and test whether each method's rules cite its drivers."""

from collections.abc import Iterator

import pandas as pd

from selor.columns.schema import Schema
from workflow.lib.datasets.parts import Splits
from workflow.lib.datasets.splitting import LABEL, cap_rows
from workflow.lib.evaluation.faithfulness import cites_main_driver, turned_predictions
from workflow.lib.evaluation.planted import with_noise_columns
from workflow.lib.methods.synthetic_tables import FittedMethod, fit_all
from workflow.lib.runtime.job import Job, script, write_frame


def _checks(job: Job, tested: FittedMethod, noise: list[str]) -> Iterator[tuple[str, pd.Series]]:
    """Yield each check's name, and its Boolean result for each case."""
    rules = tested.rules(tested.held_out)
    yield "noise_columns", pd.Series([any(a.column in noise for a in r.atoms) for r in rules])
    rows = tested.held_out[: job.settings["altered_rows"]]
    driver_args = tested.probabilities, lambda _: rules[: len(rows)], rows, tested.training
    yield "main_driver", pd.Series(cites_main_driver(*driver_args, seed=job.seed))
    most = job.settings["methods"][tested.method].get("rows")
    turn_args = tested.probabilities, tested.rules, rows, tested.training, tested.uncited
    yield "turn_named", turned_predictions(*turn_args, most, job.seed)["named"]


@script
def main(job: Job) -> None:
    splits = Splits.of(job)
    frame = cap_rows(splits.train.frame, job.settings["rows"], job.seed, "classify")
    features = frame.drop(columns=LABEL)
    X, added = with_noise_columns(features, job.settings["noise_columns"], job.seed)
    schema = Schema(splits.schema.kinds | Schema.infer(X[added]).kinds)
    records = [
        {"method": tested.method, "test": test, "share": cases.mean(), "rows": len(cases)}
        for tested in fit_all(job, X[list(schema.kinds)], frame[LABEL].to_numpy(), schema)
        for test, cases in _checks(job, tested, added)
    ]
    write_frame(job.output.scores, pd.DataFrame(records).assign(dataset=job.wildcards.dataset))
