"""A rule list and a scorecard, fitted by the library's own estimators."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from selor.glassbox.lists.estimators import RuleListClassifier
from selor.glassbox.scorecards.estimators import ScorecardClassifier
from workflow.lib.methods.answers import explained
from workflow.lib.methods.interface import FitInputs, Fitted


def _fitted(kind: Any, data: FitInputs, settings: dict[str, Any]) -> Callable[[pd.DataFrame], Any]:
    """Fit an estimator of this kind, and return a function that explains a frame's rows."""
    prior, schema = settings["prior"], data.training.rows.schema
    columns, labels = list(schema.kinds), data.task.decode(np.eye(data.task.n_outputs))
    model = kind(
        **settings["list"],
        text_columns=schema.columns("text"),
        exclude=prior.get("ban", []),
        extra_atoms=prior.get("extra_atoms", []),
        atom_penalties=prior.get("penalties"),
        random_state=data.seed,
    ).fit(data.training.rows.frame[columns], labels[data.training.targets])
    return lambda frame: model.explain(frame[columns])


def fit(data: FitInputs, settings: dict[str, Any]) -> Fitted:
    explain = _fitted(RuleListClassifier, data, settings)
    return Fitted(lambda frame, features=None: explained(explain(frame)))


def fit_scorecard(data: FitInputs, settings: dict[str, Any]) -> Fitted:
    """Fit a scorecard. A row's rule is its first reason, which states no probability."""
    explain = _fitted(ScorecardClassifier, data, settings)
    return Fitted(lambda frame, features=None: explained(explain(frame)).assign(stated=np.nan))
