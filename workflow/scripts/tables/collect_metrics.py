"""Write metrics.csv, and each main run's test predictions."""

from pathlib import Path

from selor.io.files import atomic_folder
from selor.io.writing import write_csv
from workflow.lib.methods.answers import PROBABILITY
from workflow.lib.present.results import Results
from workflow.lib.runtime.job import Job, script

_COLUMNS = [
    *("dataset", "backbone", "method", "seed"),
    *("macro_f1", "roc_auc", "average_precision", "paper_pr_auc", "ece", "log_loss"),
    *("predictions", "data"),
]


@script
def main(job: Job) -> None:
    results, paths = Results(job), []
    with atomic_folder(job.output.predictions) as folder:
        for run in results.runs:
            answers = results.answers(run)
            score = results.probabilities(run).max(axis=1)
            if len(results.labels(run)) == 2:
                score = answers[PROBABILITY + results.positive(run)].to_numpy()
            name = f"{run.dataset}/{run.backbone}/{run.method}_seed{run.seed}.csv"
            columns = answers.filter(["rule", "status", "support", "class_counts"])
            predictions = answers[["label", "prediction"]].assign(score=score)
            write_csv(predictions.join(columns), folder / name)
            paths.append(f"{Path(job.output.predictions).name}/{name}")
    metrics = results.scores().assign(predictions=paths)
    write_csv(metrics.reindex(columns=_COLUMNS), job.output.metrics)
