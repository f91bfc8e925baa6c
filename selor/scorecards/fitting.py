"""Learning a card: choose its size on held-out rows, and finish it on all rows."""

import logging
import math
from dataclasses import dataclass

import numpy as np
from scipy import optimize
from tqdm import tqdm

from selor.data.holding_out import cases_of, fold_numbers
from selor.data.rows import Rows
from selor.lists.bins import Binned, Bins
from selor.lists.fitting import ListSettings
from selor.lists.tidying import Covers
from selor.logic.pool import Pool
from selor.logic.rule import Rule
from selor.scorecards.points import Fit, Response
from selor.scorecards.search import CandidateCard, Search, holds_of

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
    settings: ListSettings,
    rng: np.random.Generator,
    progress: bool = False,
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
    paths = list(map(path_without, tqdm(masks, "scorecard", disable=not progress, leave=False)))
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
        fit = Fit.of(fit.holds, response, fit.points)
    points = share * fit.points[1:]
    added = points @ fit.holds[1:]
    intercept = optimize.minimize_scalar(lambda start: response.losses(start + added).sum()).x
    atoms = ([bins.atom(test) for test in rule] for rule in card.rules[1:])
    return [covers.simplest(own, covers.everyone) for own in atoms], points, float(intercept)
