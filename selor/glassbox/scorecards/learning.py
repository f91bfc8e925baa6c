"""Choose a scorecard's size on held-out rows, and learn its rules and points on all rows.

`search.py` chooses the rules, and `points.py` gives them their points.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import optimize
from tqdm import tqdm

from selor.data.holding_out import cases_of, fold_numbers
from selor.data.rows import Rows
from selor.glassbox.bins import CATEGORIES, PLAIN, Binned, Bins, BinTest
from selor.glassbox.fitting import Covers, GlassboxSettings, disguised
from selor.glassbox.scorecards.points import PointsFit, Response
from selor.glassbox.scorecards.search import (
    BinTests,
    CandidateCard,
    Search,
    averaged_holds,
    holds_of,
)
from selor.rules.pool import Pool
from selor.rules.rule import Rule

_MAX_ROWS = 200_000
_FOLDS = 5
_HELD_OUT = 5000  # the held-out rows wanted; small data uses several folds to get them
_STANDARD_ERRORS = 0.25  # a smaller card may be worse on held-out rows by this many standard errors
_MIN_GAIN = 9.0  # the nats that a card must gain on held-out rows over having no rules
_SURE_MARGIN = 5.0  # any gain will do if one rule beats the best rule on noise by this many nats
_PATIENCE = 12  # rules without a better held-out loss
_REVISIONS = 3
_MIN_SHRINKAGE = 0.5
_FEWEST_ROWS = 10  # that an overwhelming single atom needs, unless the user sets the minimum
_FEW_CATEGORIES = 5  # a column with more must prove itself on held-out rows


@dataclass(frozen=True)
class _Path:
    """A card at each size, as it grew one rule at a time, and its scores of held-out rows."""

    held_out: Binned
    response: Response
    cards: list[tuple[tuple[BinTests, ...], np.ndarray]]  # the rules and points, from size 0
    scores: np.ndarray  # (sizes, held-out rows)

    def gain(self, column: str, size: int) -> float:
        """Return how much the held-out loss would rise if a column's cells were all unknown."""
        rules, points = self.cards[min(size, len(self.cards) - 1)]
        if all(self.held_out.bins.column(test) != column for rule in rules for test in rule):
            return 0.0
        without = points @ averaged_holds(self.held_out, rules, {column: np.array(True)})
        return float(
            (self.response.losses(without) - self.response.losses(self.scores[size])).sum()
        )


def _path(search: Search, held_out: Binned, response: Response, max_rules: int) -> _Path:
    card: CandidateCard | None = search.fitted([()])
    cards, scores, losses = [], [], []
    while card:
        cards.append((card.rules, card.fit.points))
        scores.append(card.fit.points @ holds_of(held_out, card.rules))
        losses.append(response.losses(scores[-1]).sum())
        stalled = len(losses) > np.argmin(losses) + _PATIENCE
        card = None if stalled or len(scores) > max_rules else search.grown(card)
    scores += scores[-1:] * (max_rules + 1 - len(scores))
    return _Path(held_out, response, cards, np.array(scores))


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


def _without_idle_sets(bins: Bins, paths: list[_Path], size: int) -> Bins:
    """Bar each column of many categories whose sets did not help on the held-out rows."""
    penalties = bins.penalties.copy()
    for feature, (start, end) in enumerate(pairwise(bins.starts)):
        if bins.kinds[feature] == CATEGORIES and end - start > _FEW_CATEGORIES + 1:
            column = bins.column(BinTest(feature, PLAIN, ()))
            if sum(path.gain(column, size) for path in paths) <= 0:
                penalties[start:end] = np.inf
    return replace(bins, penalties=penalties)


class LearnedCard(NamedTuple):
    """Its numbers are in log-odds or standard deviations."""

    rules: list[Rule]
    points: np.ndarray
    intercept: float
    held_out: np.ndarray  # each row's total under a card that did not learn from it, or NaN


def learn_card(
    rows: Rows,
    response: Response,
    pool: Pool,
    penalties: np.ndarray,
    excluded: Mapping[str, tuple[Any, ...]],
    settings: GlassboxSettings,
    seed: int,
) -> LearnedCard:
    rng, visible = np.random.default_rng(seed), disguised(rows, excluded, seed)
    bins, n_rows = Bins.of(pool, visible, penalties), len(rows)
    covers, taken, totals = Covers(rows), np.arange(n_rows), np.full(n_rows, np.nan)
    if n_rows > _MAX_ROWS:
        taken = rng.permutation(n_rows)[:_MAX_ROWS]
        rows, visible, response = rows.take(taken), visible.take(taken), response.take(taken)
    binned, usual = bins.sorted(visible), settings.min_support
    least = usual if settings.strict_support else min(usual, _FEWEST_ROWS)

    def search_of(binned: Binned, indices: np.ndarray) -> Search:
        supports = np.array([usual, least]) * len(indices) / n_rows * (1 - 1e-9)
        sample = binned.take(indices), response.take(indices)
        return Search(*sample, settings.max_length, supports[0], supports[1], rng)

    def path_without(held_out: np.ndarray) -> _Path:
        search, indices = search_of(binned, np.flatnonzero(~held_out)), np.flatnonzero(held_out)
        return _path(search, binned.take(indices), response.take(indices), settings.max_rules)

    classes = np.zeros(len(rows), int) if response.regression else response.y.astype(int)
    folds = fold_numbers(classes, cases_of(rows.frame, response.y, rows.groups), _FOLDS, rng)
    used = np.unique(folds[folds >= 0])[: math.ceil(_HELD_OUT * _FOLDS / len(rows))]
    masks = [held_out for held_out in folds == used[:, None] if not held_out.all()]
    progress = tqdm(masks, "scorecard", disable=not settings.progress, leave=False)
    paths = list(map(path_without, progress))
    search = search_of(binned, np.arange(len(rows)))
    card = search.fitted([()])
    gain = (card.fit.loss - (search.grown(card) or card).fit.loss) / card.fit.unit
    sure = gain > math.log(1 + len(bins.names)) + _SURE_MARGIN
    size, shrinkage = _size_and_shrinkage(paths, sure) if paths else (0, 1.0)
    for mask, path in zip(masks, paths, strict=True):
        totals[taken[mask]] = path.scores[0] + shrinkage * (path.scores[size] - path.scores[0])
    search = replace(search, binned=replace(binned, bins=_without_idle_sets(bins, paths, size)))
    for _ in range(_REVISIONS):
        for _ in range(2 * size):  # a new rule may take over from an old one
            if len(card.rules) > size or not (longer := search.grown(card)):
                break
            card = longer
        card = search.revised(card)
    fit = card.fit
    # In regression, the ridge was scaled by the residual variance before the last rule.
    if response.regression or excluded:
        hidden = {name: rows.cells[name].among(values) for name, values in excluded.items()}
        fit = PointsFit.of(averaged_holds(binned, card.rules, hidden), response, fit.points)
    points = shrinkage * fit.points[1:]
    added = points @ fit.holds[1:]
    intercept = optimize.minimize_scalar(lambda start: response.losses(start + added).sum()).x
    atoms = ([bins.atom(test) for test in rule] for rule in card.rules[1:])
    rules = [covers.simplest(rule, covers.everyone) for rule in atoms]
    return LearnedCard(rules, points, float(intercept), totals)
