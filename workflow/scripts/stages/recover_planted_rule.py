"""How often each method gives the rule that a table was made from."""

import pandas as pd

from selor.data.columns import Schema
from selor.evaluation.planted import planted_conjunction, planted_xor
from workflow.lib.methods.made_tables import held_out_rules
from workflow.lib.runtime.job import Job, script, write_frame


@script
def main(job: Job) -> None:
    test = job.wildcards.planted
    make = {"xor": planted_xor, "conjunction": planted_conjunction}[test]
    planted = make(job.settings["rows"], job.seed)
    wanted = planted.rule.covers(planted.X) if planted.rule else None
    found = held_out_rules(job, planted.X, planted.y, Schema.infer(planted.X), wanted)
    records = [
        {"method": method, "share": planted.recovered(rules, rows), "rows": len(rows)}
        for method, rules, rows in found
    ]
    write_frame(job.output.scores, pd.DataFrame(records).assign(test=test, dataset="planted"))
