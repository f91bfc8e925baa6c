"""Fit the default backbone: choose its members, and weight them on held-out rows.

- histogram gradient boosting, stopped early. Reads: all columns but texts; of over 64, only those
  that tell the target alone. When: up to 10 classes, and regression.
- random forest. Reads: the same. When: under 5,000 rows, or over 10 classes.
- linear SVM, or ridge regression. Reads: TF-IDF of words and word pairs. When: a text column.
"""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import optimize
from scipy.special import log_softmax
from tqdm import tqdm

from selor.backbones.ensemble.cells import CellRanks, find_crossings, fit_means
from selor.backbones.ensemble.members import (
    Folds,
    fit_boosting,
    fit_forest,
    fit_words,
    has_significant_split,
)
from selor.backbones.ensemble.model import EnsembleBackbone, Linear, as_predictions, as_scores
from selor.backbones.interface import KnownPredictions
from selor.backbones.terms import TermEncoder, negating, with_negated_words
from selor.data.holding_out import cases_of, design_effect, duplicate_groups, fold_numbers
from selor.data.rows import Rows
from selor.rules.task import Task, log_weights

log = logging.getLogger(__name__)

_MAX_TERMS = 200_000
_MAX_SLOPES = 4_000_000  # terms times classes
_MIN_ROWS = 6  # fewer rows cannot show a real gain
_SMALL_DATA = 5000  # with fewer rows, a forest improves on boosting alone
_FEW_CLASSES = 10  # boosting grows a tree for each class in a round, a forest one for all
_MAX_HELD_OUT = 20_000
_RARE_HELD_OUT = 200  # rows outside the largest class that the folds should hold
_GROUP_EFFECT = 2.0  # the design effect from which a group counts as one row
_REAL_GAIN = 9.0  # nats over all held-out rows, which random labels seldom reach
_SOME_GAIN = 1.0  # enough if one split predicts a class, as trees learn little from few rows


