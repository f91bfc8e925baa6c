"""A rule list and a scorecard, fitted by the library's own estimators."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from selor.glassbox.lists.estimators import RuleListClassifier
from selor.glassbox.scorecards.estimators import ScorecardClassifier
from workflow.lib.methods.answers import explained
from workflow.lib.methods.interface import Fitted, Given


def _fitted(kind: Any, given: Given, settings: dict[str, Any]) -> Callable[[pd.DataFrame], Any]:
    """The function that explains a frame's rows."""
    prior, schema = settings["prior"], given.training.rows.schema
    columns, labels = list(schema.kinds), given.task.decode(np.eye(given.task.n_outputs))
    model = kind(
        **settings["list"],
        text_columns=schema.columns("text"),
        exclude=prior.get("ban", []),
        extra_atoms=prior.get("extra_atoms", []),
        atom_penalties=prior.get("penalties"),
        random_state=given.seed,
    ).fit(given.training.rows.frame[columns], labels[given.training.targets])
    return lambda frame: model.explain(frame[columns])


def fit(given: Given, settings: dict[str, Any]) -> Fitted:
    explain = _fitted(RuleListClassifier, given, settings)
    return Fitted(lambda frame, features=None: explained(explain(frame)))


def fit_card(given: Given, settings: dict[str, Any]) -> Fitted:
    """A row's rule is its first reason, which claims nothing of the probability."""
    explain = _fitted(ScorecardClassifier, given, settings)
    return Fitted(lambda frame, features=None: explained(explain(frame)).assign(stated=np.nan))
