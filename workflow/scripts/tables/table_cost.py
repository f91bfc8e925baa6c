"""What each method costs to train and to explain."""

import pandas as pd

from workflow.lib.present.results import Results, carrier, listing, table_script

TITLE = "Cost of training and explaining"
NEEDS = carrier("cost")
CAPTION = (
    "Wall time, measured while no other job of the workflow ran, after a warm-up. An epoch is one "
    "pass over the rows that a network learns from. The rest of a one-epoch fit is validation "
    "and, for SELOR, atoms, sampling and one epoch of the estimator; for Additive SELOR, atoms, "
    "weights and its book; for RCN, its forest. All SELORs, LIME and Anchor also need the trained "
    "base. A frozen encoder's one reading of the rows, and any fine-tuning before it, are not "
    "timed. Answering runs from raw rows to printed rules, in one batch for all but LIME and "
    "Anchor; base and forest only predict."
)
COLUMNS = {
    "method": "Method",
    "epoch_seconds": "Epoch (s)",
    "other_seconds": "Rest of the fit (s)",
    "milliseconds": "Answering (ms a row)",
    "rows": "Rows timed",
}


@table_script(TITLE, NEEDS)
def main(results: Results) -> None:
    frame = pd.concat(
        results.records(run, pd.read_parquet(results.job.input[batch][index]))
        for index, run in enumerate(results.runs)
        for batch in results.job.input
        if batch.startswith("cost")
    )
    rounded = frame["ms_per_row"].map(lambda value: f"{float(f'{value:.3g}'):,g}")
    shown = results.panels(frame.assign(milliseconds=rounded), COLUMNS)
    results.write(f"{CAPTION} Hardware: {listing(frame['hardware'])}.", frame, shown)
