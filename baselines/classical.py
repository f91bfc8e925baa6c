"""A scikit-learn classifier as a baseline."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from selor.data.rows import Rows
from selor.rules.task import Classification

from .interface import Split


@dataclass(frozen=True)
class Classical:
    estimator: Any
    encode: Callable[[Rows], Any]
    classes: int
    history: list[dict[str, Any]]

    @classmethod
    def fit(
        cls, estimator: Any, encode: Callable[[Rows], Any], task: Classification, training: Split
    ) -> Self:
        started = time.perf_counter()
        estimator.fit(encode(training.rows), training.targets)
        return cls(estimator, encode, task.n_outputs, [{"seconds": time.perf_counter() - started}])

    def predict(self, split: Split) -> np.ndarray:
        of_seen_classes = self.estimator.predict_proba(self.encode(split.rows))
        probabilities = np.zeros((len(split.rows), self.classes))
        probabilities[:, self.estimator.classes_] = of_seen_classes
        return probabilities


def frequent_categories(cells: pd.Series, limit: int) -> pd.Index:
    return pd.Index(cells.value_counts().index[:limit].tolist(), dtype=object)
