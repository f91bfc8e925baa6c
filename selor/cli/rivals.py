"""The answers of a list or a scorecard, beside those of a black box fitted on the same rows."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from selor.card_estimators import CardEstimator
from selor.columns.names import counted
from selor.counted.guides.cells import CellRanks
from selor.data.rows import Rows
from selor.list_estimators import ListEstimator, RuleListClassifier


def outputs_with_backbone(
    model: ListEstimator, data: tuple[Any, Any, Any], new: pd.DataFrame
) -> dict[str, Any]:
    """The new rows' class probabilities or amounts, by a list fitted here and by its backbone."""
    soft = model._fit_with_backbone(*data)(new)
    name = f"a list of {counted(len(model.rules_), 'rule')}"
    if isinstance(model, RuleListClassifier):
        return {name: model.predict_proba(new), "its backbone": soft}
    return {name: model.predict(new), "its backbone": model.model_.evidence.task.decode(soft)}


def outputs_with_boosting(
    card: CardEstimator, data: tuple[Any, Any, Any], weights: np.ndarray | None, new: pd.DataFrame
) -> dict[str, Any]:
    """The same, by a card and by scikit-learn's default boosting on all columns but texts."""
    (X, y, groups), classify = data, is_classifier(card)
    method = "predict_proba" if classify else "predict"
    said = getattr(card.fit(X, y, weights, groups), method)(new)
    outputs = {f"a card of {counted(len(card.rules_), 'rule')}": said}
    rows = Rows.to_learn_from(X, card.text_columns)
    if len(cells := CellRanks.fit(rows, [])):
        kind = HistGradientBoostingClassifier if classify else HistGradientBoostingRegressor
        categories = np.arange(len(cells)) >= len(cells.steps)
        boosting = kind(categorical_features=categories, random_state=card.random_state)
        with suppress(ValueError):  # its early stopping refuses a class of one row
            boosting.fit(cells.transform(rows), y, weights)
            outputs["boosting"] = getattr(boosting, method)(cells.transform(Rows(new, rows.schema)))
    return outputs
