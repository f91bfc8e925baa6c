"""How right and how well calibrated a model was on a file that holds true values."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from selor.columns.column import Column
from selor.columns.kinds import as_series
from selor.columns.values import Values
from selor.evaluation.metrics import calibration_bins, calibration_error
from selor.explanations import Explanations
from selor.logic.task import Regression
from selor.model.targets import as_labels


@dataclass
class PageScores:
    """It gathers the rows of each chunk that have a readable true value."""

    target: Column
    parts: list[np.ndarray] = field(default_factory=list)  # (rows, 3): true, predicted and stated
    classes: bool = True
    strange: int = 0  # filled cells that are no class or number

    def add(self, cells: pd.Series, found: Explanations) -> None:
        read = as_series(self.target.read_values(self.target.bare(Values.of(cells))))
        task = found.evidence.task
        if isinstance(task, Regression):
            self.classes, true = False, read.to_numpy(np.float64)
            said = np.column_stack([found.predictions] * 2)
        else:
            numbers = pd.Index(task.labels, dtype=object).get_indexer(as_labels(read, task))
            true = np.where(numbers < 0, np.nan, numbers)
            # A weighted probability is no frequency, but the plain counts are.
            shares = task.consequents(found.sums) if task.weights else found.consequents
            said = np.column_stack([found.classes, shares[np.arange(len(shares)), found.classes]])
        self.strange += int((np.isnan(true) & cells.notna()).sum())
        self.parts.append(np.column_stack([true, said[found.chosen]])[~np.isnan(true)])

    def summary(self) -> dict[str, Any] | None:
        if not sum(map(len, self.parts)):
            return None
        true, predicted, stated = np.concatenate(self.parts).T
        if not self.classes:
            errors = [np.abs(true - guess).mean() for guess in (predicted, true.mean())]
            return {"rows": len(true), "error": float(errors[0]), "baseline": float(errors[1])}
        right = true == predicted
        bins = pd.DataFrame({"stated": stated, "right": right}).groupby(calibration_bins(stated))
        return {
            "rows": len(true),
            "accuracy": right.mean(),
            "baseline": np.unique(true, return_counts=True)[1].max() / len(true),
            "calibration_error": calibration_error(right, stated),
            "bins": bins.mean().assign(rows=bins.size()).to_dict("records"),
        }
