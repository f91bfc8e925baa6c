"""Fit a rule list: distil a backbone, choose the size on held-out rows, and refit on all rows.

1. The backbone labels the training rows, or 100,000 of them. Under 12,000 rows it also labels rows
   that are made up by swapping cells. Under 2,500, a logistic regression replaces the default
   backbone if it predicts about as well, since trees would pass their noise on.
2. A local search writes, rewrites and moves rules. It lowers the loss against the backbone, plus a
   price for each atom. A wrong decision costs a little more on a rarer class. With two classes, the
   search prefers rules that predict the rarer class, or the class that `threshold` names, and
   leaves the other class to the closing `always`.
3. From 2,500 rows up, the size is the smallest that does about as well as any on a held-out fifth.
   On fewer rows, with the default backbone, the prices alone set it.
4. The search goes on at that size with all rows. Needless atoms are dropped, and the rows are
   counted.
5. In regression, fifths of the rows are held out in turn, until 2,000 rows or all have been. A
   group's rows stay together. Each fifth is predicted by a list that was learned and counted on the
   other rows, and these errors calibrate the intervals. The backbone has seen all rows and is not
   fitted again, so coverage can fall a point or two short.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.preprocessing import normalize
from tqdm import tqdm

from selor.backbones.fitting import fit_backbone
from selor.backbones.interface import BackboneSettings
from selor.base.intervals import ConformalIntervals
from selor.base.training_set import TrainingSet
from selor.data.hiding import exclude_words
from selor.data.rows import Rows
from selor.glassbox.bins import Bins
from selor.glassbox.fitting import (
    Covers,
    GlassboxSettings,
    atom_costs,
    disguised,
    excluded_categories,
)
from selor.glassbox.lists.distillation import DistillationSet, linear_if_as_good
from selor.glassbox.lists.model import RuleList
from selor.glassbox.lists.search import CandidateList, Problem, Search
from selor.rules.atom import Atom
from selor.rules.rule import Rule
from selor.rules.task import Classification, Regression, sums_by

# These four are shares of the loss at stake: that of "always" minus that of the backbone.
_PRICE_SHARE = 0.0075  # the total price of one atom in each of `max_rules` rules
_CLOSING_SHARE = 0.25  # the price of a closing "always" that predicts the flagged class
_FLOOR_SHARE = 0.04  # caps the floor on an atom's price, where little is at stake
_SLACK_SHARE = 0.0025  # the extra held-out loss that a shorter list is always allowed

_PRICE_FLOOR = 1.5  # the floor on an atom's price; a misclassified row loses about 2
_MEMBER_PRICE = 0.5  # the price of one more category in a set, in atoms
_STANDARD_ERRORS = 0.25  # a shorter list may also be worse by this many standard errors
_GROWTH = 4 / 3  # the ratio of one size to the previous one
_PATIENCE = 3  # sizes without a better held-out loss
_MIN_HELD_OUT = 500  # fewer rows would choose a size by chance, so the prices choose it
_STEPS, _STEPS_PER_RULE = 10, 10
_CALIBRATION_ROWS = 2000  # held-out rows, which fix an interval's coverage to about a point


def fit_list(
    training: TrainingSet, wanted: BackboneSettings, settings: GlassboxSettings
) -> tuple[RuleList, Callable[[Any], np.ndarray]]:
    """Return the list, and a function from raw rows to the backbone's unweighted outputs."""
    rows, targets, task, seed = training.rows, training.targets, training.task, training.seed
    weighted_task = task.threshold_as_weights(targets)
    backbone, _ = fit_backbone(wanted, rows, targets, task, seed)
    backbone = linear_if_as_good(backbone, rows, targets, weighted_task, seed)

    def predict_cut(uncut: Rows) -> np.ndarray:
        return backbone.predict(exclude_words(uncut, training.hidden_words))

    rng, uncut = np.random.default_rng(seed), training.uncut_rows
    excluded = excluded_categories(training)
    bins = Bins.of(training.pool, disguised(uncut, excluded, seed), atom_costs(training))
    distilled = DistillationSet.of(uncut, targets, weighted_task, predict_cut, rng)
    distilled = replace(distilled, rows=disguised(distilled.rows, excluded, seed))
    flagged = -1
    if isinstance(task, Classification) and task.n_outputs == 2:
        flagged = task.flagged(np.bincount(targets))
    search = Search(_problem(distilled, bins, settings, flagged, len(rows)), rng)
    candidate, tuned = _learn_list(search, distilled, settings, wanted.model == "auto")
    atoms = [[bins.atom(test) for test in rule.tests] for rule in candidate.rules]
    rules, intervals = tidied(atoms, uncut, settings.min_support), None
    if isinstance(task, Regression):
        lists = _held_out_lists(search, distilled, len(rules), tuned)
        intervals = _intervals(lists, training.all_targets[distilled.taken], task)

    def predict(X: Any) -> np.ndarray:
        outputs = predict_cut(Rows(X, rows.schema))
        if isinstance(task, Regression):
            return outputs
        return normalize(outputs / task.decision_factors, "l1")

    return RuleList.counted(rules, training, intervals=intervals), predict


