"""Write blinded workbooks for raters, and their key."""

import logging
from collections.abc import Callable
from functools import partial

import pandas as pd

from workflow.lib.dag.methods import is_post_hoc
from workflow.lib.dag.paths import Run
from workflow.lib.present.results import Results
from workflow.lib.present.shown_rows import shown_inputs
from workflow.lib.runtime.job import Job, script
from workflow.lib.studies.designs import write_study_sheets

OPTIONS: dict[str, Callable[[Run], str]] = {
    "table6": lambda run: run.method,
    "table10": lambda run: run.method,
    "table12": lambda run: f"length {run.length}",
    "table13": lambda run: f"{run.words} atoms",
}


def _items(results: Results, run: Run, option: str) -> pd.DataFrame:
    answers = results.answers(run)
    return pd.DataFrame(
        {
            "dataset": run.dataset,
            "row": answers.index,
            "input": shown_inputs(results.splits(run), len(answers)),
            "option": option,
            "explanation": answers["rule"].replace("always", ""),
            "prediction": answers["prediction"],
            "probability": None if is_post_hoc(run.method) else results.probabilities(run).max(1),
            "status": answers["status"],
        }
    )


def _can_be_rated(study: str, items: pd.DataFrame) -> bool:
    if study == "table6":
        return items.loc[items["explanation"] != "", "prediction"].nunique() == 2
    return items["option"].nunique() > 1


@script
def main(job: Job) -> None:
    results, studies = Results(job), {}
    for study, option in OPTIONS.items():
        frames = [_items(results, run, option(run)) for run in results.group(study)]
        items = pd.concat(frames, ignore_index=True) if frames else pd.DataFrame({"dataset": []})
        if len(items := items.groupby("dataset").filter(partial(_can_be_rated, study))):
            studies[study] = items
        else:
            logging.warning(f"No sheets for {study}: the selected runs leave nothing to compare.")
    settings = {key: job.settings["studies"][key] for key in ("raters", "rows")}
    write_study_sheets(
        job.output.sheets, job.output.key, studies, **settings, seed=job.settings["seed"]
    )
