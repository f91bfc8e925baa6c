"""What banning an atom does to the rows that cited it."""

import numpy as np
import pandas as pd

from selor.errors import InputError
from selor.model.saving import load_model
from workflow.lib.dag.methods import method_named
from workflow.lib.present.results import Results, carrier, table_script

TITLE = "Steering: banning a spurious atom without retraining"
NEEDS = f"a SELOR in methods, and {carrier('steering')}, with experiments.steering.ban"
CAPTION = (
    "The test rows whose rule cited a banned atom, explained again by the same model with the ban. "
    "Accuracy is on those rows, in percent."
)
COLUMNS = {
    "method": "Method",
    "banned": "Banned",
    "rows": "Rows",
    "accuracy_before": "Accuracy before",
    "accuracy_after": "Accuracy after",
    "changed": "Predictions changed",
}
_EXAMPLES = 4


@table_script(TITLE, NEEDS)
def main(results: Results) -> None:
    records, examples = [], []
    for each in results.runs:
        names, model = (
            results.settings["ban"][each.dataset],
            load_model(results.file("model", each)),
        )
        try:
            steered = model.without(names)
        except InputError as error:
            raise InputError(f"Config key experiments.steering.ban: {error}") from error
        banned = {model.evidence.pool.atoms[number - 1] for number in steered.banned}
        rows = np.flatnonzero([not banned.isdisjoint(rule.atoms) for rule in results.rules(each)])
        before = results.answers(each).iloc[rows].reset_index(drop=True)
        after = steered.explain(results.splits(each).test.frame.iloc[rows]).to_frame()
        records.append(
            results.record(
                each,
                banned=", ".join(names),
                rows=len(rows),
                accuracy_before=100 * (before["prediction"] == before["label"]).mean(),
                accuracy_after=100 * (after["prediction"] == before["label"]).mean(),
                changed=int((before["prediction"] != after["prediction"]).sum()),
            )
        )
        examples += [
            {
                "Data": results.name(each.dataset),
                "Method": method_named(each.method).title,
                "Label": before["label"][row],
                "Before": f"{before['rule'][row]} ⇒ {before['prediction'][row]}",
                "After": f"{after['rule'][row]} ⇒ {after['prediction'][row]}",
            }
            for row in range(min(_EXAMPLES, len(rows)))
        ]
    frame = pd.DataFrame(records)
    shown = results.panels(frame, COLUMNS) | {"The first rows": pd.DataFrame(examples)}
    results.write(CAPTION, frame, shown)
