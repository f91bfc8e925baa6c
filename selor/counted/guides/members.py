"""Fitting the default backbone's members. Each also predicts rows that it has not learned from."""

import warnings
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import ensemble, linear_model, svm
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from selor.counted.guides.blend import Linear
from selor.counted.guides.screening import informative_columns
from selor.counted.guides.trees import Boosted, Trees
from selor.data.sparse import with_short_indices
from selor.data.threads import thread_count
from selor.logic.informative_terms import sums_of_all, term_sums, z_scores

_ROUNDS = 400
_ROW_ROUNDS = 20_000_000  # large data gets fewer rounds, down to a quarter
# On less, threads gain little, and on a busy machine they spend their time waiting for each other.
_THREADED_CELLS = 2_000_000
_FOREST_TREES = 100
_FOREST_COLUMNS = 100  # for each split
_FOREST_ROWS = 50_000  # for each tree
_FOREST_VALUES = 20_000  # leaves times classes, for each tree
_LEAST_SCALE = 0.1  # of a term that says nothing alone; one that says all has 1 more


@dataclass(frozen=True)
class Folds:
    """The targets, and folds of row numbers to hold out. No fold holds all of a class."""

    targets: np.ndarray
    width: int
    folds: list[np.ndarray]
    seed: int
    grouped: bool = False  # whether some rows must be held out together, as only the folds do

    @property
    def held_out(self) -> np.ndarray:
        return np.concatenate(self.folds)

    def without(self, fold: np.ndarray) -> np.ndarray:
        return np.delete(np.arange(len(self.targets)), fold)


def fit_boosting(ranks: np.ndarray, validation: Folds) -> tuple[Trees, np.ndarray]:
    """The mean of one model a fold, cut where the folds' held-out loss is least.

    A lone fold's model would hang on which rows were held out, so it is fitted anew on all rows.
    """
    regression, y = validation.width == 1, validation.targets
    kind = (
        ensemble.HistGradientBoostingRegressor
        if regression
        else ensemble.HistGradientBoostingClassifier
    )
    small = len(y) < 5000

    def fitted(rows: np.ndarray, rounds: int, fold: np.ndarray | None = None) -> Boosted:
        model = kind(
            learning_rate=0.15,
            max_iter=rounds,
            max_leaf_nodes=12 if small else 31,
            min_samples_leaf=int(np.clip(len(y) // 50, 1, 20)),
            l2_regularization=1.0,
            early_stopping=fold is not None,
            n_iter_no_change=15,
            tol=1e-4,
            random_state=validation.seed,
        )
        columns = informative_columns(ranks, y, validation.width, rows)
        usable = ranks[:, columns]
        # A column without any value in these rows has no bins to fall into.
        usable[:, np.isnan(usable[rows]).all(axis=0)] = 0
        held_out = {} if fold is None else {"X_val": usable[fold], "y_val": y[fold]}
        with threadpool_limits(1, "openmp") if usable.size < _THREADED_CELLS else nullcontext():
            return model.fit(usable[rows], y[rows], **held_out), columns

    most = int(np.clip(_ROW_ROUNDS // len(y), _ROUNDS // 4, _ROUNDS))
    models = [fitted(validation.without(fold), most, fold) for fold in validation.folds]
    curves = [model.validation_score_[1:] for model, _ in models]
    padded = [np.pad(curve, (0, _ROUNDS - len(curve)), "edge") for curve in curves]
    rounds = 1 + int(np.sum(padded, axis=0).argmax())
    outputs = [
        Trees.of_boosting([model], rounds).predict(ranks[fold])
        for model, fold in zip(models, validation.folds, strict=True)
    ]
    if len(models) == 1:
        models = [fitted(np.arange(len(y)), rounds)]
    return Trees.of_boosting(models, rounds), np.concatenate(outputs)


def fit_forest(ranks: np.ndarray, validation: Folds) -> tuple[Trees, np.ndarray]:
    """One forest, in which each row is held out from the trees that did not draw it.

    Those trees may have drawn the rest of its group, so groups need a forest for each fold.
    """
    kind = (
        ensemble.RandomForestRegressor if validation.width == 1 else ensemble.RandomForestClassifier
    )
    forest = kind(
        _FOREST_TREES,
        max_features=min(0.33, _FOREST_COLUMNS / ranks.shape[1]),
        max_leaf_nodes=max(1000, _FOREST_VALUES // validation.width),
        max_samples=_FOREST_ROWS if len(ranks) > _FOREST_ROWS else None,
        n_jobs=thread_count(),
        random_state=validation.seed,
    ).fit(ranks, validation.targets)
    if validation.grouped:
        outputs = []
        for fold in validation.folds:
            rest = validation.without(fold)
            small = clone(forest).set_params(n_estimators=_FOREST_TREES // 3)
            if len(rest) <= _FOREST_ROWS:
                small.set_params(max_samples=None)
            small.fit(ranks[rest], validation.targets[rest])
            outputs.append(Trees.of_forest(small).predict(ranks[fold]))
        return Trees.of_forest(forest), np.concatenate(outputs)
    held_out = validation.held_out
    totals, votes = np.zeros((len(held_out), validation.width)), np.zeros((len(held_out), 1))
    for tree, drawn in zip(forest.estimators_, forest.estimators_samples_, strict=True):
        unseen = ~np.isin(held_out, drawn)
        totals[unseen] += tree.tree_.value[tree.tree_.apply(ranks[held_out[unseen]]), 0]
        votes[unseen] += 1
    return Trees.of_forest(forest), totals / votes.clip(1)


def _term_scales(weights: Any, targets: np.ndarray, width: int) -> np.ndarray:
    """A factor for each term that grows with what it says alone, and keeps the rows' mean length.

    Unscaled, one informative word among a thousand others weighs too little to be learned.
    """
    sums = term_sums(weights, targets, width)
    # In standard deviations of the target, less a standard error. Rare classes would give many.
    effects = (z_scores(sums, sums_of_all(targets, width)) - 1) / np.sqrt(sums[:, 0] + 5)
    scales = _LEAST_SCALE + effects.clip(0, 1)
    squares = weights.data**2
    return scales * np.sqrt(squares.sum() / max(1e-12, squares @ scales[weights.indices] ** 2))


def fit_words(weights: Any, validation: Folds, negating: Any) -> tuple[Linear, np.ndarray]:
    """The mean of one linear model a fold, over TF-IDF weights.

    It learns from the weights times `negating`, a (terms, terms) matrix, which its slopes take in.
    """
    weights = with_short_indices((weights @ negating).astype(np.float64))
    models, outputs = [], []
    for fold in validation.folds:
        if validation.width == 1:
            model = linear_model.Ridge(solver="sparse_cg")
        else:
            model = svm.LinearSVC(C=0.5, dual=True, tol=0.05, random_state=validation.seed)
        rest = validation.without(fold)
        scaled = weights[rest]
        scales = _term_scales(scaled, validation.targets[rest], validation.width)
        scaled.data *= scales[scaled.indices]
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model.fit(scaled, validation.targets[rest])
        slopes = (np.atleast_2d(model.coef_) * scales).T.astype(np.float32, order="C")
        models.append(Linear(slopes, np.atleast_1d(model.intercept_)))
        outputs.append(models[-1].predict(weights[fold]))
    slopes = negating @ np.mean([model.slopes for model in models], axis=0)
    start = np.mean([model.start for model in models], axis=0)
    return Linear(slopes, start), np.concatenate(outputs)
