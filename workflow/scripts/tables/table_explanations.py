"""All methods' explanations of the same rows, recounted as rules."""

import textwrap

import numpy as np
import pandas as pd

from workflow.lib.dag.methods import method_named
from workflow.lib.dag.paths import Run
from workflow.lib.evaluation.rule_quality import check_rules
from workflow.lib.present.results import Results, sentences, table_script
from workflow.lib.present.shown_rows import shown_inputs

TITLE = "The methods' explanations, side by side"
NEEDS = "a method that explains in methods, and a data set of classes in datasets"
CAPTION = (
    "All methods explain the same random test rows or, where a line has fewer rows, the first of "
    "them. Each explanation is read as a rule and recounted on the other test rows: coverage is "
    "the share that it covers; agreement the share of those that the explained model puts in the "
    "same class; precision the share whose label is that class. Unchecked explanations cover no "
    "other row. Where more than half are unchecked, the rest would flatter the method, so it has "
    "no agreement or precision. Marked ones ran out of budget, missed their precision or are "
    "empty, and are counted like the rest. Shares are percentages."
)
COLUMNS = {
    "method": "Method",
    "rows": "Rows",
    "length": "Atoms",
    "coverage": "Coverage",
    "agreement": "Agreement",
    "precision": "Precision",
    "unchecked": "Unchecked",
    "empty": "Empty",
    "marked": "Marked",
}
_EXAMPLES = 3


def _answers(results: Results, run: Run, rows: int) -> pd.DataFrame:
    """Return a run's first answers, with the status "empty" instead of "ok" for empty rules."""
    answers = results.answers(run)[:rows]
    empty = pd.Series([not rule.atoms for rule in results.rules(run)[:rows]])
    status = answers["status"].mask(empty & (answers["status"] == "ok"), "empty")
    return answers.assign(empty=empty, status=status)


def _record(results: Results, run: Run, rows: int) -> dict[str, object]:
    answers, test = _answers(results, run, rows), results.splits(run).test
    model = results.explained(run)
    explained = results.rules(run)[:rows], answers["prediction"].to_numpy(), test.rows
    truth = check_rules(*explained, test.labels.to_numpy())
    agreement = check_rules(*explained, results.answers(model)["prediction"].to_numpy())
    checked = truth["precision"].count()
    percent = 100 if 2 * checked >= len(answers) and checked > 1 else np.nan
    return results.record(
        run,
        rows=len(answers),
        length=truth["length"].mean(),
        coverage=100 * truth["coverage"].mean(),
        agreement=percent * agreement["precision"].mean(),
        precision=percent * truth["precision"].mean(),
        unchecked=int(truth["precision"].isna().sum()),
        empty=int(answers["empty"].sum()),
        marked=int((answers["status"] != "ok").sum()),
    )


def _examples(results: Results, runs: list[Run]) -> pd.DataFrame:
    lines, rows = [], min(_EXAMPLES, results.settings["rows"])
    for row, text in enumerate(shown_inputs(results.splits(runs[0]), rows)):
        label = results.answers(runs[0])["label"][row]
        lines.append((row + 1, "Input", textwrap.shorten(text, 400), label))
        for run in runs:
            for answer in _answers(results, run, row + 1)[row:].to_dict("records"):
                mark = "" if answer["status"] == "ok" else f" [{answer['status']}]"
                title = method_named(run.method).title
                lines.append((row + 1, title, answer["rule"] + mark, answer["prediction"]))
    return pd.DataFrame(lines, columns=["Row", "Method", "Input or explanation", "Class"])


@table_script(TITLE, NEEDS)
def main(results: Results) -> None:
    runs = [run for run in results.runs if run.method != "base"]
    frame = pd.DataFrame([_record(results, run, results.settings["rows"]) for run in runs])
    shown = results.panels(frame, COLUMNS)
    for dataset in frame["dataset"].unique():
        dataset_runs = [run for run in runs if run.dataset == dataset]
        shown[f"Examples from {results.name(dataset)}"] = _examples(results, dataset_runs)
    in_list = results.has("rule_list"), "A list's rule is read without the rules above it."
    results.write(sentences(CAPTION, in_list), frame, shown)
