import numpy as np
import pandas as pd
import pytest

from selor.columns.schema import Schema
from selor.data.rows import Rows
from selor.logic.connectives import CONNECTIVES
from selor.logic.evidence import Evidence
from selor.logic.pool import AtomSettings, build_pool
from selor.logic.task import TASKS

WORDS = ["good", "bad", "not", "film", "slow", "fun", "plot", "cast"]
KINDS = {"size": "number", "day": "date", "colour": "category", "new": "category", "text": "text"}


@pytest.fixture(scope="session")
def counted():
    """Make a random table with missing cells in every kind of column, its target and evidence."""

    def make(rows, connective="and", task="classify", seed=0):
        rng = np.random.default_rng(seed)
        frame = pd.DataFrame(
            {
                "size": rng.normal(size=rows).round(1),
                "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 99, rows), "D"),
                "colour": rng.choice(["red", "green", "blue"], rows),
                "new": (rng.random(rows) < 0.5).astype(object),
                "text": [" ".join(rng.choice(WORDS, rng.integers(9))) for _ in range(rows)],
            }
        ).mask(rng.random((rows, 5)) < 0.1)
        y = np.digitize(frame["size"].fillna(0) + rng.normal(size=rows), [0, 1.5])
        y[:2] = 0, 1
        y = y if task == "classify" else y + rng.random(rows)
        table, task = Rows(frame, Schema(KINDS)), TASKS[task].of(y)
        pool = build_pool(table, AtomSettings(lacks=True))
        return frame, y, Evidence.of(table, task.encode(y), task, pool, CONNECTIVES[connective])

    return make
