"""The three kinds of baseline. A registry entry names the `code` and the class of its options."""

import pkgutil
from typing import Any

import numpy as np
import pandas as pd

from workflow.lib.methods.answers import predicted, reasoned
from workflow.lib.methods.interface import Fitted, Given, GivenBackbone

Settings = dict[str, Any]


def _call(settings: Settings, *first: Any, **last: Any) -> Any:
    """Call the baseline's code, with its options after the `first` arguments if it has any."""
    if "options" in settings:
        first += (pkgutil.resolve_name(settings["options_class"])(**settings["options"]),)
    return pkgutil.resolve_name(settings["code"])(*first, **last)


def classifier(given: Given, settings: Settings) -> Fitted:
    """`code(task, training, options, seed)` gives a model with `predict`."""
    model = _call(settings, given.task, given.training, seed=given.seed)

    def answer(frame: pd.DataFrame, features: Any = None) -> pd.DataFrame:
        return predicted(given.task, model.predict(given.unlabelled(frame)))

    return Fitted(answer)


def network(given: GivenBackbone, settings: Settings) -> Fitted:
    """`code(task, training, validation, recipe, options)` gives a model that also explains."""
    # Imported here, so that the classifiers' jobs need not load torch.
    from baselines.recipe import Recipe
    from selor.backbones.networks.embedding import NetworkSettings
    from selor.backbones.networks.training import TrainingSettings

    how = NetworkSettings(**settings["network"]), TrainingSettings(**settings["training"])
    recipe = Recipe(given.featuriser, *how, given.execution, given.encoder, given.trained)
    model = _call(settings, given.task, given.training, given.validation, recipe)

    def answer(frame: pd.DataFrame, features: Any = None) -> pd.DataFrame:
        split = given.featurised(frame, features)
        reasons = reasoned(given.task, model.explain(split, np.arange(len(frame))))
        return predicted(given.task, model.predict(split)).join(reasons.drop(columns="prediction"))

    return Fitted(
        answer, model.history, model, lambda frame: model.predict(given.featurised(frame))
    )


def post_hoc(given: GivenBackbone, settings: Settings) -> Fitted:
    """`code(model, training rows, options, seed, checkpoints)` explains the base model."""

    def base(frame: pd.DataFrame) -> np.ndarray:
        return given.trained_base.predict(given.featuriser.transform(given.unlabelled(frame).rows))

    checkpoints = given.execution.checkpoints
    explainer = _call(settings, base, given.counted.rows, seed=given.seed, checkpoints=checkpoints)

    def answer(frame: pd.DataFrame, features: Any = None) -> pd.DataFrame:
        reasons = explainer.explain(given.unlabelled(frame), np.arange(len(frame)))
        return reasoned(given.task, reasons)

    return Fitted(answer, predict=base)