def _sizes(max_size: int) -> Iterator[int]:
    size = 1
    while size < max_size:
        size = min(max_size, math.ceil(size * _GROWTH))
        yield size


def _held_out_size(
    search: Search, distilled: DistillationSet, max_size: int, progress: bool
) -> tuple[int, CandidateList]:
    """Return the smallest size that does about as well as any on held-out rows, and its list."""
    problem, loss, held_out = search.problem, distilled.loss, np.flatnonzero(distilled.folds[0])
    outcomes = loss.true(distilled.stats[held_out])

    def held_losses(candidate: CandidateList) -> np.ndarray:
        """Return each held-out row's loss, from its true target and its rule's training counts."""
        rule_losses = loss.outcome_losses(loss.true(candidate.sums))
        return (outcomes * rule_losses[candidate.firsts[held_out]]).sum(axis=1)

    grown = [(1, problem.candidate([problem.rule([])]))]
    losses, best = [held_losses(grown[0][1])], 0
    for size in tqdm(list(_sizes(max_size)), "list", disable=not progress, leave=False):
        last, candidate = grown[-1]
        steps = _STEPS + _STEPS_PER_RULE * (size - last)
        grown.append((size, search.improved(candidate, size, steps)))
        losses.append(held_losses(grown[-1][1]))
        best = int(np.argmin(np.sum(losses, axis=1)))
        if len(grown) > best + _PATIENCE + 1:
            break
    slack = _SLACK_SHARE * loss.at_stake(distilled.stats) * distilled.folds[0].mean()
    excess = np.array(losses) - losses[best]  # (sizes, held-out rows)
    errors = excess.std(axis=1) * math.sqrt(excess.shape[1])
    return grown[int((excess.sum(axis=1) <= np.maximum(slack, _STANDARD_ERRORS * errors)).argmax())]


def _priced_size(
    search: Search, candidate: CandidateList, max_size: int
) -> tuple[int, CandidateList]:
    """Grow a list until no further rule is worth its price, and return the size and the list."""
    last = 1
    for size in _sizes(max_size):
        steps = _STEPS + _STEPS_PER_RULE * (size - last)
        candidate, last = search.improved(candidate, size, steps), size
        if _GROWTH * len(candidate.rules) + 2 < size:
            break
    return last, candidate


