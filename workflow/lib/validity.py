"""Fit every explaining method to a table that was made to test its rules."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from baselines.interface import Split
from selor.data.columns import Schema
from selor.data.features.featuriser import FeatureSettings, Featuriser
from selor.data.rows import Rows
from selor.logic.rule import Rule
from selor.logic.task import Classification
from selor.neural.training import Execution
from workflow.lib.dag.plan import POST_HOC
from workflow.lib.lineup import Lineup
from workflow.lib.runtime.devices import device_of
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
    settings = FeatureSettings(**job.settings["features"]["features"])
    featuriser = Featuriser.fit(Rows(X.iloc[train], schema), settings)

    def split(numbers: np.ndarray) -> Split:
        rows = Rows(X.iloc[numbers], schema)
        return Split(rows, task.encode(y[numbers]), featuriser.transform(rows))

    run = Execution(job.seed, device_of(job), job.checkpoints)
    lineup = Lineup(task, split(train), split(validation), featuriser, job.settings, run)
    base, _ = lineup.train_base()
    frame = X.iloc[test if wanted is None else test[wanted[test]]]
    for method in job.settings["methods"]:
        rows = frame[: job.settings["post_hoc_rows"]] if method in POST_HOC else frame
        answers = getattr(lineup, method)(base).answer(rows)
        yield method, [Rule.parse(text) for text in answers["rule"]], rows
