"""`make gpu-check` on the pretend GPU, which also fails a test that opens a connection."""

import pandas as pd
import pytest
import torch

from benchmarks.gpu_check.__main__ import main, report
from benchmarks.gpu_check.checks import _faults
from benchmarks.gpu_check.problems import Problem
from workflow.lib.methods.interface import Fitted

pytestmark = pytest.mark.slow

SMALL = {
    "estimator": {"layers": 1, "feedforward": 8, "by_length": False},
    "sampling": {"rules": 4, "min_df": 3},
    "atoms": {"words": 10, "quantiles": 2, "max_categories": 1},
    "max_length": 2,
    "forest": {"trees": 2},
    "explainers": {"lime": {"budget": 16}, "anchor": {"budget": 16}},
    "backbones": {"dnn": {"hidden": 16}, "bert": {"max_tokens": 16}},
}


def test_every_method_passes(pretend_gpu, tiny_encoder, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("benchmarks.gpu_check.problems._SNIPPETS_A_TEXT", 2)
    problems = [
        Problem("adult", "dnn", 16, 0),
        Problem("snippets", "bert", 16, 0, str(tiny_encoder)),
    ]
    well = report(problems, tmp_path, **SMALL)
    printed = capsys.readouterr().out
    assert well, printed
    assert printed.count("  ok") == 2 * (11 + 10)


def test_it_finds_a_false_rule_and_a_difference_from_the_cpu(pretend_gpu):
    model = torch.nn.Linear(1, 1).to("cuda")
    fitted = Fitted(
        lambda _: pd.DataFrame({"rule": ["x < 1"], "p:a": float(model.weight.is_cuda)}), model=model
    )
    assert list(_faults(fitted, pd.DataFrame({"x": [2.0]}), 0.1)) == [
        "the rule x < 1 is false of its row",
        "its probabilities are 1 from those on the CPU",
    ]


def test_without_a_gpu_it_says_so(monkeypatch):
    monkeypatch.setattr("selor.backbones.networks.runtime.has_gpu", lambda: False)
    monkeypatch.setattr("logging.disable", lambda _: None)
    with pytest.raises(SystemExit, match="needs a GPU"):
        main()
