"""What `selor fit` ends with: the model's top rules, and scores on unseen rows."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.base import clone

from selor.cli import terminal
from selor.data.splits import LABEL, cap_rows
from selor.errors import InputError
from selor.evaluation.metrics import macro_f1
from selor.io.reading.names import counted
from selor.model.base_estimator import SelorEstimator

_HELD_OUT_SHARE = 0.2
_MOST_HELD_OUT, _FEWEST_HELD_OUT = 20_000, 5
_ERROR = "mean absolute error"  # the one score in the target's own units
_TOP_RULES = 10
_SAMPLE_ROWS = 5_000


def top_rules(model: SelorEstimator, X: pd.DataFrame) -> Iterator[str]:
    sample = X.sample(min(len(X), _SAMPLE_ROWS), random_state=0)
    explained = model.explain(sample).to_frame()
    shares = explained["rule"].value_counts(normalize=True)
    top = explained.drop_duplicates("rule").set_index("rule").loc[shares.index[:_TOP_RULES]]
    top = top.assign(rule=top.index)
    top.insert(0, "chosen", [f"{share:.1%}" for share in shares[:_TOP_RULES]])
    rows = f"all {len(X):,}" if len(sample) == len(X) else f"a sample of {len(sample):,}"
    yield f"Top rules ({len(top)} of the {len(shares):,} chosen for {rows} rows):"
    yield from (f"  {line}" for line in terminal.frame_table([top]))


def held_out_rows(y: np.ndarray, task: str, seed: int) -> np.ndarray:
    """A mask of stratified rows to score on. Every class keeps a row to learn from."""
    count = min(round(_HELD_OUT_SHARE * len(y)), _MOST_HELD_OUT)
    rows = pd.DataFrame({LABEL: y, "row": np.arange(len(y))})
    return ~rows["row"].isin(cap_rows(rows, len(y) - count, seed, task)["row"]).to_numpy()


def scores(
    model: SelorEstimator, X: pd.DataFrame, y: np.ndarray, task: str, seed: int
) -> list[str]:
    """Lines that say how a copy of the model does on rows that are kept from its whole fit."""
    held = held_out_rows(y, task, seed)
    if held.sum() < _FEWEST_HELD_OUT or len(np.unique(y[held])) < 2:
        terminal.note("There are no scores: too few rows can be held out to tell anything.")
        return []
    terminal.say(f"Fitting again on {counted(int((~held).sum()), 'row')}, to score on the rest ...")
    try:
        explanations = clone(model).fit(X[~held], y[~held]).explain(X[held])
    except InputError as error:  # such as an excluded word that only held-out rows have
        terminal.note(f"There are no scores, as the fit without the held-out rows failed: {error}")
        return []
    truth, predicted = y[held], explanations.to_frame()["prediction"].to_numpy()
    if task == "classify":
        labels, counts = np.unique(y[~held], return_counts=True)
        usual = labels[counts.argmax()]
        baseline_name, baseline = f"majority baseline ({usual})", np.full(len(truth), usual)
        measures = {"accuracy": metrics.accuracy_score, "macro-F1": macro_f1}
    else:
        baseline_name, baseline = "mean baseline", np.full(len(truth), y[~held].mean())
        measures = {"R²": metrics.r2_score, _ERROR: metrics.mean_absolute_error}
    rows = [
        [who, *(_score_text(name, measure(truth, guess)) for name, measure in measures.items())]
        for who, guess in (("SELOR", predicted), (baseline_name, baseline))
    ]
    return [
        "",
        f"Scores on {len(truth):,} held-out rows, by a second fit that never saw them:",
        *(f"  {line}" for line in terminal.table(["", *measures], [rows], right=measures)),
    ]


def _score_text(name: str, score: float) -> str:
    return terminal.cell_text(float(score)) if name == _ERROR else f"{score:z.3f}"
