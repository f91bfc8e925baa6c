"""Choose a scorecard's rules: greedily add the one that gains most, then try to replace each.

Candidates grow one test at a time, from histograms of the loss's gradient over the bins. A rule's
*worth* is the loss that it saves, in nats, minus its price and the user's penalties.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from itertools import combinations
from typing import Any

import numpy as np
from scipy.special import gammaln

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

BinTests = tuple[BinTest, ...]  # a rule
Extension = tuple[float, int, BinTest]  # a rule's worth, its parent's index, and its last test
Worths = Callable[[np.ndarray, np.ndarray], np.ndarray]  # from rules' sums and penalties

_PARENTS = 6  # this many of the best rules of each length are extended
_CARD_PARENTS = 6  # and so are this many sub-rules of the card's rules
_SHORTLIST = 24  # rules of each length whose gain is computed given the card's rules
_MIN_GAIN = 2.0  # in nats, beyond a rule's price
_MAX_OVERLAP = 0.85  # two rules are duplicates if the Jaccard index of their rows is above this
_RARITY_PRICE = 10.0  # in nats, for a single atom that covers fewer rows than the usual minimum
_MEMBER_PRICE = 0.1  # so that a set is written as the shorter of itself and its complement
_TRIMMED_SET = 12  # a set of at most so many categories is tried without each of them


def set_price(categories: int, members: Any) -> Any:
    """Return the nats that it takes to say which of a column's categories a set has."""
    sets = gammaln(categories + 1) - gammaln(members + 1) - gammaln(categories - members + 1)
    return sets + _MEMBER_PRICE * members


@dataclass(frozen=True)
class Candidates:
    bins: Bins
    rows: int
    min_support: float
    least_support: float  # of a rule of one atom

    def rarity_prices(self, supports: np.ndarray, single: Any) -> np.ndarray:
        """Return what rules pay for covering few rows. `single` says which have one atom."""
        rare = np.where(single & (supports >= self.least_support), _RARITY_PRICE, np.inf)
        return np.where(supports >= self.min_support, 0, rare)

    @cached_property
    def _features(self) -> np.ndarray:
        """The feature of each bin."""
        return np.repeat(np.arange(len(self.bins.kinds)), np.diff(self.bins.starts))

    def best(
        self, sums: np.ndarray, total: float, strength: float, most: int, single: bool
    ) -> list[Extension]:
        """Return the `most` best extensions of some parents, at most one per feature and side.

        `sums` is (bins, parents, 3): the rows' summed slopes and curvatures in nats, and their
        count. `total` is the summed curvature of all rows.
        """

        def worths(sums: np.ndarray, penalties: np.ndarray) -> np.ndarray:
            slope, curvature, rows = np.moveaxis(sums, -1, 0)
            spread = curvature * (1 - curvature / total).clip(0) + strength * ridges(rows)
            gains = slope.clip(0) ** 2 / (2 * spread)
            gains -= self.rarity_prices(rows, single) + penalties.clip(0, 1e30) * rows
            return np.where((rows < self.rows) & np.isfinite(penalties), gains, -np.inf)

        options = [*self._thresholds_and_flags(sums, worths, most), *self._sets(sums, worths)]
        return sorted((option for option in options if option[0] > 0), reverse=True)[:most]

    def _thresholds_and_flags(
        self, sums: np.ndarray, worths: Worths, most: int
    ) -> Iterator[Extension]:
        starts, features, kinds = self.bins.starts, self._features, self.bins.kinds
        running = np.concatenate([np.zeros_like(sums[:1]), sums.cumsum(axis=0)])
        below = running[1:] - running[starts[features]]
        above = running[starts[features + 1]] - running[:-1]
        for side, covered in (PLAIN, below), (OPPOSITE, above):
            worth = worths(covered, self.bins.penalties[:, side, None])
            worth[kinds[features] == CATEGORIES] = -np.inf
            best = np.maximum.reduceat(worth, starts[:-1])
            for index in np.argsort(-best, axis=None, kind="stable")[:most].tolist():
                feature, parent = divmod(index, best.shape[1])
                at = starts[feature] + worth[starts[feature] : starts[feature + 1], parent].argmax()
                yield best[feature, parent], parent, BinTest(feature, side, (int(at),))

    def _sets(self, sums: np.ndarray, worths: Worths) -> Iterator[Extension]:
        """Yield each column's best sets, which are prefixes of its categories by mean slope."""
        for feature in np.flatnonzero(self.bins.kinds == CATEGORIES).tolist():
            start, end = self.bins.starts[feature : feature + 2]
            bin_sums, named = sums[start:end], end - start - 1  # the last bin has no name
            prices = set_price(named, np.arange(1, named + 2).clip(max=named))[:, None]
            means = bin_sums[..., 0] / (bin_sums[..., 1] + 1)
            for side, sign in (PLAIN, -1), (OPPOSITE, 1):
                penalties = self.bins.penalties[start:end, side]
                barred = np.isinf(penalties)[:, None]
                order = np.where(barred, np.inf, sign * means).argsort(axis=0, kind="stable")
                inside = np.take_along_axis(bin_sums, order[..., None], axis=0).cumsum(axis=0)
                covered = inside if side == PLAIN else bin_sums.sum(axis=0) - inside
                worth = worths(covered, np.maximum.accumulate(penalties[order])) - prices
                for parent, last in enumerate(worth.argmax(axis=0).tolist()):
                    members = tuple(sorted((start + order[: last + 1, parent]).tolist()))
                    yield worth[last, parent], parent, BinTest(feature, side, members)

    def joins(self, tests: tuple[BinTest, ...], new: BinTest) -> bool:
        """Return whether `new` may join a rule. Two tests of one column must form a range."""
        ordered = self.bins.kinds[new.feature] == ORDERED
        same_feature = (test for test in tests if test.feature == new.feature)
        return all(ordered and test.side != new.side for test in same_feature)


