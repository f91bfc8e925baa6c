"""Each setting of the search earns its place: a worked case goes wrong where it is zero."""

from dataclasses import dataclass, fields

import numpy as np
import pandas as pd
import pytest

from selor.backbones.interface import Attributions
from selor.counted.settings import SearchSettings


@dataclass
class Backbone:
    """It says `said(frame)` of class 1, and the `logit_drops` are what drove it in every row."""

    said: object
    logit_drops: dict
    name = "worked case"

    @property
    def sources(self):
        return list(self.logit_drops)

    def predict(self, rows):
        ones = np.broadcast_to(self.said(rows.frame), len(rows))
        return np.column_stack([1 - ones, ones])

    def attribute(self, rows):
        predictions, count = self.predict(rows), len(self.logit_drops)
        places = np.divmod(np.arange(len(rows) * count), count)
        logit_drops = np.tile(list(self.logit_drops.values()), len(rows))
        return Attributions.of(predictions, np.log(predictions), [(*places, logit_drops)], count)


def flags(**counts):
    """Rows by the letters of their true columns, each with its counts of class 0 and class 1."""
    names = sorted(set("".join(counts)) - {"_"})
    rows = [
        ({name: name in true for name in names}, label)
        for true, sizes in counts.items()
        for label, size in enumerate(sizes)
        for _ in range(size)
    ]
    return pd.DataFrame([cells for cells, _ in rows]), np.array([label for _, label in rows])


def texts(counts):
    rows = [(text, y) for text, sizes in counts.items() for y in (0, 1) for _ in range(sizes[y])]
    frame = pd.DataFrame(rows, columns=["text", "y"])
    return frame[["text"]], frame["y"].to_numpy()


def cells(said, **logit_drops):
    return Backbone(
        said if callable(said) else lambda _: said, {(c, None): f for c, f in logit_drops.items()}
    )


def words(said, logit_drops):
    return Backbone(
        lambda _: said, {("text", None): 1.0} | {("text", w): f for w, f in logit_drops.items()}
    )


def by_cell(frame):
    a, b, c = (frame[name].astype(bool) for name in "abc")
    return np.select([a & b, a & c, a], [0.6, 0.95, 0.05], 0.05)


A, AB = "a == True", "a == True AND b == True"
# For each setting: the rows, the backbone, the first row's rule, and its rule without the setting.
CASES = {
    # `a` has the right mean, but from rows that are far above and far below this one.
    "spread_penalty": (
        flags(ab=(400, 600), ac=(100, 1900), a=(1500, 80), _=(950, 50), b=(950, 50)),
        cells(by_cell, a=1.0, b=1.0, c=0.0),
        AB,
        A,
    ),
    "dissent_penalty": (
        flags(ab=(10, 90), a=(500, 400), b=(900, 100), _=(2000, 100)),
        cells(0.62, a=0.0, b=0.0),
        AB,
        A,
    ),
    "driver_penalty": (
        flags(ab=(5, 20), a=(70, 300), b=(110, 300), _=(1000, 100)),
        cells(0.81, a=0.0, b=2.0),
        "b == True",
        A,
    ),
    "idle_penalty": (
        flags(ab=(300, 2700), a=(700, 2300), b=(3000, 300), _=(3000, 300)),
        cells(0.89, a=2.0, b=0.0),
        A,
        AB,
    ),
    "length_penalty": (
        flags(ab=(300, 2700), a=(460, 2540), b=(3000, 300), _=(3000, 300)),
        cells(0.9, a=2.0, b=2.0),
        A,
        AB,
    ),
    "min_z": (
        flags(ab=(4, 56), a=(125, 875), b=(1000, 100), _=(1000, 100)),
        cells(0.99, a=2.0, b=2.0),
        A,
        AB,
    ),
    "rarity_penalty": (
        flags(ab=(0, 1), a=(1, 23), b=(100, 900), _=(3000, 100)),
        cells(0.95, a=2.0, b=2.0),
        "b == True",
        A,
    ),
    "idle_word_penalty": (
        texts({"good view": (2, 198), "good": (200, 600), "view": (50, 50), "room": (3000, 100)}),
        words(0.95, {"good": 3.0, "view": 0.0}),
        "good",
        "good AND view",
    ),
    "weak_word_penalty": (
        texts({"good room": (2, 198), "good": (200, 600), "room": (800, 0), "view": (3000, 100)}),
        words(0.95, {"good": 3.0, "room": 3.0}),
        "good",
        "good AND room",
    ),
    "stop_word_penalty": (
        texts({"good the": (2, 198), "good": (200, 600), "the": (800, 0), "view": (3000, 100)}),
        words(0.95, {"good": 3.0, "the": 3.0}),
        "good",
        "good AND the",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_a_worked_case_needs_the_setting(fit, name):
    (X, y), backbone, wanted, without = CASES[name]
    kinds = {"text_columns": ["text"]} if "text" in X else {}
    models = (fit(X, y, fitted=backbone, **kinds, **changes) for changes in ({}, {name: 0}))
    assert [str(model.explain(X[:1])[0].rule) for model in models] == [wanted, without]


def test_every_penalty_of_a_new_model_has_a_case():
    used = {field.name for field in fields(SearchSettings) if field.default != 0}
    limits = {"max_length", "min_support", "beam", "pairs", "columns", "sample"}
    assert used - limits == set(CASES)
