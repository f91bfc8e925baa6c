"""Checks of every method's explanations as rules."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from workflow.lib.dag.methods import titles
from workflow.lib.dag.paths import Run
from workflow.lib.evaluation.rule_quality import check_rules, distances
from workflow.lib.present.results import OURS, Results, sentences, table_script
from workflow.lib.present.tables import MISSING

TITLE = "Are the rules real?"
CAPTION = (
    "Percentages over all seeds, with the number of cases in brackets. "
    "Planted tables have {rows:,} "
    "rows, 5% flipped labels and ten columns of noise, and use the backbone {backbone}. A rule "
    "recovers the XOR if it names both columns, and the conjunction if it is exactly it, on a row "
    "that the conjunction covers. A real table gets {noise_columns} columns of noise, which no "
    "rule should cite. There, each cell of up to {altered_rows} rows is also replaced by other "
    "rows' cells. A rule cites a main driver if one of its columns moves the method's log-odds at "
    "least three quarters as far as any column does. Where one new cell turns the prediction, "
    "the turn is named if the explanation before or after mentions that column, in its rule or "
    "as uncited. "
    "On the main runs, Stated is the frequency that a method claims for its "
    "rule, Held-out that of the predicted class among the other test rows that the rule covers, "
    "and Gap the mean distance of the two; rules that cover fewer than {least} such rows are left "
    "out. Distance is the mean gap between a row's probability and the base model's for the other "
    "test rows that its rule covers. A method that claims no frequency has no Stated or Gap."
)
MEASURES = {
    "xor": "XOR named",
    "conjunction": "Conjunction exact",
    "noise_columns": "Noise cited",
    "main_driver": "Cites a main driver",
    "turn_named": "Turn named",
    "stated": "Stated",
    "held_out": "Held-out",
    "gap": "Gap",
    "distance": "Distance",
    "agreement": "Agrees with base",
    "no_support": "Covers no training row",
}
_MIN_ROWS = 10


def _on_main_run(results: Results, run: Run) -> Iterator[dict[str, object]]:
    answers, test = results.answers(run), results.splits(run).test
    predictions = answers["prediction"].to_numpy()
    checked = check_rules(results.rules(run), predictions, test.rows, test.labels.to_numpy())
    enough = (checked["coverage"] * (len(test.rows) - 1)).round() >= _MIN_ROWS
    base = results.answers(results.base(run))["prediction"].to_numpy()
    measures = {
        "stated": answers["stated"][enough],
        "held_out": checked["precision"][enough],
        "gap": (answers["stated"] - checked["precision"]).abs()[enough],
    }
    if run.rows == results.base(run).rows:  # a backbone's own cap gives it other test rows
        measures["agreement"] = pd.Series(predictions == base[: len(answers)])
        base_probabilities = results.probabilities(results.base(run))
        probabilities = results.probabilities(results.explained(run))
        gaps = distances(results.rules(run), probabilities, base_probabilities, test.rows)
        measures["distance"] = pd.Series(gaps)
    if "support" in answers:
        measures["no_support"] = answers["support"] == 0
    for measure, values in measures.items():
        yield results.record(run, measure=measure, percent=100 * values.mean(), rows=values.count())


def _pooled(frame: pd.DataFrame) -> pd.DataFrame:
    """Pool the cases of all seeds."""
    keys = ["source", "dataset", "backbone", "method", "measure"]
    groups = frame.assign(total=frame["percent"] * frame["rows"]).groupby(keys, sort=False)
    pooled = groups.agg(percent=("total", "sum"), rows=("rows", "sum"), data=("data", "first"))
    return pooled.assign(percent=pooled["percent"] / pooled["rows"]).reset_index()


def _panel(frame: pd.DataFrame) -> pd.DataFrame:
    cells = [
        MISSING if np.isnan(percent) else f"{percent:.1f} ({rows:,})"
        for percent, rows in zip(frame["percent"], frame["rows"], strict=True)
    ]
    table = frame.assign(cell=cells).pivot(index="method", columns="measure", values="cell")
    table = table.filter(list(titles(table.index)), axis=0).filter(list(MEASURES))
    return table.rename(index=titles(table.index), columns=MEASURES).rename_axis(index="Method")


@table_script(TITLE, "a method that explains in methods, and a data set of classes in datasets")
def main(results: Results) -> None:
    scores = pd.concat(map(pd.read_parquet, results.job.input.scores))
    validity = results.settings["validity"]
    scores = scores.assign(percent=100 * scores["share"]).rename(columns={"test": "measure"})
    marks = {run.dataset: results.mark(run) for run in results.runs}
    scores = scores.assign(
        source=OURS, backbone=validity["backbone"], data=scores["dataset"].map(marks)
    )
    runs = (run for run in results.runs if run.method != "base")
    real = pd.DataFrame([record for run in runs for record in _on_main_run(results, run)])
    frame = _pooled(pd.concat([scores, real]))
    shown = {
        results.name(str(dataset)) if dataset in marks else "Planted rules": _panel(group)
        for dataset, group in frame.groupby("dataset", sort=False)
    }
    caption = sentences(
        CAPTION.format(**validity, least=_MIN_ROWS),
        (results.has("anchor"), "Anchor's claim is about the base's answers, not about labels."),
        (results.has("lime", "anchor"), "An explainer of the base agrees with it by construction."),
        (results.has("rule_list"), "A list's rule claims a frequency in the rows that it decides."),
    )
    results.write(caption, frame, shown)
