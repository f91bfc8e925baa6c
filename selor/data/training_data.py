"""Split a table into the columns to learn from and the target to learn."""

from dataclasses import dataclass, replace

import pandas as pd

from selor.columns.audit import Audit
from selor.columns.cells import STORED
from selor.columns.column import Column
from selor.columns.inference import describe_labels
from selor.columns.names import counted, listed, match_columns, words
from selor.columns.numbers import narrowed
from selor.columns.schema import Schema
from selor.columns.values import Values
from selor.data.screening import giveaways, why_useless
from selor.errors import InputError, suggest
from selor.io.reading import limits
from selor.io.reading.table import Table, typed_array

TASKS = ("classify", "regress")
_CLASS_WORDS = {"class", "label", "category", "intent", "cluster"}
_FEW_NUMBERS = 20
_RARE_ROWS = 5


@dataclass(frozen=True, eq=False)
class TrainingData:
    """The labelled rows of a table, indexed from 0."""

    X: pd.DataFrame
    y: pd.Series  # numbers to regress on; classes as integers or a categorical of strings
    task: str
    schema: Schema  # it reads X's columns, and describes the target too
    notices: list[str]  # beyond those of the table


def prepare(table: Table, target: str, task: str | None = None) -> TrainingData:
    """The training data for `target`. The task is inferred from the target unless given."""
    if task is not None and task not in TASKS:
        raise InputError(f"{task!r} is not a task. {suggest(task, TASKS)}")
    name = match_columns([target], table.schema.kinds)[target]
    column = table.schema.by_name[name]
    notices: list[str] = []
    labelled = table.frame[name].notna()
    if not labelled.any():
        raise InputError(f"The target {name!r} is empty in every row. Name a column with labels.")
    if unlabelled := int((~labelled).sum()):
        notices.append(f"Skipped {counted(unlabelled, 'row')} without a value for {name!r}.")
    frame = table.frame[labelled].reset_index(drop=True)
    task = task or _infer_task(column, frame[name], notices)
    column, y = _target(column, frame[name], task, notices)
    kept = _useful_columns(table, name, notices)
    if leaks := giveaways(frame[kept], y, task):
        notices.append(
            f"{name!r} can be told almost perfectly from {'each of ' if leaks[1:] else ''}"
            f"{listed(leaks, 20)}. Exclude any column that is not known at prediction time."
        )
    schema = replace(table.schema.select(kept).with_columns([column]), target=name)
    return TrainingData(frame[kept], y, task, schema, notices)


def _infer_task(column: Column, y: pd.Series, notices: list[str]) -> str:
    if column.kind != "number" or (distinct := y.nunique()) <= 2:
        return "classify"
    whole = not (y % 1).any()
    named = bool(_CLASS_WORDS.intersection(words(column.name)))
    most = limits.MAX_CLASSES if named else min(_FEW_NUMBERS, len(y) / 2)
    found = f"{column.name!r} holds {distinct} different numbers"
    if whole and distinct <= most:
        notices.append(f"{found}, taken as classes. To predict an amount, set the task to regress.")
        return "classify"
    if distinct <= min(limits.MAX_CLASSES if whole else _FEW_NUMBERS, len(y) / 2):
        notices.append(f"{found}, taken as amounts. If they are classes, set the task to classify.")
    return "regress"


def _target(
    column: Column, y: pd.Series, task: str, notices: list[str]
) -> tuple[Column, pd.Series]:
    name = column.name
    if column.kind in ("date", "time", "duration") or (
        task == "regress" and column.kind != "number"
    ):
        fix = "category to take them as classes" if task == "classify" else "number"
        raise InputError(
            f"The target {name!r} holds {column.kind} values such as {listed(y[:1])}. "
            f"Name another target, or give it the kind {fix}."
        )
    if column.kind == "number":
        y = pd.Series(narrowed(y.to_numpy(float)), name=name)
    if task == "classify" and column.kind != "category" and y.dtype.kind != "i":
        # Long labels read as text, and fractions as amounts; as classes both are categories.
        spelt = y if column.kind == "text" else STORED + y.astype("str").str.removesuffix(".0")
        values = Values(spelt)
        draft = replace(column, kind="category", convention=None, unit="", strays=0)
        column = describe_labels(draft, values)
        y = pd.Series(typed_array(column, values), name=name)
        audit = Audit(column)
        audit.add(values)
        notices += audit.notices()
    counts = y.value_counts()
    if len(counts) == 1:
        what = "class" if task == "classify" else "value"
        raise InputError(
            f"The target {name!r} has only one {what}, {listed(counts.index)}. "
            "Add rows with another, or name another target."
        )
    if task == "classify":
        _check_classes(name, counts, notices)
    return column, y


def _check_classes(name: str, counts: pd.Series, notices: list[str]) -> None:
    if len(counts) > limits.MAX_CLASSES:
        raise InputError(
            f"The target {name!r} has {len(counts):,} classes, more than the limit of "
            f"{limits.MAX_CLASSES}. Merge classes or, if it is an amount, regress on it."
        )
    if rare := sorted(counts.index[counts < _RARE_ROWS]):
        notices.append(
            f"Classes of {name!r} with fewer than {_RARE_ROWS} rows will rarely be predicted: "
            f"{listed(rare)}."
        )


def _useful_columns(table: Table, target: str, notices: list[str]) -> list[str]:
    """Judged on all rows, as a row counter has gaps once unlabelled rows are gone."""
    by_reason: dict[str | None, list[str]] = {}
    for column in table.schema.by_name.values():
        if column.name != target:
            cells = table.frame[column.name]
            reason = None if column.chosen else why_useless(column.name, column.kind, cells)
            by_reason.setdefault(reason, []).append(column.name)
    kept = by_reason.pop(None, [])
    left_out = [
        f"Left out as {reason}: {listed(names, 20)}." for reason, names in by_reason.items()
    ]
    if left_out:
        left_out[-1] += " To keep a column, give its kind."
    if not kept:
        raise InputError(
            " ".join([f"Besides {target!r} there is no column to learn from.", *left_out])
        )
    notices += left_out
    return kept
