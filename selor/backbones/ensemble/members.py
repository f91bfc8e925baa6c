"""Fit the default backbone's members. Each fit also returns its predictions of held-out rows.

Before boosting on a wide table, the columns are screened by a test of their best single split.
"""

import warnings
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import chdtrc, xlogy
from sklearn import ensemble, linear_model, svm
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from selor.backbones.ensemble.model import Linear
from selor.backbones.ensemble.trees import Boosted, Trees
from selor.columns.column import MIN_ROWS
from selor.data.arrays import with_short_indices
from selor.data.threads import thread_count
from selor.rules.informative import sums_of_all, term_sums, z_scores

_ROUNDS = 400
_ROW_ROUNDS = 20_000_000  # large data gets fewer rounds, down to a quarter
# On fewer cells, threads gain little, and on a busy machine they mostly wait for each other.
_THREADED_CELLS = 2_000_000
_FOREST_TREES = 100
_FOREST_COLUMNS = 100  # for each split
_FOREST_ROWS = 50_000  # for each tree
_FOREST_VALUES = 20_000  # leaves times classes, for each tree
_MIN_SCALE = 0.1  # the scale of an uninformative term; a fully informative one gets 1 more
_WIDE, _MIN_KEPT = 64, 32  # a table with more columns is screened, and keeps at least so many
_BINS = 32
_P_VALUE = 0.002  # the p value below which a column's best split counts as informative
_SCREENING_ROWS = 20_000


@dataclass(frozen=True)
class Folds:
    """The targets, and folds of row indices to hold out. No fold holds all of a class."""

    targets: np.ndarray
    n_outputs: int
    folds: list[np.ndarray]
    seed: int
    grouped: bool = False  # whether rows form groups, which only the folds hold out together

    @property
    def held_out(self) -> np.ndarray:
        return np.concatenate(self.folds)

    def without(self, fold: np.ndarray) -> np.ndarray:
        return np.delete(np.arange(len(self.targets)), fold)


