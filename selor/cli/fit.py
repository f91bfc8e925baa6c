"""`selor fit`: fit and save a model on every labelled row, then score it by a second fit."""

import argparse
import os
import shlex
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import selor
from selor.base import saving
from selor.cli import terminal
from selor.cli.splits import case_column, case_numbers, is_person, row_times, splits_of
from selor.columns.kinds import as_series
from selor.columns.names import counted, find_columns, match_columns, squeeze
from selor.columns.schema import Schema
from selor.columns.values import Values
from selor.data.count_tables import are_counts, listed_rows
from selor.data.holding_out import group_numbers
from selor.data.rows import Rows
from selor.data.training_data import TrainingData, prepare
from selor.errors import InputError, suggest
from selor.io.table import Table, read_table


def run(options: argparse.Namespace) -> None:
    _check_options(options)
    _check_out(options.out)
    table = read_table(
        options.data,
        _kinds(options),
        encoding=options.encoding,
        gaps=options.missing,
        target=options.target,
        sheet=options.sheet,
    )
    excluded = find_columns(options.exclude, table.schema.kinds)
    group, weight = (_column_for(role, table, options) for role in ("group", "weight"))
    target = match_columns([options.target], table.schema.kinds)[options.target]
    labelled = table.frame[table.frame[target].notna()]
    case = group[0] if group else case_column(labelled, target, weight)
    if case and not group and is_person(case) and not table.schema.by_name[case].chosen:
        group = [case]
        table.notices.append(
            f"Each {case!r} has several rows, so these are held out together, and no rule cites "
            "the column. To learn from it, give its kind."
        )
    set_aside = dict.fromkeys(excluded.values(), "excluded")
    set_aside |= dict.fromkeys(group, "group") | dict.fromkeys(weight, "weight")
    training = _prepare(table, options, set(set_aside))
    cases = labelled[case] if case else None
    groups = None
    if group and cases is not None:
        groups = group_numbers(cases if options.group else case_numbers(cases), len(labelled))
    weights = _weights(labelled[weight[0]]) if weight else None
    times = row_times(labelled.drop(columns=[target, *weight, *group]))
    if (options.class_weight or options.threshold) and training.task != "classify":
        option = "--threshold decides between" if options.threshold else "--class-weight weighs"
        raise InputError(
            f"{option} classes, but {options.target!r} is read as an amount. "
            "Leave it out, or give --task classify."
        )
    terminal.say(*_column_summary(options.data, table, training, set_aside), "")
    terminal.note(*table.notices, *training.notices)
    del table, labelled

    # This loads scikit-learn, so it is imported only after bad input has been refused.
    from selor.cli.scores import Scoring, top_rules

    # Categories become Booleans or numbers where pandas would read them so, for use in Python.
    typed = Schema.of(col.with_typed_categories() for col in training.schema.by_name.values())
    X, y = Rows(training.X, typed).frame, _targets(training.y)
    model = estimator_for(options, training, y, weights).set_params(
        text_columns=typed.columns("text"),
        exclude=[name for name in options.exclude if name not in excluded],
    )
    terminal.say(f"Fitting on all {counted(len(y), 'row')} with a target ...")
    model.fit(X, y, groups=groups, **({"sample_weight": weights} if weight else {}))
    model.model_ = model.model_.with_schema(model.model_.schema.with_spellings_of(training.schema))
    model.save(options.out, {"weight": weight[0]} if weight else None)
    next_command = shlex.join(["selor", "explain", str(options.out), str(options.data)])
    terminal.say(f"Saved the model in {options.out}. Try: {next_command}")

    scores = []
    if not options.no_scores:
        if weights is not None and not group and are_counts(X, y, weights):
            rows, weights = listed_rows(weights)
            X, y = X.take(rows).reset_index(drop=True), y[rows]
            times, cases = (None if each is None else each.take(rows) for each in (times, cases))
        splits = splits_of(X, y, training.task, options.seed, times, cases, bool(group))
        scores = Scoring(model, X, y, training.task, groups, weights).report(splits)
    terminal.say("")
    is_glassbox = options.list or options.scorecard
    rules = model.to_text().split("\n") if is_glassbox else top_rules(model, X)
    terminal.show([*rules, *scores])


def _check_options(options: argparse.Namespace) -> None:
    if options.max_rules and not (options.list or options.scorecard):
        raise InputError(
            "--max-rules bounds a list or card. Add --list or --scorecard, or drop it."
        )
    if options.scorecard and options.class_weight:
        raise InputError("A scorecard keeps plain probabilities. Use --threshold, or --weight.")
    for name in ("increasing", "decreasing", "weight"):
        if getattr(options, name) and not options.scorecard:
            raise InputError(f"Only a scorecard takes --{name}. Add --scorecard, or leave it out.")


def _check_out(folder: Path) -> None:
    saving.check_replaceable(folder)
    parent = next(path for path in folder.resolve().parents if path.exists())
    if not os.access(parent, os.W_OK):
        raise InputError(f"The folder {parent} is not writable. Choose another --out.")


