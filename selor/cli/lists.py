"""What the commands do differently for a rule list or a scorecard."""

import sys
from pathlib import Path

from selor.cli import terminal
from selor.errors import InputError
from selor.estimators import load
from selor.model.whole_estimator import WholeEstimator


def show_list(folder: Path, dialect: str | None) -> None:
    """Print a saved list or scorecard as text, or as SQL."""
    model = load(folder)
    if not isinstance(model, WholeEstimator):
        wanted = (
            "Only a list or scorecard is SQL as a whole" if dialect else "Give DATA after MODEL"
        )
        raise InputError(
            f"The model in {folder} picks a rule for each row, and has no fixed list of them. "
            f"{wanted}; `selor fit --list` or `--scorecard` makes one."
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
