"""The paths that only a GPU takes. test_gpu.py has those that need a real one."""

import copy
import json
import shutil
import socket
from dataclasses import replace

import numpy as np
import pytest
import torch

import selor
from selor.backbones.networks import training
from selor.backbones.networks.model import NetworkBackbone
from selor.backbones.networks.training import Execution
from selor.data.rows import Rows
from selor.neural.consequent import EstimatorSettings
from selor.neural.fitting import NeuralSettings

pytestmark = pytest.mark.slow

GPU = Execution(device=torch.device("cuda"))


def test_it_refuses_what_a_real_gpu_without_a_network_would(pretend_gpu, tiny_encoder):
    from transformers import AutoModel

    there, here = torch.ones(3, device="cuda"), torch.ones(3)
    encoder = AutoModel.from_pretrained(tiny_encoder, use_kernels=False).to("cuda").double()
    with socket.create_server(("127.0.0.1", 0)) as server, socket.socket() as client:
        faults = {
            "both the CPU and the GPU": lambda: there[:2].exp() + here[:2],
            "__getitem__": lambda: here[there.long()],
            "numpy": there.numpy,
            "64 bits": lambda: encoder(there.long()[None]),
            "connection": lambda: client.connect(server.getsockname()),
        }
        for message, fault in faults.items():
            with pytest.raises(AssertionError, match=message):
                fault()
            assert message in pretend_gpu.faults.pop()
    assert (there[here.long()] * here.sum()).cpu().numpy().tolist() == [3, 3, 3]
    assert not here.is_cuda


def test_it_counts_memory(pretend_gpu):
    torch.zeros(1000, device="cuda")
    assert (torch.cuda.memory_allocated(), torch.cuda.max_memory_allocated()) == (0, 4000)
    torch.cuda.reset_peak_memory_stats()
    assert torch.cuda.max_memory_allocated() == 0


@pytest.mark.parametrize(
    "params",
    [
        {"consequent": "counted"},
        {"consequent": "neural", "require_support": True, "length_penalty": 0.01},
        {"consequent": "additive"},
    ],
    ids=lambda params: params["consequent"],
)
def test_the_library_fits_and_reopens(params, pretend_gpu, table, tmp_path, monkeypatch):
    monkeypatch.setattr("selor.backbones.networks.fitting._MAX_EPOCHS", 10)
    frame, y = table[0][:128], table[0].town[:128]
    few_steps = replace(NeuralSettings(), estimator=EstimatorSettings(min_steps=15))
    monkeypatch.setattr("selor.neural.fitting.NeuralSettings", lambda: few_steps)
    model = selor.SelorClassifier(backbone="mlp", max_length=2, **params).fit(frame, y)
    assert torch.cuda.memory_allocated() > 0
    assert model.score(frame, y) > 0.85
    model.save(tmp_path)
    for device in ("cpu", "cuda"):
        assert list(selor.load(tmp_path, device).explain(frame)) == list(model.explain(frame))


@pytest.mark.parametrize("frozen", [False, True])
@pytest.mark.parametrize("mixed", [False, True])
def test_an_encoder_serves_both_consequents(mixed, frozen, pretend_gpu, fit, reviews, tiny_encoder):
    frame, y = (part[:64] for part in reviews)
    options = {"encoder": tiny_encoder, "frozen": frozen, "mixed_precision": mixed}
    products = set()

    def note(module, _, output):
        if isinstance(module, torch.nn.Linear):
            products.add(output.dtype)

    with torch.nn.modules.module.register_module_forward_hook(note):
        fitted = fit(frame, y, run=GPU, epochs=1, **options)
    assert (torch.bfloat16 in products) == mixed
    assert np.isfinite(fitted.model.explain(frame).consequents).all()

    rows = Rows(frame, fitted.model.counts.schema)
    backbone = NetworkBackbone(fitted.model.chooser.featuriser, fitted.base)
    found, expected = backbone.predict(rows), copy.deepcopy(backbone).to("cpu").predict(rows)
    assert found.dtype == np.float64
    np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("attention", [None, "kernels-community/flash-attn2"])
def test_an_encoder_asks_for_no_kernel(attention, pretend_gpu, tiny_encoder, tmp_path, monkeypatch):
    monkeypatch.setattr("selor.backbones.networks.fitting._MAX_EPOCHS", 3)
    source = shutil.copytree(tiny_encoder, tmp_path / "encoder")
    config = json.loads((source / "config.json").read_text())
    (source / "config.json").write_text(json.dumps(config | {"attn_implementation": attention}))
    model = selor.SelorClassifier(backbone=source).fit(["good", "bad"] * 10, [1, 0] * 10)
    model.save(tmp_path / "model")
    for each in (model, selor.load(tmp_path / "model", "cuda")):
        encoder = each.model_.chooser.backbone.base_model.backbone.towers["text"].encoder.train()
        assert encoder.device.type == "cuda"
        assert (encoder.use_kernels, encoder.config._attn_implementation) == (False, "sdpa")


def test_a_resumed_training_ends_alike(pretend_gpu, fit, table, tmp_path, caplog):
    caplog.set_level("INFO")
    frame, y = (part[:64] for part in table)
    run = replace(GPU, checkpoints=tmp_path)
    fit(frame, y, epochs=1, run=run)
    resumed, whole = (fit(frame, y, epochs=2, run=how).base for how in (run, GPU))
    assert caplog.text.count("resuming after epoch 1") == 3
    weights = ({k: v.cpu() for k, v in base.state_dict().items()} for base in (resumed, whole))
    torch.testing.assert_close(*weights, rtol=0, atol=0)


@pytest.mark.parametrize("tf32", [False, True])
def test_tf32_holds_during_training_only(tf32, fit, table, monkeypatch):
    seen = []

    def stop(*_):
        seen.append(torch.backends.cuda.matmul.allow_tf32)
        raise KeyboardInterrupt

    monkeypatch.setattr(training, "_finite", stop)
    with pytest.raises(KeyboardInterrupt):
        fit(*table, run=Execution(tf32=tf32))
    assert (seen, torch.backends.cuda.matmul.allow_tf32) == ([tf32], False)