def _kinds(options: argparse.Namespace) -> dict[str, str]:
    """Return the column kinds that the options ask for. Refuse two kinds for one column."""
    kinds: dict[str, str] = {}
    for name, kind in [*options.kind, *((name, "text") for name in options.text)]:
        if kinds.setdefault(name, kind) != kind:
            raise InputError(f"{name!r} is given two kinds, {kinds[name]} and {kind}. Keep one.")
    target_kinds = [
        kind for name, kind in kinds.items() if squeeze(name) == squeeze(options.target)
    ]
    if "text" in target_kinds:
        raise InputError(f"{options.target!r} is the target, so it cannot be a text to learn from.")
    if options.task == "regress" and not target_kinds:
        kinds[options.target] = "number"
    return kinds


def _column_for(role: str, table: Table, options: argparse.Namespace) -> list[str]:
    """Return a list of the one column that --group or --weight names, or an empty list."""
    if (typed := getattr(options, role)) is None:
        return []
    name = match_columns([typed], table.schema.kinds)[typed]
    if name in find_columns([options.target], table.schema.kinds).values():
        raise InputError(f"{options.target!r} is the target, so it cannot be the {role}.")
    return [name]


def _weights(cells: pd.Series) -> np.ndarray:
    if not pd.api.types.is_numeric_dtype(cells) or not (cells >= 0).all() or not cells.any():
        raise InputError(
            f"--weight needs a number of at least 0 in each row of {cells.name!r}, and some above "
            "0. Correct or fill in its other cells."
        )
    return cells.to_numpy(np.float64)


def _prepare(table: Table, options: argparse.Namespace, excluded: set[str]) -> TrainingData:
    if excluded.intersection(find_columns([options.target], table.schema.kinds).values()):
        raise InputError(f"{options.target!r} is the target, so it cannot be excluded.")
    kept = table.schema.select(name for name in table.schema.kinds if name not in excluded)
    return prepare(replace(table, schema=kept), options.target, options.task)


def _targets(y: pd.Series) -> np.ndarray:
    if y.dtype == "category" and set(y.cat.categories) == {"True", "False"}:
        return (y == "True").to_numpy()
    return np.asarray(y)


def _column_summary(
    path: Path, table: Table, training: TrainingData, set_aside: dict[str, str]
) -> Iterator[str]:
    """Yield lines that say how each column was read, and what it is used for."""
    target = training.schema.described[str(training.schema.target)]
    task = f"{training.y.nunique()} classes" if training.task == "classify" else "regression"
    uses = dict.fromkeys(training.schema.kinds, "feature") | set_aside
    uses[target.name] = f"target ({task})"
    columns = table.schema.with_columns([target]).by_name.values()
    missing = table.frame.isna().sum()
    rows = [
        (c.name, uses.get(c.name, "left out"), int(missing[c.name]) or None, c.describe())
        for c in columns
    ]
    yield f"Read {counted(len(table.frame), 'row')} of {path}:"
    header = ["column", "use", "missing", "read as"]
    yield from (f"  {line}" for line in terminal.table(header, [rows], right=["missing"]))
    yield "To change this, give --kind COLUMN=KIND, --text, --exclude, --missing or --task."


def estimator_for(
    options: argparse.Namespace,
    training: TrainingData,
    y: np.ndarray,
    weights: np.ndarray | None = None,
) -> Any:
    family = "RuleList" if options.list else "Scorecard" if options.scorecard else "Selor"
    kind = getattr(selor, family + ("Classifier" if training.task == "classify" else "Regressor"))
    params = {key: value for key in ("class_weight", "max_rules") if (value := vars(options)[key])}
    if options.threshold:
        text, least = options.threshold
        params["threshold"] = {_label(text, training, y): least}
    if options.increasing or options.decreasing:
        threshold = params.get("threshold")
        params["monotonic_cst"] = _constraints(options, training, y, weights, threshold)
    return kind(**params, random_state=options.seed, verbose=terminal.stderr_is_terminal())


def _label(text: str, training: TrainingData, y: np.ndarray) -> Any:
    """Return the class that a user typed, in any spelling that a cell of the target may have."""
    column = training.schema.described[str(training.schema.target)]
    cell = as_series(column.read_values(column.bare(Values.of(pd.Series([text]))))).iloc[0]
    labels = y[(training.y == cell).to_numpy()].tolist()
    return labels[0] if labels else text


def _constraints(
    options: argparse.Namespace, training: TrainingData, y: np.ndarray, weights: Any, threshold: Any
) -> dict[str, int]:
    """Return `monotonic_cst`. It refers to the second class, and the options to a card's points."""
    from selor.base.inputs import classification_of  # slow, as it imports scikit-learn

    kinds, named = training.schema.kinds, (options.increasing, options.decreasing)
    for name in (name for names in named for name in names if not find_columns([name], kinds)):
        raise InputError(
            f"{name!r} is none of the columns that the card learns from, so it cannot be "
            f"increasing or decreasing. {suggest(name, kinds)}"
        )
    rising, falling = (find_columns(names, kinds).values() for names in named)
    if both := [name for name in rising if name in falling]:
        raise InputError(f"{both[0]!r} is both --increasing and --decreasing. Keep one.")
    sign = 1
    if training.task == "classify":
        task = classification_of(y, threshold=threshold)
        sign = 1 if task.flagged(np.bincount(task.encode(y), weights)) else -1
    return dict.fromkeys(rising, sign) | dict.fromkeys(falling, -sign)
