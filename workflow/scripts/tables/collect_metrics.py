"""metrics.csv, and each main run's test predictions."""

from pathlib import Path

from selor.io.files import atomic_folder
from selor.io.writing import write_csv
from workflow.lib.methods.answers import PROBABILITY
from workflow.lib.present.results import Results
from workflow.lib.runtime.job import Job, script

_COLUMNS = [
    *("dataset", "backbone", "method", "seed"),
    *("macro_f1", "roc_auc", "average_precision", "paper_pr_auc", "ece", "predictions", "data"),
]


@script
def main(job: Job) -> None:
    results, paths = Results(job), []
    with atomic_folder(job.output.predictions) as folder:
        for each in results.runs:
            answers = results.answers(each)
            score = results.probabilities(each).max(axis=1)
            if len(results.labels(each)) == 2:
                score = answers[PROBABILITY + results.positive(each)].to_numpy()
            name = f"{each.dataset}/{each.backbone}/{each.method}_seed{each.seed}.csv"
            columns = answers.filter(["rule", "status", "support", "class_counts"])
            write_csv(
                answers[["label", "prediction"]].assign(score=score).join(columns), folder / name
            )
            paths.append(f"{Path(job.output.predictions).name}/{name}")
    metrics = results.scores().assign(predictions=paths)
    write_csv(metrics.reindex(columns=_COLUMNS), job.output.metrics)
