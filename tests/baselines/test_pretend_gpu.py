from dataclasses import replace

import numpy as np
import pytest
import torch

from baselines.forest import ForestSettings
from baselines.rcn import fit_rcn
from baselines.senn import SennSettings, fit_senn, fit_senn_original

pytestmark = pytest.mark.slow

METHODS = {
    "senn": (fit_senn, SennSettings()),
    "senn_original": (fit_senn_original, SennSettings()),
    "rcn": (fit_rcn, ForestSettings(trees=5)),
}
BACKBONES = [(None, False), ("fine-tuned", False), ("fine-tuned", True), ("frozen", True)]


@pytest.mark.parametrize(
    ("method", "shape", "encoder", "mixed"),
    [
        ("senn_original", "table", None, False),
        *((method, "mixed", *backbone) for method in ("senn", "rcn") for backbone in BACKBONES),
    ],
)
def test_a_baseline_trains_on_a_gpu_as_on_the_cpu(method, shape, encoder, mixed, problem, request):
    p, (fit, settings) = problem(shape, encoder, epochs=1), METHODS[method]
    how = replace(p.how, network=replace(p.how.network, mixed_precision=mixed))
    expected = fit(p.task, p.held_out, p.held_out, how, settings).history[0]["validation_loss"]

    request.getfixturevalue("pretend_gpu")
    how = replace(how, execution=replace(how.execution, device=torch.device("cuda")))
    model = fit(p.task, p.held_out, p.held_out, how, settings)
    assert next(model.network.parameters()).is_cuda
    assert model.history[0]["validation_loss"] == pytest.approx(
        expected, rel=0.05 if mixed else 1e-4
    )
    reasons = model.explain(p.held_out, np.arange(8))
    assert all(reason.rule.covers(p.held_out.rows.frame)[row] for row, reason in enumerate(reasons))
    np.testing.assert_allclose(model.predict(p.held_out).sum(axis=1), 1, atol=1e-5)
