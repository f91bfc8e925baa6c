"""Measure how often each method recovers the rule that was planted in a table."""

import pandas as pd

from selor.columns.schema import Schema
from workflow.lib.evaluation.planted import planted_conjunction, planted_xor
from workflow.lib.methods.synthetic_tables import fit_all
from workflow.lib.runtime.job import Job, script, write_frame


@script
def main(job: Job) -> None:
    test = job.wildcards.planted
    make = {"xor": planted_xor, "conjunction": planted_conjunction}[test]
    planted = make(job.settings["rows"], job.seed)
    wanted = planted.rule.covers(planted.X) if planted.rule else None
    records = []
    for tested in fit_all(job, planted.X, planted.y, Schema.infer(planted.X), wanted):
        share = planted.recovered(tested.rules(tested.held_out), tested.held_out)
        records.append({"method": tested.method, "share": share, "rows": len(tested.held_out)})
    write_frame(job.output.scores, pd.DataFrame(records).assign(test=test, dataset="planted"))
