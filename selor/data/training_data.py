"""Split a table into features and a target. Drop useless columns, and warn of leaking ones."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from pandas.api import types

from selor.columns.audit import Audit
from selor.columns.cells import STORED
from selor.columns.column import Column
from selor.columns.inference import describe_labels
from selor.columns.kinds import kind_of_ordered, on_number_line
from selor.columns.names import counted, listed, match_columns, words
from selor.columns.numbers import narrowed
from selor.columns.schema import Schema
from selor.columns.values import Values
from selor.errors import InputError, suggest
from selor.io import limits
from selor.io.table import Table, typed_array

TASKS = ("classify", "regress")
_CLASS_WORDS = {"class", "label", "category", "intent", "cluster"}
_FEW_NUMBERS = 20
_RARE_ROWS = 5

_ID_WORDS = {"id", "uuid", "guid"}
_ID_ENDINGS = {"no", "nr", "number", "key", "index"}
# USERID and userid cannot be split into words. Ordinary words such as paid and lipid are not ids.
_JOINED_ID = re.compile(r".{3,}(?<![aiou])(?<!ac|ip|al|ol|um|ap|gr|br|ov|rb|ig|am)id")
_ENOUGH_ROWS = 20
_SAMPLE_ROWS = 20_000
_RANK_BINS = 50
_TEXT_ROWS, _TEXT_START = 1000, 300  # the rows and characters searched for a leaking word
_NUMBER_LIST = r"\[ *-?\d+(?:\.\d+)?(?:, *-?\d+(?:\.\d+)?)* *\]"


@dataclass(frozen=True, eq=False)
class TrainingData:
    """The labelled rows of a table, indexed from 0."""

    X: pd.DataFrame
    y: pd.Series  # numbers to regress on; classes as integers or a categorical of strings
    task: str
    schema: Schema  # of X's columns and of the target
    notices: list[str]  # in addition to the table's own


def prepare(table: Table, target: str, task: str | None = None) -> TrainingData:
    """Return the training data for `target`. The task is inferred from the target unless given."""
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
    if leaks := leaking_columns(frame[kept], y, task):
        notices.append(
            f"{name!r} can be told almost perfectly from {'each of ' if leaks[1:] else ''}"
            f"{listed(leaks, 20)}. Exclude any column that is not known at prediction time."
        )
    schema = replace(table.schema.select(kept).with_columns([column]), target=name)
    return TrainingData(frame[kept], y, task, schema, notices)


def _infer_task(column: Column, y: pd.Series, notices: list[str]) -> str:
    if column.kind != "number" or (distinct := y.nunique()) <= 2:
        return "classify"
    integers = not (y % 1).any()
    named_as_class = bool(_CLASS_WORDS.intersection(words(column.name)))
    max_classes = limits.MAX_CLASSES if named_as_class else min(_FEW_NUMBERS, len(y) / 2)
    fact = f"{column.name!r} holds {distinct} different numbers"
    if integers and distinct <= max_classes:
        notices.append(f"{fact}, taken as classes. To predict an amount, set the task to regress.")
        return "classify"
    if distinct <= min(limits.MAX_CLASSES if integers else _FEW_NUMBERS, len(y) / 2):
        notices.append(f"{fact}, taken as amounts. If they are classes, set the task to classify.")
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
        labels = y if column.kind == "text" else STORED + y.astype("str").str.removesuffix(".0")
        values = Values(labels)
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
    """Return the columns to keep. Judge on all rows: dropping some leaves gaps in a row counter."""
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


def why_useless(name: str, kind: str, cells: pd.Series) -> str | None:
    """Return why no rule on this column could generalise to new rows, or None if one could."""
    distinct = cells.nunique()
    if distinct == 0:
        return "empty"
    if distinct == 1 and cells.notna().all():
        return "constant"
    return "id-like" if _is_id(name, kind, cells, distinct) else None


def is_named_as_id(name: str) -> bool:
    tokens = words(name) or ["id"]  # a name without words, such as "#"
    id_ending = tokens[-1] in _ID_ENDINGS or _JOINED_ID.fullmatch(tokens[-1])
    return bool(_ID_WORDS.intersection(tokens) or id_ending or tokens[0] == "unnamed")


def _is_id(name: str, kind: str, cells: pd.Series, distinct: int) -> bool:
    if kind not in ("number", "category") or (kind == "number" and (cells.dropna() % 1).any()):
        return False
    if is_named_as_id(name):
        return distinct == len(cells) or distinct > max(_ENOUGH_ROWS, len(cells) / 3)
    if kind == "category":
        return distinct > max(_ENOUGH_ROWS, len(cells) / 2)
    row_counter = cells.iloc[0] in (0, 1) and bool((cells.diff().iloc[1:] == 1).all())
    return row_counter and distinct >= _ENOUGH_ROWS


def leaking_columns(X: pd.DataFrame, y: pd.Series, task: str) -> list[str]:
    """Return the columns that each predict the target almost perfectly."""
    if len(X) < _ENOUGH_ROWS:
        return []
    rows = np.random.default_rng(0).permutation(len(X))[:_SAMPLE_ROWS]
    target = y.iloc[rows].reset_index(drop=True)
    if task == "classify":
        target = pd.Series(pd.factorize(target)[0])
    if target.nunique() < 2:
        return []
    sample = X.iloc[rows].reset_index(drop=True)
    return [str(name) for name, cells in sample.items() if _leaks(_as_scores(cells), target, task)]


def _as_scores(cells: pd.Series) -> pd.Series:
    """Return cells as numbers if possible. A list, such as a label's ratings, gives its mean."""
    if types.is_numeric_dtype(cells) or kind_of_ordered(cells) != "number":
        return pd.Series(on_number_line(cells), cells.index)
    texts = cells.astype("str")
    if not texts.str.fullmatch(_NUMBER_LIST).all():
        return texts
    return texts.str.strip("[]").str.split(",").explode().astype(float).groupby(level=0).mean()


