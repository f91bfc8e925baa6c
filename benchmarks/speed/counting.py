"""Counting a rule's extensions, and sampling rules, as the paper's B.4 does by dense products."""

from collections.abc import Iterator

import numba
import numpy as np
import pandas as pd

from benchmarks.data import Data, load
from benchmarks.speed.measuring import (
    at_least,
    at_most,
    duration,
    in_fresh_process,
    medians,
    memory,
)
from selor.columns.schema import Schema
from selor.counted.settings import COUNTED_ATOMS
from selor.data.rows import Rows
from selor.neural.sampling import RuleSample, SamplingSettings, sample_rules
from selor.rules import extensions as counting
from selor.rules.connectives import And
from selor.rules.counts import TrainingCounts
from selor.rules.extensions import counter_of
from selor.rules.pool import AtomSettings, build_pool
from selor.rules.task import Classification

_RULES = 64
_REVIEWS = 56_000  # the paper's tenth of Yelp
_DROPPED = 0.1  # the share of a resampled review's words
_MAX_LENGTH = 4

count_extensions = numba.njit(counting.count_extensions)


def _counts(data: Data, atoms: AtomSettings) -> TrainingCounts:
    rows, task = Rows(data.X, Schema.infer(data.X)), Classification.of(data.y)
    return TrainingCounts.of(rows, task.encode(data.y), task, build_pool(rows, atoms), And())


def extensions(repeats: int) -> Iterator[str]:
    counts = _counts(load("adult").split(0)[0], COUNTED_ATOMS)
    truth = counts.matrix.truth(np.arange(len(counts)))
    dense = np.ascontiguousarray(truth.T, np.float32)  # (atoms, rows)
    rng, atoms = np.random.default_rng(0), np.arange(len(dense))
    # Each rule is two atoms that cover some row, as in a search.
    rows = truth[rng.integers(len(truth), size=_RULES)]
    rules = np.array([rng.choice(np.flatnonzero(row)[1:], 2, replace=False) for row in rows])
    others = [np.setdiff1d(atoms, rule) for rule in rules]
    counter = counter_of(counts, 0)
    packed_sums = np.empty((_RULES, len(atoms) - 2, counter.sums.shape[1]))

    def packed() -> None:
        for rule, added, sums in zip(rules, others, packed_sums, strict=True):
            count_extensions(counter, rule, added, sums)

    def one_by_one() -> list[np.ndarray]:
        return [dense @ (dense[first] * dense[second]) for first, second in rules]

    def together() -> np.ndarray:
        return (dense[rules[:, 0]] * dense[rules[:, 1]]) @ dense.T

    packed()
    for products in (one_by_one(), together()):
        expected = [product[added] for product, added in zip(products, others, strict=True)]
        np.testing.assert_array_equal(packed_sums[..., :-1].sum(axis=2), expected)
    ours, single, batch = (t / _RULES for t in medians(5 * repeats, packed, one_by_one, together))
    yield f"packed bits, {len(atoms)} atoms x {len(truth):,} rows: {duration(ours)} a rule"
    yield f"dense float32 product, {duration(single)} a rule: {at_least(single / ours, 20)}"
    yield f"the same for {_RULES} rules at once, {duration(batch)} a rule: {batch / ours:.1f}x"


def _resampled_reviews() -> Data:
    reviews, rng = load("yelp"), np.random.default_rng(0)
    drawn = reviews.take(rng.integers(len(reviews.y), size=_REVIEWS))
    texts = [
        " ".join(words[i] for i in np.flatnonzero(rng.random(len(words)) >= _DROPPED).tolist())
        for words in map(str.split, drawn.X.iloc[:, 0])
    ]
    return Data(pd.DataFrame({"text": texts}), drawn.y, drawn.task)


def _sample(name: str, repeats: int) -> tuple[str, float]:
    data = _resampled_reviews() if name == "yelp" else load(name).split(0)[0]
    sample_rules(_counts(data.spread(2000), AtomSettings(words=50)), 2, SamplingSettings(9), 0)
    samples: list[tuple[int, RuleSample]] = []

    def sample() -> None:
        counts = _counts(data, AtomSettings())
        rules = sample_rules(counts, _MAX_LENGTH, SamplingSettings(), seed=0)
        samples.append((len(counts.pool) - 1, rules))

    (taken,) = medians(repeats, sample)
    atoms, rules = samples[0]
    sizes = " / ".join(f"{n:,}" for n in np.bincount(rules.lengths[~rules.held_out])[2:])
    size = f"{len(data.y):,} rows x {atoms:,} atoms"
    return f"{size}, {sizes} rules of 2 to {_MAX_LENGTH} atoms", taken


def _sampling(name: str, repeats: int, most_seconds: int, gigabytes: int) -> Iterator[str]:
    (what, taken), peak = in_fresh_process(_sample, name, repeats)
    yield f"{what}: {at_most(taken, most_seconds, ' s')}"
    yield memory(peak, gigabytes)


def sample_adult(repeats: int) -> Iterator[str]:
    return _sampling("adult", repeats, 10, 1)


def sample_yelp(repeats: int) -> Iterator[str]:
    return _sampling("yelp", repeats, 20, 2)
