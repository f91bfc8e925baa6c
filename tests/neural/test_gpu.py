import copy

import numpy as np
import pytest
import torch

from selor.backbones.networks.training import Execution
from selor.base.saving import save_model
from selor.loading.load import load_model

pytestmark = pytest.mark.gpu
GPU = Execution(device=torch.device("cuda"))


def test_cpu_and_gpu_agree(fitted):
    expected = fitted.model.explain(fitted.frame).to_frame()
    moved = copy.deepcopy(fitted.model)
    moved.chooser.to("cuda")
    found = moved.explain(fitted.frame).to_frame()
    same = found["rule"] == expected["rule"]
    assert same.mean() > 0.99  # rounding may break a near tie between atoms
    np.testing.assert_allclose(found["probability"][same], expected["probability"][same], atol=1e-6)


def test_a_model_trained_on_a_gpu_opens_on_the_cpu(fit, table, tmp_path):
    frame, y = table
    save_model(fit(frame, y, run=GPU, penalties={"noise": 0.1}).model, tmp_path / "model", {})
    predictions = load_model(tmp_path / "model").explain(frame).to_frame()["prediction"]
    assert (predictions == y).mean() > 0.9


@pytest.mark.parametrize("frozen", [False, True])
def test_mixed_precision_trains(fit, reviews, tiny_encoder, frozen):
    frame, y = reviews
    options = {"encoder": tiny_encoder, "frozen": frozen, "mixed_precision": True, "epochs": 10}
    model = fit(frame, y, run=GPU, learning_rate=3e-3, **options).model
    predictions = model.explain(frame).to_frame()["prediction"]
    assert (predictions == y).mean() > 0.8
