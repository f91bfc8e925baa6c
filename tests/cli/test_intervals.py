import json

import numpy as np
import pandas as pd
import pytest

import selor as library
from selor.base.formatting import cell_text
from selor.cli import saved_model

READERS = {
    ".csv": pd.read_csv,
    ".jsonl": lambda path: pd.DataFrame(map(json.loads, path.read_text("utf-8").splitlines())),
    ".xlsx": pd.read_excel,
}


@pytest.fixture(scope="module", params=[[], ["--list"], ["--scorecard"]], ids=str)
def amounts(request, selor, tmp_path_factory):
    """A regressor's folder, its file, and the library's 90% intervals for that file."""
    folder, rng = tmp_path_factory.mktemp("amounts"), np.random.default_rng(0)
    frame = pd.DataFrame({"rooms": rng.integers(1, 6, 100)})
    frame["y"] = 100 * frame.rooms + rng.normal(0, 20, 100)
    model, data = folder / "model", folder / "data.csv"
    frame.to_csv(data, index=False)
    result = selor("fit", data, "--target", "y", "--out", model, "--no-scores", *request.param)
    assert result.status == 0, result.err
    return model, data, np.array([e.interval(0.9) for e in library.load(model).explain(frame)])


def test_every_output_has_the_intervals_whatever_the_chunks(selor, amounts, tmp_path, monkeypatch):
    model, data, ends = amounts
    monkeypatch.setattr(saved_model, "_ROWS_AT_ONCE", 30)
    command = "explain", model, data, "--interval", "90%"
    frames = [selor(*command).frame]
    for suffix, read in READERS.items():
        assert selor(*command, "--out", tmp_path / f"out{suffix}").status == 0
        frames.append(read(tmp_path / f"out{suffix}"))
    for frame in frames:
        assert list(frame)[:3] == ["prediction", "low", "high"]
        assert frame[["low", "high"]].to_numpy() == pytest.approx(ends)

    texts = [list(map(cell_text, pair)) for pair in ends.tolist()]
    lines = selor(*command, terminal=True).out.splitlines()
    assert [line.split()[1:3] for line in lines] == [["low", "high"], *texts]
    assert selor(*command, "--out", tmp_path / "out.html").status == 0
    articles = (tmp_path / "out.html").read_text("utf-8").split("<article")[1:]
    for article, (low, high) in zip(articles, texts, strict=True):
        assert f"low (90%)</b> <bdi>{low}<" in article and f"high (90%)</b> <bdi>{high}<" in article


@pytest.mark.parametrize("level", ["90", "1", "0", "100%", "%", "nan", "0.999"])
def test_a_level_is_refused_before_anything_is_written(selor, amounts, tmp_path, level):
    out = tmp_path / "new" / "out.html"
    result = selor("explain", *amounts[:2], "--interval", level, "--out", out)
    assert result.status == 2 and not any(tmp_path.iterdir())
    assert ("1,999 held-out rows" if level == "0.999" else "as in 0.9 or 90%") in result.err


def test_a_classifier_has_no_intervals(selor, fitted):
    result = selor("explain", fitted[1], fitted[0], "--interval", "0.9")
    assert (result.status, result.out) == (2, "") and "Leave out --interval" in result.err
