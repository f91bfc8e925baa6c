"""Fitting a list: grow it to match a backbone, choose its size on held-out rows, and finish it."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.preprocessing import normalize
from tqdm import tqdm

from selor.backbones.fitting import fit_backbone
from selor.backbones.interface import BackboneSettings
from selor.base.training_set import TrainingSet
from selor.data.rows import Rows, exclude_words
from selor.glassbox.bins import Bins
from selor.glassbox.fitting import Covers, GlassboxSettings
from selor.glassbox.lists.distillation import DistillationSet, linear_if_as_good
from selor.glassbox.lists.model import RuleList
from selor.glassbox.lists.search import CandidateList, Problem, Search
from selor.rules.atom import Atom
from selor.rules.rule import Rule
from selor.rules.task import Classification, Regression

# As shares of the loss that is at stake between "always" and the backbone:
_PRICES = 0.0075  # of one atom in each of `max_rules` rules
_CLOSING = 0.25  # of an "always" that predicts the flagged class
_MOST_PRICE = 0.04  # of one atom, where little is at stake
_AS_GOOD = 0.0025  # what a shorter list may always lose on held-out rows
_LEAST_PRICE = 1.5  # in the loss of rows; a row that is wrongly decided loses about 2
_MEMBER = 0.5  # the price of one more category in a set, in atoms
_ERRORS = 0.25  # standard errors, which a shorter list may lose too
_GROWTH = 4 / 3  # from one size to the next
_PATIENCE = 3  # sizes without a better held-out loss
_FEWEST_HELD_OUT = 500  # rows; fewer would choose a size by chance, so the prices choose it
_STEPS, _STEPS_A_RULE = 10, 10


def fit_list(
    training: TrainingSet, wanted: BackboneSettings, settings: GlassboxSettings
) -> tuple[RuleList, Callable[[Any], np.ndarray]]:
    """The list, and its backbone as a function from raw rows to (rows, n_outputs) predictions."""
    rows, targets, task, seed = training.rows, training.targets, training.task, training.seed
    bins, weighted_task = (
        Bins.of(training.pool, rows, training.penalties),
        task.threshold_as_weights(targets),
    )
    backbone = fit_backbone(wanted, rows, targets, task, seed)
    backbone, rng = (
        linear_if_as_good(backbone, rows, targets, weighted_task, seed),
        np.random.default_rng(seed),
    )
    distilled = DistillationSet.of(rows, targets, weighted_task, backbone.predict, rng)
    flagged = -1
    if isinstance(task, Classification) and task.n_outputs == 2:
        flagged = task.flagged(np.bincount(targets))
    rules = learn_list(rows, distilled, bins, settings, flagged, wanted.model == "auto", rng)

    def predict(X: Any) -> np.ndarray:
        outputs = backbone.predict(exclude_words(Rows(X, rows.schema), training.hidden_words))
        return (
            outputs
            if isinstance(task, Regression)
            else normalize(outputs / task.threshold_factors, "l1")
        )

    return RuleList.counted(rules, training), predict


def _sizes(most: int) -> Iterator[int]:
    size = 1
    while size < most:
        size = min(most, math.ceil(size * _GROWTH))
        yield size


def _held_out_size(
    search: Search, distilled: DistillationSet, most: int, progress: bool
) -> tuple[int, CandidateList]:
    """The smallest size that does as well on the held-out rows as any other, with its list."""
    problem, loss, held = search.problem, distilled.loss, np.flatnonzero(distilled.held)
    outcomes = loss.true(distilled.stats[held])

    def held_losses(candidate: CandidateList) -> np.ndarray:
        """For each held-out row, by its true target and by what its rule's counts say."""
        return (outcomes * loss.of_saying(loss.true(candidate.sums))[candidate.firsts[held]]).sum(
            axis=1
        )

    grown = [(1, problem.candidate([problem.rule([])]))]
    losses, best = [held_losses(grown[0][1])], 0
    for size in tqdm(list(_sizes(most)), "list", disable=not progress, leave=False):
        last, candidate = grown[-1]
        grown.append(
            (size, search.improved(candidate, size, _STEPS + _STEPS_A_RULE * (size - last)))
        )
        losses.append(held_losses(grown[-1][1]))
        best = int(np.argmin(np.sum(losses, axis=1)))
        if len(grown) > best + _PATIENCE + 1:
            break
    slack = _AS_GOOD * loss.at_stake(distilled.stats) * distilled.held.mean()
    worse = np.array(losses) - losses[best]  # (sizes, held-out rows)
    errors = worse.std(axis=1) * math.sqrt(worse.shape[1])
    return grown[int((worse.sum(axis=1) <= np.maximum(slack, _ERRORS * errors)).argmax())]


def _priced_size(search: Search, candidate: CandidateList, most: int) -> tuple[int, CandidateList]:
    """The first size that a list leaves unfilled, as no further rule pays its price."""
    last = 1
    for size in _sizes(most):
        candidate, last = (
            search.improved(candidate, size, _STEPS + _STEPS_A_RULE * (size - last)),
            size,
        )
        if _GROWTH * len(candidate.rules) + 2 < size:
            break
    return last, candidate


def learn_list(
    rows: Rows,
    distilled: DistillationSet,
    bins: Bins,
    settings: GlassboxSettings,
    flagged: int,
    trusts_backbone: bool,
    rng: np.random.Generator,
) -> list[Rule]:
    """Rules in order, ending with "always". Each decides `min_support` of the `rows` or more.

    The rows of the `flagged` class get rules of their own, where that costs little; -1 is none.
    Only the default backbone is trusted, because it was checked on held-out rows itself.
    """
    at_stake = distilled.loss.at_stake(distilled.stats)
    price = max(_PRICES * at_stake / settings.max_rules, min(_LEAST_PRICE, _MOST_PRICE * at_stake))
    support = settings.min_support * len(distilled.held) / len(rows)
    binned, length = bins.sorted(distilled.rows), settings.max_length
    whole = Problem(
        binned, distilled.stats, distilled.loss, length, support, price, _MEMBER * price
    )
    whole = replace(whole, flagged=flagged, closing_price=_CLOSING * at_stake)
    size, candidate = min(settings.max_rules, len(rows)), whole.candidate([whole.rule([])])
    if trusts_backbone and distilled.held.sum() < _FEWEST_HELD_OUT:
        size, candidate = _priced_size(Search(whole, rng), candidate, size)
    elif distilled.held.any():
        share = 1 - distilled.held.mean()
        part = replace(whole, stats=distilled.without_held_rows(), min_support=support * share)
        size, candidate = _held_out_size(Search(part, rng), distilled, size, settings.progress)
    if size > 1:
        steps = _STEPS + _STEPS_A_RULE * size
        candidate = Search(whole, rng).improved(whole.candidate(candidate.rules), size, steps)
    rules = [[bins.atom(test) for test in rule.tests] for rule in candidate.rules]
    return tidied(rules, rows, settings.min_support)


def tidied(rules: Sequence[list[Atom]], rows: Rows, min_support: int) -> list[Rule]:
    """Without rules that leave one too few rows, and each in its simplest words."""
    covers = Covers(rows)
    left, kept = covers.everyone, []
    for atoms in rules[:-1]:
        decided = covers.of(atoms, left)
        if min(np.bitwise_count([decided, left & ~decided]).sum(axis=1)) >= min_support:
            kept.append(covers.simplest(atoms, left))
            left = left & ~decided
    return [*kept, Rule()]
