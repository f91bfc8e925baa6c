"""How similar the explanations of different seeds are."""

from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np
import pandas as pd

from selor.loading.load import load_model
from workflow.lib.dag.methods import method_named
from workflow.lib.dag.paths import Run
from workflow.lib.evaluation.stability import stability
from workflow.lib.present.claims import ALL_STAGES, GENERATOR_ONLY
from workflow.lib.present.intervals import jackknife_error
from workflow.lib.present.reported import reported
from workflow.lib.present.results import OURS, REPORTED, Results, carrier, table_script
from workflow.lib.present.tables import with_error

TITLE = "Stability of explanations across seeds"
NEEDS = f"a method that explains in methods, and {carrier('stability')}"
CAPTION = (
    "Percentages over the test rows (C.6): the mean over pairs of seeds, ± its jackknife standard "
    "error. A row's share is the number of atoms in both its rules over their mean length. Rows "
    "whose two rules are both empty are left out. Chance is what rules of the same lengths would "
    "share, if drawn at random from the atoms that the row satisfies; it needs a method with a "
    "fixed pool of atoms. A seed retrains "
    "all stages, or only the generator on one base and estimator; the paper does not say which. "
    "Its authors' first code kept those two, so the generator alone is the likelier counterpart."
)
MEASURES = {
    "atoms_shared": ("Atoms shared", "atoms_by_chance"),
    "rules_identical": ("Rules identical", "rules_by_chance"),
}


def _candidates(results: Results, run: Run) -> list[int] | None:
    """Count the atoms that each test row satisfies, if the method has a pool of atoms."""
    model = Path(results.file("answers", run)).with_name("model")
    if model not in map(Path, results.job.input.model):
        return None
    rows = results.splits(run).test.rows
    truth = load_model(model).counts.matrix_of(rows).truth(np.arange(len(rows)))
    return truth[:, 1:].sum(axis=1).tolist()


def _record(results: Results, runs: list[Run], retrained: str) -> dict[str, object]:
    rules = [results.rules(run) for run in runs]
    pairs = 100 * stability(rules, _candidates(results, runs[0]))
    spreads = {f"{name}_sd": pairs[name].std() for name in MEASURES}
    errors = {f"{name}_error": jackknife_error(pairs[name]) for name in MEASURES}
    values = {**pairs.mean(), **spreads, **errors}
    return results.record(runs[0], retrained=retrained, seeds=len(runs), **values)


@table_script(TITLE, NEEDS)
def main(results: Results) -> None:
    def series(run: Run) -> tuple[Run, str]:
        retrained = ALL_STAGES if run.generator is None else GENERATOR_ONLY
        return replace(run, seed=0, generator=None), retrained

    records = [_record(results, [*runs], key[1]) for key, runs in groupby(results.runs, series)]
    paper = reported("stability").assign(source=REPORTED, method="selor")
    frame, shown = pd.concat([pd.DataFrame(records), paper]), []
    for row in frame.to_dict("records"):
        cells = {
            "Data": results.name(row["dataset"]) if row["source"] == OURS else row["dataset"],
            "Source": row["source"],
            "Method": method_named(row["method"]).title,
            "Retrained": row["retrained"],
            "Seeds": row["seeds"],
        }
        for name, (title, chance) in MEASURES.items():
            cells[title] = with_error(row[name], row[f"{name}_error"], 1)
            cells[f"{title.split()[0]} by chance"] = with_error(row[chance], np.nan, 1)
        shown.append(cells | {"Both empty": with_error(row["both_empty"], np.nan, 1)})
    results.write(CAPTION, frame, pd.DataFrame(shown))
