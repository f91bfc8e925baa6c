"""Encoders read a row once, say how far they are, and resume."""

import logging

import numpy as np
import pytest
import torch

from selor.backbones.features import FeatureSettings, Featuriser
from selor.backbones.networks import runtime as progress
from selor.backbones.networks.batch import apply
from selor.backbones.networks.embedding import (
    EncoderTower,
    NetworkSettings,
    cache_embeddings,
    pretrained_embeddings,
)
from selor.backbones.networks.runtime import has_bfloat16
from selor.backbones.networks.training import Execution, TrainingSettings, train
from selor.columns.schema import Schema
from selor.data.rows import Rows
from selor.errors import InputError


def read(reviews, encoder, **settings):
    rows = Rows(reviews[0][:100], Schema({"text": "text"}))
    featuriser = Featuriser.fit(rows, FeatureSettings(**settings), encoder)
    return featuriser, featuriser.transform(rows)


def test_an_interrupted_pass_resumes_where_it_was(
    reviews, tiny_encoder, tmp_path, monkeypatch, caplog
):
    monkeypatch.setattr(progress, "EVERY_SECONDS", 0)
    caplog.set_level(logging.INFO, "selor")
    features, seen, limit = read(reviews, tiny_encoder)[1], [], 64

    def step(batch, rows):
        if len(seen) == limit:
            raise KeyboardInterrupt
        seen.extend(rows)
        return batch.tokens.sum(dim=1)

    given = torch.nn.Linear(1, 1), features, step, tmp_path / "pass.safetensors"
    with pytest.raises(KeyboardInterrupt):
        apply(*given)
    assert "pass: 64 of 100 rows" in caplog.text
    limit = None
    sums = np.add.reduceat(features.tokens.ids, features.tokens.offsets[:-1])
    np.testing.assert_array_equal(apply(*given), sums)
    np.testing.assert_array_equal(apply(*given), sums)
    assert sorted(seen) == list(range(100))


def test_a_frozen_encoder_does_not_read_remembered_rows(fit, reviews, tiny_encoder, monkeypatch):
    fitted = fit(*reviews, encoder=tiny_encoder, frozen=True, epochs=1)
    texts = fitted.frame[5:40:3]
    expected = fitted.model.explain(texts).to_frame()
    fitted.model.chooser.featuriser.remember(fitted.examples.features)
    monkeypatch.setattr(EncoderTower, "states", lambda *_: 1 / 0)
    assert fitted.model.explain(texts).to_frame().equals(expected)
    with pytest.raises(ZeroDivisionError):
        fitted.model.explain(texts.assign(text="a new text"))


def test_a_fine_tuned_encoder_is_frozen_with_the_state_that_it_learned(reviews, tiny_encoder):
    featuriser, features = read(reviews, tiny_encoder, frozen=True, fine_tuned=True)
    how = NetworkSettings(), tiny_encoder, Execution()
    [cached] = cache_embeddings(featuriser, [features], *how)
    first_states = pretrained_embeddings(featuriser, features, *how)
    np.testing.assert_array_equal(cached.embeddings, first_states)


@pytest.mark.parametrize("native", [False, True])
def test_a_processor_mixes_precision_only_with_bfloat16(native, reviews, tiny_encoder, monkeypatch):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: native)
    rows = read(reviews, tiny_encoder)
    plain, mixed = (
        pretrained_embeddings(*rows, NetworkSettings(mixed_precision=on), tiny_encoder, Execution())
        for on in (False, True)
    )
    assert (plain != mixed).any() == native
    np.testing.assert_allclose(mixed, plain, atol=0.05)


def test_a_gpu_that_only_emulates_bfloat16_does_not_have_it(monkeypatch):
    def only_emulated(including_emulation=True):
        return including_emulation

    monkeypatch.setattr(torch.cuda, "is_bf16_supported", only_emulated)
    assert not has_bfloat16("cuda")


def test_a_full_gpu_names_the_setting_to_lower(reviews, tiny_encoder):
    def exhaust(*_):
        raise torch.OutOfMemoryError("CUDA out of memory")

    network, features = torch.nn.Linear(1, 1), read(reviews, tiny_encoder)[1]
    with pytest.raises(InputError, match=r"out of memory.*batch_size of base \(now 128\)"):
        train("base", network, exhaust, features, None, TrainingSettings(), Execution())
    with pytest.raises(InputError, match=r"out of memory.*max_tokens"):
        apply(network, features, exhaust)
