"""Checking the X, y and weights that an estimator is given.

Some messages hold a phrase that scikit-learn's own estimators use, since callers match on it.
"""

import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types
from sklearn.utils.validation import column_or_1d

from selor.columns.kinds import as_series
from selor.columns.names import fold, listed
from selor.columns.schema import Schema
from selor.data.frames import OneRow, are_named_rows, as_frame, is_one_row, with_names
from selor.errors import InputError
from selor.rules.task import Classification, Task

log = logging.getLogger(__name__)

_MANY_CLASSES = 100


def is_lone_column(X: Any) -> bool:
    """Return whether X is a list or Series of cells, rather than a table."""
    if isinstance(X, list | tuple):
        return not (X and isinstance(X[0], list | tuple | np.ndarray | pd.Series | Mapping))
    return len(getattr(X, "shape", ())) == 1


def array_names(columns: int) -> list[str]:
    return [f"x{position}" for position in range(columns)]


def training_frame(X: Any) -> pd.DataFrame:
    frame = as_frame(X)
    if not len(frame):
        raise InputError("X has no rows. Give rows to learn from.")
    if not frame.shape[1]:
        raise InputError(
            f"X has 0 feature(s) (shape={frame.shape}) while a minimum of 1 is required. "
            "Give at least one column."
        )
    return frame


def _one_row(X: Any, columns: Sequence[str]) -> OneRow | None:
    if isinstance(X, pd.DataFrame):
        # Unless the row's dtype is object, pandas has converted its cells to a common type.
        if len(X) != 1 or (X := X.iloc[0]).dtype != object:
            return None
    elif not is_one_row(X, columns):
        return None
    if isinstance(X, pd.Series):  # NumPy's array is far quicker to iterate over
        cells = zip(X.index.tolist(), X.to_numpy() if X.dtype == object else X.array, strict=True)
    else:
        cells = X.items()
    row = OneRow({str(name): [cell] for name, cell in cells})
    return row if len(row) == len(X) else None


def aligned(X: Any, columns: Sequence[str], reader: str) -> Any:
    """Match X to the training `columns`: by name if both have names, else by position."""
    if (row := _one_row(X, columns)) and row.keys() >= set(columns):
        return row
    if is_one_row(X, columns):
        X = [dict(X.items())]
    if is_lone_column(X):
        return X
    frame = as_frame(X)
    if hasattr(X, "columns") or isinstance(X, Mapping) or are_named_rows(X):
        unnamed = list(columns) == array_names(len(columns))
        if not unnamed or not set(columns).isdisjoint(frame.columns):
            return with_names(frame, columns)
    if frame.shape[1] != len(columns):
        raise InputError(
            f"X has {frame.shape[1]} features, but {reader} is expecting {len(columns)} features "
            "as input. Give the columns that it was fitted on, in their order."
        )
    return frame.set_axis(list(columns), axis=1)


def row_count(X: Any) -> int:
    """Return the number of rows in what `aligned` returned."""
    return 1 if isinstance(X, OneRow) else len(X)


def custom_index(X: Any, columns: Sequence[str]) -> pd.Index | None:
    """Return the labels of X's rows, or None if it has none or they only count from 0."""
    if not isinstance(X, pd.DataFrame | pd.Series):
        return None
    index = pd.Index([0 if X.name is None else X.name]) if is_one_row(X, columns) else X.index
    return None if index.name is None and index.equals(pd.RangeIndex(len(index))) else index


def _target_cells(y: Any, rows: int) -> pd.Series:
    if y is None:
        raise InputError("This requires y to be passed, but the target y is None.")
    if hasattr(y, "to_pandas"):
        y = y.to_pandas()
    cells = np.asarray(y, dtype=object if isinstance(y, list | tuple) else None)
    if cells.ndim == 2 and cells.shape[1] == 1:
        cells = column_or_1d(cells, warn=True)
    if cells.ndim != 1:
        raise InputError(f"y has the shape {cells.shape}. Give one column: a target for each row.")
    if len(cells) != rows:
        raise InputError(f"X has {rows:,} rows, but y has {len(cells):,}. Give each row a target.")
    targets = pd.Series(cells).infer_objects()
    if types.is_complex_dtype(targets):
        raise InputError("Complex data not supported: y. Use real numbers.")
    _refuse_targets(targets.isna().to_numpy(), "missing (NaN or None)")
    if types.is_float_dtype(targets):
        _refuse_targets(np.isinf(targets.to_numpy()), "infinite")
    return targets


def _refuse_targets(bad: np.ndarray, what: str) -> None:
    if bad.any():
        raise InputError(
            f"y is {what} in {bad.sum():,} row(s), first at position {bad.argmax()}. "
            "Correct those targets, or leave their rows out."
        )


def labels_of(y: Any, rows: int) -> np.ndarray:
    """Check that y is all strings, all whole numbers or all Booleans, and return it."""
    labels = _target_cells(y, rows)
    kind = types.infer_dtype(labels)
    if kind == "floating" and (labels % 1 != 0).any():
        raise InputError(
            "Unknown label type: y is continuous, but classes are strings, whole numbers or "
            "Booleans. Use SelorRegressor, or turn y into classes."
        )
    if kind not in ("string", "integer", "floating", "boolean", "empty"):
        raise InputError(
            f"Unknown label type: y holds {kind} values. Make all labels strings, whole numbers "
            "or Booleans, for example with y.astype(str)."
        )
    return labels.to_numpy()


