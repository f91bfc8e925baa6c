"""What banning an atom does to the rows that cited it."""

from dataclasses import replace

import numpy as np
import pandas as pd

from selor.errors import InputError
from selor.loading.load import load_model
from workflow.lib.dag.methods import method_named
from workflow.lib.dag.paths import Run
from workflow.lib.present.results import Results, carrier, table_script
from workflow.lib.runtime.networks import remember_embeddings

TITLE = "Steering: banning a spurious atom without retraining"
NEEDS = (
    f"a SELOR in methods, and {carrier('steering')}. A table also needs experiments.steering.ban"
)
CAPTION = (
    "The test rows whose rule cited a banned atom, explained again by the same model with the ban. "
    "Accuracy is on those rows, in percent. The planted word “{word}” starts {share:.0%} of one "
    "class's training and validation texts, and {share:.0%} of the test texts of every class, so "
    "a model that relies on it errs. Without the word is the accuracy of a model that never saw "
    "it, on the same rows. A ban keeps a word out of the rules, but the backbone still reads it."
)
COLUMNS = {
    "method": "Method",
    "banned": "Banned",
    "planted": "Planted",
    "rows": "Rows",
    "accuracy_before": "Accuracy before",
    "accuracy_after": "Accuracy after",
    "accuracy_without": "Without the word",
    "changed": "Predictions changed",
}
_EXAMPLES = 4


def _steer(results: Results, run: Run, names: list[str]) -> pd.DataFrame:
    """Return the answers that cited any of the names, with rule and prediction `_after` a ban."""
    model = load_model(results.file("model", run))
    remember_embeddings(model, f"{results.file('features', run)}/test.safetensors")
    if run.spurious and not any(atom.value in names for atom in model.counts.pool.atoms):
        names = []  # too few texts have the word for it to be an atom
    try:
        steered = model.without(names)
    except InputError as error:
        raise InputError(f"Config key experiments.steering.ban: {error}") from error
    banned = {model.counts.pool.atoms[number - 1] for number in steered.banned}
    rows = np.flatnonzero([not banned.isdisjoint(rule.atoms) for rule in results.rules(run)])
    after = steered.explain(results.splits(run).test.frame.iloc[rows]).to_frame(index=False)
    return results.answers(run).iloc[rows].join(after.set_index(rows).add_suffix("_after"))


def _accuracy(answers: pd.DataFrame, column: str = "prediction") -> float:
    return 100 * (answers[column] == answers["label"]).mean()


@table_script(TITLE, NEEDS)
def main(results: Results) -> None:
    steering, records, examples = results.settings["steering"], [], []
    for run in results.runs:
        if not (names := [steering["word"]] if run.spurious else steering["ban"].get(run.dataset)):
            continue
        rows = _steer(results, run, names)
        clean = results.answers(replace(run, spurious="")).loc[rows.index]
        records.append(
            results.record(
                run,
                banned=", ".join(names),
                planted=bool(run.spurious),
                rows=len(rows),
                accuracy_before=_accuracy(rows),
                accuracy_after=_accuracy(rows, "prediction_after"),
                accuracy_without=_accuracy(clean) if run.spurious else np.nan,
                changed=int((rows["prediction"] != rows["prediction_after"]).sum()),
            )
        )
        examples += [
            {
                "Data": results.name(run.dataset),
                "Method": method_named(run.method).title,
                "Label": row["label"],
                "Before": f"{row['rule']} ⇒ {row['prediction']}",
                "After": f"{row['rule_after']} ⇒ {row['prediction_after']}",
            }
            for row in rows[:_EXAMPLES].to_dict("records")
        ]
    frame = pd.DataFrame(records)
    worded = frame.assign(planted=frame["planted"].map({True: "yes", False: "no"}))
    shown = results.panels(worded, COLUMNS) | {"The first rows": pd.DataFrame(examples)}
    results.write(CAPTION.format(**steering), frame, shown)
