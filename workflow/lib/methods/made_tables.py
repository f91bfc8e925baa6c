"""Fit every explaining method to a table that was made to test its rules."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from baselines.interface import Split
from selor.data.columns import Schema
from selor.data.features.featuriser import FeatureSettings, Featuriser
from selor.data.rows import Rows
from selor.logic.rule import Rule
from selor.logic.task import Classification
from workflow.lib.methods.interface import GivenBackbone, fit
from workflow.lib.runtime.devices import execution_of
from workflow.lib.runtime.job import Job

_VALIDATION_FROM, _TEST_FROM = 0.7, 0.8


def held_out_rules(
    job: Job, X: pd.DataFrame, y: np.ndarray, schema: Schema, wanted: np.ndarray | None = None
) -> Iterator[tuple[str, list[Rule], pd.DataFrame]]:
    """Each method, its rules for the last fifth of the shuffled rows, and those rows.

    LIME and Anchor explain few rows, so only those that are `wanted` are explained.
    """
    task = Classification.of(y)
    cuts = [int(len(X) * share) for share in (_VALIDATION_FROM, _TEST_FROM)]
    train, validation, test = np.split(np.arange(len(X)), cuts)
    settings = FeatureSettings(**job.settings["features"])
    featuriser = Featuriser.fit(Rows(X.iloc[train], schema), settings)

    def split(numbers: np.ndarray) -> Split:
        rows = Rows(X.iloc[numbers], schema)
        return Split(rows, task.encode(y[numbers]), featuriser.transform(rows))

    execution = replace(execution_of(job), checkpoints=None)  # the methods would share them
    given = GivenBackbone(task, split(train), job.seed, split(validation), featuriser, execution)
    given = replace(given, base=fit(given, job.settings["base"]).model)
    frame = X.iloc[test if wanted is None else test[wanted[test]]]
    for method, own in job.settings["methods"].items():
        rows = frame[: own.get("rows")]
        yield method, [Rule.parse(text) for text in fit(given, own).answer(rows)["rule"]], rows
