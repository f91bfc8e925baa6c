"""The time to explain a row, beside LIME and Anchor on the same backbone."""

import tempfile
from collections.abc import Iterator, Sequence
from statistics import median
from typing import Any

import numpy as np
import pandas as pd

import selor
from benchmarks.data import Data, load
from benchmarks.speed import explainers
from benchmarks.speed.measuring import at_least, duration, seconds

_RIVAL_ROWS = 7  # for each repeat
_SINGLE_ROWS = 20


def _fitted(train: Data, **parameters: Any) -> Any:
    return selor.SelorClassifier(device="cpu", **parameters).fit(train.X, train.y)


def _explain(model: Any, X: pd.DataFrame) -> pd.DataFrame:
    return model.explain(X).to_frame()


def _ours(model: Any, X: pd.DataFrame) -> float:
    """Seconds a row, from a freshly loaded copy, which has nothing in its caches."""
    with tempfile.TemporaryDirectory() as folder:
        model.save(folder)
        return seconds(_explain, selor.load(folder, device="cpu"), X) / len(X)


def _compare(
    models: dict[str, Any],
    others: dict[str, tuple[explainers.Explain, int]],
    split: tuple[Data, Data],
    their_rows: Sequence[Any] | np.ndarray,
    repeats: int,
) -> Iterator[str]:
    """`others` holds each rival with how many times faster SELOR should be."""
    train, test = split
    for model in models.values():
        _explain(model, train.X[:100])
    for explain, _ in others.values():
        explain(their_rows[-1])
    times: dict[str, list[float]] = {name: [] for name in (*models, *others)}
    for repeat in range(repeats):
        for name, model in models.items():
            times[name].append(_ours(model, test.X))
        rows = their_rows[repeat * _RIVAL_ROWS : (repeat + 1) * _RIVAL_ROWS]
        for name, (explain, _) in others.items():
            times[name] += [seconds(explain, row) for row in rows]
    for name in models:
        own = median(times[name])
        yield f"{name}: {duration(own)} a row, over {len(test.X):,} rows"
        for other, (_, target) in others.items():
            theirs = median(times[other])
            yield f"  {other}, {duration(theirs)} a row: {at_least(theirs / own, target)}"


def adult(repeats: int) -> Iterator[str]:
    train, test = load("adult").split(0)
    models = {way: _fitted(train, backbone="mlp", consequent=way) for way in ("counted", "neural")}
    counted = models["counted"].model_
    backbone = explainers.ArrayModel(counted.reasoner.guide)
    training, rows = backbone.encode(train.X), backbone.encode(test.X)
    expected = counted.reasoner.guide.predict(counted.read(test.X))
    np.testing.assert_allclose(backbone(rows), expected, atol=1e-3)
    others = {
        "LIME": (explainers.lime_on_table(backbone, training), 1000),
        "Anchor": (explainers.anchor_on_table(backbone, training), 2000),
    }
    yield from _compare(models, others, (train, test), rows, repeats)


def yelp(repeats: int) -> Iterator[str]:
    train, test = load("yelp").split(0)
    model = _fitted(train, backbone="bag")
    lime = explainers.lime_on_text(model.model_.reasoner.guide, model.model_.evidence.schema)
    texts = test.X.iloc[:, 0].tolist()
    yield from _compare({"counted": model}, {"LIME": (lime, 500)}, (train, test), texts, repeats)


def one_row(repeats: int) -> Iterator[str]:
    train, test = load("adult").split(0)
    model = _fitted(train)
    _explain(model, train.X[:100])
    together = median(_ours(model, test.X) for _ in range(repeats))
    alone = median(seconds(_explain, model, test.X[i : i + 1]) for i in range(_SINGLE_ROWS))
    yield f"Adult with the default guide, {len(test.X):,} rows at once: {duration(together)} a row"
    yield f"one row a call: {duration(alone)}"
