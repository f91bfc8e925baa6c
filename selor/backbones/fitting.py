"""Fit whichever backbone a user asks for."""

from typing import Any

import numpy as np

from selor.backbones.interface import (
    Backbone,
    BackboneSettings,
    KnownPredictions,
    is_encoder,
    is_scikit_learn,
)
from selor.data.rows import Rows
from selor.errors import require_full
from selor.rules.task import Task


def is_frozen(backbone: Any) -> bool:
    """Return whether `backbone` is or holds a fitted model, which the rules are to explain."""
    if isinstance(backbone, type) or not hasattr(backbone, "get_params"):
        return False
    from selor.backbones.frozen import find_frozen_model

    return find_frozen_model(backbone) is not None


def fit_backbone(
    settings: BackboneSettings, rows: Rows, targets: np.ndarray, task: Task, seed: int
) -> tuple[Backbone, KnownPredictions]:
    """Fit the backbone that `settings` names, on `targets` as `task` encodes them.

    Unless it is frozen, its likeliest class follows the task's class weights and threshold. Each
    kind is imported only when it is asked for, because torch takes seconds to load.
    """
    model, unknown = settings.model, KnownPredictions.none(task.n_outputs)
    if is_frozen(model):
        from selor.backbones.frozen import FrozenBackbone

        return FrozenBackbone.of(model, rows, targets, task), unknown
    task = task.threshold_as_weights(targets)
    if is_scikit_learn(model):
        from selor.backbones.scikit_learn import ScikitLearnBackbone

        return ScikitLearnBackbone.fit(model, rows, targets, task, seed), unknown
    if model == "auto":
        from selor.backbones.ensemble.fitting import fit_ensemble

        return fit_ensemble(rows, targets, task, seed, settings.progress)
    require_full("torch", "transformers" * is_encoder(model))
    from selor.backbones.networks.fitting import TrainedBase
    from selor.backbones.networks.model import NetworkBackbone

    trained = TrainedBase.fit(settings, rows, targets, task, seed, allow_probe=True)
    return NetworkBackbone.fit(
        trained.featuriser, trained.base, rows, targets
    ), trained.predictions()
