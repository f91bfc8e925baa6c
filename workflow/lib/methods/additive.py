"""Additive SELOR, and its control, which has the same weights and no generator."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import log_softmax

from baselines.interface import NO_SUPPORT, OK, Reason
from baselines.recipe import features_of
from selor.backbones.networks.training import TrainingSettings
from selor.neural.additive_fitting import AdditiveSettings, fit_additive
from selor.neural.support import SupportCheck
from selor.neural.weights import atom_weights, implications
from selor.rules.pool import NULL
from workflow.lib.methods.answers import explained, reasoned
from workflow.lib.methods.interface import BackboneInputs, Fitted
from workflow.lib.methods.neural import rule_examples
from workflow.lib.methods.priors import counts_for, penalties_for


def additive_settings(settings: dict[str, Any]) -> AdditiveSettings:
    training = TrainingSettings(**settings["training"])
    return AdditiveSettings(settings["max_length"], training=training, **settings["additive"])


def fit(data: BackboneInputs, settings: dict[str, Any]) -> Fitted:
    counts = counts_for(data, settings)
    inputs = data.featuriser, data.trained_base, counts, *rule_examples(data, counts)
    options = additive_settings(settings), data.execution, penalties_for(counts, settings)
    model, history = fit_additive(*inputs, *options)
    return Fitted(lambda frame, features=None: explained(model.explain(frame)), history, model)


def heaviest_rules(
    check: SupportCheck, weights: np.ndarray, base: np.ndarray, settings: AdditiveSettings
) -> np.ndarray:
    """Return (rows, length): each row's heaviest atoms for the `base` model's class.

    They keep the minimum support. After the first, each must lower the generator's loss, without
    its weights of rare classes, by more than the price of an atom.
    """
    classes, rows = base.argmax(axis=1), check.rows
    wanted = (base + np.eye(base.shape[1])[classes]) / 2
    price, min_support = settings.price(check.counts), settings.support(check.counts)

    def loss(rules: np.ndarray) -> np.ndarray:
        return -(wanted * log_softmax(weights[rules].sum(axis=1), axis=1)).sum(axis=1)

    heaviness = weights.T[classes]
    atoms, allowed = np.indices(heaviness.shape)[1], check.matrix.truth(rows) & (heaviness > 0)
    rules = np.zeros((len(rows), 0), np.int64)
    for step in range(settings.max_length):
        allowed = check.passes(rules, atoms, allowed, min_support)
        longer = np.column_stack([rules, (heaviness * allowed).argmax(axis=1)])
        if step:
            longer[loss(rules) - loss(longer) <= price, -1] = NULL
        allowed[rows, longer[:, -1]] = False
        allowed[longer[:, -1] == NULL] = False
        rules = longer
    return rules


def fit_control(data: BackboneInputs, settings: dict[str, Any]) -> Fitted:
    counts, options = counts_for(data, settings), additive_settings(settings)
    implied = implications(counts.matrix)
    weights = atom_weights(counts, implied, options.support(counts))

    def predict(frame: pd.DataFrame) -> np.ndarray:
        return data.trained_base.predict(features_of(data.featurised(frame)))

    def answer(frame: pd.DataFrame, features: Any = None) -> pd.DataFrame:
        base, matrix = predict(frame), counts.matrix_of(data.unlabelled(frame).rows)
        check = SupportCheck(counts, matrix, np.arange(len(frame)), implied + implied.T)
        rules = map(counts.pool.rule, heaviest_rules(check, weights, base, options).tolist())
        pairs = zip(rules, base.argmax(axis=1).tolist(), strict=True)
        reasons = [Reason(rule, label, OK if rule.atoms else NO_SUPPORT) for rule, label in pairs]
        return reasoned(data.task, reasons)

    return Fitted(answer, predict=predict)
