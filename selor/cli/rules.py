"""`selor rules`: each rule chosen for a file's rows, and how it does on them."""

import argparse
import json
import sys
from dataclasses import replace

import pandas as pd

from selor.cli import lists, terminal
from selor.cli.saved_model import SavedModel
from selor.columns.column import Column
from selor.columns.names import counted, find_columns
from selor.errors import InputError
from selor.io.reading import limits
from selor.model.targets import as_labels


def run(options: argparse.Namespace) -> None:
    if options.sql and options.data:
        raise InputError("--sql prints the model itself, and reads no table. Leave out DATA.")
    if options.data is None:
        if options.target:
            raise InputError("--target names a column of DATA. Give DATA after MODEL.")
        lists.show_list(options.model, options.sql)
        return
    saved = SavedModel.from_folder(options.model)
    target = _target_column(saved, options.target)
    parts = []
    for table in saved.read(options.data, options.encoding, target, needed=bool(options.target)):
        limits.check_rows(table.rows_in_file)
        parts.append(table.frame)
    frame = pd.concat(parts)

    X, y = frame.drop(columns=target.name if target else [], errors="ignore"), None
    if target and target.name in frame and (found := _targets(saved, frame[target.name])).size:
        if skipped := len(X) - len(found):
            terminal.note(f"Skipped {counted(skipped, 'row')} without a value for {target.name!r}.")
        X, y = X.loc[found.index], found
    else:
        terminal.note(
            f"There are no values of {repr(target.name) if target else 'the target'}, so the rows "
            "are only counted. To see how the rules do, name the true values with --target."
        )
    rules = saved.model.rules(X, y)
    if sys.stdout.isatty():
        rules = _for_people(rules)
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
    """The cells that hold a target, in the type of the model's labels."""
    return pd.Series(as_labels(cells, saved.model.model_.evidence.task), cells.index).dropna()


def _for_people(rules: pd.DataFrame) -> pd.DataFrame:
    """The columns that fit a terminal, with each interval beside its estimate."""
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
