"""Fit a scorecard: choose its size on held-out rows, refit it on all rows, and round its points.

`search.py` chooses the rules, and `points.py` gives them their points.
"""

import logging
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import optimize
from tqdm import tqdm

from selor.base.intervals import ConformalIntervals
from selor.base.training_set import TrainingSet
from selor.columns.names import listed
from selor.columns.schema import Schema
from selor.data.holding_out import cases_of, fold_numbers
from selor.data.rows import Rows
from selor.errors import InputError, suggest
from selor.glassbox.bins import Binned, Bins
from selor.glassbox.fitting import Covers, GlassboxSettings, atom_costs
from selor.glassbox.scorecards.model import Scorecard, decimals_of
from selor.glassbox.scorecards.points import PointsFit, Response
from selor.glassbox.scorecards.search import CandidateCard, Search, holds_of
from selor.rules.atom import PRESENCE_OPS, Atom
from selor.rules.pool import Pool
from selor.rules.rule import Rule
from selor.rules.task import Classification, Regression, Task

log = logging.getLogger(__name__)

_MAX_ROWS = 200_000
_FOLDS = 5
_HELD_OUT = 5000  # the held-out rows wanted; small data uses several folds to get them
_STANDARD_ERRORS = 0.25  # a smaller card may be worse on held-out rows by this many standard errors
_MIN_GAIN = 9.0  # the nats that a card must gain on held-out rows over having no rules
_SURE_MARGIN = 5.0  # any gain will do if one rule beats the best rule on noise by this many nats
_PATIENCE = 12  # rules without a better held-out loss
_REVISIONS = 3
_MIN_SHRINKAGE = 0.5


def _directions(constraints: Any, columns: list[str], schema: Schema) -> dict[str, int]:
    """Validate `monotonic_cst`, and return its constrained columns, each with 1 or -1."""
    if constraints is None:
        return {}
    if not isinstance(constraints, Mapping | pd.Series):
        if np.shape(constraints) != (len(columns),):
            raise InputError(
                f"monotonic_cst must be a dict such as {{{columns[0]!r}: 1}}, or have a number for "
                f"each of the {len(columns)} columns, not {constraints!r}."
            )
        constraints = dict(zip(columns, constraints, strict=True))
    directions = {}
    for key, direction in constraints.items():
        if (name := str(key)) not in columns:
            raise InputError(f"monotonic_cst names {key!r}, which X lacks. {suggest(key, columns)}")
        if np.ndim(direction) or direction not in (-1, 0, 1):
            raise InputError(f"monotonic_cst of {name!r} is {direction!r}. Give -1, 0 or 1.")
        if direction and (column := schema.by_name.get(name)):
            boolean = bool(column.categories) and all(type(c) is bool for c in column.categories)
            if column.kind in ("text", "category") and not (column.order or boolean):
                raise InputError(
                    f"{name!r} is a {column.kind} without an order, so it cannot be monotonic. "
                    "Give it as numbers, Booleans or an ordered Categorical."
                )
            directions[name] = int(direction)
    return directions


def _is_monotonic(atom: Atom, direction: int) -> bool:
    """Return whether an atom respects a monotonic constraint. A direction of 0 is no constraint."""
    if atom.op == "==" and type(atom.value) is bool:
        return direction != (-1 if atom.value else 1)
    return not direction or atom.op in (*PRESENCE_OPS, ">=" if direction > 0 else "<")


