"""The report that ends `selor fit`: the top rules, and held-out scores from a second fit.

A rule list or a scorecard is scored beside a black box that is fitted on the same rows.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.base import clone, is_classifier
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from selor.backbones.ensemble.cells import CellRanks
from selor.base.estimator import RuleEstimator
from selor.base.inputs import classification_of
from selor.base.metrics import classification_scores, macro_f1
from selor.cli import terminal
from selor.columns.names import counted, listed
from selor.data.holding_out import cases_of, duplicate_groups, hold_out, strata
from selor.data.rows import Rows
from selor.errors import InputError
from selor.estimators import SelorEstimator
from selor.glassbox.lists.estimators import RuleListClassifier, RuleListEstimator
from selor.glassbox.scorecards.estimators import ScorecardEstimator
from selor.rules.task import Classification

_TOP_RULES = 10
_SAMPLE_ROWS = 5_000  # the top rules are counted on at most this many rows
_FOLDS = 5  # one row in this many is held out
_MIN_SORTED = 0.8  # the net share of date steps that must go one way; a few rows may be late
_MAX_HELD_OUT, _MIN_HELD_OUT = 20_000, 5
_ERROR = "mean absolute error"  # the one score in the target's own units
_CRITICAL_Z = 1.645  # standard errors, which chance exceeds once in twenty times
_NO_BETTER = "Within the noise of these rows, the model is no better than predicting {}."
_TRY_WEIGHTS = "Try --class-weight balanced or --threshold if ROC-AUC is above 0.5, else more data."
_TRY_DATA = "Try more rows or other columns, and check above how each column was read."


def top_rules(model: SelorEstimator, X: pd.DataFrame) -> Iterator[str]:
    """Yield lines with the most used rules of each class, or of all rows in regression."""
    sample = X.sample(min(len(X), _SAMPLE_ROWS), random_state=0)
    explained = model.explain(sample)
    _, firsts, counts = np.unique(explained.chosen, return_index=True, return_counts=True)
    rules = explained.to_frame(index=False).drop(columns="uncited", errors="ignore").take(firsts)
    rules.insert(0, "chosen", [f"{count / len(sample):.1%}" for count in counts])
    top, unpredicted = rules.take(np.argsort(-counts, kind="stable")), []
    if is_classifier(model):
        labels = model.model_.task.labels  # type: ignore[union-attr]
        top = top.groupby("prediction").head(max(1, _TOP_RULES // len(labels)))
        top = top.sort_values("prediction", kind="stable")
        unpredicted = [label for label in labels if label not in set(top["prediction"])]
    else:
        top = top.head(_TOP_RULES)
    rows = f"all {len(X):,}" if len(sample) == len(X) else f"a sample of {len(sample):,}"
    of = " of each class" if is_classifier(model) else ""
    yield f"Top rules{of} ({len(top)} of the {len(rules):,} chosen for {rows} rows):"
    yield from (f"  {line}" for line in terminal.frame_table([top]))
    for label in unpredicted[:_TOP_RULES]:
        chosen = (explained[first] for first in firsts.tolist())
        count, support, rule = max(
            (((e.class_counts or {})[label], e.support, e.rule) for e in chosen),
            key=lambda entry: entry[0] / (entry[1] + 1),
        )
        counts_text = f"{count:,} of {support:,} training rows"
        yield f"  None predicts {label}. Nearest, with {counts_text}: {rule}"


def held_out_rows(
    y: np.ndarray, task: str, seed: int, cases: np.ndarray | None = None
) -> np.ndarray:
    """Return a stratified mask of held-out rows. Every class keeps a row to learn from."""
    cases = np.arange(len(y)) if cases is None else cases
    folds = max(_FOLDS, -(-len(y) // _MAX_HELD_OUT))
    return hold_out(strata(pd.Series(y), task), cases, folds, np.random.default_rng(seed))


def latest_rows(dates: pd.DataFrame) -> tuple[str, np.ndarray] | None:
    """Return a date column that the rows are sorted by, and a mask of their latest fifth."""
    for name, cells in dates.items():
        filled = cells.dropna()
        steps = np.sign(np.diff(filled.to_numpy()).astype(np.float64))
        changes = np.count_nonzero(steps)
        if changes >= _FOLDS - 1 and abs(steps.sum()) >= _MIN_SORTED * changes:
            last_earlier = filled.sort_values().iloc[-min(len(filled) // _FOLDS, _MAX_HELD_OUT) - 1]
            if last_earlier == filled.max():
                last_earlier = filled[filled < last_earlier].max()
            return str(name), (cells > last_earlier).to_numpy()
    return None


@dataclass(frozen=True)
class Scoring:
    """Scores a copy of the model on rows that are held out from all of its fit."""

    model: RuleEstimator
    X: pd.DataFrame
    y: np.ndarray
    task: str
    groups: np.ndarray | None
    weights: np.ndarray | None = None  # for the fit; each held-out row counts once

    def held_out(self, seed: int) -> list[str]:
        mask = held_out_rows(self.y, self.task, seed, cases_of(self.X, self.y, self.groups))
        kind = "held-out rows" + " of other groups" * (self.groups is not None)
        return self._score(mask, kind, "by a second fit that never saw them")

    def latest(self, dates: pd.DataFrame) -> list[str]:
        """Score the latest rows of a file in time order, where a random split is optimistic."""
        if not (latest := latest_rows(dates)):
            return []
        how = f"by a fit on the earlier ones, as the file is in the order of {latest[0]!r}"
        how += " (a group may have rows in both)" * (self.groups is not None)
        lines = self._score(latest[1], "latest rows", how)
        return lines and [*lines, "", "If the model is to predict later rows, go by these scores."]

    def _score(self, held_out: np.ndarray, kind: str, how: str) -> list[str]:
        X, y, firsts = self.X, self.y, duplicate_groups(self.X, self.y)
        # Duplicate rows are not scored, and neither are classes that the fit never saw.
        scored = held_out & (firsts == np.arange(len(y))) & ~np.isin(firsts, firsts[~held_out])
        if self.task == "classify":
            scored &= np.isin(y, y[~held_out])
        if scored.sum() < _MIN_HELD_OUT or len(np.unique(y[scored])) < 2:
            terminal.note(f"There are no scores on {kind}: too few rows can be held out.")
            return []
        rest = counted(int((~held_out).sum()), "row")
        terminal.say(f"Fitting again on {rest}, to score on the rest ...")
        try:
            outputs = self._outputs(~held_out, X[scored])
        except InputError as error:  # such as an excluded word that only held-out rows have
            terminal.note(f"There are no scores, as the fit without the {kind} failed: {error}")
            return []
        y_train = y[np.unique(firsts[~held_out])]
        if self.task == "classify":
            params = self.model.get_params()
            task = classification_of(y[~held_out], params.get("class_weight"), params["threshold"])
            lines = _class_scores(outputs, y[scored], y_train, task)
        else:
            lines = _amount_scores(outputs, y[scored], y_train)
        return ["", f"Scores on {scored.sum():,} {kind}, {how}:", *lines]

    def _outputs(self, rows: np.ndarray, new: pd.DataFrame) -> dict[str, Any]:
        """Return the new rows' probabilities or amounts by model name, with SELOR's first."""
        model = clone(self.model)
        data = self.X[rows], self.y[rows], None if self.groups is None else self.groups[rows]
        if isinstance(model, RuleListEstimator):
            return outputs_with_backbone(model, data, new)
        if isinstance(model, ScorecardEstimator):
            weights = None if self.weights is None else self.weights[rows]
            return outputs_with_boosting(model, data, weights, new)
        model.fit(*data)
        return {"SELOR": model.predict_proba(new) if is_classifier(model) else model.predict(new)}


def _table(header: list[str], rows: list[list[Any]]) -> list[str]:
    def text(name: str, cell: Any) -> Any:
        return f"{cell:z.3f}" if isinstance(cell, float) and name != _ERROR else cell

    texts = [list(map(text, header, row)) for row in rows]
    return [f"  {line}" for line in terminal.table(header, [texts], right=header[1:])]


def _class_scores(
    outputs: dict[str, np.ndarray], y: np.ndarray, y_train: np.ndarray, task: Classification
) -> list[str]:
    labels, counts = np.unique(y_train, return_counts=True)
    truth, probabilities = labels.searchsorted(y), next(iter(outputs.values()))
    majority, rarest = counts.argmax(), int(counts[-1] <= counts[0])  # `rarest` is for two classes
    class_shares = np.tile(counts / counts.sum(), (len(y), 1))
    baseline = {f"majority baseline ({labels[majority]})": class_shares}
    rows = []
    for source, shares in (outputs | baseline).items():
        scores = classification_scores(truth, shares, rarest)
        decided = shares.argmax(axis=1) if source in baseline else task.decide(shares)
        ranking = [scores[name] for name in ("roc_auc", "average_precision")]
        rows.append([source, float(np.mean(decided == truth)), macro_f1(truth, decided), *ranking])
    lines = _table(["", "accuracy", "macro-F1", "ROC-AUC", "average precision"], rows)
    whose = f"that of {labels[rarest]}" if len(labels) == 2 else "the mean over the classes"

    predicted, present = task.decide(probabilities), np.unique(truth)
    sizes, right = np.bincount(truth, minlength=len(labels)), predicted == truth
    by_class = []
    for c in present:
        n_predicted, recall = int((predicted == c).sum()), float(right[truth == c].mean())
        by_class.append([str(labels[c]), int(sizes[c]), n_predicted, recall])
    lines += [f"  The average precision is {whose}.", ""]
    lines += _table(["class", "rows", "predicted", "recall"], by_class)

    weighted = bool(task.weights or task.threshold)
    # With weights or a threshold, each class counts alike, and accuracy is given up on purpose.
    gains = (right.astype(int) - (truth == majority)) / (sizes[truth] if weighted else 1)
    advice = _TRY_WEIGHTS if not weighted and counts.max() >= 2 * counts.min() else _TRY_DATA
    if gains.sum() <= _CRITICAL_Z * np.sqrt(gains @ gains):
        return [*lines, "", _NO_BETTER.format(f"the majority class, {labels[majority]}"), advice]
    if missed := [labels[c] for c in present if not right[truth == c].any()]:
        return [*lines, "", f"The model found no held-out row of {listed(missed)}.", advice]
    return lines


def _amount_scores(outputs: dict[str, np.ndarray], y: np.ndarray, y_train: np.ndarray) -> list[str]:
    rows = [
        [name, float(metrics.r2_score(y, guess)), float(metrics.mean_absolute_error(y, guess))]
        for name, guess in (outputs | {"mean baseline": np.full(len(y), y_train.mean())}).items()
    ]
    lines = _table(["", "R²", _ERROR], rows)
    gains = (y - y_train.mean()) ** 2 - (y - next(iter(outputs.values()))) ** 2
    if gains.sum() <= _CRITICAL_Z * np.sqrt(len(y)) * gains.std() + 1e-9 * len(y) * y.var():
        lines += ["", _NO_BETTER.format("the mean"), _TRY_DATA]
    return lines


def outputs_with_backbone(
    model: RuleListEstimator, data: tuple[Any, Any, Any], new: pd.DataFrame
) -> dict[str, Any]:
    """Fit a list, and return its and its backbone's probabilities or amounts for the new rows."""
    predictions = model._fit_with_backbone(*data)(new)
    name = f"a list of {counted(len(model.rules_), 'rule')}"
    if isinstance(model, RuleListClassifier):
        return {name: model.predict_proba(new), "its backbone": predictions}
    return {name: model.predict(new), "its backbone": model.model_.task.decode(predictions)}


def outputs_with_boosting(
    card: ScorecardEstimator,
    data: tuple[Any, Any, Any],
    weights: np.ndarray | None,
    new: pd.DataFrame,
) -> dict[str, Any]:
    """Fit a card and default boosting (without text columns), and return the outputs of both."""
    (X, y, groups), classify = data, is_classifier(card)
    method = "predict_proba" if classify else "predict"
    predictions = getattr(card.fit(X, y, weights, groups), method)(new)
    outputs = {f"a card of {counted(len(card.rules_), 'rule')}": predictions}
    rows = Rows.to_learn_from(X, card.text_columns)
    if len(cells := CellRanks.fit(rows, [])):
        kind = HistGradientBoostingClassifier if classify else HistGradientBoostingRegressor
        categories = np.arange(len(cells)) >= len(cells.steps)
        boosting = kind(categorical_features=categories, random_state=card.random_state)
        with suppress(ValueError):  # its early stopping refuses a class of one row
            boosting.fit(cells.transform(rows), y, weights)
            outputs["boosting"] = getattr(boosting, method)(cells.transform(Rows(new, rows.schema)))
    return outputs
