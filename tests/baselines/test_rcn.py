from dataclasses import replace

import numpy as np
import pytest
import torch

from baselines.forest import ForestSettings, fit_forest
from baselines.rcn import fit_rcn
from selor.backbones.networks.batch import Batch
from selor.backbones.networks.runtime import save_tensors
from selor.errors import InputError

FOREST = ForestSettings(trees=20)


@pytest.mark.slow
def test_it_predicts_through_a_path_that_is_true_of_the_row(problem, backbone):
    p = problem(*backbone, seed=5)
    model = fit_rcn(p.task, p.training, p.held_out, p.how, FOREST)
    predicted = model.predict(p.held_out)
    assert (predicted.argmax(axis=1) == p.held_out.targets).mean() > 0.8

    forest, frame = fit_forest(p.task, p.training, FOREST, 5), p.held_out.rows.frame
    paths, rows = forest.paths(p.held_out.rows), np.arange(10)[::-1]
    for row, reason in zip(rows, model.explain(p.held_out, rows), strict=True):
        assert reason.rule.covers(frame)[row]
        assert reason.rule in {forest.rule(path, frame.iloc[row]) for path in paths[row]}
        assert (reason.prediction, reason.stated) == (predicted[row].argmax(), predicted[row].max())


def test_stated_frequencies_can_be_recounted(problem):
    p = problem("text", epochs=1)
    filled = type(p.training.rows)(p.training.rows.frame.fillna(""), p.training.rows.schema)
    training = replace(p.training, rows=filled)
    model = fit_rcn(p.task, training, None, p.how, ForestSettings(trees=5, depth=1))
    for reason in model.explain(training, np.arange(20)):
        covered = training.targets[reason.rule.covers(filled.frame)]
        assert reason.stated == pytest.approx((covered == reason.prediction).mean())


def test_the_loss_is_that_of_the_mixture(problem):
    p = problem("table", epochs=1)
    model = fit_rcn(p.task, p.training, None, p.how, FOREST)
    batch = Batch.of(p.training.features, torch.device("cpu"))
    paths, targets = model.forest.paths(p.training.rows), p.training.targets
    with torch.no_grad():
        weights = model.network(batch, torch.from_numpy(paths)).softmax(dim=1).numpy()
        loss = model.network.loss(batch, torch.from_numpy(paths), torch.from_numpy(targets))
    mixed = [w @ model.shares[own, y] for w, own, y in zip(weights, paths, targets, strict=True)]
    assert loss.item() == pytest.approx(-np.log(mixed).mean(), abs=1e-4)


def test_a_resumed_run_ends_alike(problem, tmp_path):
    def fit(**options):
        p = problem("mixed", **options)
        return fit_rcn(p.task, p.training, p.held_out, p.how, FOREST)

    first = fit(epochs=1, checkpoints=tmp_path)
    resumed, whole = fit(epochs=3, checkpoints=tmp_path), fit(epochs=3)
    assert resumed.history[0] == first.history[0]
    assert torch.equal(resumed.network.head.weight, whole.network.head.weight)


def test_a_split_without_features_is_refused(problem):
    p = problem("table")
    with pytest.raises(InputError, match="no features"):
        fit_rcn(p.task, replace(p.training, features=None), None, p.how, FOREST)


def test_a_trained_network_answers_again_without_training(problem, tmp_path):
    p = problem("mixed", epochs=2, seed=5)
    first = fit_rcn(p.task, p.training, p.held_out, p.how, FOREST)
    save_tensors(tmp_path / "network", first.network.state_dict(), first.history)
    untrained = replace(p.how, settings=replace(p.how.settings, epochs=0))
    again, blank = (
        fit_rcn(p.task, p.training, p.held_out, replace(untrained, trained=path), FOREST)
        for path in (tmp_path / "network", None)
    )
    rows = np.arange(len(p.held_out.rows))
    assert again.explain(p.held_out, rows) == first.explain(p.held_out, rows)
    assert blank.explain(p.held_out, rows) != first.explain(p.held_out, rows)
