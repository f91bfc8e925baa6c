"""What the commands do differently for a rule list."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from selor.cli import terminal
from selor.errors import InputError
from selor.estimators import load
from selor.io.reading.categories import as_known
from selor.io.reading.layout import Column, Layout
from selor.io.reading.names import counted
from selor.list_estimators import ListEstimator, RuleListClassifier


def without_rare_categories(layout: Layout, model: ListEstimator) -> Layout:
    """The layout with only the categories that the list itself keeps, so no row's id or name."""
    profiles = model.model_.evidence.schema.profiles

    def kept(column: Column) -> Column:
        known = profiles[column.name].categories if column.name in profiles else ()
        meant = zip(column.categories, as_known(list(column.categories), known), strict=True)
        members = set(known)
        return replace(column, categories=tuple(text for text, own in meant if own in members))

    return replace(layout, columns=tuple(map(kept, layout.columns)))


def outputs_with_teacher(
    model: ListEstimator, X: pd.DataFrame, y: np.ndarray, new: pd.DataFrame
) -> dict[str, Any]:
    """The new rows' class probabilities or amounts, by a list fitted here and by its teacher."""
    taught = model._fit_with_teacher(X, y)(new)
    name = f"a list of {counted(len(model.rules_), 'rule')}"
    if isinstance(model, RuleListClassifier):
        return {name: model.predict_proba(new), "its teacher": taught}
    return {name: model.predict(new), "its teacher": model.model_.evidence.task.decode(taught)}


def show_list(folder: Path, dialect: str | None) -> None:
    """Print a saved list as text, or as SQL."""
    model = load(folder)
    if not isinstance(model, ListEstimator):
        wanted = "Only a rule list is SQL as a whole" if dialect else "Give DATA after MODEL"
        raise InputError(
            f"The model in {folder} picks a rule for each row, and has no fixed list of them. "
            f"{wanted}; `selor fit --list` makes a list."
        )
    if dialect:
        terminal.write([model.to_sql(dialect), "\n"])
    else:
        terminal.show(model.to_text().split("\n"))
