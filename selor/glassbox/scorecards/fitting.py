"""Fitting a scorecard: choose its size on held-out rows, finish it on all rows, and round its points.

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

from selor.base.training_set import TrainingSet
from selor.columns.names import listed
from selor.columns.schema import Schema
from selor.data.holding_out import cases_of, fold_numbers
from selor.data.rows import Rows
from selor.errors import InputError, suggest
from selor.glassbox.bins import Binned, Bins
from selor.glassbox.fitting import Covers, GlassboxSettings
from selor.glassbox.scorecards.model import Scorecard, decimals_of
from selor.glassbox.scorecards.points import PointsFit, Response
from selor.glassbox.scorecards.search import CandidateCard, Search, holds_of
from selor.rules.atom import PRESENCE_OPS, Atom
from selor.rules.pool import Pool
from selor.rules.rule import Rule
from selor.rules.task import Classification, Regression, Task

log = logging.getLogger(__name__)


_MOST_ROWS = 200_000
_PARTS = 5
_HELD_OUT = 5000  # rows, for which small data uses several of the parts
_ERRORS = 0.25  # standard errors, which a smaller card may lose on held-out rows
_REAL_GAIN = 9.0  # in nats, of the held-out rows over a card without rules
_SURE = 5.0  # less will do if one rule gains this much more than the best of noise would
_PATIENCE = 12  # rules without a better held-out loss
_REVISIONS = 3
_LEAST_SHRINKAGE = 0.5


def _directions(constraints: Any, columns: list[str], schema: Schema) -> dict[str, int]:
    """The constrained columns of `monotonic_cst`, each with 1 or -1."""
    if constraints is None:
        return {}
    if not isinstance(constraints, Mapping | pd.Series):
        if np.shape(constraints) != (len(columns),):
            raise InputError(
                f"monotonic_cst must be a dict such as {{{columns[0]!r}: 1}}, or have a number for "
                f"each of the {len(columns)} columns, not {constraints!r}."
            )
        constraints = dict(zip(columns, constraints, strict=True))
    found = {}
    for key, direction in constraints.items():
        if (name := str(key)) not in columns:
            raise InputError(f"monotonic_cst names {key!r}, which X lacks. {suggest(key, columns)}")
        if np.ndim(direction) or direction not in (-1, 0, 1):
            raise InputError(f"monotonic_cst of {name!r} is {direction!r}. Give -1, 0 or 1.")
        if direction and (column := schema.by_name.get(name)):
            truths = bool(column.categories) and all(type(c) is bool for c in column.categories)
            if column.kind in ("text", "category") and not (column.order or truths):
                raise InputError(
                    f"{name!r} is a {column.kind} without an order, so it cannot be monotonic. "
                    "Give it as numbers, Booleans or an ordered Categorical."
                )
            found[name] = int(direction)
    return found


def _keeps(atom: Atom, direction: int) -> bool:
    """Whether the atom can only become true as its cell moves in the direction, if there is one."""
    if atom.op == "==" and type(atom.value) is bool:
        return direction != (-1 if atom.value else 1)
    return not direction or atom.op in (*PRESENCE_OPS, ">=" if direction > 0 else "<")


def fit_card(training: TrainingSet, settings: GlassboxSettings, constraints: Any) -> Scorecard:
    rows, task, atoms = training.rows, training.task, training.pool.atoms
    favoured, y = 0, training.targets
    if isinstance(task, Classification):
        favoured = task.flagged(np.bincount(y, minlength=2))
        y = (y == favoured).astype(np.float64)

    # As in scikit-learn, a constraint speaks of the second class, but the points may not.
    sign = -1 if task.n_outputs == 2 and not favoured else 1
    directions = _directions(constraints, list(training.columns), rows.schema)
    present = (Atom(atom.column, "is present") for atom in atoms if atom.op == "is missing")
    pool = Pool([*atoms, *present])
    penalties = replace(training, pool=pool).penalties
    usable = [True, *(_keeps(atom, sign * directions.get(atom.column, 0)) for atom in pool.atoms)]
    penalties = np.where(usable, 0.0 if penalties is None else penalties, np.inf)

    response = Response(y, training.weights / training.weights.mean(), task.n_outputs == 1)
    rng = np.random.default_rng(training.seed)
    rules, points, intercept = learn_card(rows, response, pool, penalties, settings, rng)
    if directions and not rules:
        rising = "the target"
        if isinstance(task, Classification):
            rising = f"the probability of {task.labels[-1]!r}"
        log.warning(
            f"The constraints on {listed(directions)} may have barred every useful rule. In "
            f"monotonic_cst, 1 means that {rising} never falls as the column grows."
        )
    points, intercept = _rounded(points, intercept, task)
    order = [place for place in np.argsort(-points, kind="stable") if points[place] > 0]
    return Scorecard.counted(
        [*(rules[place] for place in order), Rule()],
        training,
        points=[*points[order].tolist(), intercept],
        favoured=favoured,
    )


def _rounded(points: np.ndarray, intercept: float, task: Task) -> tuple[np.ndarray, float]:
    """The points and the intercept as they are printed: in log-odds, or in the target's units."""
    decimals = decimals_of(task)
    if isinstance(task, Regression):
        start = float(task.decode(np.array([[intercept]]))[0])
        return (points * task.scale).round(decimals), round(start, decimals)
    # With half a step more, no total lies on the cut-off.
    return points.round(decimals), round(math.floor(intercept * 100) / 100 + 0.005, 3)


