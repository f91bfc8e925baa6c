"""What each method costs to train and to explain."""

import pandas as pd

from workflow.lib.dag.methods import titles
from workflow.lib.present.results import Results, carrier, listing, sentences, table_script

TITLE = "Cost of training and explaining"
NEEDS = carrier("cost")
COLUMNS = {
    "method": "Method",
    "epoch_seconds": "Epoch (s)",
    "other_seconds": "Rest of the fit (s)",
    "alone": "One row alone (ms)",
    "milliseconds": "In a batch (ms a row)",
    "rows": "Rows in the batch",
}


def _text(milliseconds: float) -> str:
    return f"{float(f'{milliseconds:.3g}'):,g}"


@table_script(TITLE, NEEDS)
def main(results: Results) -> None:
    frame = pd.concat(
        results.records(run, pd.read_parquet(results.job.input[batch][index]))
        for index, run in enumerate(results.runs)
        for batch in results.job.input
        if batch.startswith("cost")
    )
    frame = frame.iloc[
        frame["method"].map(list(titles(frame["method"])).index).argsort(kind="stable")
    ]
    cells = frame.assign(
        alone=frame["ms_alone"].map(_text), milliseconds=frame["ms_per_row"].map(_text)
    )
    caption = sentences(
        "Wall time, measured while no other job of the workflow ran, after a warm-up. An epoch is "
        "one pass over the rows that a network learns from. The rest of a fit of one epoch is all "
        "else that the method adds to its base model, if it needs one.",
        (results.has("selor"), "For SELOR that is atoms, sampling and an epoch of the estimator."),
        "Answering runs from raw rows to predictions, with any rules printed.",
        (results.has("lime", "anchor"), "An explainer of the base gains nothing from a batch."),
        f"Hardware: {listing(frame['hardware'])}.",
    )
    results.write(caption, frame, results.panels(cells, COLUMNS))
