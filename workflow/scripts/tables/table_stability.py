"""How alike the explanations of different seeds are."""

from dataclasses import replace
from itertools import groupby

import pandas as pd

from selor.evaluation.stability import stability
from workflow.lib.dag.methods import method_named
from workflow.lib.present.reported import reported
from workflow.lib.present.results import OURS, REPORTED, Results, carrier, table_script
from workflow.lib.present.tables import with_error

TITLE = "Stability of explanations across seeds"
NEEDS = f"a method that explains in methods, and {carrier('stability')}"
CAPTION = (
    "Percentages over the test rows (C.6): the mean over pairs of seeds, ± the standard deviation "
    "among the pairs. A row's share is the number of atoms in both its rules over their mean "
    "length."
)
MEASURES = {"atoms_shared": "Atoms shared", "rules_identical": "Rules identical"}


@table_script(TITLE, NEEDS)
def main(results: Results) -> None:
    records = []
    for _, group in groupby(results.runs, lambda each: replace(each, seed=0)):
        runs = list(group)
        pairs = 100 * stability([results.rules(each) for each in runs])
        values = pairs.mean().to_dict() | pairs.std().add_suffix("_sd").to_dict()
        records.append(results.record(runs[0], seeds=len(runs)) | values)
    paper = reported("stability").assign(source=REPORTED, method="selor")
    frame = pd.concat([pd.DataFrame(records), paper])
    shown = [
        {
            "Data": results.name(row["dataset"]) if row["source"] == OURS else row["dataset"],
            "Source": row["source"],
            "Method": method_named(row["method"]).title,
            "Seeds": row["seeds"],
            **{title: with_error(row[m], row[f"{m}_sd"]) for m, title in MEASURES.items()},
        }
        for row in frame.to_dict("records")
    ]
    results.write(CAPTION, frame, pd.DataFrame(shown))
