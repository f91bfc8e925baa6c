"""How the times grow with the rows, the columns and the classes, on synthetic tables."""

import tempfile
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification, make_friedman1
from sklearn.ensemble import HistGradientBoostingClassifier

import selor
from benchmarks.data import Data
from benchmarks.speed.explaining import seconds_per_row
from benchmarks.speed.measuring import at_most, duration, medians

_TEST_ROWS = 2000


def made_up(rows: int, columns: int = 14, classes: int = 2) -> tuple[Data, Data]:
    """Generate training and test rows with ten informative columns, or five in regression."""
    size = rows + _TEST_ROWS
    if classes:
        shape = {"n_informative": 10, "n_redundant": 0, "n_clusters_per_class": 1 + (classes < 3)}
        X, y = make_classification(size, columns, n_classes=classes, random_state=0, **shape)
    else:
        X, y = make_friedman1(size, columns, noise=1.0, random_state=0)
    data = Data(pd.DataFrame(X).add_prefix("c"), y, "classify" if classes else "regress")
    return data.take(np.arange(rows)), data.take(np.arange(rows, size))


def _fitted(train: Data) -> Any:
    estimator = selor.SelorRegressor if train.task == "regress" else selor.SelorClassifier
    return estimator().fit(train.X, train.y)


def _growth(what: str, tables: list[tuple[Data, Data]], repeats: int, target: float) -> Any:
    """Compare the time to explain a row of two tables. Return a line and the second's model."""
    models = [(_fitted(train), test) for train, test in tables]
    scores = " and ".join(f"{model.score(test.X, test.y):.3f}" for model, test in models)
    runs = [[seconds_per_row(model, test.X) for model, test in models] for _ in range(repeats)]
    small, large = map(median, zip(*runs, strict=True))
    times = f"{duration(small)} and {duration(large)} a row"
    return f"{what}, scoring {scores}: {times}, {at_most(large / small, target)}", models[1][0]


def long(repeats: int) -> Iterator[str]:
    for task, classes in (("classes", 2), ("regression", 0)):
        train, test = made_up(300_000, classes=classes)
        tables = [(train.take(np.arange(30_000)), test), (train, test)]
        yield _growth(f"{task}, fitted on 30,000 and 300,000 rows", tables, repeats, 1.3)[0]


def wide(repeats: int) -> Iterator[str]:
    tables = [made_up(5000, columns) for columns in (30, 300)]
    yield _growth("30 and 300 columns", tables, repeats, 3)[0]


def many_classes(repeats: int) -> Iterator[str]:
    tables = [made_up(20_000, 30, classes) for classes in (10, 100)]
    line, model = _growth("10 and 100 classes", tables, repeats, 3)
    yield line
    with tempfile.TemporaryDirectory() as folder:
        model.save(folder)
        size = sum(path.stat().st_size for path in Path(folder).iterdir())
    yield f"the model of 100 classes, saved: {at_most(size / 1e6, 20, ' MB')}"


def fit_wide(repeats: int) -> Iterator[str]:
    _fitted(made_up(300)[0])  # loads or compiles the kernels
    for rows, columns in ((500, 3000), (5000, 300)):
        train, test = made_up(rows, columns)
        models = selor.SelorClassifier(), HistGradientBoostingClassifier(random_state=0)
        ours, theirs = medians(repeats, *(partial(model.fit, train.X, train.y) for model in models))
        scores = " and ".join(f"{model.score(test.X, test.y):.3f}" for model in models)
        yield (
            f"{rows:,} rows x {columns:,} columns, SELOR and HistGradientBoosting, scoring "
            f"{scores}: {duration(ours)} and {duration(theirs)}, {at_most(ours / theirs, 2)}"
        )


def _shops(rows: int) -> tuple[pd.DataFrame, np.ndarray]:
    rng = np.random.default_rng(1)
    shop, x = rng.integers(rows // 20, size=rows), rng.normal(size=rows).round(2)
    y = x + 1.5 * rng.normal(size=rows // 20)[shop] + rng.normal(size=rows) > 1
    return pd.DataFrame({"shop": [f"s{number}" for number in shop], "x": x}), y


def fit_shops(repeats: int) -> Iterator[str]:
    card = selor.ScorecardClassifier().fit(*_shops(400))  # loads or compiles the kernels
    sizes = 2000, 20_000, 100_000
    times = medians(repeats, *(partial(card.fit, *_shops(rows)) for rows in sizes))
    for (few, small), (many, large) in pairwise(zip(sizes, times, strict=True)):
        yield (
            f"a scorecard on {few:,} and {many:,} rows, with 20 for each shop: {duration(small)} "
            f"and {duration(large)}, {at_most(large / small, 1.5 * many / few)}"
        )
