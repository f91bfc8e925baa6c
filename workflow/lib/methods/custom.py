"""Fit a user's scikit-learn classifier from `custom_methods`."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from baselines.interface import OK
from selor.errors import InputError
from selor.rules.rule import Rule
from workflow.lib.dag.custom import new_classifier
from workflow.lib.methods.answers import predicted
from workflow.lib.methods.interface import FitInputs, Fitted


def _scores(classifier: Any, X: pd.DataFrame) -> np.ndarray:
    """Return (rows, classes) probabilities, or else scores that rank the rows in the same way."""
    if hasattr(classifier, "predict_proba"):
        return classifier.predict_proba(X)
    if hasattr(classifier, "decision_function"):
        margins = classifier.decision_function(X)
        return softmax(np.c_[0 * margins, margins] if margins.ndim == 1 else margins, axis=1)
    return np.asarray(classifier.predict(X))[:, None] == classifier.classes_


def _rules(classifier: Any, X: pd.DataFrame) -> dict[str, Any]:
    items = list(classifier.explain(X))
    return {
        "rule": [str(Rule.parse(str(item.rule))) for item in items],
        "status": OK,
        "stated": np.array([getattr(item, "probability", None) for item in items], float),
    }


def fit(data: FitInputs, settings: dict[str, Any]) -> Fitted:
    task, classifier = data.task, new_classifier(settings["name"], settings)
    seeds = [key for key in classifier.get_params() if key.split("__")[-1] == "random_state"]
    classifier.set_params(**dict.fromkeys(seeds, data.seed))
    labels = task.decode(np.eye(task.n_outputs))
    try:
        classifier.fit(data.training.rows.frame.copy(), labels[data.training.targets])
    except (ValueError, TypeError) as error:
        raise InputError(
            f"The custom method {settings['name']} cannot be fitted ({error}). It gets the raw "
            "columns, with categories and missing cells. If it needs them encoded, let `estimator` "
            "name a function of yours that returns a Pipeline."
        ) from error

    def answer(frame: pd.DataFrame, features: Any = None) -> pd.DataFrame:
        X, scores = data.unlabelled(frame).rows.frame, np.zeros((len(frame), task.n_outputs))
        scores[:, task.encode(classifier.classes_)] = _scores(classifier, X)
        answers = predicted(task, scores).assign(prediction=np.ravel(classifier.predict(X)))
        return answers.assign(**_rules(classifier, X)) if settings["explains"] else answers

    return Fitted(answer)
