"""`selor rules`: show how each rule does on a file's rows, or print all of a model's rules."""

import argparse
import json
import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd

from selor.base.inputs import as_labels
from selor.cli import terminal
from selor.cli.saved_model import SavedModel
from selor.columns.column import Column
from selor.columns.names import counted, find_columns
from selor.errors import InputError
from selor.glassbox.estimator import GlassboxEstimator
from selor.io import limits
from selor.loading.load import load


def run(options: argparse.Namespace) -> None:
    if options.sql and options.data:
        raise InputError("--sql prints the model itself, and reads no table. Leave out DATA.")
    if options.cleaned and not options.sql:
        raise InputError("--cleaned changes the SQL. Add --sql, or leave it out.")
    if options.data is None:
        if options.target:
            raise InputError("--target names a column of DATA. Give DATA after MODEL.")
        show_model(options.model, options.sql, options.cleaned)
        return
    saved = SavedModel.from_folder(options.model)
    target = _target_column(saved, options.target)
    chunks = []
    for table in saved.read(options, target, needed=bool(options.target)):
        limits.check_rows(table.rows_in_file)
        chunks.append(table.frame)
    frame = pd.concat(chunks)

    X, y = frame.drop(columns=target.name if target else [], errors="ignore"), None
    if target and target.name in frame and (truth := _targets(saved, frame[target.name])).size:
        if skipped := len(X) - len(truth):
            terminal.note(f"Skipped {counted(skipped, 'row')} without a value for {target.name!r}.")
        X, y = X.loc[truth.index], truth
    else:
        terminal.note(
            f"There are no values of {repr(target.name) if target else 'the target'}, so the rows "
            "are only counted. To see how the rules do, name the true values with --target."
        )
    rules = saved.model.rules(X, y)
    if sys.stdout.isatty():
        rules = _for_terminal(rules)
    elif "class_counts" in rules:
        rules["class_counts"] = [json.dumps(n, ensure_ascii=False) for n in rules["class_counts"]]
    terminal.print_frames([rules])


def _target_column(saved: SavedModel, name: str | None) -> Column | None:
    if name is None:
        return saved.target
    if find_columns([name], saved.schema.kinds):
        raise InputError(f"{name!r} is a column that the model reads, so it is not its target.")
    if saved.target:
        return replace(saved.target, name=name)
    if all(type(label) in (int, float) for label in saved.labels):
        return Column(name, "number")
    return Column(name, "category", categories=tuple(map(str, saved.labels)))


def _targets(saved: SavedModel, cells: pd.Series) -> pd.Series:
    """Return the cells that hold a target, converted to the type of the model's labels."""
    return pd.Series(as_labels(cells, saved.model.model_.task), cells.index).dropna()


def _for_terminal(rules: pd.DataFrame) -> pd.DataFrame:
    """Select the columns that fit a terminal, with each interval beside its estimate."""
    shown = rules.filter(
        ["position", "points", "rule", "prediction", "probability", "spread", "support"]
    )
    for where in ("holds", "chosen"):
        shown[where] = rules[where]
        for measure in ("precision", "mean"):
            if f"{where}_{measure}" in rules:
                ends = rules[[f"{where}_{measure}", f"{where}_low", f"{where}_high"]]
                texts = ends.map(terminal.cell_text).itertuples(index=False)
                shown[f"{where}_{measure}"] = [
                    f"{value} ({low} to {high})" if low else value for value, low, high in texts
                ]
    return shown


def show_model(folder: Path, dialect: str | None, cleaned: bool) -> None:
    """Print a model's book of rules, or a list or scorecard as text or as SQL."""
    model = load(folder)
    if not dialect and (book := getattr(model, "rule_book_", None)) is not None:
        terminal.print_frames([terminal.with_weights_as_text(book.to_frame())])
        return
    if not isinstance(model, GlassboxEstimator):
        wanted = (
            "Only a list or scorecard is SQL as a whole" if dialect else "Give DATA after MODEL"
        )
        raise InputError(
            f"The model in {folder} picks a rule for each row, so its rules have no order. "
            f"{wanted}; `selor fit --list` or `--scorecard` makes one."
        )
    if dialect:
        sql = model.to_sql(dialect, cleaned=cleaned)
        if sys.stdout.isatty() and terminal.has_controls(sql):
            raise InputError(
                "A name or value in this SQL holds a control character, which a terminal would "
                "obey. Send the SQL to a file, by adding > rules.sql to the command."
            )
        terminal.write([sql, "\n"])
    else:
        terminal.show(model.to_text().split("\n"))
