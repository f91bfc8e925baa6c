"""A rule list, fitted by the library's own estimator."""

from typing import Any

import numpy as np
import pandas as pd

from selor.list_estimators import RuleListClassifier
from workflow.lib.methods.answers import explained
from workflow.lib.methods.interface import Fitted, Given


def fit(given: Given, settings: dict[str, Any]) -> Fitted:
    prior, schema = settings["prior"], given.training.rows.schema
    columns, labels = list(schema.kinds), given.task.decode(np.eye(given.task.width))
    model = RuleListClassifier(
        **settings["list"],
        text_columns=schema.columns("text"),
        exclude=prior.get("ban", []),
        extra_atoms=prior.get("extra_atoms", []),
        atom_penalties=prior.get("penalties"),
        random_state=given.seed,
    ).fit(given.training.rows.frame[columns], labels[given.training.targets])

    def answer(frame: pd.DataFrame, features: Any = None) -> pd.DataFrame:
        return explained(model.explain(frame[columns]))

    return Fitted(answer)