def _folds(classes: np.ndarray, cases: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """Return stratified folds: five fifths of small data, else one to five of at most a tenth."""
    size = len(classes)
    n_folds = 5 if size < _SMALL_DATA else max(10, size // _MAX_HELD_OUT)
    rare = size - np.bincount(classes).max() or size
    n_used = int(np.clip(max(25_000 // size, _RARE_HELD_OUT * n_folds // rare), 1, 5))
    fold_ids = fold_numbers(classes, cases, n_folds, rng)
    return [fold for index in range(n_used) if len(fold := np.flatnonzero(fold_ids == index))]


def _loss(scores: np.ndarray, targets: np.ndarray) -> tuple[float, np.ndarray]:
    """Return the negative log likelihood of the targets, and its gradient."""
    if scores.shape[1] == 1:
        errors = scores - targets[:, None]
        return float((errors**2).sum() / 2), errors
    logs, rows = log_softmax(scores, axis=1), np.arange(len(targets))
    gradient = np.exp(logs)
    gradient[rows, targets] -= 1
    return float(-logs[rows, targets].sum()), gradient


def _fit_weights(
    scores: np.ndarray, prior: np.ndarray, targets: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """Fit weights and an intercept to (members, rows, n_outputs) scores. The gain is in nats."""
    count, centres = len(scores), scores.mean(axis=1)
    scores = scores - centres[:, None]
    # A weak L2 penalty keeps the fit finite for separable classes, and steadies rare intercepts.
    ridge = np.repeat([0.1, 0.5], [count, len(prior)])

    def objective(x: np.ndarray) -> tuple[float, np.ndarray]:
        loss, slope = _loss(prior + x[count:] + np.tensordot(x[:count], scores, 1), targets)
        gradient = np.append(np.tensordot(scores, slope, 2), slope.sum(axis=0))
        return loss + ridge @ x**2 / 2, gradient + ridge * x

    def fitted(upper: float) -> optimize.OptimizeResult:
        bounds = [(0, upper)] * count + [(-np.inf, np.inf)] * len(prior)
        return optimize.minimize(objective, np.zeros(len(ridge)), jac=True, bounds=bounds)

    solution = fitted(np.inf)
    weights, shift = np.split(solution.x, [count])
    return weights, prior + shift - weights @ centres, fitted(0).fun - solution.fun


def _design_effect_of_gain(
    scores: np.ndarray, prior: np.ndarray, validation: Folds, cases: np.ndarray
) -> float:
    """Return the design effect of the held-out rows' first-order gains over the prior."""
    held_out = validation.held_out
    slopes = _loss(np.broadcast_to(prior, scores.shape), validation.targets[held_out])[1]
    return design_effect((slopes * (scores - prior)).sum(axis=1), cases[held_out])


def _mean_text_outputs(terms: TermEncoder, weights: Any, member: Linear) -> list[list[float]]:
    added = weights.mean(axis=0, dtype=np.float64)[:, None] * member.slopes
    ends = np.cumsum([len(code["keys"]) for code in terms.codes.values()])
    return [column.sum(axis=0).tolist() for column in np.split(added, ends[:-1])]


def fit_ensemble(
    rows: Rows, targets: np.ndarray, task: Task, seed: int, progress: bool = False
) -> tuple[EnsembleBackbone, KnownPredictions]:
    """Fit on one copy of each duplicated row, so that no held-out row is also trained on.

    The other copies and the class weights only shift the intercepts.
    """
    distinct, shift = np.unique(duplicate_groups(rows.frame, targets)), log_weights(task)
    if task.n_outputs > 1:
        counts = [np.bincount(y, minlength=task.n_outputs) for y in (targets, targets[distinct])]
        shift += np.log(counts[0].clip(1) / counts[1].clip(1))
    groups = rows.groups
    cases = distinct if groups is None else cases_of(rows.frame, targets, groups)[distinct]
    if len(distinct) < len(rows):
        rows, targets = rows.take(distinct), targets[distinct]
    backbone, held_out, scores = _fit_distinct(rows, targets, cases, task, seed, progress)
    values = as_predictions(scores + shift)
    known = KnownPredictions(distinct[held_out], values, np.ones(len(values), bool))
    return replace(backbone, start=(backbone.start + shift).tolist()), known


def _fit_distinct(
    rows: Rows, targets: np.ndarray, cases: np.ndarray, task: Task, seed: int, progress: bool
) -> tuple[EnsembleBackbone, np.ndarray, np.ndarray]:
    """Return the backbone, the rows that were held out, and the scores that they got."""
    rng, n_outputs = np.random.default_rng(seed), task.n_outputs
    folds, grouped = _folds(task.groups(targets), cases, rng), rows.groups is not None
    validation = Folds(targets, n_outputs, folds, int(rng.integers(2**31)), grouped)
    prior = np.array([targets.mean()])
    if n_outputs > 1:
        prior = np.log(np.bincount(targets, minlength=n_outputs) + 1 / n_outputs)
    independent = rows, targets
    if design_effect(targets, cases) >= _GROUP_EFFECT:  # similar rows would fake crossings
        firsts = np.unique(cases, return_index=True)[1]
        independent = rows.take(firsts), targets[firsts]
    cells = CellRanks.fit(rows, find_crossings(*independent, task, rng), (targets, task))
    means, fold_means = fit_means(rows, targets, cases, n_outputs, rng)
    cells = replace(cells, means=means)
    terms = with_negated_words(TermEncoder.fit(rows, min(_MAX_TERMS, _MAX_SLOPES // n_outputs)))
    empty = EnsembleBackbone(CellRanks({}, {}, []), TermEncoder({}), {}, {}, prior.tolist(), [])
    constant = empty, np.arange(len(rows)), np.tile(prior, (len(rows), 1))

    plan: dict[str, tuple[Callable[[Any, Folds], tuple[Any, np.ndarray]], Any]] = {}
    ranks = cells.transform(rows)
    ranks[:, len(cells) - fold_means.shape[1] :] = fold_means
    if len(cells) and n_outputs <= _FEW_CLASSES:
        plan["boosting"] = fit_boosting, ranks
    if len(cells) and (n_outputs > _FEW_CLASSES or len(rows) < _SMALL_DATA):
        plan["forest"] = fit_forest, ranks
    if len(terms):
        plan["words"] = partial(fit_words, negating=negating(terms)), terms.transform(rows)
    if not plan or not validation.folds or len(rows) < _MIN_ROWS:
        return constant

    members, held_out = {}, []
    for name, (fit, inputs) in tqdm(plan.items(), "backbone", disable=not progress, leave=False):
        members[name], outputs = fit(inputs, validation)
        held_out.append(as_scores(name, outputs, n_outputs))
    weights, start, gain = _fit_weights(np.array(held_out), prior, targets[validation.held_out])
    scores = start + np.tensordot(weights, held_out, 1)
    if grouped:
        gain /= _design_effect_of_gain(scores, prior, validation, cases)
    has_signal = gain >= min(_REAL_GAIN, len(validation.held_out) / 4)
    if not has_signal and gain >= _SOME_GAIN and n_outputs > 1 and cells.columns:
        firsts = np.unique(cases, return_index=True)[1]
        has_signal = has_significant_split(ranks[firsts, : len(cells.columns)], targets[firsts])
    if not has_signal:
        log.warning(
            "On held-out rows, the columns told no more about the target than chance would, so "
            'every rule is "always". Give more rows, or other columns.'
        )
        return constant
    kept = {name: float(weight) for name, weight in zip(members, weights, strict=True) if weight}
    members, text_means = {name: members[name] for name in kept}, []
    for name in members.keys() - {"words"}:
        members[name] = members[name].with_shares(ranks)
    if "words" in kept:
        text_means = _mean_text_outputs(terms, plan["words"][1], members["words"])
    terms = terms if "words" in kept else TermEncoder({})
    backbone = EnsembleBackbone(
        cells, terms, members, kept, start.tolist(), text_means, gain / len(validation.held_out)
    )
    return backbone, validation.held_out, scores