def covers(binned: Binned, rules: Sequence[BinTests]) -> np.ndarray:
    """Return the rows that each rule covers, as packed bits of shape (rules, words)."""
    return np.array(
        [reduce(np.bitwise_and, map(binned.cover, rule), binned.everyone) for rule in rules]
    )


def holds_of(binned: Binned, rules: Sequence[BinTests]) -> np.ndarray:
    """Return a (rules, rows) matrix that is 1 where a rule covers a row, and else 0."""
    return unpacked(covers(binned, rules), len(binned.by_row)).astype(np.float32)


def averaged_holds(
    binned: Binned, rules: Sequence[BinTests], averaged: Mapping[str, np.ndarray]
) -> np.ndarray:
    """Return `holds_of`, but with a test's mean result in the `averaged` rows of its column."""
    holds = np.ones((len(rules), len(binned.by_row)), np.float32)
    for of_rule, rule in zip(holds, rules, strict=True):
        for test, truth in zip(rule, holds_of(binned, [(), *zip(rule)])[1:], strict=True):
            of_rule *= np.where(averaged.get(binned.bins.column(test), False), truth.mean(), truth)
    return holds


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
    least_support: float
    rng: np.random.Generator
    _counts: dict[BinTests, np.ndarray] = field(default_factory=dict)  # by parent, for each bin

    @cached_property
    def _candidates(self) -> Candidates:
        supports = self.min_support, self.least_support
        return Candidates(self.binned.bins, len(self.response.y), *supports)

    def _histogram(self, parent: BinTests, stats: np.ndarray) -> np.ndarray:
        """Sum the (rows, 2) `stats` of the parent's rows by bin, giving (bins, 2)."""
        (rows,), by_row = covers(self.binned, [parent]), self.binned.by_row
        sums = np.zeros((len(self.binned.bins.names) + 1, 2))
        firsts = np.zeros(len(stats), np.uint32)
        histogram(sums, rows, firsts, stats, np.ones((1, 1)), 0.0, by_row.ids, by_row.offsets)
        return sums[:-1]

    def _sums(self, parent: BinTests, stats: np.ndarray) -> np.ndarray:
        if parent not in self._counts:
            self._counts[parent] = self._histogram(parent, np.ones_like(stats))[:, :1]
        return np.hstack([self._histogram(parent, stats), self._counts[parent]])

    def _price(self, tests: BinTests) -> float:
        """Charge each atom after the first what the best of all the bins gains by chance.

        A set of categories also pays for the many sets that it was chosen from.
        """
        bins = self.binned.bins
        price = math.log(1 + len(bins.names)) * (len(tests) - 1)
        for feature, _, named in tests:
            if bins.kinds[feature] == CATEGORIES:
                price += set_price(bins.starts[feature + 1] - bins.starts[feature] - 1, len(named))
        return price

    def fitted(self, rules: Sequence[BinTests], start: np.ndarray | None = None) -> CandidateCard:
        """Fit the points of these rules, and return the card without the rules that get none."""
        start = np.zeros(len(rules)) if start is None else start
        fit = PointsFit.of(holds_of(self.binned, rules), self.response, start)
        kept = np.append(0, 1 + np.flatnonzero(fit.points[1:] > 1e-6))
        if len(kept) < len(rules):
            return self.fitted([rules[index] for index in kept], fit.points[kept])
        return CandidateCard(tuple(rules), fit)

    def _shortlist(self, card: CandidateCard, hints: Sequence[BinTests]) -> list[BinTests]:
        stats = np.column_stack(card.fit.slopes) / np.float32(card.fit.unit)
        total, strength = float(stats[:, 1].sum()), card.fit.strength / card.fit.unit
        shortlist: list[BinTests] = []
        parents: list[BinTests] = [()]
        for length in range(1, self.max_length + 1):
            sums = np.stack([self._sums(parent, stats) for parent in parents], axis=1)
            best = self._candidates.best(sums, total, strength, 2 * _SHORTLIST, length == 1)
            longer = [
                tuple(sorted((*parents[parent], test)))
                for _, parent, test in best
                if self._candidates.joins(parents[parent], test)
            ]
            shortlist += longer[:_SHORTLIST]
            in_card = sorted({sub for rule in card.rules for sub in _sub_rules(rule, length)})
            drawn = [in_card[index] for index in self.rng.permutation(len(in_card))[:_CARD_PARENTS]]
            hinted = [sub for rule in hints for sub in _sub_rules(rule, length)]
            if not (parents := list(dict.fromkeys([*longer[:_PARENTS], *hinted, *drawn]))):
                break
        return list(dict.fromkeys([*shortlist, *hints]))

    def grown(self, card: CandidateCard, hints: Sequence[BinTests] = ()) -> CandidateCard | None:
        """Return the card with one more rule, which may be or extend a hint; None if none pays."""
        if not len(self.binned.bins.names) or not (rules := self._shortlist(card, hints)):
            return None
        worths = self._worths(card, rules)
        for index in np.argsort(-worths)[: np.count_nonzero(worths >= _MIN_GAIN)].tolist():
            if not self._with_rule(card.rules, rules[index]):
                continue
            # Simplifying may reveal a duplicate that only a useless atom or category set apart.
            simplest = self._simplest(card, rules[index], worths[index])
            if longer := self._with_rule(card.rules, simplest):
                return self.fitted(longer, np.append(card.fit.points, 0))
        return None

    def _simplest(self, card: CandidateCard, rule: BinTests, worth: float) -> BinTests:
        if not (simpler := _simpler(rule)) or (worths := self._worths(card, simpler)).max() < worth:
            return rule
        return self._simplest(card, simpler[worths.argmax()], worths.max())

    def _worths(self, card: CandidateCard, rules: list[BinTests]) -> np.ndarray:
        """Return what each rule would gain, minus its price and penalties."""
        supports = np.bitwise_count(covers(self.binned, rules)).sum(axis=1)
        penalties = supports * np.array(list(map(self.binned.bins.penalty, rules)))
        worths = card.fit.gains(holds_of(self.binned, rules), supports) - penalties
        single = np.array([len(rule) == 1 for rule in rules])
        rarity = self._candidates.rarity_prices(supports, single)
        return worths - rarity - list(map(self._price, rules))

    def _with_rule(self, rules: Sequence[BinTests], new: BinTests) -> list[BinTests] | None:
        """Return the rules with a new one added, or None if two would then be duplicates.

        An old threshold that lies just before the new one becomes the range between the two.
        """
        longer = [*rules, new]
        for index in self._duplicates(longer, len(rules)):
            longer[index] = between = self._between(rules[index], new)
            if not between or self._duplicates(longer, index):
                return None
        return longer

    def _between(self, old: BinTests, new: BinTests) -> BinTests:
        """Return the range between two thresholds as a rule, or () if that is not allowed."""
        (wide, *more), (narrow, *further), bins = old, new, self.binned.bins
        if more or further or wide[:2] != narrow[:2] or bins.kinds[wide.feature] != ORDERED:
            return ()
        at = narrow.named[0] + (1 if narrow.side == PLAIN else -1)
        rule = tuple(sorted((wide, BinTest(wide.feature, 1 - narrow.side, (at,)))))
        enough = np.bitwise_count(covers(self.binned, [rule])).sum() >= self.min_support
        return rule if enough and self.max_length > 1 and bins.penalty(rule) < np.inf else ()

    def _duplicates(self, rules: Sequence[BinTests], index: int) -> list[int]:
        """Return the indices of the rules that cover nearly the same rows as `rules[index]`."""
        bits = covers(self.binned, rules)
        both, either = np.bitwise_count([bits & bits[index], bits | bits[index]]).sum(axis=2)
        similar = np.flatnonzero(both > _MAX_OVERLAP * either).tolist()
        return [other for other in similar if other not in (0, index)]

    def revised(self, card: CandidateCard) -> CandidateCard:
        """Replace or drop each rule in turn, if that lowers the card's loss plus its prices."""
        for rule in card.rules[1:]:
            if rule in card.rules:
                index = card.rules.index(rule)
                others = card.rules[:index] + card.rules[index + 1 :]
                rest = self.fitted(others, np.delete(card.fit.points, index))
                unit = card.fit.unit
                card = min(
                    (card, self.grown(rest, [rule]) or rest),
                    key=lambda new: new.fit.loss / unit + sum(map(self._price, new.rules[1:])),
                )
        return card


def _sub_rules(rule: BinTests, length: int) -> list[BinTests]:
    """Return the sub-rules of `length` tests: the rule itself, or the rule less one test."""
    if len(rule) == length + 1:
        return [rule[:index] + rule[index + 1 :] for index in range(len(rule))]
    return [rule] * (len(rule) == length)


def _simpler(rule: BinTests) -> list[BinTests]:
    """Return each variant of a rule that lacks one test, or one category of a set."""
    variants = _sub_rules(rule, len(rule) - 1) if len(rule) > 1 else []
    for index, test in enumerate(rule):
        size = len(test.named)
        for named in combinations(test.named, size - 1) if 1 < size <= _TRIMMED_SET else ():
            variants.append((*rule[:index], test._replace(named=named), *rule[index + 1 :]))
    return variants
