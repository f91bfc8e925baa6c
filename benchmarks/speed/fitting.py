"""The time to fit with default settings, beside the usual first choice and on more rows."""

from collections.abc import Iterator

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

import selor
from benchmarks.accuracy import reference
from benchmarks.data import Data, load
from benchmarks.speed.measuring import at_most, duration, in_fresh_process, medians, memory

_JITTER = 0.02  # of each number's size


def _fit(train: Data) -> None:
    selor.SelorClassifier().fit(train.X, train.y)


def _training_rows(name: str) -> Data:
    train = load(name).split(0)[0]
    _fit(train.spread(300))  # loads or compiles the kernels
    return train


def adult(repeats: int) -> Iterator[str]:
    train = _training_rows("adult")
    one_hot = reference(train)[0].fit_transform(train.X)
    ours, theirs, native = medians(
        repeats,
        lambda: _fit(train),
        lambda: HistGradientBoostingClassifier(random_state=0).fit(one_hot, train.y),
        lambda: HistGradientBoostingClassifier(random_state=0).fit(train.X, train.y),
    )
    yield f"SELOR, {len(train.y):,} rows: {duration(ours)}"
    yield (
        f"HistGradientBoosting on {one_hot.shape[1]} one-hot columns, {duration(theirs)}: "
        + at_most(ours / theirs, 3)
    )
    yield f"the same with its own handling of categories, {duration(native)}: {ours / native:.2f}x"


def yelp(repeats: int) -> Iterator[str]:
    train = _training_rows("yelp")
    pipeline = reference(train)
    ours, theirs = medians(repeats, lambda: _fit(train), lambda: pipeline.fit(train.X, train.y))
    yield f"SELOR, {len(train.y):,} rows: {duration(ours)}"
    yield f"TF-IDF with logistic regression, {duration(theirs)}: {at_most(ours / theirs, 2)}"


def _once_and_tenfold(repeats: int) -> tuple[int, list[float]]:
    train, rng = _training_rows("adult"), np.random.default_rng(0)
    more = train.take(rng.integers(len(train.y), size=10 * len(train.y)))
    for name in more.X.select_dtypes("number"):
        more.X[name] = more.X[name] * rng.normal(1, _JITTER, len(more.y))
    return len(more.y), medians(repeats, lambda: _fit(train), lambda: _fit(more))


def tenfold(repeats: int) -> Iterator[str]:
    (rows, (once, ten)), peak = in_fresh_process(_once_and_tenfold, repeats)
    yield f"{rows:,} rows: {duration(ten)}"
    yield f"a tenth of them, {duration(once)}: {at_most(ten / once, 12)}"
    yield memory(peak, 3)