@dataclass(frozen=True)
class _Path:
    """Cards that grew rule by rule without some rows, and the scores that they give those."""

    held: Response
    scores: np.ndarray  # (sizes, held-out rows), from size 0


def _path(search: Search, held: Binned, response: Response, most: int) -> _Path:
    card: CandidateCard | None = search.fitted([()])
    scores, losses = [], []
    while card:
        scores.append(card.fit.points @ holds_of(held, card.rules))
        losses.append(response.losses(scores[-1]).sum())
        stalled = len(losses) > np.argmin(losses) + _PATIENCE
        card = None if stalled or len(scores) > most else search.grown(card)
    return _Path(response, np.array(scores + scores[-1:] * (most + 1 - len(scores))))


def _size_and_shrinkage(paths: list[_Path], one_is_sure: bool) -> tuple[int, float]:
    """The smallest size that does about as well as any, and by how much its points overstate."""
    y, weights = np.hstack([[path.held.y, path.held.weights] for path in paths])
    held = Response(y, weights, paths[0].held.regression)
    scores = np.hstack([path.scores for path in paths])

    def shrunk(size: int, share: float) -> np.ndarray:
        return held.losses(scores[0] + share * (scores[size] - scores[0]))

    def best_share(size: int) -> float:
        found = optimize.minimize_scalar(
            lambda share: shrunk(size, share).sum(), bounds=(_LEAST_SHRINKAGE, 1), method="bounded"
        )
        return 1.0 if found.x > 0.98 else found.x

    shares = list(map(best_share, range(len(scores))))
    losses = np.array([shrunk(size, share) for size, share in enumerate(shares)])
    worse = losses - losses[losses.sum(axis=1).argmin()]
    least = 0.0 if one_is_sure else min(_REAL_GAIN, len(y) / 8)
    if worse[0].sum() <= least * held.unit(scores[0]):
        return 0, 1.0
    errors = worse.std(axis=1) * math.sqrt(worse.shape[1])
    size = max(1, int((worse.sum(axis=1) <= _ERRORS * errors).argmax()))
    return size, shares[size]


def learn_card(
    rows: Rows,
    response: Response,
    pool: Pool,
    penalties: np.ndarray | None,
    settings: GlassboxSettings,
    rng: np.random.Generator,
) -> tuple[list[Rule], np.ndarray, float]:
    """The rules, their points, and the intercept, in log-odds or standard deviations."""
    bins, support = Bins.of(pool, rows, penalties), settings.min_support / len(rows)
    covers = Covers(rows)
    if len(rows) > _MOST_ROWS:
        taken = rng.permutation(len(rows))[:_MOST_ROWS]
        rows, response = rows.take(taken), response.take(taken)
    binned = bins.sorted(rows)

    def search_of(own: np.ndarray) -> Search:
        least = support * len(own) * (1 - 1e-9)
        return Search(binned.take(own), response.take(own), settings.max_length, least, rng)

    def path_without(held: np.ndarray) -> _Path:
        search, own = search_of(np.flatnonzero(~held)), np.flatnonzero(held)
        return _path(search, binned.take(own), response.take(own), settings.max_rules)

    classes = np.zeros(len(rows), int) if response.regression else response.y.astype(int)
    folds = fold_numbers(classes, cases_of(rows.frame, response.y, rows.groups), _PARTS, rng)
    used = np.unique(folds[folds >= 0])[: math.ceil(_HELD_OUT * _PARTS / len(rows))]
    masks = [held for held in folds == used[:, None] if not held.all()]
    paths = list(
        map(path_without, tqdm(masks, "scorecard", disable=not settings.progress, leave=False))
    )
    search = search_of(np.arange(len(rows)))
    card = search.fitted([()])
    gain = (card.fit.loss - (search.grown(card) or card).fit.loss) / card.fit.unit
    sure = gain > math.log(1 + len(bins.names)) + _SURE
    size, share = _size_and_shrinkage(paths, sure) if paths else (0, 1.0)
    if not size:
        log.warning(
            "On held-out rows, the columns told no more about the target than chance would, so "
            "the scorecard has no rules. Give more rows, or other columns."
        )
    for _ in range(_REVISIONS):
        for _ in range(2 * size):  # a new rule may take an old one's place
            if len(card.rules) > size or not (longer := search.grown(card)):
                break
            card = longer
        card = search.revised(card)
    fit = card.fit
    if response.regression:  # its ridge went by the noise that was left before the last rule
        fit = PointsFit.of(fit.holds, response, fit.points)
    points = share * fit.points[1:]
    added = points @ fit.holds[1:]
    intercept = optimize.minimize_scalar(lambda start: response.losses(start + added).sum()).x
    atoms = ([bins.atom(test) for test in rule] for rule in card.rules[1:])
    return [covers.simplest(own, covers.everyone) for own in atoms], points, float(intercept)
