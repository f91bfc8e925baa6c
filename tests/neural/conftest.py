from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from selor.columns.schema import Schema
from selor.data.features.featuriser import FeatureSettings, Featuriser
from selor.data.rows import Rows
from selor.logic.connectives import CONNECTIVES
from selor.logic.evidence import Evidence
from selor.logic.pool import AtomSettings, build_pool
from selor.logic.sampling import SamplingSettings
from selor.logic.task import TASKS
from selor.model.fitted import Model
from selor.neural.backbones import cache_embeddings
from selor.neural.base import BaseModel, train_base
from selor.neural.consequent_estimator import EstimatorSettings
from selor.neural.fitting import NeuralSettings, fit_neural
from selor.neural.generator import RuleExamples
from selor.neural.towers import NetworkSettings
from selor.neural.training import Execution, TrainingSettings


@dataclass(frozen=True)
class Fitted:
    frame: pd.DataFrame
    y: np.ndarray
    base: BaseModel
    model: Model
    examples: RuleExamples


def _reviews(rows=192):
    """Texts in which the one verdict gives the label."""
    rng = np.random.default_rng(0)
    y = np.arange(rows) % 2
    fillers = ["food", "film", "story", "place", "staff", "price"]
    words = ([["bad", "good"][label], *rng.choice(fillers, rng.integers(4))] for label in y)
    return pd.DataFrame({"text": [" ".join(rng.permutation(row)) for row in words]}), y


def _table(rows=256):
    """Two of three columns give the label."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"age": rng.integers(4, size=rows), "noise": rng.random(rows)})
    frame["town"] = rng.choice(["a", "b"], rows)
    return frame, ((frame.age >= 2) & (frame.town == "a")).to_numpy(int)


def _fit(
    frame,
    y,
    *,
    connective="and",
    task="classify",
    encoder=None,
    frozen=False,
    lacks=False,
    epochs=6,
    learning_rate=0.01,
    run=None,
    penalties=None,
    mixed_precision=False,
    dropout=0.0,
):
    """All of the paper's stages, at a small size."""
    run, task = run or Execution(), TASKS[task].of(y)
    rows = Rows(frame, Schema.infer(frame, [name for name in ("title", "text") if name in frame]))
    pool = build_pool(rows, AtomSettings(lacks=lacks))
    evidence = Evidence.of(rows, task.encode(y), task, pool, CONNECTIVES[connective])
    featuriser = Featuriser.fit(rows, FeatureSettings(frozen=frozen), encoder)
    network, training = (
        NetworkSettings(16, dropout, mixed_precision),
        TrainingSettings(epochs, 32, learning_rate),
    )
    [features] = cache_embeddings(featuriser, [featuriser.transform(rows)], network, encoder, run)
    examples = RuleExamples(features, task.encode(y), evidence.matrix)
    base, _ = train_base(featuriser, task, examples, examples, network, training, run, encoder)
    estimator = EstimatorSettings(feedforward=32, dropout=dropout, min_steps=2 * epochs)
    settings = NeuralSettings(3, SamplingSettings(100), estimator, training, training)
    costs = sum(cost * evidence.pool.named(name) for name, cost in (penalties or {(): 0}).items())
    reasoner, _ = fit_neural(featuriser, base, evidence, examples, examples, settings, run, costs)
    return Fitted(frame, y, base, Model(evidence, reasoner), examples)


@pytest.fixture(scope="session")
def reviews():
    return _reviews()


@pytest.fixture(scope="session")
def table():
    return _table()


@pytest.fixture(scope="session")
def fit():
    return _fit


@pytest.fixture(scope="session")
def fitted(table):
    return _fit(*table)
