"""What the commands do differently for a rule list."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from selor.cli import terminal
from selor.columns.names import counted
from selor.errors import InputError
from selor.estimators import load
from selor.list_estimators import ListEstimator, RuleListClassifier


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
