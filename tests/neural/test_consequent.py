import numpy as np
import pytest
import torch
from torch import nn

from selor.backbones.networks.batch import apply
from selor.backbones.networks.runtime import seeded
from selor.backbones.networks.training import Execution, TrainingSettings
from selor.errors import InputError
from selor.neural.consequent import (
    ConsequentEstimator,
    EstimatorSettings,
    embed_atoms,
    pretrain_estimator,
)
from selor.neural.memory import RuleMemory
from selor.neural.sampling import SamplingSettings, sample_rules


@pytest.fixture(autouse=True)
def rng():
    with seeded(torch.device("cpu"), 0) as rng:
        yield rng


def untrained(task="classify", n_outputs=2, ordered=False, size=8, **settings):
    settings = EstimatorSettings(**{"layers": 2, "feedforward": 16} | settings)
    estimator = ConsequentEstimator(torch.randn(5, size), task, n_outputs, 2, ordered, settings)
    return estimator.requires_grad_(False).eval()


def test_an_atom_is_the_mean_of_its_rows(fitted, rng):
    counts, frame = fitted.model.counts, fitted.frame
    rows = rng.normal(size=(len(frame), 3))
    means = [rows[atom.holds(frame[atom.column])].mean(axis=0) for atom in counts.pool.atoms]
    np.testing.assert_allclose(embed_atoms(rows, counts.matrix), [rows.mean(axis=0), *means])


def test_atoms_are_embedded_from_the_first_rows_if_only_those_are(fitted, rng):
    counts, frame, rows = fitted.model.counts, fitted.frame[:2], rng.normal(size=(2, 3))
    held = [np.asarray(atom.holds(frame[atom.column])) for atom in counts.pool.atoms]
    assert not all(map(any, held))
    means = [(rows[own] if own.any() else rows).mean(axis=0) for own in held]
    np.testing.assert_allclose(embed_atoms(rows, counts.matrix)[1:], means)


@pytest.mark.parametrize("size", [8, 18, 19])
def test_the_layer_computes_what_torchs_does_at_any_size(size):
    layer, atoms = untrained(size=size).encoder[0], torch.randn(7, 2, size)
    torch.testing.assert_close(layer(atoms), nn.TransformerEncoderLayer.forward(layer, atoms))


@pytest.mark.parametrize("ordered", [False, True])
def test_order_counts_only_with_positions(ordered):
    first, second = untrained(ordered=ordered).estimate(np.array([[1, 2], [2, 1]]))[0]
    assert torch.allclose(first, second, rtol=0, atol=1e-9) != ordered


def pretrain(fitted, sample, epochs, longest=None, **settings):
    embeddings = apply(fitted.base.backbone, fitted.examples.features)
    settings = EstimatorSettings(min_steps=30, **settings), TrainingSettings(epochs, 64, 0.01)
    return pretrain_estimator(
        embeddings, fitted.model.counts, sample, *settings, Execution(), longest
    )


def test_held_out_rules_are_estimated_far_better_than_by_a_constant(fitted):
    counts = fitted.model.counts
    sample = sample_rules(counts, 3, SamplingSettings(80, held_out=0.25), 0)
    sums = sample.sums[sample.held_out]
    estimates = pretrain(fitted, sample, 8)[0].estimate(sample.rules[sample.held_out])
    support = sums.sum(axis=1, keepdims=True)
    for found, true in zip(estimates, (sums / support, support / len(counts)), strict=True):
        assert ((found.numpy() - true) ** 2).mean() < 0.3 * true.var(axis=0).mean()


def test_held_out_and_longer_rules_teach_nothing(fitted):
    sample = sample_rules(fitted.model.counts, 3, SamplingSettings(20, held_out=0.5), 0)
    first, history = pretrain(fitted, sample, 1, longest=2, by_length=True)
    unseen = sample.held_out | (sample.lengths == 3)
    sample.sums[unseen] = [1, 0]
    second, _ = pretrain(fitted, sample, 1, longest=2, by_length=True)
    assert len(history) == 2
    torch.testing.assert_close(first.state_dict(), second.state_dict(), rtol=0, atol=0)


