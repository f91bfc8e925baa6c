"""On few rows, trees pass their noise on to a list, whose counts then promise too much."""

from dataclasses import replace

import numpy as np
from sklearn.linear_model import LogisticRegression

from selor.counted.fitting import fit_guide
from selor.counted.guides.blend import BlendGuide
from selor.counted.guides.interface import Guide
from selor.data.holding_out import cases_of, fold_numbers
from selor.data.rows import Rows
from selor.logic.task import Classification, Task

_FEW_ROWS = range(200, 2500)
_PARTS = 4
_AS_GOOD = 0.9  # of what the trees gain on held-out rows


def smoothest(guide: Guide, rows: Rows, targets: np.ndarray, task: Task, seed: int) -> Guide:
    """A logistic regression in place of the default backbone, if it predicts about as well."""
    if not (isinstance(guide, BlendGuide) and isinstance(task, Classification) and guide.gain):
        return guide
    if len(rows) not in _FEW_ROWS or rows.schema.columns("text"):
        return guide
    linear, plain = LogisticRegression(C=0.3, max_iter=1000), replace(task, weights=None)
    cases = cases_of(rows.frame, targets, rows.groups)
    folds = fold_numbers(targets, cases, _PARTS, np.random.default_rng(seed))
    shares, gains = np.bincount(targets) / len(targets), []
    for fold in np.unique(folds[folds >= 0]):
        rest, held = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        said = fit_guide(linear, rows.take(rest), targets[rest], plain, seed).predict(
            rows.take(held)
        )
        own = said[np.arange(len(held)), targets[held]]
        gains += np.log(own.clip(1e-9) / shares[targets[held]]).tolist()
    if gains and np.mean(gains) >= _AS_GOOD * guide.gain:
        return fit_guide(linear, rows, targets, task, seed)
    return guide