def _leaks(cells: pd.Series, target: pd.Series, task: str) -> bool:
    if task == "classify" and _marks_a_class(cells.notna(), target):
        return True
    if types.is_string_dtype(cells.dtype):
        # A value that occurs once predicts nothing, but its letters or one of its words may.
        pooled = cells.where(cells.duplicated(keep=False) | cells.isna(), "")
        groupings = [
            pooled,
            cells.str.replace(r"\d+", "", regex=True),
            *_best_word_mask(cells, target),
        ]
    else:
        ranks = cells.rank()
        if ranks.notna().mean() > 0.9 and ranks.nunique() > 1 and _ranks_agree(ranks, target, task):
            return True
        groupings = [cells, ranks * _RANK_BINS // len(ranks)][
            : 1 + (cells.nunique() > 2 * _RANK_BINS)
        ]
    return any(_predicts(grouping, target, task) for grouping in groupings)


def _marks_a_class(filled: pd.Series, target: pd.Series) -> bool:
    """Whether the non-missing rows are most of one class and almost no other, beyond chance."""
    if filled.sum() < _ENOUGH_ROWS / 2:
        return False
    in_class = target == target[filled].mode()[0]
    coincide = in_class[filled].mean() >= 0.98 and filled[in_class].mean() >= 0.5
    return bool(coincide and in_class.mean() ** filled.sum() < 1e-6 and in_class.mean() < 0.9)


def _best_word_mask(texts: pd.Series, target: pd.Series) -> list[pd.Series]:
    """Return [a mask of the rows with the word most associated with the target], or [] if none."""
    terms = texts[:_TEXT_ROWS].str[:_TEXT_START].str.lower().str.findall(r"\w+").explode().dropna()
    terms = terms[~terms.reset_index().duplicated().to_numpy()]
    centred = target[:_TEXT_ROWS] - target[:_TEXT_ROWS].mean()
    sums = centred[terms.index].groupby(terms.to_numpy()).sum().abs()
    return [texts.str.lower().str.contains(str(sums.idxmax()), regex=False)] if len(sums) else []


def _predicts(cells: pd.Series, target: pd.Series, task: str) -> bool:
    groups = pd.Series(pd.factorize(cells, use_na_sentinel=False)[0])
    # Each row is predicted from the other rows of its group, so an id predicts nothing.
    others = groups.map(groups.value_counts()) - 1
    if task == "regress":
        guess = ((target.groupby(groups).transform("sum") - target) / others).where(others > 0)
        error = (target - guess.fillna(target.mean())) ** 2
        return bool(error.mean() <= 0.02 * target.var())
    agreeing = target.groupby([groups, target]).transform("size") - 1
    wrong = agreeing <= others / 2
    return bool(wrong.mean() <= 0.03 * (1 - target.value_counts(normalize=True).max()))


def _ranks_agree(ranks: pd.Series, target: pd.Series, task: str) -> bool:
    """Whether the column orders the rows as the target does."""
    ranks, target = ranks.dropna(), target[ranks.notna()]
    if task == "regress":
        return target.nunique() > 1 and bool(abs(ranks.corr(target.rank())) >= 0.99)
    if set(target.unique()) != {0, 1} or target.value_counts().min() < 5:
        return False
    area = 0.5 + (ranks[target == 1].mean() - ranks[target == 0].mean()) / len(ranks)  # ROC AUC
    return bool(max(area, 1 - area) >= 0.98)
