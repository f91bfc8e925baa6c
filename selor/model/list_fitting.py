"""From a user's rows and an estimator's parameters to a `ListModel`."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.class_weight import compute_class_weight

from selor.counted.search.settings import automatic_support
from selor.data.excluded_words import exclude_words
from selor.data.rows import Rows
from selor.lists.fitting import LIST_ATOMS, ListSettings, learn_list
from selor.lists.lesson import Lesson
from selor.lists.rule_list import RuleList
from selor.logic.task import Task
from selor.model.fitting import allowed_rows, guide_of, seed_of
from selor.model.list_model import ListModel
from selor.model.parameters import Parameters
from selor.model.priors import penalties_of


def fit_list(
    frame: pd.DataFrame, targets: np.ndarray, task: Task, given: Parameters, max_rules: int, class_weight: Any
) -> tuple[ListModel, Callable[[Any], np.ndarray]]:
    """The list, and its teacher as a function from raw rows to (rows, width) predictions."""
    allowed = allowed_rows(frame, given, LIST_ATOMS, (targets, task))
    rows, pool, seed = allowed.rows, allowed.pool, seed_of(given)
    penalties = penalties_of(pool, given.atom_penalties, frame.columns, "atom_penalties")
    weights = None
    if class_weight is not None:
        labels = np.array(task.labels)
        weights = compute_class_weight(class_weight, classes=labels, y=labels[targets])
    support = given.min_support
    if support == "auto":
        support = automatic_support(len(rows), task.width, words=False)
    guide, rng = guide_of(rows, targets, task, given, seed), np.random.default_rng(seed)
    lesson = Lesson.of(rows, targets, task, guide.predict, weights, rng)
    settings = ListSettings(int(max_rules), int(given.max_length), int(support))
    rules = learn_list(rows, lesson, pool, penalties, settings, rng, bool(given.verbose))
    counted = RuleList.counted(rules, rows, targets, task, weights)

    def teacher(X: Any) -> np.ndarray:
        said = guide.predict(exclude_words(Rows(X, rows.schema), allowed.hidden_words))
        return said if weights is None else said * weights / (said @ weights)[:, None]

    return ListModel(counted, allowed.hidden_words, tuple(frame.columns)), teacher
