"""The scores that `selor fit` ends with, from a second fit without some rows."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.base import clone, is_classifier

from selor.cli import lists, terminal
from selor.columns.names import counted, listed
from selor.data.repeats import originals
from selor.data.splits import LABEL, cap_rows
from selor.errors import InputError
from selor.evaluation.metrics import classification_scores
from selor.list_estimators import ListEstimator
from selor.model.base_estimator import RuleEstimator

_HELD_OUT_SHARE = 0.2
_MOST_HELD_OUT, _FEWEST_HELD_OUT = 20_000, 5
_ERROR = "mean absolute error"  # the one score in the target's own units
_SURE = 1.645  # standard errors, which chance exceeds once in twenty times
_NO_BETTER = "Within the noise of these rows, the model is no better than predicting {}."
_TRY_WEIGHTS = "Try --class-weight balanced if ROC-AUC is above 0.5, else more rows or columns."
_TRY_DATA = "Try more rows or other columns, and check above how each column was read."


def held_out_rows(
    y: np.ndarray, task: str, seed: int, firsts: np.ndarray | None = None
) -> np.ndarray:
    """A mask of stratified rows to score on. Every class keeps a row to learn from.

    `firsts` are the rows' `originals`. A row's copies go where it goes.
    """
    firsts = np.arange(len(y)) if firsts is None else firsts
    distinct = np.unique(firsts)
    count = min(round(_HELD_OUT_SHARE * len(distinct)), _MOST_HELD_OUT)
    rows = pd.DataFrame({LABEL: y[distinct], "row": distinct})
    return ~np.isin(firsts, cap_rows(rows, len(distinct) - count, seed, task)["row"])


def held_out_scores(
    model: RuleEstimator, X: pd.DataFrame, y: np.ndarray, task: str, seed: int
) -> list[str]:
    """Lines that say how a copy of the model does on rows that are kept from its whole fit."""
    firsts = originals(X, y)
    held = held_out_rows(y, task, seed, firsts)
    scored = held & (firsts == np.arange(len(y)))  # a copy is no further test
    if scored.sum() < _FEWEST_HELD_OUT or len(np.unique(y[scored])) < 2:
        terminal.note("There are no scores: too few rows can be held out to tell anything.")
        return []
    terminal.say(f"Fitting again on {counted(int((~held).sum()), 'row')}, to score on the rest ...")
    try:
        outputs = _outputs(clone(model), X[~held], y[~held], X[scored])
    except InputError as error:  # such as an excluded word that only held-out rows have
        terminal.note(f"There are no scores, as the fit without the held-out rows failed: {error}")
        return []
    known = y[np.unique(firsts[~held])]
    if task == "classify":
        weighted = model.get_params()["class_weight"] is not None
        lines = _class_scores(outputs, y[scored], known, weighted)
    else:
        lines = _amount_scores(outputs, y[scored], known)
    return [
        "",
        f"Scores on {scored.sum():,} held-out rows, by a second fit that never saw them:",
        *lines,
    ]


def _outputs(model: Any, X: pd.DataFrame, y: np.ndarray, new: pd.DataFrame) -> dict[str, Any]:
    """By who gives them, the new rows' class probabilities or amounts. The model's come first."""
    if isinstance(model, ListEstimator):
        return lists.outputs_with_teacher(model, X, y, new)
    model.fit(X, y)
    return {"SELOR": model.predict_proba(new) if is_classifier(model) else model.predict(new)}


def _table(header: list[str], rows: list[list[Any]]) -> list[str]:
    def text(name: str, cell: Any) -> Any:
        return f"{cell:z.3f}" if isinstance(cell, float) and name != _ERROR else cell

    texts = [list(map(text, header, row)) for row in rows]
    return [f"  {line}" for line in terminal.table(header, [texts], right=header[1:])]


def _class_scores(
    outputs: dict[str, np.ndarray], y: np.ndarray, known: np.ndarray, weighted: bool
) -> list[str]:
    labels, counts = np.unique(known, return_counts=True)
    truth, own = labels.searchsorted(y), next(iter(outputs.values()))
    usual, rarest = counts.argmax(), int(counts[-1] <= counts[0])  # the latter, of two classes
    baseline = {f"majority baseline ({labels[usual]})": np.tile(counts / counts.sum(), (len(y), 1))}
    rows = []
    for who, shares in (outputs | baseline).items():
        found = classification_scores(truth, shares, rarest)
        ranking = [found[name] for name in ("macro_f1", "roc_auc", "average_precision")]
        rows.append([who, float(np.mean(shares.argmax(axis=1) == truth)), *ranking])
    lines = _table(["", "accuracy", "macro-F1", "ROC-AUC", "average precision"], rows)
    whose = f"that of {labels[rarest]}" if len(labels) == 2 else "the mean over the classes"

    predicted, present = own.argmax(axis=1), np.unique(truth)
    sizes, right = np.bincount(truth, minlength=len(labels)), predicted == truth
    by_class = [
        [
            str(labels[c]),
            int(sizes[c]),
            int((predicted == c).sum()),
            float(right[truth == c].mean()),
        ]
        for c in present
    ]
    lines += [f"  The average precision is {whose}.", ""]
    lines += _table(["class", "rows", "predicted", "recall"], by_class)

    # With weights, each class counts alike, and accuracy is given up on purpose.
    gains = (right.astype(int) - (truth == usual)) / (sizes[truth] if weighted else 1)
    advice = _TRY_WEIGHTS if not weighted and counts.max() >= 2 * counts.min() else _TRY_DATA
    if gains.sum() <= _SURE * np.sqrt(gains @ gains):
        return [*lines, "", _NO_BETTER.format(f"the majority class, {labels[usual]}"), advice]
    if missed := [labels[c] for c in present if not right[truth == c].any()]:
        return [*lines, "", f"The model found no held-out row of {listed(missed)}.", advice]
    return lines


def _amount_scores(outputs: dict[str, np.ndarray], y: np.ndarray, known: np.ndarray) -> list[str]:
    rows = [
        [who, float(metrics.r2_score(y, guess)), float(metrics.mean_absolute_error(y, guess))]
        for who, guess in (outputs | {"mean baseline": np.full(len(y), known.mean())}).items()
    ]
    lines = _table(["", "R²", _ERROR], rows)
    gains = (y - known.mean()) ** 2 - (y - next(iter(outputs.values()))) ** 2
    if gains.sum() <= _SURE * np.sqrt(len(y)) * gains.std() + 1e-9 * len(y) * y.var():
        lines += ["", _NO_BETTER.format("the mean"), _TRY_DATA]
    return lines
