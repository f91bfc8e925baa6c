"""The report that ends `selor fit`: the top rules, and held-out scores from a second fit.

A rule list or a scorecard is scored beside a black box that is fitted on the same rows.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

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
from selor.cli.splits import Split
from selor.columns.names import counted, listed
from selor.data.holding_out import duplicate_groups
from selor.data.rows import Rows
from selor.errors import InputError
from selor.estimators import SelorEstimator
from selor.glassbox.lists.estimators import RuleListClassifier, RuleListEstimator
from selor.glassbox.scorecards.estimators import ScorecardEstimator
from selor.rules.task import Classification

_TOP_RULES = 10
_SAMPLE_ROWS = 5_000  # the top rules are counted on at most this many rows
_MIN_HELD_OUT = 5
_ERROR = "mean absolute error"  # the one score in the target's own units
_CRITICAL_Z = 1.645  # standard errors, which chance exceeds once in twenty times
_GO_BY_THE_FIRST = (
    "For new cases and later rows, go by the scores above. Those below let the fit see rows of "
    "the same cases or times."
)
_NO_BETTER = "As far as these rows can show, the model is no better than predicting {}."
_TRY_WEIGHTS = "Try {} if ROC-AUC is above 0.5, else more data."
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


class _Targets(NamedTuple):
    y: np.ndarray
    weights: np.ndarray


@dataclass(frozen=True)
class Scoring:
    """Scores a copy of the model on rows that are held out from all of its fit."""

    model: RuleEstimator
    X: pd.DataFrame
    y: np.ndarray
    task: str
    groups: np.ndarray | None
    weights: np.ndarray | None = None

    def report(self, splits: Iterable[Split]) -> list[str]:
        """Return the scores of each split. The first that has any leads."""
        reports = list(filter(None, map(self._score, splits)))
        if reports[1:]:
            reports.insert(1, ["", _GO_BY_THE_FIRST])
        return [line for lines in reports for line in lines]

    def _score(self, split: Split) -> list[str]:
        X, y, firsts, known = self.X, self.y, duplicate_groups(self.X, self.y), split.training
        weights = np.ones(len(y)) if self.weights is None else self.weights
        # Duplicate rows are not scored, and neither are classes that the fit never saw.
        scored = split.scored & (firsts == np.arange(len(y))) & ~np.isin(firsts, firsts[known])
        scored &= weights > 0
        if self.task == "classify":
            scored &= np.isin(y, y[known])
        if scored.sum() < _MIN_HELD_OUT or len(np.unique(y[scored])) < 2:
            terminal.note(f"There are no scores on {split.kind}: too few rows can be held out.")
            return []
        terminal.say(f"Fitting again on {counted(int(known.sum()), 'row')}, to score others ...")
        try:
            outputs = self._outputs(known, X[scored])
        except InputError as error:  # such as an excluded word that only held-out rows have
            terminal.note(
                f"There are no scores, as the fit without the {split.kind} failed: {error}"
            )
            return []
        distinct = np.unique(firsts[known])
        new, old = (_Targets(y[rows], weights[rows]) for rows in (scored, distinct))
        if self.task == "classify":
            params = self.model.get_params()
            task = classification_of(y[known], params.get("class_weight"), params["threshold"])
            lines = _class_scores(outputs, new, old, task)
        else:
            lines = _amount_scores(outputs, new, old)
        scores = "Weighted scores" if np.ptp(weights) else "Scores"
        return ["", f"{scores} on {scored.sum():,} {split.kind}, {split.how}:", *lines]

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
    outputs: dict[str, np.ndarray], new: _Targets, old: _Targets, task: Classification
) -> list[str]:
    (y, weights), (labels, numbers) = new, np.unique(old.y, return_inverse=True)
    counts = np.bincount(numbers, old.weights)
    truth, probabilities = labels.searchsorted(y), next(iter(outputs.values()))
    majority, rarest = counts.argmax(), int(counts[-1] <= counts[0])  # `rarest` is for two classes
    class_shares = np.tile(counts / counts.sum(), (len(y), 1))
    baseline = {f"majority baseline ({labels[majority]})": class_shares}
    rows = []
    for source, shares in (outputs | baseline).items():
        scores = classification_scores(truth, shares, rarest, weights)
        decided = shares.argmax(axis=1) if source in baseline else task.decide(shares)
        ranking = [scores[name] for name in ("roc_auc", "average_precision")]
        accuracy = float(np.average(decided == truth, weights=weights))
        rows.append([source, accuracy, macro_f1(truth, decided, weights), *ranking])
    lines = _table(["", "accuracy", "macro-F1", "ROC-AUC", "average precision"], rows)
    whose = f"that of {labels[rarest]}" if len(labels) == 2 else "the mean over the classes"

    predicted, present = task.decide(probabilities), np.unique(truth)
    sizes, right = np.bincount(truth, minlength=len(labels)), predicted == truth
    by_class = []
    for c in present:
        recall = float(np.average(right, weights=weights * (truth == c)))
        by_class.append([str(labels[c]), int(sizes[c]), int((predicted == c).sum()), recall])
    lines += [f"  The average precision is {whose}.", ""]
    lines += _table(["class", "rows", "predicted", "recall"], by_class)

    weighted = bool(task.weights or task.threshold)
    # With weights or a threshold, each class counts alike, and accuracy is given up on purpose.
    gains = (right.astype(int) - (truth == majority)) * weights
    gains /= np.bincount(truth, weights)[truth] if weighted else 1
    is_card = next(iter(outputs)).startswith("a card")
    options = "--threshold" if is_card else "--class-weight balanced or --threshold"
    is_unbalanced = not weighted and counts.max() >= 2 * counts.min()
    advice = _TRY_WEIGHTS.format(options) if is_unbalanced else _TRY_DATA
    if gains.sum() <= _CRITICAL_Z * np.sqrt(gains @ gains):
        return [*lines, "", _NO_BETTER.format(f"the majority class, {labels[majority]}"), advice]
    if missed := [labels[c] for c in present if not right[truth == c].any()]:
        return [*lines, "", f"The model found no held-out row of {listed(missed)}.", advice]
    return lines


def _amount_scores(outputs: dict[str, np.ndarray], new: _Targets, old: _Targets) -> list[str]:
    y, weights, mean = new.y, new.weights / new.weights.mean(), np.average(old.y, None, old.weights)
    measures = metrics.r2_score, metrics.mean_absolute_error
    rows = [
        [name, *(float(measure(y, guess, sample_weight=weights)) for measure in measures)]
        for name, guess in (outputs | {"mean baseline": np.full(len(y), mean)}).items()
    ]
    lines = _table(["", "R²", _ERROR], rows)
    gains = weights * ((y - mean) ** 2 - (y - next(iter(outputs.values()))) ** 2)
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
