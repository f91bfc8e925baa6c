import copy

import numpy as np
import pytest
import torch
from torch.nn import functional

from selor.backbones.networks.base_model import OBJECTIVES
from selor.backbones.networks.runtime import seeded
from selor.neural.generator import Generator, GeneratorSettings
from selor.rules.pool import NULL

CPU = torch.device("cpu")


@pytest.fixture
def parts(fitted):
    """An untrained generator, a batch, and allowed atoms: from none to all."""
    with seeded(CPU, 0) as rng:
        atoms = len(fitted.model.counts.pool)
        generator = Generator(copy.deepcopy(fitted.base.backbone), atoms)
        allowed = rng.random((200, atoms)) < np.linspace(0, 1, 200)[:, None] ** 2
        allowed[:, NULL], allowed[:, 5] = True, False
        batch = fitted.examples.batch(np.arange(200), CPU)[0]
        yield generator, batch, allowed, fitted.model.chooser.estimator


@pytest.mark.parametrize("training", [False, True])
def test_the_local_constraints(parts, training):
    generator, batch, allowed, estimator = parts
    rules = generator.train(training)(batch, allowed, estimator).rules.numpy()
    assert np.take_along_axis(allowed, rules, axis=1).all()
    assert np.array_equal(rules[:, 0] != NULL, allowed[:, 1:].any(axis=1))
    assert set((rules != NULL).sum(axis=1)) == {0, 1, 2, 3}
    for rule in rules.tolist():
        atoms = [atom for atom in rule if atom != NULL]
        assert rule[: len(atoms)] == atoms and len(set(atoms)) == len(atoms)


def test_training_samples_from_the_softmax(parts):
    generator, batch, allowed, estimator = parts
    allowed[:] = np.arange(allowed.shape[1]) < 4
    with torch.no_grad():
        generator.scorer.weight.zero_()
        generator.scorer.bias[1:4] = torch.tensor([0.1, 0.3, 0.6]).log()
    firsts = torch.cat([generator(batch, allowed, estimator).rules[:, 0] for _ in range(20)])
    assert (firsts.bincount() / 4000).tolist() == pytest.approx([0, 0.1, 0.3, 0.6], abs=0.025)


def test_gradients_are_those_of_one_hot_straight_through(parts, monkeypatch):
    generator, batch, allowed, estimator = parts
    penalties = torch.rand(allowed.shape[1])
    monkeypatch.setattr(torch, "rand_like", lambda scores: torch.full_like(scores, 0.5))

    def gradients(embedded, penalty):
        loss = estimator(embedded)[0][:, 0].sum() + penalty.sum()
        learned = [p for p in generator.parameters() if p.ndim]
        return loss, torch.autograd.grad(loss, learned)

    row, open_, hots = generator.backbone(batch), torch.tensor(allowed), []
    state = last = torch.zeros_like(row)
    for step in range(3):
        open_[:, NULL] = True if step else ~open_[:, 1:].any(dim=1)
        state = generator.gru(row + last, state)
        soft = generator.scorer(state).masked_fill(~open_, -torch.inf).softmax(dim=1)
        hard = functional.one_hot(soft.argmax(dim=1), soft.shape[1])
        hots.append(hard + soft - soft.detach())
        last = hots[-1] @ estimator.embeddings
        open_ = open_ & (hard == 0) & (hard[:, :1] == 0)
    hots = torch.stack(hots, dim=1)
    expected = gradients(hots @ estimator.embeddings, hots @ penalties)

    choice = generator(batch, allowed, estimator, penalties)
    assert not choice.slope.any() and all(gradient.any() for gradient in expected[1])
    found = gradients(estimator.embed(choice.rules) + choice.slope, choice.penalty)
    torch.testing.assert_close(found, expected, rtol=1e-3, atol=1e-4)


def test_smoothing_by_hand(parts, fitted):
    generator, counts = parts[0], fitted.model.counts
    estimates = torch.tensor([[0.75, 0.25]] * 2), torch.tensor([[8 / len(counts)], [0.0]])
    smoothed = fitted.model.chooser.estimator.outputs(estimates, generator.strength, counts).exp()
    torch.testing.assert_close(smoothed, torch.tensor([[(6 + 1) / 10, (2 + 1) / 10], [0.5, 0.5]]))
    mean, support, strength = torch.tensor([2.0, 6.0, 2.0])
    assert OBJECTIVES["regress"].smooth(mean, support, strength) == 12 / 8


def test_smoothing_is_learned(fitted):
    assert fitted.model.chooser.generator.log_smoothing != 0


def test_dropout_acts_on_the_scores_in_training_only(parts, fitted, monkeypatch, tmp_path):
    generator, *given = parts
    monkeypatch.setattr(torch, "rand_like", lambda scores: torch.full_like(scores, 0.5))
    plain = generator(*given).rules
    generator.settings = GeneratorSettings(dropout=0.5)
    assert not torch.equal(generator(*given).rules, plain)
    generator.save(tmp_path / "generator")
    opened = Generator.load(tmp_path / "generator", fitted.model.chooser.featuriser)
    assert opened.settings == generator.settings and torch.equal(opened(*given).rules, plain)
