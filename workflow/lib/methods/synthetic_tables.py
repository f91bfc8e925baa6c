"""Fit every explaining method to a synthetic table that tests its rules."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from baselines.interface import Split
from selor.backbones.features import FeatureSettings, Featuriser
from selor.base.model import SelorModel
from selor.columns.schema import Schema
from selor.data.rows import Rows
from selor.rules.rule import Rule
from selor.rules.task import Classification
from workflow.lib.methods.answers import PROBABILITY
from workflow.lib.methods.interface import BackboneInputs, Fitted, fit
from workflow.lib.runtime.devices import execution_of
from workflow.lib.runtime.job import Job

_VALIDATION_FROM, _TEST_FROM = 0.7, 0.8


@dataclass(frozen=True)
class FittedMethod:
    """A fitted method, as the functions of raw rows that `workflow.lib.evaluation` takes."""

    method: str
    fitted: Fitted
    training: pd.DataFrame
    held_out: pd.DataFrame

    def rules(self, frame: pd.DataFrame) -> list[Rule]:
        return [Rule.parse(text) for text in self.fitted.answer(frame)["rule"]]

    def probabilities(self, frame: pd.DataFrame) -> np.ndarray:
        if self.fitted.predict:
            return self.fitted.predict(frame)
        return self.fitted.answer(frame).filter(regex=f"^{PROBABILITY}").to_numpy()

    def uncited(self, frame: pd.DataFrame) -> list[tuple[str, ...]]:
        model = self.fitted.model
        if not isinstance(model, SelorModel):
            return [()] * len(frame)
        return [explanation.uncited for explanation in model.explain(frame)]


def fit_all(
    job: Job, X: pd.DataFrame, y: np.ndarray, schema: Schema, wanted: np.ndarray | None = None
) -> Iterator[FittedMethod]:
    """Fit and yield each method, with the last fifth of the shuffled rows held out.

    LIME and Anchor explain few rows, so only those that are `wanted` are held out.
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
    data = BackboneInputs(task, split(train), job.seed, split(validation), featuriser, execution)
    if job.settings["base"]:
        data = replace(data, base=fit(data, job.settings["base"]).model)
    frame = X.iloc[test if wanted is None else test[wanted[test]]]
    for method, params in job.settings["methods"].items():
        yield FittedMethod(method, fit(data, params), X.iloc[train], frame[: params.get("rows")])
