"""The three kinds of baseline. A registry entry names the `code` and the class of its options."""

import pkgutil
from typing import Any

import numpy as np
import pandas as pd

from workflow.lib.methods.answers import predicted, reasoned
from workflow.lib.methods.interface import BackboneInputs, FitInputs, Fitted

Settings = dict[str, Any]


def _call(settings: Settings, *first: Any, **last: Any) -> Any:
    """Call the baseline's code, with its options after the `first` arguments if it has any."""
    if "options" in settings:
        first += (pkgutil.resolve_name(settings["options_class"])(**settings["options"]),)
    return pkgutil.resolve_name(settings["code"])(*first, **last)


def classifier(data: FitInputs, settings: Settings) -> Fitted:
    """Fit a baseline whose `code(task, training, options, seed)` returns a predictor."""
    model = _call(settings, data.task, data.training, seed=data.seed)

    def answer(frame: pd.DataFrame, features: Any = None) -> pd.DataFrame:
        return predicted(data.task, model.predict(data.unlabelled(frame)))

    return Fitted(answer)


def network(data: BackboneInputs, settings: Settings) -> Fitted:
    """Fit a self-explaining network with `code(task, training, validation, recipe, options)`."""
    # Imported here, so that the classifiers' jobs need not load torch.
    from baselines.recipe import Recipe
    from selor.backbones.networks.embedding import NetworkSettings
    from selor.backbones.networks.training import TrainingSettings

    options = NetworkSettings(**settings["network"]), TrainingSettings(**settings["training"])
    recipe = Recipe(data.featuriser, *options, data.execution, data.encoder, data.trained)
    model = _call(settings, data.task, data.training, data.validation, recipe)

    def answer(frame: pd.DataFrame, features: Any = None) -> pd.DataFrame:
        split = data.featurised(frame, features)
        reasons = reasoned(data.task, model.explain(split, np.arange(len(frame))))
        return predicted(data.task, model.predict(split)).join(reasons.drop(columns="prediction"))

    return Fitted(answer, model.history, model, lambda frame: model.predict(data.featurised(frame)))


def post_hoc(data: BackboneInputs, settings: Settings) -> Fitted:
    """Explain the base model with `code(model, training rows, options, seed, checkpoints)`."""

    def base(frame: pd.DataFrame) -> np.ndarray:
        return data.trained_base.predict(data.featuriser.transform(data.unlabelled(frame).rows))

    checkpoints = data.execution.checkpoints
    explainer = _call(settings, base, data.counted.rows, seed=data.seed, checkpoints=checkpoints)

    def answer(frame: pd.DataFrame, features: Any = None) -> pd.DataFrame:
        reasons = explainer.explain(data.unlabelled(frame), np.arange(len(frame)))
        return reasoned(data.task, reasons)

    return Fitted(answer, predict=base)
