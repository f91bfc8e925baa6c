"""Counted SELOR, with the workflow's base model as its guide."""

from typing import Any

from selor.counted.fitting import counted_reasoner
from selor.counted.guides.network import NetworkGuide
from selor.counted.search.settings import SearchSettings
from selor.model.fitted import Model
from workflow.lib.methods.answers import explained
from workflow.lib.methods.interface import Fitted, GivenBackbone
from workflow.lib.methods.priors import evidence_for, penalties_for


def fit(given: GivenBackbone, settings: dict[str, Any]) -> Fitted:
    rows, targets = given.counted.rows, given.counted.targets
    evidence = evidence_for(given, settings, (targets, given.task))
    guide = NetworkGuide.fit(given.featuriser, given.trained_base, rows, targets)
    search, penalties = SearchSettings(**settings["search"]), penalties_for(evidence, settings)
    model = Model(evidence, counted_reasoner(guide, rows, evidence, search, penalties))
    return Fitted(lambda frame, features=None: explained(model.explain(frame)), model=model)