def fit_scorecard(training: TrainingSet, settings: GlassboxSettings, constraints: Any) -> Scorecard:
    rows, task, atoms = training.uncut_rows, training.task, training.pool.atoms
    favoured, y = 0, training.targets
    if isinstance(task, Classification):
        favoured = task.flagged(np.bincount(y, minlength=2))
        y = (y == favoured).astype(np.float64)

    # As in scikit-learn, constraints refer to the second class, but points may favour the first.
    sign = -1 if task.n_outputs == 2 and not favoured else 1
    directions = _directions(constraints, list(training.columns), rows.schema)
    present = (Atom(atom.column, "is present") for atom in atoms if atom.op == "is missing")
    pool = Pool([*atoms, *present])
    usable = [
        True,
        *(_is_monotonic(atom, sign * directions.get(atom.column, 0)) for atom in pool.atoms),
    ]
    penalties = np.where(usable, atom_costs(replace(training, pool=pool)), np.inf)

    response = Response(y, training.weights / training.weights.mean(), task.n_outputs == 1)
    rng = np.random.default_rng(training.seed)
    rules, points, intercept, held_out = learn_card(rows, response, pool, penalties, settings, rng)
    if directions and not rules:
        rising = "the target"
        if isinstance(task, Classification):
            rising = f"the probability of {task.labels[-1]!r}"
        log.warning(
            f"The constraints on {listed(directions)} may have barred every useful rule. In "
            f"monotonic_cst, 1 means that {rising} never falls as the column grows."
        )
    points, intercept = _rounded(points, intercept, task)
    order = [index for index in np.argsort(-points, kind="stable") if points[index] > 0]
    return Scorecard.counted(
        [*(rules[index] for index in order), Rule()],
        training,
        points=[*points[order].tolist(), intercept],
        favoured=favoured,
        intervals=_intervals(held_out, training) if response.regression else None,
    )


def _intervals(held_out: np.ndarray, training: TrainingSet) -> ConformalIntervals:
    """Calibrate on the rows that have a `held_out` prediction. Each counts once."""
    # An interval must hold extreme targets too, but rows of weight 0 put those out of line.
    aligned = len(training.all_targets) == len(held_out)
    errors = (training.all_targets if aligned else training.targets) - held_out
    return ConformalIntervals.of(errors[~np.isnan(errors)], targets=training.targets)


def _rounded(points: np.ndarray, intercept: float, task: Task) -> tuple[np.ndarray, float]:
    """Round the points and the intercept for printing, in log-odds or in the target's units."""
    decimals = decimals_of(task)
    if isinstance(task, Regression):
        start = float(task.decode(np.array([[intercept]]))[0])
        return (points * task.scale).round(decimals), round(start, decimals)
    # The extra half step keeps every total off the cut-off.
    return points.round(decimals), round(math.floor(intercept * 100) / 100 + 0.005, 3)


@dataclass(frozen=True)
class _Path:
    """The held-out scores of a card at each size, as it grew one rule at a time."""

    response: Response
    scores: np.ndarray  # (sizes, held-out rows), from size 0


def _path(search: Search, held_out: Binned, response: Response, max_rules: int) -> _Path:
    card: CandidateCard | None = search.fitted([()])
    scores, losses = [], []
    while card:
        scores.append(card.fit.points @ holds_of(held_out, card.rules))
        losses.append(response.losses(scores[-1]).sum())
        stalled = len(losses) > np.argmin(losses) + _PATIENCE
        card = None if stalled or len(scores) > max_rules else search.grown(card)
    return _Path(response, np.array(scores + scores[-1:] * (max_rules + 1 - len(scores))))


def _size_and_shrinkage(paths: list[_Path], one_is_sure: bool) -> tuple[int, float]:
    """Return the smallest size that does about as well as any, and the factor for its points."""
    y, weights = np.hstack([[path.response.y, path.response.weights] for path in paths])
    held_out = Response(y, weights, paths[0].response.regression)
    scores = np.hstack([path.scores for path in paths])

    def shrunk(size: int, share: float) -> np.ndarray:
        return held_out.losses(scores[0] + share * (scores[size] - scores[0]))

    def best_share(size: int) -> float:
        result = optimize.minimize_scalar(
            lambda share: shrunk(size, share).sum(), bounds=(_MIN_SHRINKAGE, 1), method="bounded"
        )
        return 1.0 if result.x > 0.98 else result.x

    shares = list(map(best_share, range(len(scores))))
    losses = np.array([shrunk(size, share) for size, share in enumerate(shares)])
    excess = losses - losses[losses.sum(axis=1).argmin()]
    min_gain = 0.0 if one_is_sure else min(_MIN_GAIN, len(y) / 8)
    if excess[0].sum() <= min_gain * held_out.unit(scores[0]):
        return 0, 1.0
    errors = excess.std(axis=1) * math.sqrt(excess.shape[1])
    size = max(1, int((excess.sum(axis=1) <= _STANDARD_ERRORS * errors).argmax()))
    return size, shares[size]


