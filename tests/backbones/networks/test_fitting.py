import copy
import math

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file
from torch import nn

import selor
from selor.backbones.networks.fitting import Schedule, divide
from selor.backbones.networks.training import TrainingSettings
from tests.fixtures.customers import customers

pytestmark = pytest.mark.slow

X, LABELS, _ = customers()
TABLE = X[["age", "plan", "secret"]]


@pytest.mark.parametrize("rows", [150, 3000, 40_000, 250_000])
def test_a_schedule_gives_any_size_enough_steps_and_the_same_decay(rows):
    settings = Schedule(TrainingSettings(8, 128, 3e-3, 0.75), min_steps=300).on(rows)
    assert 300 <= settings.epochs * math.ceil(rows / settings.batch_size) <= 5000
    assert settings.decay**settings.epochs == pytest.approx(0.75**8)


def test_validation_rows_are_stratified_and_spare_rare_classes():
    groups = np.repeat([0, 1, 2], [800, 199, 1])
    training, validation = divide(groups, seed=0)
    assert sorted([*training, *validation]) == list(range(1000))
    assert np.bincount(groups[validation], minlength=3) == pytest.approx([80, 20, 0], abs=1)
    assert 999 in training


def test_few_rows_all_train_and_many_are_capped():
    assert [len(part) for part in divide(np.arange(150) % 3, 0)] == [150, 0]
    assert [len(part) for part in divide(np.arange(10**6) % 3, 0)] == [250_000, 10_000]


@pytest.mark.parametrize("consequent", ["counted", "neural"])
def test_a_module_is_copied_trained_and_saved(consequent, tmp_path):
    module = nn.Sequential(nn.LazyLinear(18), nn.Tanh())
    model = selor.SelorClassifier(consequent=consequent, backbone=module, max_length=1)
    assert model.fit(TABLE, LABELS).score(TABLE, LABELS) > 0.85
    assert module[0].has_uninitialized_params()
    model.save(tmp_path)
    loaded = selor.load(tmp_path)
    assert list(loaded.explain(X)) == list(model.explain(X))
    with pytest.raises(selor.InputError, match="not saved: Sequential"):
        loaded.fit(TABLE, LABELS)


def test_an_encoder_is_fine_tuned_and_saved(tiny_encoder, tmp_path):
    texts = ["good food", "bad food", "good film", "bad film"] * 10
    model = selor.SelorClassifier(consequent="neural", backbone=tiny_encoder, max_length=1)
    model.fit(texts, [1, 0] * 20).without(["food", "film"]).save(tmp_path)
    loaded = selor.load(tmp_path)
    assert loaded.backbone == str(tiny_encoder)
    assert loaded.predict(["so good", "so bad"]).tolist() == [1, 0]


@pytest.mark.parametrize("consequent", ["counted", "neural"])
def test_a_frozen_encoder_keeps_its_weights_and_is_saved(consequent, tiny_encoder, tmp_path):
    texts = ["good food", "bad food", "good film", "bad film"] * 10
    model = selor.SelorClassifier(
        consequent=consequent, backbone=tiny_encoder, fine_tune=False, max_length=1
    )
    model.fit(texts, [1, 0] * 20).save(tmp_path)
    loaded = selor.load(tmp_path)
    assert loaded.fine_tune is False
    assert [str(e.rule) for e in loaded.explain(texts[:4])] == ["good", "bad"] * 2
    assert loaded.predict(texts[:4]).tolist() == [1, 0] * 2
    (path,) = set(tmp_path.glob("g*.safetensors")) - {tmp_path / "generator_paths.safetensors"}
    saved = load_file(path)
    for name, weights in load_file(tiny_encoder / "model.safetensors").items():
        np.testing.assert_array_equal(saved[f"backbone.towers.text.frozen.encoder.{name}"], weights)


def test_an_encoder_attributes_a_text_alike_whatever_is_beside_it(tiny_encoder):
    texts = ["good food", "bad food and a bad day", "a good film", "bad film", ""] * 8
    model = selor.SelorRegressor(backbone=tiny_encoder, fine_tune=False)
    fitted = model.fit(texts, [1.0, -2, 1.5, -1, 0] * 8).model_
    together = fitted.chooser.backbone.attribute(fitted.read(texts[:5]))
    for row, text in enumerate(texts[:5]):
        alone = fitted.chooser.backbone.attribute(fitted.read([text]))
        np.testing.assert_array_equal(alone.predictions[0], together.predictions[row])
        np.testing.assert_array_equal(
            alone.logit_drops.toarray()[0], together.logit_drops.toarray()[row]
        )
    assert together.logit_drops.count_nonzero() >= 10


@pytest.mark.parametrize("backbone", ["auto", "bag", nn.LazyLinear(4)])
def test_only_an_encoder_can_be_left_unchanged(backbone):
    with pytest.raises(selor.InputError, match="fine_tune=False keeps a Hugging Face encoder"):
        selor.SelorClassifier(backbone=backbone, fine_tune=False).fit(TABLE, LABELS)


def test_a_fit_follows_its_seed_and_leaves_global_state_alone():
    state = copy.deepcopy(torch.get_rng_state())
    first, again, other = (
        selor.SelorClassifier(backbone="mlp", random_state=seed).fit(X.iloc[:, :4], LABELS)
        for seed in (1, np.int64(1), np.random.RandomState(2))
    )
    assert list(first.explain(X)) == list(again.explain(X)) != list(other.explain(X))
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize(("rows", "size", "rate"), [(320, 10, 1), (5000, 128, 1), (40_960, 512, 2)])
def test_an_epoch_keeps_its_bounds_on_batches(rows, size, rate):
    settings = TrainingSettings(learning_rate=1, min_batches=32, max_batches=80).on(rows)
    assert (settings.batch_size, settings.learning_rate) == (size, rate)
