"""The estimator that the options of `selor fit` ask for."""

import argparse
from typing import Any

import numpy as np
import pandas as pd

import selor
from selor.cli import terminal
from selor.columns.kinds import as_series
from selor.columns.names import find_columns
from selor.columns.values import Values
from selor.data.training_data import TrainingData
from selor.errors import InputError, suggest
from selor.model.targets import classification_of


def estimator_for(options: argparse.Namespace, training: TrainingData, y: np.ndarray) -> Any:
    family = "RuleList" if options.list else "Scorecard" if options.scorecard else "Selor"
    kind = getattr(selor, family + ("Classifier" if training.task == "classify" else "Regressor"))
    params = {name: own for name in ("class_weight", "max_rules") if (own := vars(options)[name])}
    if options.threshold:
        text, least = options.threshold
        params["threshold"] = {_label(text, training, y): least}
    if options.increasing or options.decreasing:
        params["monotonic_cst"] = _constraints(options, training, y, params.get("threshold"))
    return kind(**params, random_state=options.seed, verbose=terminal.is_watched())


def _label(text: str, training: TrainingData, y: np.ndarray) -> Any:
    """The class that a user typed, in any spelling that a cell of the target may have."""
    column = training.schema.described[str(training.schema.target)]
    cell = as_series(column.read_values(column.bare(Values.of(pd.Series([text]))))).iloc[0]
    found = y[(training.y == cell).to_numpy()].tolist()
    return found[0] if found else text


def _constraints(
    options: argparse.Namespace, training: TrainingData, y: np.ndarray, threshold: Any
) -> dict[str, int]:
    """The options speak of the card's points, but scikit-learn speaks of the second class."""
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
        sign = 1 if task.flagged(np.bincount(task.encode(y))) else -1
    return dict.fromkeys(rising, sign) | dict.fromkeys(falling, -sign)
