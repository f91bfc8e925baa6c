"""The tests that best extend some rules, from one histogram of the loss's slopes over the bins."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from selor.lists.bins import Bins, Test
from selor.lists.kernels import CATEGORIES, OPPOSITE, ORDERED, PLAIN
from selor.scorecards.points import ridges

MEMBER_PRICE = 1.0  # in nats, for each category of a set after the first

Found = tuple[float, int, Test]  # the worth of a rule, the place of its parent, and its last test
Worths = Callable[[np.ndarray, np.ndarray], np.ndarray]  # of rules, by their sums and penalties


@dataclass(frozen=True)
class Candidates:
    bins: Bins
    rows: int
    min_support: float

    @cached_property
    def _features(self) -> np.ndarray:
        """The feature of each bin."""
        return np.repeat(np.arange(len(self.bins.kinds)), np.diff(self.bins.starts))

    def best(self, sums: np.ndarray, total: float, strength: float, most: int) -> list[Found]:
        """The `most` best extensions of some parents, one at most for each feature and side.

        `sums` is (bins, parents, 3): the slopes and curvatures of the rows in nats, and their
        number. `total` is the curvature of all rows.
        """

        def worths(sums: np.ndarray, penalties: np.ndarray) -> np.ndarray:
            slope, curvature, rows = np.moveaxis(sums, -1, 0)
            spread = curvature * (1 - curvature / total).clip(0) + strength * ridges(rows)
            gains = slope.clip(0) ** 2 / (2 * spread)
            allowed = (rows >= self.min_support) & (rows < self.rows) & np.isfinite(penalties)
            return np.where(allowed, gains - penalties.clip(0, 1e30) * rows, -np.inf)

        found = [*self._thresholds_and_flags(sums, worths, most), *self._sets(sums, worths)]
        return sorted((own for own in found if own[0] > 0), reverse=True)[:most]

    def _thresholds_and_flags(self, sums: np.ndarray, worths: Worths, most: int) -> Iterator[Found]:
        starts, features, kinds = self.bins.starts, self._features, self.bins.kinds
        running = np.concatenate([np.zeros_like(sums[:1]), sums.cumsum(axis=0)])
        below = running[1:] - running[starts[features]]
        above = running[starts[features + 1]] - running[:-1]
        for side, own in (PLAIN, below), (OPPOSITE, above):
            worth = worths(own, self.bins.penalties[:, side, None])
            worth[kinds[features] == CATEGORIES] = -np.inf
            best = np.maximum.reduceat(worth, starts[:-1])
            for place in np.argsort(-best, axis=None, kind="stable")[:most].tolist():
                feature, parent = divmod(place, best.shape[1])
                at = starts[feature] + worth[starts[feature] : starts[feature + 1], parent].argmax()
                yield best[feature, parent], parent, Test(feature, side, (int(at),))

    def _sets(self, sums: np.ndarray, worths: Worths) -> Iterator[Found]:
        """The best set is a run of the categories, in the order of their mean slopes."""
        for feature in np.flatnonzero(self.bins.kinds == CATEGORIES).tolist():
            start, end = self.bins.starts[feature : feature + 2]
            own, prices = sums[start:end], MEMBER_PRICE * np.arange(end - start)[:, None]
            means = own[..., 0] / (own[..., 1] + 1)
            for side, sign in (PLAIN, -1), (OPPOSITE, 1):
                penalties = self.bins.penalties[start:end, side]
                barred = np.isinf(penalties)[:, None]
                order = np.where(barred, np.inf, sign * means).argsort(axis=0, kind="stable")
                named = np.take_along_axis(own, order[..., None], axis=0).cumsum(axis=0)
                covered = named if side == PLAIN else own.sum(axis=0) - named
                worth = worths(covered, np.maximum.accumulate(penalties[order])) - prices
                for parent, last in enumerate(worth.argmax(axis=0).tolist()):
                    members = tuple(sorted((start + order[: last + 1, parent]).tolist()))
                    yield worth[last, parent], parent, Test(feature, side, members)

    def joins(self, tests: tuple[Test, ...], new: Test) -> bool:
        """Two thresholds of a column make a range, but other tests of it only one simpler test."""
        ordered = self.bins.kinds[new.feature] == ORDERED
        return all(
            own.feature != new.feature or (ordered and own.side != new.side) for own in tests
        )
