"""From a user's rows and an estimator's parameters to a `ListModel`."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.preprocessing import normalize

from selor.counted.search.settings import automatic_support
from selor.data.excluded_words import exclude_words
from selor.data.rows import Rows
from selor.lists.distillation import DistillationSet
from selor.lists.fitting import LIST_ATOMS, ListSettings, learn_list
from selor.lists.rule_list import RuleList
from selor.logic.task import Classification, Regression, Task
from selor.model.fitting import allowed_rows, check_extra_atoms, guide_of, seed_of
from selor.model.list_model import ListModel
from selor.model.parameters import ListParameters
from selor.model.priors import penalties_of
from selor.model.smooth_guide import smoothest


def settings_of(params: ListParameters, rows: int, task: Task) -> ListSettings:
    own = params.min_support
    support = automatic_support(rows, task.width) if own == "auto" else own
    return ListSettings(
        int(params.max_rules), int(params.max_length), int(support), params.backbone == "auto"
    )


def fit_list(
    frame: pd.DataFrame,
    targets: np.ndarray,
    task: Task,
    params: ListParameters,
    groups: np.ndarray | None = None,
) -> tuple[ListModel, Callable[[Any], np.ndarray]]:
    """The list, and its backbone as a function from raw rows to (rows, width) predictions."""
    learned = task.winsorised(targets)
    allowed = allowed_rows(frame, params, LIST_ATOMS, (learned, task), groups)
    rows, pool, seed = allowed.rows, allowed.pool, seed_of(params)
    check_extra_atoms(allowed, pool, params)
    penalties = penalties_of(
        pool, params.atom_penalties, frame.columns, "atom_penalties", rows.schema
    )
    guide, rng = guide_of(rows, learned, task, params, seed), np.random.default_rng(seed)
    guide = smoothest(guide, rows, learned, tilted := task.tilted(targets), seed)
    distilled = DistillationSet.of(rows, learned, tilted, guide.predict, rng)
    settings = settings_of(params, len(rows), task)
    flagged = -1
    if isinstance(task, Classification) and task.width == 2:
        flagged = task.flagged(np.bincount(targets))
    rules = learn_list(
        rows, distilled, pool, penalties, settings, flagged, rng, bool(params.verbose)
    )
    counted = RuleList.counted(rules, rows, targets, task)

    def backbone(X: Any) -> np.ndarray:
        said = guide.predict(exclude_words(Rows(X, rows.schema), allowed.hidden_words))
        return said if isinstance(task, Regression) else normalize(said / task.tilts, "l1")

    return ListModel(counted, allowed.hidden_words, tuple(frame.columns)), backbone
