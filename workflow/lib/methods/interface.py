"""The inputs and the result of fitting any method. Importing this does not import torch."""

from __future__ import annotations

import pkgutil
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
import pandas as pd

from baselines.interface import Split
from selor.backbones.features import Features, Featuriser
from selor.data.rows import Rows
from selor.rules.task import Task
from workflow.lib.evaluation.faithfulness import Predict

if TYPE_CHECKING:
    from selor.backbones.networks.base_model import BaseModel
    from selor.backbones.networks.training import Execution, History


@dataclass(frozen=True)
class FitInputs:
    task: Task
    training: Split
    seed: int
    whole: Split | None = field(default=None, kw_only=True)  # `training` may be only its first rows

    @property
    def counted(self) -> Split:
        """The training rows that atoms are made from and counted on."""
        return self.whole or self.training

    def unlabelled(self, frame: pd.DataFrame) -> Split:
        return Split(Rows(frame, self.training.rows.schema), np.zeros(len(frame), np.int64))


@dataclass(frozen=True)
class BackboneInputs(FitInputs):
    validation: Split
    featuriser: Featuriser
    execution: Execution
    encoder: str | None = None  # the folder of a Hugging Face model
    base: BaseModel | None = None
    trained: str | None = None  # the file of a baseline's network, which then need not be trained

    @property
    def trained_base(self) -> BaseModel:
        assert self.base is not None, "The rule needs the base model among its inputs."
        return self.base

    def featurised(self, frame: pd.DataFrame, features: Features | None = None) -> Split:
        split = self.unlabelled(frame)
        if features is None:
            features = self.featuriser.transform(split.rows)
        return Split(split.rows, split.targets, features)


class Answer(Protocol):
    def __call__(self, frame: pd.DataFrame, features: Features | None = None) -> pd.DataFrame:
        """Map raw rows to the columns of answers.parquet. Pass `features` to skip encoding."""


@dataclass(frozen=True)
class Fitted:
    answer: Answer
    epochs: History = field(default_factory=list)
    model: Any = None  # of a method with a network, or whose job saves it
    predict: Predict | None = None  # probabilities alone, where `answer` has none or is much slower


def fit(data: FitInputs, settings: dict[str, Any]) -> Fitted:
    """Fit the method that `Fits.settings` describes. Main runs and comparisons all call this."""
    return pkgutil.resolve_name(settings["wiring"])(data, settings)
