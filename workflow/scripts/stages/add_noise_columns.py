"""How often each method's rules cite columns of noise that were added to a real table."""

import numpy as np
import pandas as pd

from selor.data.columns import Schema
from selor.data.splits import LABEL, cap_rows
from selor.evaluation.planted import with_noise_columns
from workflow.lib.datasets.parts import Splits
from workflow.lib.methods.made_tables import held_out_rules
from workflow.lib.runtime.job import Job, script, write_frame


@script
def main(job: Job) -> None:
    splits = Splits.of(job)
    frame = cap_rows(splits.train.frame, job.settings["rows"], job.seed, "classify")
    X, added = with_noise_columns(
        frame.drop(columns=LABEL), job.settings["noise_columns"], job.seed
    )
    schema = Schema(splits.schema.kinds | Schema.infer(X[added]).kinds)
    records = [
        {
            "method": method,
            "share": np.mean([any(a.column in added for a in rule.atoms) for rule in rules]),
            "rows": len(rows),
        }
        for method, rules, rows in held_out_rules(job, X, frame[LABEL].to_numpy(), schema)
    ]
    scores = pd.DataFrame(records).assign(test="noise_columns", dataset=job.wildcards.dataset)
    write_frame(job.output.scores, scores)
