import json
from pathlib import Path

import pandas as pd
import pytest

import selor as library
from tests.cli.test_intervals import READERS
from tests.fixtures.customers import customers

MODEL = Path(__file__).parents[1] / "fixtures" / "saved" / "format4" / "additive"


@pytest.mark.parametrize("suffix", READERS)
def test_an_additive_models_weights_are_written_as_lists(selor, suffix, tmp_path):
    rows, data, out = customers(20, seed=1)[0], tmp_path / "rows.csv", tmp_path / f"out{suffix}"
    rows.to_csv(data, index=False)
    assert selor("explain", MODEL, data, "--out", out).status == 0
    cells = READERS[suffix](out)["weights"]
    expected = library.load(MODEL).explain(pd.read_csv(data))
    for cell, explanation in zip(cells, expected, strict=True):
        weights = cell if suffix == ".jsonl" else json.loads(cell)
        assert weights == pytest.approx(explanation.weights, rel=1e-3)
    assert any(explanation.weights for explanation in expected)