def classification_of(
    labels: np.ndarray, class_weight: Any = None, threshold: Any = None
) -> Classification:
    task = Classification.of(labels)
    if task.n_outputs > max(_MANY_CLASSES, len(labels) / 2):
        raise InputError(
            f"y has {task.n_outputs:,} classes in {len(labels):,} rows, like an id or a quantity. "
            "Use SelorRegressor for a quantity, or merge the rare classes."
        )
    texts = pd.Series([label for label in task.labels if isinstance(label, str)], dtype=object)
    if len(alike := texts[texts.map(fold).duplicated(keep=False)]):
        log.warning(
            f"y has classes that differ only in letter case or spacing: {listed(alike)}. They "
            "are kept apart. If they are one class, spell them alike."
        )
    task = replace(task, threshold=_checked_threshold(threshold, task.labels))
    if class_weight is None or threshold is not None:
        return task
    counts = np.bincount(task.encode(labels))
    balanced = isinstance(class_weight, str) and class_weight == "balanced"
    weights = 1 / counts if balanced else _checked_class_weights(class_weight, task.labels)
    return replace(task, weights=(weights * len(labels) / (weights @ counts)).tolist())


def _checked_threshold(threshold: Any, labels: list[Any]) -> list[Any] | None:
    if threshold is None:
        return None
    if not isinstance(threshold, Mapping) or len(threshold) != 1:
        raise InputError(
            "threshold names one class, and the probability from which it is predicted, as in "
            f"{{{labels[-1]!r}: 0.25}}, not {threshold!r}."
        )
    if len(labels) != 2:
        raise InputError(
            f"A threshold decides between two classes, but y has {len(labels)}. Use class_weight."
        )
    ((label, value),) = threshold.items()
    if label not in labels:
        raise InputError(f"threshold names {label!r}, but the classes of y are {labels}.")
    if isinstance(value, bool) or not (isinstance(value, Real) and 0 < float(value) < 1):
        raise InputError(f"The threshold of {label!r} is {value!r}. Give a number between 0 and 1.")
    return [labels.index(label), float(value)]


def _checked_class_weights(class_weight: Any, labels: list[Any]) -> np.ndarray:
    if not isinstance(class_weight, Mapping):
        raise InputError(
            "class_weight must be None, 'balanced', or a dict from labels to weights, not "
            f"{class_weight!r}."
        )
    for label, weight in class_weight.items():
        # A fold may lack a rare class, so an unknown label is an error only if a class is omitted.
        if label not in labels and not all(name in class_weight for name in labels):
            raise InputError(f"class_weight names {label!r}, but the classes of y are {labels}.")
        if not (isinstance(weight, Real) and 0 < float(weight) < math.inf):
            raise InputError(
                f"The weight of {label!r} is {weight!r}. Give a finite number above 0."
            )
    return np.array([class_weight.get(label, 1) for label in labels], np.float64)


def values_of(y: Any, rows: int) -> np.ndarray:
    """Return y as finite floats."""
    values = _target_cells(y, rows)
    kind = types.infer_dtype(values)
    if kind not in ("integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"):
        raise InputError(
            f"y holds {kind} values, but regression needs numbers. Convert it with "
            "pandas.to_numeric, or use SelorClassifier for labels."
        )
    numbers = values.to_numpy(np.float64)
    _refuse_targets(np.isinf(numbers), "infinite")
    return numbers


def read_targets_as_fitted(y: Any, schema: Schema, task: Task) -> Any:
    """Read y as `selor fit` read its file's target. For any other model, return y unchanged."""
    if schema.target is None or y is None or np.ndim(y) != 1:
        return y
    return as_labels(as_series(schema.described[schema.target].read(pd.Series(list(y)))), task)


def as_labels(cells: pd.Series, task: Task) -> Any:
    """Convert the cells of a file's target column to the type of the task's labels."""
    if isinstance(task, Classification) and isinstance(task.labels[0], bool):
        cells = cells.astype("str").map({"True": True, "False": False})
    return cells.to_numpy()


def weights_of(sample_weight: Any, rows: int) -> np.ndarray:
    try:
        weights = np.asarray(1 if sample_weight is None else sample_weight, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"sample_weight must hold numbers ({error}).") from error
    if weights.shape not in ((), (rows,)):
        raise InputError(
            f"sample_weight has the shape {weights.shape}, but X has {rows:,} rows. "
            "Give a weight for each row."
        )
    weights = np.broadcast_to(weights, rows)
    if (bad := ~np.isfinite(weights) | (weights < 0)).any():
        raise InputError(
            f"sample_weight is missing, infinite or negative in {bad.sum():,} row(s), first at "
            f"position {bad.argmax()}. Give numbers of at least 0."
        )
    if not weights.any():
        raise InputError("sample_weight is zero in all rows. Give some rows a weight.")
    return weights


def warn_of_extreme_targets(values: np.ndarray, bounds: list[float]) -> None:
    """Warn of targets far from all others, such as a typing slip or a code like -9999."""
    extreme = np.flatnonzero((values < bounds[0]) | (values > bounds[1]))
    listing = ", ".join(f"{value:,.10g}" for value in np.unique(values[extreme]))
    log.warning(
        f"The target is extreme in {len(extreme):,} row(s): {listing}, where all others lie from "
        f"{bounds[0]:,.10g} to {bounds[1]:,.10g}. The model learns it as the end of that "
        "range, but a rule's counts include it, as may its prediction. If it is a slip, or a "
        "code for a missing value, correct it or leave its rows out.",
        extra={"topic": "the target is extreme"},
    )
