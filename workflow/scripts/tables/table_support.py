"""How many training rows each method's rules cover, and how well the estimator knows them."""

import numpy as np
import pandas as pd

from workflow.lib.dag.paths import Run
from workflow.lib.evaluation.rule_quality import supports
from workflow.lib.present.results import Results, sentences, table_script
from workflow.lib.present.tables import with_seeds

TITLE = "Do the rules cover any training rows?"
NEEDS = "a method that predicts through rules in methods, and a data set of classes in datasets"
CAPTION = (
    "Percentages of the explained test rows, by a recount of their rules on the training rows: the "
    "mean over seeds, then each seed in brackets. Under 10 includes none."
)
ERRORS = (
    "The errors are the mean distance, in points, of the consequent estimator's probabilities from "
    "the counted ones: on the generated rules that cover a row, and on the held-out sampled rules "
    "of Figure 5."
)
MEASURES = {
    "covers_none": "Covers no row",
    "under_10": "Under 10 rows",
    "always": "Is “always”",
    "error_generated": "Error, generated",
    "error_sampled": "Error, sampled",
}
_FEW = 10


def _record(results: Results, run: Run, sampled: pd.DataFrame) -> dict[str, object]:
    answers, rules = results.answers(run), results.rules(run)
    counts = supports(rules, results.splits(run).train.rows)
    shares = {
        "covers_none": np.mean(counts == 0),
        "under_10": np.mean(counts < _FEW),
        "always": np.mean([not rule.atoms for rule in rules]),
    }
    if "estimator_error" in answers:
        shares["error_generated"] = answers["estimator_error"].mean()
        wanted = [run.dataset, run.backbone, run.base_seed]
        keys = sampled[["dataset", "backbone", "seed"]] == wanted
        if len(scores := sampled[keys.all(axis=1)]):
            errors, weights = scores["probability_error"], scores["scored_rules"]
            shares["error_sampled"] = np.average(errors, weights=weights)
    percents = {name: 100 * shares.get(name, np.nan) for name in MEASURES}
    return results.record(run, seed=run.seed, rows=len(rules), **percents)


@table_script(TITLE, NEEDS)
def main(results: Results) -> None:
    scores = results.estimator_scores()
    held_out = scores[(scores["estimator"] == "NE") & (scores["atoms"] > 1)]
    frame = pd.DataFrame([_record(results, run, held_out) for run in results.runs])
    groups = frame.groupby(["dataset", "backbone", "method", "rows"], sort=False)
    cells = groups[list(MEASURES)].agg(with_seeds).reset_index()
    columns = {"method": "Method", "backbone": "Backbone", "rows": "Rows"} | MEASURES
    if not (has_errors := frame["error_generated"].notna().any()):
        columns = {name: title for name, title in columns.items() if "error" not in name}
    results.write(sentences(CAPTION, (has_errors, ERRORS)), frame, results.panels(cells, columns))