def fit_boosting(ranks: np.ndarray, validation: Folds) -> tuple[Trees, np.ndarray]:
    """Average one boosted model for each fold, stopped at the round of least held-out loss.

    A single fold's model would depend on which rows were held out, so it is refitted on all rows.
    """
    regression, y = validation.n_outputs == 1, validation.targets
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
            min_samples_leaf=int(np.clip(len(y) // 50, MIN_ROWS, 20)),
            l2_regularization=1.0,
            early_stopping=fold is not None,
            n_iter_no_change=15,
            tol=1e-4,
            random_state=validation.seed,
        )
        columns = informative_columns(ranks, y, validation.n_outputs, rows)
        usable = ranks[:, columns]
        # A column without any value in these rows has no bins to fall into.
        usable[:, np.isnan(usable[rows]).all(axis=0)] = 0
        held_out = {} if fold is None else {"X_val": usable[fold], "y_val": y[fold]}
        with threadpool_limits(1, "openmp") if usable.size < _THREADED_CELLS else nullcontext():
            return model.fit(usable[rows], y[rows], **held_out), columns

    max_rounds = int(np.clip(_ROW_ROUNDS // len(y), _ROUNDS // 4, _ROUNDS))
    models = [fitted(validation.without(fold), max_rounds, fold) for fold in validation.folds]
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
    """Fit one forest, and predict each held-out row with the trees that did not draw it.

    Those trees may have drawn the rest of the row's group, so groups need a forest for each fold.
    """
    kind = (
        ensemble.RandomForestRegressor
        if validation.n_outputs == 1
        else ensemble.RandomForestClassifier
    )
    forest = kind(
        _FOREST_TREES,
        max_features=min(0.33, _FOREST_COLUMNS / ranks.shape[1]),
        min_samples_leaf=MIN_ROWS,  # a row that is drawn twice counts once
        max_leaf_nodes=max(1000, _FOREST_VALUES // validation.n_outputs),
        max_samples=_FOREST_ROWS if len(ranks) > _FOREST_ROWS else None,
        n_jobs=thread_count(),
        random_state=validation.seed,
    ).fit(ranks, validation.targets)
    # From a handful of rows, a tree may draw too few for even one leaf.
    forest.estimators_ = [t for t in forest.estimators_ if t.tree_.n_node_samples[0] >= MIN_ROWS]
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
    totals, votes = np.zeros((len(held_out), validation.n_outputs)), np.zeros((len(held_out), 1))
    for tree, drawn in zip(forest.estimators_, forest.estimators_samples_, strict=True):
        unseen = ~np.isin(held_out, drawn)
        totals[unseen] += tree.tree_.value[tree.tree_.apply(ranks[held_out[unseen]]), 0]
        votes[unseen] += 1
    return Trees.of_forest(forest), totals / votes.clip(1)


def _term_scales(weights: Any, targets: np.ndarray, n_outputs: int) -> np.ndarray:
    """Return a factor for each term that grows with its effect and keeps the rows' mean length.

    Unscaled, one informative word among a thousand others weighs too little to be learned.
    """
    sums = term_sums(weights, targets, n_outputs)
    # Effects in standard deviations, less a standard error. A rare class's would be very large.
    effects = (z_scores(sums, sums_of_all(targets, n_outputs)) - 1) / np.sqrt(sums[:, 0] + 5)
    scales = _MIN_SCALE + effects.clip(0, 1)
    squares = weights.data**2
    return scales * np.sqrt(squares.sum() / max(1e-12, squares @ scales[weights.indices] ** 2))


def fit_words(weights: Any, validation: Folds, negating: Any) -> tuple[Linear, np.ndarray]:
    """Average one linear model of TF-IDF weights for each fold.

    The models learn from `weights @ negating`, and that matrix is then folded into the slopes.
    """
    weights = with_short_indices((weights @ negating).astype(np.float64))
    models, outputs = [], []
    for fold in validation.folds:
        if validation.n_outputs == 1:
            model = linear_model.Ridge(solver="sparse_cg")
        else:
            model = svm.LinearSVC(C=0.5, dual=True, tol=0.05, random_state=validation.seed)
        rest = validation.without(fold)
        scaled = weights[rest]
        scales = _term_scales(scaled, validation.targets[rest], validation.n_outputs)
        scaled.data *= scales[scaled.indices]
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model.fit(scaled, validation.targets[rest])
        slopes = (np.atleast_2d(model.coef_) * scales).T.astype(np.float32, order="C")
        models.append(Linear(slopes, np.atleast_1d(model.intercept_)))
        outputs.append(models[-1].predict(weights[fold]))
    slopes = negating @ np.mean([model.slopes for model in models], axis=0)
    start = np.mean([model.start for model in models], axis=0)
    return Linear(slopes, start), np.concatenate(outputs)


def _cumulative_sums(ranks: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Return a function that sums a value for each row below each split, as (columns, splits).

    Missing cells lie above all others.
    """
    columns, missing = ranks.shape[1], np.isnan(ranks)
    low = np.where(missing, np.inf, ranks).min(axis=0)
    span = (np.where(missing, -np.inf, ranks).max(axis=0) - low).clip(1e-9)
    bins = np.where(missing, _BINS, (ranks - low) / span * (_BINS - 1)).astype(np.int64)
    bins = (bins + np.arange(columns) * (_BINS + 1)).ravel()

    def up_to_each_bin(amounts: np.ndarray) -> np.ndarray:
        sums = np.bincount(bins, np.repeat(amounts, columns), columns * (_BINS + 1))
        return sums.reshape(columns, -1).cumsum(axis=1)

    return up_to_each_bin


def has_significant_split(ranks: np.ndarray, classes: np.ndarray) -> bool:
    """Test whether one split separates a class from the rest, corrected for the number of tests.

    A likelihood-ratio test is used, because it does not overrate a few rows of a rare class.
    """
    below, rows = _cumulative_sums(ranks), len(ranks)
    sizes, labels = below(np.ones(rows)), np.unique(classes)

    def likelihood(hits: Any, count: Any) -> np.ndarray:
        return xlogy(hits, hits) + xlogy(count - hits, count - hits) - xlogy(count, count)

    def best(in_class: np.ndarray) -> float:
        hits, total = below(in_class), in_class.sum()
        after_split = likelihood(hits, sizes) + likelihood(total - hits, rows - sizes)
        return 2 * float((after_split - likelihood(total, rows)).max())

    statistic = max(best((classes == label).astype(np.float64)) for label in labels)
    return bool(chdtrc(1, statistic) * sizes.size * (len(labels) - 1) < _P_VALUE)


def _split_p_values(ranks: np.ndarray, targets: np.ndarray, n_outputs: int) -> np.ndarray:
    """Return the p value of each column's best split."""
    (rows, columns), up_to_each_bin = ranks.shape, _cumulative_sums(ranks)
    outcomes = [targets] if n_outputs == 1 else [targets == label for label in np.unique(targets)]
    sizes, scores = up_to_each_bin(np.ones(rows)), np.zeros((columns, _BINS + 1))
    for outcome in outcomes:
        scale = outcome.var() if n_outputs == 1 else outcome.mean()
        scores += up_to_each_bin(outcome - outcome.mean()) ** 2 / max(scale, 1e-12)
    scores *= rows / (sizes * (rows - sizes)).clip(1)
    return chdtrc(max(1, len(outcomes) - 1), scores.max(axis=1))


def informative_columns(
    ranks: np.ndarray, targets: np.ndarray, n_outputs: int, rows: np.ndarray
) -> np.ndarray:
    """Return the columns that predict the target of `rows`, plus the next best if few do."""
    if ranks.shape[1] <= _WIDE:
        return np.arange(ranks.shape[1])
    rows = rows[:: 1 + len(rows) // _SCREENING_ROWS]
    p_values = _split_p_values(ranks[rows], targets[rows], n_outputs)
    kept = max(_MIN_KEPT, np.count_nonzero(p_values < _P_VALUE))
    return np.sort(np.argsort(p_values, kind="stable")[:kept])
