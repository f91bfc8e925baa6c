"""SELOR's errors on a numeric target."""

import numpy as np
import pandas as pd
from sklearn import metrics

from workflow.lib.dag.methods import method_named
from workflow.lib.present.results import Results, table_script
from workflow.lib.present.tables import mean_and_error

TITLE = "Regression"
NEEDS = "a data set with task: regress in experiments.regression.datasets"
CAPTION = "Test scores (B.2), with errors in the target's units."
MEASURES = {"r2": "R²", "rmse": "RMSE", "mae": "MAE", "length": "Atoms"}


def _scores(truth: pd.Series, predicted: np.ndarray) -> dict[str, float]:
    return {
        "r2": metrics.r2_score(truth, predicted),
        "rmse": metrics.root_mean_squared_error(truth, predicted),
        "mae": metrics.mean_absolute_error(truth, predicted),
    }


@table_script(TITLE, NEEDS)
def main(results: Results) -> None:
    records = []
    for run in results.runs:
        answers, length = results.answers(run), np.nan
        if run.method == "base":
            mean = np.full(len(answers), results.splits(run).train.labels.mean())
            scores = _scores(answers["label"], mean)
            records.append(results.record(run, seed=run.seed, method="mean", **scores))
        else:
            length = float(np.mean([len(rule.atoms) for rule in results.rules(run)]))
        scores = _scores(answers["label"], answers["prediction"].to_numpy())
        records.append(results.record(run, seed=run.seed, **scores, length=length))
    frame = pd.DataFrame(records)
    shown = [
        {
            "Data": results.name(str(dataset)),
            "Method": "Training mean" if method == "mean" else method_named(str(method)).title,
            **{title: mean_and_error(group[name], 3) for name, title in MEASURES.items()},
        }
        for (dataset, method), group in frame.groupby(["dataset", "method"], sort=False)
    ]
    results.write(CAPTION, frame, pd.DataFrame(shown))
