"""Choosing a card's rules: add the one that gains most, and later try to better each in turn.

The tests that best extend some rules, from one histogram of the loss's slopes over the bins.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from itertools import combinations

import numpy as np

from selor.glassbox.bins import (
    CATEGORIES,
    OPPOSITE,
    ORDERED,
    PLAIN,
    Binned,
    Bins,
    BinTest,
    histogram,
)
from selor.glassbox.scorecards.points import PointsFit, Response, ridges
from selor.rules.matrix import unpacked

MEMBER_PRICE = 1.0  # in nats, for each category of a set after the first

Found = tuple[
    float, int, BinTest
]  # the worth of a rule, the place of its parent, and its last test
Worths = Callable[[np.ndarray, np.ndarray], np.ndarray]  # of rules, by their sums and penalties


BinTests = tuple[BinTest, ...]

_PARENTS = 6  # the best rules of each length, which are extended
_KNOWN_PARENTS = 6  # and so many parts of the card's own rules
_SHORTLIST = 24  # rules of each length whose gain is worked out beside the card's
_LEAST_GAIN = 2.0  # in nats, beyond a rule's price
_SAME_ROWS = 0.85  # two rules are twins if they share over this much of their rows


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
                yield best[feature, parent], parent, BinTest(feature, side, (int(at),))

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
                    yield worth[last, parent], parent, BinTest(feature, side, members)

    def joins(self, tests: tuple[BinTest, ...], new: BinTest) -> bool:
        """Two thresholds of a column make a range, but other tests of it only one simpler test."""
        ordered = self.bins.kinds[new.feature] == ORDERED
        return all(
            own.feature != new.feature or (ordered and own.side != new.side) for own in tests
        )


def covers(binned: Binned, rules: Sequence[BinTests]) -> np.ndarray:
    """(rules, words): the bits of the rows that each rule holds of."""
    return np.array(
        [reduce(np.bitwise_and, map(binned.cover, own), binned.everyone) for own in rules]
    )


def holds_of(binned: Binned, rules: Sequence[BinTests]) -> np.ndarray:
    """(rules, rows) as 0 and 1."""
    return unpacked(covers(binned, rules), len(binned.by_row)).astype(np.float32)


@dataclass(frozen=True)
class CandidateCard:
    rules: tuple[BinTests, ...]  # the first has no tests
    fit: PointsFit


@dataclass(frozen=True)
class Search:
    binned: Binned  # the rows to learn from
    response: Response
    max_length: int
    min_support: float
    rng: np.random.Generator
    _counts: dict[BinTests, np.ndarray] = field(default_factory=dict)  # by parent, for each bin

    @cached_property
    def _candidates(self) -> Candidates:
        return Candidates(self.binned.bins, len(self.response.y), self.min_support)

    def _histogram(self, parent: BinTests, stats: np.ndarray) -> np.ndarray:
        """(bins, 2): the sums of (rows, 2) `stats` over the parent's rows."""
        (rows,), by_row = covers(self.binned, [parent]), self.binned.by_row
        sums, as_one = (
            np.zeros((len(self.binned.bins.names) + 1, 2)),
            np.zeros(len(stats), np.uint32),
        )
        histogram(sums, rows, as_one, stats, np.ones((1, 1)), 0.0, by_row.ids, by_row.offsets)
        return sums[:-1]

    def _sums(self, parent: BinTests, stats: np.ndarray) -> np.ndarray:
        if parent not in self._counts:
            self._counts[parent] = self._histogram(parent, np.ones_like(stats))[:, :1]
        return np.hstack([self._histogram(parent, stats), self._counts[parent]])

    def _price(self, tests: BinTests) -> float:
        """Each further atom is the best of so many, which gains about this much by chance."""
        atom = math.log(1 + len(self.binned.bins.names))
        return atom * (len(tests) - 1) + MEMBER_PRICE * sum(len(own.named) - 1 for own in tests)

    def fitted(self, rules: Sequence[BinTests], start: np.ndarray | None = None) -> CandidateCard:
        """The card of these rules, less those that get no points."""
        start = np.zeros(len(rules)) if start is None else start
        fit = PointsFit.of(holds_of(self.binned, rules), self.response, start)
        kept = np.append(0, 1 + np.flatnonzero(fit.points[1:] > 1e-6))
        if len(kept) < len(rules):
            return self.fitted([rules[place] for place in kept], fit.points[kept])
        return CandidateCard(tuple(rules), fit)

    def _shortlist(self, card: CandidateCard, hints: Sequence[BinTests]) -> list[BinTests]:
        stats = np.column_stack(card.fit.slopes) / np.float32(card.fit.unit)
        total, strength = float(stats[:, 1].sum()), card.fit.strength / card.fit.unit
        found: list[BinTests] = []
        parents: list[BinTests] = [()]
        for length in range(1, self.max_length + 1):
            sums = np.stack([self._sums(parent, stats) for parent in parents], axis=1)
            best = self._candidates.best(sums, total, strength, 2 * _SHORTLIST)
            longer = [
                tuple(sorted((*parents[parent], test)))
                for _, parent, test in best
                if self._candidates.joins(parents[parent], test)
            ]
            found += longer[:_SHORTLIST]
            known = sorted({part for rule in card.rules for part in _parts(rule, length)})
            drawn = [known[place] for place in self.rng.permutation(len(known))[:_KNOWN_PARENTS]]
            hinted = [part for rule in hints for part in _parts(rule, length)]
            if not (parents := list(dict.fromkeys([*longer[:_PARENTS], *hinted, *drawn]))):
                break
        return list(dict.fromkeys([*found, *hints]))

    def grown(self, card: CandidateCard, hints: Sequence[BinTests] = ()) -> CandidateCard | None:
        """The card with one more rule, which may be or extend a hint. None if no rule earns it."""
        if not len(self.binned.bins.names) or not (rules := self._shortlist(card, hints)):
            return None
        worths = self._worths(card, rules)
        for place in np.argsort(-worths)[: np.count_nonzero(worths >= _LEAST_GAIN)].tolist():
            if not self._beside(card.rules, rules[place]):
                continue
            # Simplifying may yet show a twin, which an idle atom or category only set apart.
            if longer := self._beside(
                card.rules, self._simplest(card, rules[place], worths[place])
            ):
                return self.fitted(longer, np.append(card.fit.points, 0))
        return None

    def _simplest(self, card: CandidateCard, rule: BinTests, worth: float) -> BinTests:
        if not (simpler := _simpler(rule)) or (worths := self._worths(card, simpler)).max() < worth:
            return rule
        return self._simplest(card, simpler[worths.argmax()], worths.max())

    def _worths(self, card: CandidateCard, rules: list[BinTests]) -> np.ndarray:
        """What each rule would gain beyond its price."""
        supports = np.bitwise_count(covers(self.binned, rules)).sum(axis=1)
        penalties = supports * np.array(list(map(self.binned.bins.penalty, rules)))
        worths = card.fit.gains(holds_of(self.binned, rules), supports) - penalties
        return np.where(
            supports < self.min_support, -np.inf, worths - list(map(self._price, rules))
        )

    def _beside(self, rules: Sequence[BinTests], new: BinTests) -> list[BinTests] | None:
        """The rules and a new one, if no two are then twins.

        A threshold that lies just before the new one becomes the range between the two.
        """
        found = [*rules, new]
        for place in self._twins(found, len(rules)):
            found[place] = between = self._between(rules[place], new)
            if not between or self._twins(found, place):
                return None
        return found

    def _between(self, old: BinTests, new: BinTests) -> BinTests:
        """The rule for the rows that one threshold has beyond another, if there may be one."""
        (wide, *more), (narrow, *further), bins = old, new, self.binned.bins
        if more or further or wide[:2] != narrow[:2] or bins.kinds[wide.feature] != ORDERED:
            return ()
        at = narrow.named[0] + (1 if narrow.side == PLAIN else -1)
        rule = tuple(sorted((wide, BinTest(wide.feature, 1 - narrow.side, (at,)))))
        enough = np.bitwise_count(covers(self.binned, [rule])).sum() >= self.min_support
        return rule if enough and self.max_length > 1 and bins.penalty(rule) < np.inf else ()

    def _twins(self, rules: Sequence[BinTests], place: int) -> list[int]:
        """The places of the rules that hold of nearly the same rows as the one at `place`."""
        bits = covers(self.binned, rules)
        both, either = np.bitwise_count([bits & bits[place], bits | bits[place]]).sum(axis=2)
        return [
            int(own) for own in np.flatnonzero(both > _SAME_ROWS * either) if own not in (0, place)
        ]

    def revised(self, card: CandidateCard) -> CandidateCard:
        """Each rule in turn gives way to the best beside the others, if that is a better one."""
        for rule in card.rules[1:]:
            if rule in card.rules:
                place = card.rules.index(rule)
                others = card.rules[:place] + card.rules[place + 1 :]
                rest = self.fitted(others, np.delete(card.fit.points, place))
                unit = card.fit.unit
                card = min(
                    (card, self.grown(rest, [rule]) or rest),
                    key=lambda own: own.fit.loss / unit + sum(map(self._price, own.rules[1:])),
                )
        return card


def _parts(rule: BinTests, length: int) -> list[BinTests]:
    """Its tests, if it has so many, or all but one of them if it has one more."""
    if len(rule) == length + 1:
        return [rule[:place] + rule[place + 1 :] for place in range(len(rule))]
    return [rule] * (len(rule) == length)


def _simpler(rule: BinTests) -> list[BinTests]:
    """The rule without each of its tests in turn, and without each category of its sets."""
    found = _parts(rule, len(rule) - 1) if len(rule) > 1 else []
    for place, test in enumerate(rule):
        for named in combinations(test.named, len(test.named) - 1) if test.named[1:] else ():
            found.append((*rule[:place], test._replace(named=named), *rule[place + 1 :]))
    return found