@pytest.mark.parametrize(
    ("task", "n_outputs", "ordered"),
    [("classify", 2, False), ("classify", 3, True), ("regress", 1, False)],
)
def test_remembered_rules_give_the_estimators_values_and_gradients(task, n_outputs, ordered, rng):
    estimator = untrained(task, n_outputs, ordered).double()
    memory = RuleMemory(estimator)
    memory.capacity = 12
    for step in range(30):
        rules = rng.integers(4, size=(6, 2))
        slope = torch.zeros(6, 2, 8, dtype=torch.float64, requires_grad=True)
        weights = torch.randn(6, n_outputs + 1)
        with torch.set_grad_enabled(step % 7 != 3):
            direct = torch.cat(estimator(estimator.embed(torch.tensor(rules)) + slope), dim=1)
            recalled = torch.cat(memory(rules, slope), dim=1)
        torch.testing.assert_close(recalled, direct, rtol=0, atol=1e-12)
        if direct.requires_grad:
            gradients = (
                torch.autograd.grad((o * weights).sum(), slope) for o in (recalled, direct)
            )
            torch.testing.assert_close(*gradients, rtol=0, atol=1e-12)
        assert len(memory.known) <= 12


def test_a_remembered_rule_is_not_scored_again():
    memory, scored = RuleMemory(untrained()), []
    memory.estimator.encoder.register_forward_hook(lambda _, __, out: scored.append(len(out)))
    for _ in range(5):
        memory(np.array([[1, 2]] * 3), torch.zeros(3, 2, 8, requires_grad=True))
    assert scored == [3, 2]  # the rows as they come, then one copy for each free logit


def test_memory_is_for_big_estimators_with_few_classes():
    assert RuleMemory(untrained(size=256, feedforward=512)).pays
    assert not RuleMemory(untrained(size=256, feedforward=512, n_outputs=10)).pays
    assert not RuleMemory(untrained(size=64, feedforward=128)).pays


AUTHORS = {"loss": "distance", "head_layers": 3, "spread_head": True, "embeddings": "raw"}


@pytest.mark.parametrize("task", ["classify", "regress"])
def test_the_authors_loss_by_hand(task, fit, table, fitted):
    frame, y = table
    fitted = fitted if task == "classify" else fit(frame, y, task=task, epochs=1)
    counts = fitted.model.counts
    sample = sample_rules(counts, 1, SamplingSettings(), 0)
    settings = EstimatorSettings(min_steps=0, **AUTHORS), TrainingSettings(1, 1000, 0.0)
    embeddings = apply(fitted.base.backbone, fitted.examples.features)
    estimator, history = pretrain_estimator(embeddings, counts, sample, *settings, Execution())

    labels = np.eye(2)[y] if task == "classify" else ((y - y.mean()) / y.std())[:, None]
    covered = [labels, *(labels[atom.holds(frame[atom.column])] for atom in counts.pool.atoms)]
    coverage = np.array([[len(rows) / len(y)] for rows in covered])
    coverage[0] = coverage[1:].max()
    means, spreads = (np.array([f(rows, axis=0) for rows in covered]) for f in (np.mean, np.std))
    estimates = estimator.with_spread(estimator.embed(torch.tensor(sample.rules)))
    expected = sum(
        np.linalg.norm(found.numpy() - true, axis=1).mean() / (2 * true.var(axis=0).mean())
        for found, true in zip(estimates, (means, coverage, spreads), strict=True)
    )
    assert history[0]["loss"] == pytest.approx(expected, rel=1e-4)


def test_the_authors_estimator_keeps_raw_means_and_reopens(fitted, tmp_path):
    counts = fitted.model.counts
    sample = sample_rules(counts, 2, SamplingSettings(50), 0)
    estimator, history = pretrain(fitted, sample, 2, **AUTHORS)
    assert history[1]["loss"] < history[0]["loss"]
    means = embed_atoms(apply(fitted.base.backbone, fitted.examples.features), counts.matrix)
    assert np.array_equal(estimator.embeddings, means.astype(np.float32))
    for head in (estimator.consequent, estimator.coverage, estimator.spread):
        assert sum(isinstance(layer, nn.Linear) for layer in head) == 3
    estimator.save(tmp_path / "estimator")
    opened = ConsequentEstimator.load(tmp_path / "estimator")
    torch.testing.assert_close(*(e.estimate(sample.rules) for e in (opened, estimator)))


def test_a_mistyped_setting_is_named():
    with pytest.raises(InputError, match="Did you mean 'distance'"):
        EstimatorSettings(loss="distances")
