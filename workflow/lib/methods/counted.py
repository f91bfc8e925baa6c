"""Counted SELOR, with the workflow's base model as its backbone."""

from typing import Any

from selor.backbones.interface import KnownPredictions
from selor.backbones.networks.model import NetworkBackbone
from selor.counted.fitting import write_book
from selor.counted.settings import SearchSettings
from workflow.lib.methods.answers import explained
from workflow.lib.methods.interface import BackboneInputs, Fitted
from workflow.lib.methods.priors import counts_for, penalties_for


def fit(data: BackboneInputs, settings: dict[str, Any]) -> Fitted:
    rows, targets = data.counted.rows, data.counted.targets
    counts = counts_for(data, settings, (targets, data.task))
    backbone = NetworkBackbone.fit(data.featuriser, data.trained_base, rows, targets)
    search, penalties = SearchSettings(**settings["search"]), penalties_for(counts, settings)
    known = KnownPredictions.none(data.task.n_outputs)
    model = write_book(backbone, known, rows, counts, search, penalties, data.seed)
    return Fitted(lambda frame, features=None: explained(model.explain(frame)), model=model)
