"""On a real table with added columns of noise, whether each method's rules name what drives it."""

from collections.abc import Iterator

import pandas as pd

from selor.columns.schema import Schema
from workflow.lib.datasets.parts import Splits
from workflow.lib.datasets.splitting import LABEL, cap_rows
from workflow.lib.evaluation.faithfulness import cites_main_driver, turned_predictions
from workflow.lib.evaluation.planted import with_noise_columns
from workflow.lib.methods.made_tables import Tested, fit_all
from workflow.lib.runtime.job import Job, script, write_frame


def _checks(job: Job, each: Tested, noise: list[str]) -> Iterator[tuple[str, pd.Series]]:
    """Each check's name, and its yes or no for each case."""
    rules = each.rules(each.held_out)
    yield "noise_columns", pd.Series([any(a.column in noise for a in r.atoms) for r in rules])
    rows = each.held_out[: job.settings["altered_rows"]]
    known = each.probabilities, lambda _: rules[: len(rows)], rows, each.training
    yield "main_driver", pd.Series(cites_main_driver(*known, seed=job.seed))
    most = job.settings["methods"][each.method].get("rows")
    given = each.probabilities, each.rules, rows, each.training, each.uncited
    yield "turn_named", turned_predictions(*given, most, job.seed)["named"]


@script
def main(job: Job) -> None:
    splits = Splits.of(job)
    frame = cap_rows(splits.train.frame, job.settings["rows"], job.seed, "classify")
    X, added = with_noise_columns(
        frame.drop(columns=LABEL), job.settings["noise_columns"], job.seed
    )
    schema = Schema(splits.schema.kinds | Schema.infer(X[added]).kinds)
    records = [
        {"method": each.method, "test": test, "share": cases.mean(), "rows": len(cases)}
        for each in fit_all(job, X[list(schema.kinds)], frame[LABEL].to_numpy(), schema)
        for test, cases in _checks(job, each, added)
    ]
    write_frame(job.output.scores, pd.DataFrame(records).assign(dataset=job.wildcards.dataset))
