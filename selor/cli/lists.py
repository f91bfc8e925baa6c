"""What the commands do differently for a rule list."""

import sys
from pathlib import Path
from typing import Any

import pandas as pd

from selor.cli import terminal
from selor.columns.names import counted
from selor.errors import InputError
from selor.estimators import load
from selor.list_estimators import ListEstimator, RuleListClassifier


def outputs_with_teacher(
    model: ListEstimator, data: tuple[Any, Any, Any], new: pd.DataFrame
) -> dict[str, Any]:
    """The new rows' class probabilities or amounts, by a list fitted here and by its teacher."""
    taught = model._fit_with_teacher(*data)(new)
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
        sql = model.to_sql(dialect)
        if sys.stdout.isatty() and terminal.has_controls(sql):
            raise InputError(
                "A name or value in this SQL holds a control character, which a terminal would "
                "obey. Send the SQL to a file, by adding > rules.sql to the command."
            )
        terminal.write([sql, "\n"])
    else:
        terminal.show(model.to_text().split("\n"))
