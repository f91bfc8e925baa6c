"""Counted SELOR with the workflow's base model as its guide."""

from typing import Any

import numpy as np

from selor.counted.fitting import counted_reasoner
from selor.counted.guides.network import NetworkGuide
from selor.counted.search.settings import SearchSettings
from selor.data.rows import Rows
from selor.logic.connectives import And
from selor.logic.evidence import Evidence
from selor.logic.task import Task
from selor.model.fitted import Model
from workflow.lib.priors import penalties_for, pool_for


def counted_model(
    guide: NetworkGuide,
    rows: Rows,
    targets: np.ndarray,
    task: Task,
    settings: dict[str, Any],
    words: int,
    length: int,
) -> Model:
    evidence = Evidence.of(rows, targets, task, pool_for(rows, settings, words), And())
    search = SearchSettings(max_length=length, **settings["search"])
    penalties = penalties_for(evidence, settings)
    return Model(evidence, counted_reasoner(guide, evidence, search, penalties))
