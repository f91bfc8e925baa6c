"""Fit a scorecard: learn its rules, round its points, and note what it could not learn."""

import logging
import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import logit

from selor.base.intervals import ConformalIntervals
from selor.base.training_set import TrainingSet
from selor.data.rows import Rows
from selor.glassbox.bins import set_atom
from selor.glassbox.fitting import (
    Covers,
    GlassboxSettings,
    atom_costs,
    excluded_categories,
)
from selor.glassbox.model import parts_of
from selor.glassbox.scorecards.constraints import (
    directions_of,
    is_monotonic,
    opposed_columns,
    refusal,
)
from selor.glassbox.scorecards.learning import learn_card
from selor.glassbox.scorecards.model import Scorecard, decimals_of
from selor.glassbox.scorecards.points import Response
from selor.rules.atom import PRESENCE_OPS, Atom
from selor.rules.matrix import unpacked
from selor.rules.pool import Pool
from selor.rules.rule import Rule
from selor.rules.task import Classification, Regression, Task

log = logging.getLogger(__name__)


def fit_scorecard(training: TrainingSet, settings: GlassboxSettings, constraints: Any) -> Scorecard:
    rows, task, atoms = training.uncut_rows, training.task, training.pool.atoms
    favoured, y, weights = 0, training.targets, training.weights
    if isinstance(task, Classification):
        favoured = task.flagged(np.bincount(y, weights, 2))
        y = (y == favoured).astype(np.float64)

    # As in scikit-learn, constraints refer to the second class, but points may favour the first.
    sign = -1 if task.n_outputs == 2 and not favoured else 1
    given = directions_of(constraints, list(training.columns), rows.schema)
    directions = {name: sign * direction for name, direction in given.items()}
    present = (Atom(atom.column, "is present") for atom in atoms if atom.op == "is missing")
    pool = Pool([*atoms, *present])
    usable = [True, *(is_monotonic(atom, directions.get(atom.column, 0)) for atom in pool.atoms)]
    penalties = np.where(usable, atom_costs(replace(training, pool=pool)), np.inf)

    response = Response(y, weights / weights.mean(), task.n_outputs == 1)
    excluded = excluded_categories(training)
    learned = learn_card(rows, response, pool, penalties, excluded, settings, training.seed)
    points, intercept = _rounded(learned.points, learned.intercept, task)
    order = [index for index in np.argsort(-points, kind="stable") if points[index] > 0]
    rules, covers = [*(learned.rules[index] for index in order), Rule()], Covers(rows)
    is_uneven = np.ptp(weights) or len(weights) < len(training.all_targets)
    is_weighted = is_uneven and training.multiplicities is None
    card = Scorecard.counted(
        rules,
        training,
        points=[*points[order].tolist(), intercept],
        favoured=favoured,
        shares=[_shares(rule, covers, weights) for rule in rules],
        limits=_limits(training),
        weighted_rate=float(np.average(y, weights=weights))
        if is_weighted and task.n_outputs > 1
        else None,
    )
    card = replace(card, unknown=tuple(_unknown_tests(card, rows, excluded, settings.min_support)))
    if directions:
        explained = card.explain_rows(rows)
        outputs = explained.consequents[explained.chosen, favoured]
        totals = outputs if response.regression else logit(outputs)
        if names := opposed_columns(rows, response, totals, directions):
            raise refusal(names, given, task, sign)
    if len(rules) == 1:
        counts = " The weights were taken as ratios. If they are counts, give whole numbers, and "
        counts += "merge the rows that are equal."
        log.warning(
            "On held-out rows, the columns told no more about the target than chance would, so "
            "the scorecard has no rules. Give more rows, or other columns."
            + counts
            * bool(is_weighted)
        )
    if isinstance(task, Regression):
        held_out = task.encode(card.limited(task.decode(np.nan_to_num(learned.held_out)[:, None])))
        held_out[np.isnan(learned.held_out)] = np.nan
        card = replace(card, intervals=_intervals(held_out, training))
    return card


def _shares(rule: Rule, covers: Covers, weights: np.ndarray) -> list[float]:
    """Return a `Term`'s shares."""
    passing = [covers.everyone]
    for atoms in parts_of(rule).values():
        passing += [covers.of(atoms, among) for among in passing]
    return [float(np.average(unpacked(bits, len(weights)), weights=weights)) for bits in passing]


def _limits(training: TrainingSet) -> list[float | None]:
    """Amounts of one sign keep that sign, and shares stay between 0 and 1."""
    if not isinstance(training.task, Regression):
        return [None, None]
    low, high = training.task.decode(np.sort(training.targets)[[0, -1], None])
    return [0 if low >= 0 else None, 0 if high <= 0 else 1 if low >= 0 and high <= 1 else None]


def _unknown_tests(
    card: Scorecard, rows: Rows, excluded: Mapping[str, tuple[Any, ...]], min_support: int
) -> Iterator[Atom]:
    """Yield tests for the blanks and categories of which the fit met too few to learn from."""
    presence_tested = {atom.column for atom in card.pool.atoms if atom.op in PRESENCE_OPS}
    for name, column in card.schema.by_name.items():
        cells, barred = rows.cells[name], excluded.get(name, ())
        if name not in presence_tested and np.count_nonzero(~cells.present) < min_support:
            yield Atom(name, "is missing")
        if column.kind != "category" or set(map(type, column.categories)) == {bool}:
            continue
        cited = {
            value for atom in card.pool.atoms if atom.column == name for value in atom.categories
        }
        counts = cells.series.value_counts().to_dict()
        learned = [
            value
            for value in column.categories
            if value in cited or value in column.order or counts.get(value, 0) >= min_support
        ]
        # Many rare categories together were learned as what no rule names.
        for known in (learned, column.categories):
            if np.count_nonzero(cells.present & ~cells.among(tuple(known))) < min_support:
                yield set_atom(name, False, [value for value in known if value not in barred])
                break
        else:
            yield from [set_atom(name, True, barred)] if barred else ()


def _intervals(held_out: np.ndarray, training: TrainingSet) -> ConformalIntervals:
    """Calibrate on the rows that have a `held_out` prediction, by their weights."""
    # An interval must hold extreme targets too, but rows of weight 0 put those out of line.
    aligned = len(training.all_targets) == len(held_out)
    errors = (training.all_targets if aligned else training.targets) - held_out
    errors, weights = errors[~np.isnan(errors)], training.weights[~np.isnan(errors)]
    if len(errors) and np.ptp(weights):
        size = round(weights.sum() ** 2 / (weights @ weights))  # equal rows that tell as much
        levels = (np.arange(size) + 0.5) / size
        errors = np.quantile(errors, levels, weights=weights, method="inverted_cdf")
    return ConformalIntervals.of(errors, targets=training.targets)


def _rounded(points: np.ndarray, intercept: float, task: Task) -> tuple[np.ndarray, float]:
    """Round the points and the intercept for printing, in log-odds or in the target's units."""
    decimals = decimals_of(task)
    if isinstance(task, Regression):
        start = float(task.decode(np.array([[intercept]]))[0])
        return (points * task.scale).round(decimals), round(start, decimals)
    # The extra half step keeps every total off the cut-off.
    return points.round(decimals), round(math.floor(intercept * 100) / 100 + 0.005, 3)