def _problem(
    distilled: DistillationSet, bins: Bins, settings: GlassboxSettings, flagged: int, n_rows: int
) -> Problem:
    """Set the prices. The `flagged` class (-1 for none) gets rules where that costs little."""
    at_stake = distilled.loss.at_stake(distilled.stats)
    floor = min(_PRICE_FLOOR, _FLOOR_SHARE * at_stake)
    price = max(_PRICE_SHARE * at_stake / settings.max_rules, floor)
    support = settings.min_support * len(distilled.taken) / n_rows
    binned, length = bins.sorted(distilled.rows), settings.max_length
    problem = Problem(
        binned, distilled.stats, distilled.loss, length, support, price, _MEMBER_PRICE * price
    )
    return replace(problem, flagged=flagged, closing_price=_CLOSING_SHARE * at_stake)


def _search_without(held: np.ndarray, search: Search, distilled: DistillationSet) -> Search:
    support = search.problem.min_support * (1 - held.mean())
    problem = replace(search.problem, stats=distilled.without(held), min_support=support)
    return Search(problem, search.rng)


def _learn_list(
    search: Search, distilled: DistillationSet, settings: GlassboxSettings, trusts_backbone: bool
) -> tuple[CandidateList, CandidateList | None]:
    """Return the list and, if the first fold chose its size, the list learned without that fold.

    Only the default backbone is trusted, because it was itself checked on held-out rows.
    """
    problem, folds, tuned = search.problem, distilled.folds, None
    size = min(settings.max_rules, len(distilled.taken))
    candidate = problem.candidate([problem.rule([])])
    if trusts_backbone and folds[:1].sum() < _MIN_HELD_OUT:
        size, candidate = _priced_size(search, candidate, size)
    elif len(folds):
        tuning = _search_without(folds[0], search, distilled)
        size, candidate = _held_out_size(tuning, distilled, size, settings.progress)
        tuned = candidate
    if size > 1:
        steps = _STEPS + _STEPS_PER_RULE * size
        candidate = search.improved(problem.candidate(candidate.rules), size, steps)
    return candidate, tuned


def _held_out_lists(
    search: Search, distilled: DistillationSet, size: int, tuned: CandidateList | None
) -> Iterator[tuple[np.ndarray, CandidateList]]:
    """Yield enough folds to calibrate on, each with a list that was learned without it.

    The backbone has seen every fold. It is most of a fit's cost, so it is not fitted again.
    """
    sizes = distilled.folds.sum(axis=1)
    folds = list(distilled.folds[sizes.cumsum() - sizes < _CALIBRATION_ROWS])
    if tuned:
        yield folds.pop(0), tuned
    always = [search.problem.rule([])]
    for held in folds:
        fold = _search_without(held, search, distilled)
        # The folds share the steps of one search, or they would take longer than the whole fit.
        steps = _STEPS + _STEPS_PER_RULE * size // len(folds) if size > 1 else 0
        yield held, fold.improved(fold.problem.candidate(always), size, steps)


def _intervals(
    lists: Iterable[tuple[np.ndarray, CandidateList]], targets: np.ndarray, task: Regression
) -> ConformalIntervals:
    """Calibrate on each fold's errors under its list, whose rules count only the other rows."""
    errors, spreads = [np.zeros(0)], [np.zeros(0)]
    for held, candidate in lists:
        firsts = candidate.firsts[: len(targets)]
        sums = sums_by(firsts[~held], len(candidate.rules), targets[~held], task)[firsts[held]]
        errors.append(targets[held] - task.consequents(sums)[:, 0])
        spreads.append(task.spread(sums) / task.scale)
    return ConformalIntervals.of(np.concatenate(errors), np.concatenate(spreads), targets)


def tidied(rules: Sequence[list[Atom]], rows: Rows, min_support: int) -> list[Rule]:
    """Simplify each rule, and drop those that decide, or leave, fewer than `min_support` rows."""
    covers = Covers(rows)
    left, kept = covers.everyone, []
    for atoms in rules[:-1]:
        decided = covers.of(atoms, left)
        if min(np.bitwise_count([decided, left & ~decided]).sum(axis=1)) >= min_support:
            kept.append(covers.simplest(atoms, left))
            left = left & ~decided
    return [*kept, Rule()]
