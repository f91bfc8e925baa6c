import numpy as np
import pandas as pd
import pytest

from selor.columns.schema import Schema
from selor.counted.fitting import counted_reasoner, fit_guide
from selor.counted.search.settings import COUNTED_ATOMS, SearchSettings
from selor.data.rows import Rows
from selor.logic.connectives import And
from selor.logic.evidence import Evidence
from selor.logic.pool import build_pool
from selor.logic.task import Classification, Regression
from selor.model.fitted import Model


@pytest.fixture(scope="session")
def fit():
    """The stages in a row. Targets that are floats are regressed on."""

    def fit(X, y, backbone="auto", guide=None, penalties=None, text_columns="auto", **settings):
        rows = Rows(X, Schema.infer(X, text_columns))
        task = (Regression if np.asarray(y).dtype.kind == "f" else Classification).of(y)
        targets = task.encode(y)
        evidence = Evidence.of(rows, targets, task, build_pool(rows, COUNTED_ATOMS), And())
        guide = guide or fit_guide(backbone, rows, targets, task, 0)
        costs = sum(cost * evidence.pool.named(name) for name, cost in (penalties or {}).items())
        costs = costs if penalties else None
        return Model(
            evidence, counted_reasoner(guide, rows, evidence, SearchSettings(**settings), costs)
        )

    return fit


@pytest.fixture(scope="session")
def mixed():
    """900 rows with every kind of column, and an amount to which each of them adds."""
    rng, n = np.random.default_rng(0), 900
    mood = rng.choice(["superb", "dreadful", "plain"], n)
    filler = rng.choice([f"w{i}" for i in range(40)], (n, 6))
    X = pd.DataFrame(
        {
            "size": rng.normal(50, 10, n).round(1),
            "colour": rng.choice(["red", "green", "blue"], n),
            "member": rng.random(n) < 0.5,
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, n), "D"),
            "note": [" ".join([word, *rest]) for word, rest in zip(mood, filler, strict=True)],
        }
    )
    amount = (
        (X["size"] - 50) / 10
        + 1.5 * (X["colour"] == "red")
        + X["member"]
        + (X["joined"] > "2021-03-01")
        + 2.0 * (mood == "superb")
        - 2.0 * (mood == "dreadful")
        + rng.normal(0, 0.3, n)
    )
    for column in ("size", "colour", "joined", "note"):
        X[column] = X[column].mask(rng.random(n) < 0.03)
    return X, amount.to_numpy()
