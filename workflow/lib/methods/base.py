"""Fit the base model: the backbone with a plain head."""

from typing import Any

import pandas as pd

from baselines.recipe import features_of
from selor.backbones.networks.base_model import Examples, train_base
from selor.backbones.networks.embedding import NetworkSettings
from selor.backbones.networks.training import TrainingSettings
from workflow.lib.methods.answers import predicted
from workflow.lib.methods.interface import BackboneInputs, Fitted


def fit(data: BackboneInputs, settings: dict[str, Any]) -> Fitted:
    training, validation = (
        Examples(features_of(split), split.targets) for split in (data.training, data.validation)
    )
    options = NetworkSettings(**settings["network"]), TrainingSettings(**settings["training"])
    base, history = train_base(
        data.featuriser, data.task, training, validation, *options, data.execution, data.encoder
    )

    def answer(frame: pd.DataFrame, features: Any = None) -> pd.DataFrame:
        return predicted(data.task, base.predict(features_of(data.featurised(frame, features))))

    return Fitted(answer, history, base)
