from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from selor.backbones.networks import training
from selor.backbones.networks.runtime import seeded
from selor.backbones.networks.training import Execution, TrainingSettings, train
from selor.errors import InputError
from selor.neural import memory


class Target:
    def __init__(self, value):
        self.value = value

    def batches(self, size, rng, group_by_length=True):
        return [np.arange(size)]


def approach(settings, run=None, validation=None, error=torch.square):
    """Move one weight from 0 towards 100; Adam's steps are then about the learning rate."""
    module = nn.ParameterList([torch.zeros(())])

    def loss(target, rows):
        return error(module[0] - target.value)

    history = train("line", module, loss, Target(100), validation, settings, run or Execution())
    return module[0].item(), history


def test_the_learning_rate_decays_each_epoch():
    assert approach(TrainingSettings(3, 1, 1.0, 0.5))[0] == pytest.approx(1.75, abs=0.01)


def test_the_best_epoch_is_kept():
    weight, history = approach(TrainingSettings(5, 1, 1.0, 1.0), validation=Target(2))
    assert weight == pytest.approx(2, abs=0.01) and len(history) == 5


def test_divergence_stops_with_its_cause():
    with pytest.raises(InputError, match=r"loss became nan in epoch 1 of line.*learning_rate"):
        approach(TrainingSettings(), error=torch.log)
    with pytest.raises(InputError, match="weights became nan"):
        approach(TrainingSettings(1), error=lambda gap: (0 * gap).sqrt())


@pytest.mark.parametrize("change", [{"learning_rate": 0.5}, {"epochs": 2}])
def test_a_checkpoint_of_other_settings_is_not_used(change, tmp_path, caplog):
    settings, run = TrainingSettings(3, 1, 1.0), Execution(checkpoints=tmp_path)
    approach(settings, run)
    other = replace(settings, **change)
    assert approach(other, run)[0] == approach(other)[0]
    assert "other settings" in caplog.text


@pytest.mark.slow
@pytest.mark.parametrize("case", ["table", "remembered rules", "encoder"])
def test_interrupted_after_every_epoch_it_ends_bit_identical(
    case, fit, table, reviews, request, tmp_path, monkeypatch
):
    data, options = table, {"epochs": 3, "dropout": 0.1}
    if case == "encoder":
        data, options["encoder"] = reviews, request.getfixturevalue("tiny_encoder")
    if case == "remembered rules":
        monkeypatch.setattr(memory, "_FEWEST_WEIGHTS", 0)
    unbroken = fit(*data, **options).model.chooser
    save, saved = training.save_tensors, []

    def save_and_die(path, *content):
        save(path, *content)
        saved.append(path.stem)
        raise KeyboardInterrupt

    monkeypatch.setattr(training, "save_tensors", save_and_die)
    for _ in range(9):
        with pytest.raises(KeyboardInterrupt):
            fit(*data, **options, run=Execution(checkpoints=tmp_path))
    resumed = fit(*data, **options, run=Execution(checkpoints=tmp_path)).model.chooser
    assert saved == ["base"] * 3 + ["estimator"] * 3 + ["generator"] * 3
    for part in ("estimator", "generator"):
        weights = (getattr(chooser, part).state_dict() for chooser in (resumed, unbroken))
        torch.testing.assert_close(*weights, rtol=0, atol=0)


def test_the_callers_random_state_is_left_alone(fit, table):
    with seeded(torch.device("cpu"), 0):
        before = torch.get_rng_state()
        fit(*table, epochs=1).model.explain(table[0])
        assert torch.equal(torch.get_rng_state(), before)
