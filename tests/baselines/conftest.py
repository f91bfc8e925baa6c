from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from baselines.interface import Split
from baselines.recipe import Recipe
from selor.backbones.features import FeatureSettings, Featuriser
from selor.backbones.networks.embedding import NetworkSettings, cache_embeddings
from selor.backbones.networks.training import Execution, TrainingSettings
from selor.columns.schema import Schema
from selor.data.rows import Rows
from selor.rules.task import Classification

CELLS = {
    "size": "number",
    "colour": "category",
    "day": "date",
    "flag": "category",
    "void": "number",
}
KINDS = {
    "table": CELLS,
    "text": {"body": "text"},
    "pair": {"title": "text", "body": "text"},
    "mixed": CELLS | {"title": "text", "body": "text"},
}
SIGNS = np.array(["awful", "fine", "great"])
FILLER = ["food", "film", "story", "place", "staff", "price", "time", "news"]


def draw(count, seed):
    """Three classes, told by `size` and by a word of `body`, in gaps that float32 cannot see."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(3, size=count)
    frame = pd.DataFrame(
        {
            "size": 1000 + (labels + rng.random(count)) * 1e-5,
            "colour": rng.choice(["red", "green", "a <b>"], count),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(99, size=count), "s"),
            "flag": rng.random(count) < 0.5,
            "void": np.nan,
            "title": [" ".join(rng.choice(FILLER, 2)).title() for _ in labels],
            "body": [f"{' '.join(rng.choice(FILLER, 3))}, {sign}!" for sign in SIGNS[labels]],
        }
    )
    for column in ["size", "colour", "day", "title", "body"]:
        frame[column] = frame[column].mask(rng.random(count) < 0.04)
    return frame, labels


def awkward_rows():
    frame, labels = draw(100, seed=1)
    frame.loc[0, ["size", "colour", "day", "title", "body"]] = None
    frame.loc[1, ["colour", "title", "body"]] = ["unseen", "", ""]
    frame.loc[2, ["size", "void", "title", "body"]] = [-1e300, 3.0, "?!", "unheard of"]
    frame.loc[3, ["size", "body"]] = [np.inf, "Don’t: İyi Cafe\u0301 很好 GREAT_food great"]
    frame.loc[4, "body"] = "fine food " * 50
    return frame, labels


@pytest.fixture
def problem(request):
    """Builds data of a shape in KINDS. The first five rows of `held_out` are awkward ones."""

    def build(shape, encoder=None, epochs=8, **run):
        schema, network = Schema(KINDS[shape]), NetworkSettings(hidden=16)
        folder = request.getfixturevalue("tiny_encoder") if encoder else None
        parts = [(Rows(frame, schema), labels) for frame, labels in (draw(300, 0), awkward_rows())]
        settings = FeatureSettings(max_tokens=32, frozen=encoder == "frozen")
        featuriser = Featuriser.fit(parts[0][0], settings, folder)
        features = [featuriser.transform(rows) for rows, _ in parts]
        features = cache_embeddings(featuriser, features, network, folder, Execution())
        training, held_out = (Split(*part, f) for part, f in zip(parts, features, strict=True))
        how = Recipe(
            featuriser, network, TrainingSettings(epochs, 32, 1e-2), Execution(**run), folder
        )
        task = Classification([0, 1, 2])
        return SimpleNamespace(task=task, training=training, held_out=held_out, how=how)

    return build


@pytest.fixture(
    params=[
        ("table", None),
        ("text", None),
        ("mixed", None),
        ("pair", "fine-tuned"),
        ("mixed", "fine-tuned"),
        ("mixed", "frozen"),
    ],
    ids=str,
)
def backbone(request):
    """A shape of data and a kind of encoder."""
    return request.param