def learn_card(
    rows: Rows,
    response: Response,
    pool: Pool,
    penalties: np.ndarray,
    settings: GlassboxSettings,
    rng: np.random.Generator,
) -> tuple[list[Rule], np.ndarray, float, np.ndarray]:
    """Return the rules, their points and the intercept, in log-odds or standard deviations.

    Last comes each row's total under a card that did not learn from it, or NaN if there was none.
    """
    bins, support = Bins.of(pool, rows, penalties), settings.min_support / len(rows)
    covers, taken, totals = Covers(rows), np.arange(len(rows)), np.full(len(rows), np.nan)
    if len(rows) > _MAX_ROWS:
        taken = rng.permutation(len(rows))[:_MAX_ROWS]
        rows, response = rows.take(taken), response.take(taken)
    binned = bins.sorted(rows)

    def search_of(indices: np.ndarray) -> Search:
        least = support * len(indices) * (1 - 1e-9)
        sample = binned.take(indices)
        return Search(sample, response.take(indices), settings.max_length, least, rng)

    def path_without(held_out: np.ndarray) -> _Path:
        search, indices = search_of(np.flatnonzero(~held_out)), np.flatnonzero(held_out)
        return _path(search, binned.take(indices), response.take(indices), settings.max_rules)

    classes = np.zeros(len(rows), int) if response.regression else response.y.astype(int)
    folds = fold_numbers(classes, cases_of(rows.frame, response.y, rows.groups), _FOLDS, rng)
    used = np.unique(folds[folds >= 0])[: math.ceil(_HELD_OUT * _FOLDS / len(rows))]
    masks = [held_out for held_out in folds == used[:, None] if not held_out.all()]
    progress = tqdm(masks, "scorecard", disable=not settings.progress, leave=False)
    paths = list(map(path_without, progress))
    search = search_of(np.arange(len(rows)))
    card = search.fitted([()])
    gain = (card.fit.loss - (search.grown(card) or card).fit.loss) / card.fit.unit
    sure = gain > math.log(1 + len(bins.names)) + _SURE_MARGIN
    size, shrinkage = _size_and_shrinkage(paths, sure) if paths else (0, 1.0)
    for mask, path in zip(masks, paths, strict=True):
        totals[taken[mask]] = path.scores[0] + shrinkage * (path.scores[size] - path.scores[0])
    if not size:
        log.warning(
            "On held-out rows, the columns told no more about the target than chance would, so "
            "the scorecard has no rules. Give more rows, or other columns."
        )
    for _ in range(_REVISIONS):
        for _ in range(2 * size):  # a new rule may take over from an old one
            if len(card.rules) > size or not (longer := search.grown(card)):
                break
            card = longer
        card = search.revised(card)
    fit = card.fit
    if response.regression:  # the ridge was scaled by the residual variance before the last rule
        fit = PointsFit.of(fit.holds, response, fit.points)
    points = shrinkage * fit.points[1:]
    added = points @ fit.holds[1:]
    intercept = optimize.minimize_scalar(lambda start: response.losses(start + added).sum()).x
    atoms = ([bins.atom(test) for test in rule] for rule in card.rules[1:])
    rules = [covers.simplest(rule, covers.everyone) for rule in atoms]
    return rules, points, float(intercept), totals
