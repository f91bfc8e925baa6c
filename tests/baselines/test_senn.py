from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
import torch

from baselines.interface import NO_SUPPORT
from baselines.senn import SennSettings, _token_words, fit_senn, fit_senn_original
from baselines.senn_network import Concepts
from selor.backbones.networks.batch import Batch
from selor.backbones.tokens import TokenEncoder
from selor.columns.schema import Schema
from selor.data.rows import Rows
from selor.errors import InputError
from selor.rules.task import Classification

pytestmark = pytest.mark.slow

CPU = torch.device("cpu")


def fit(p, **settings):
    return fit_senn(p.task, p.training, p.held_out, p.how, SennSettings(**settings))


def test_it_learns_and_cites_what_decides(problem, backbone):
    p = problem(*backbone)
    model = fit(p, concepts=2)
    predicted, frame = model.predict(p.held_out).argmax(axis=1), p.held_out.rows.frame
    assert (predicted == p.held_out.targets).mean() > 0.8

    reasons = model.explain(p.held_out, np.arange(30))
    assert [reason.prediction for reason in reasons] == predicted[:30].tolist()
    decisive = 0
    for row, reason in enumerate(reasons):
        assert reason.rule.covers(frame)[row]
        conditions = {(a.column, a.op == "contains" and a.value) for a in reason.rule.atoms}
        assert len(conditions) <= 2
        sign = ["awful", "fine", "great"][reason.prediction]
        decisive += bool(conditions & {("size", False), ("body", sign)})
    assert decisive >= 22


def test_an_empty_text_is_marked(problem):
    p = problem("text", epochs=1)
    (reason,) = fit(p).explain(p.held_out, np.array([1]))
    assert (reason.rule.atoms, reason.status) == ((), NO_SUPPORT)


def test_each_term_is_linear_in_its_concept_and_they_sum_to_the_logits(problem, backbone):
    p = problem(*backbone, epochs=1)
    model = fit(p)
    predicted = model.predict(p.held_out)
    for row in range(7):
        batch = Batch.of(p.held_out.features.take(np.array([row])), CPU)
        x = model.network.concepts(batch)
        parts = model.network.contributions(batch, x, x)
        total = torch.cat([parts.table[0], parts.terms, parts.tokens[0]]).sum(dim=0).detach()
        np.testing.assert_allclose(total.softmax(dim=0), predicted[row], atol=1e-5)
        doubled = Concepts(*(2 * part for part in vars(x).values()))
        for name, part in vars(model.network.contributions(batch, x, doubled)).items():
            torch.testing.assert_close(part, 2 * getattr(parts, name))


def test_the_penalty_matches_finite_differences(problem, backbone):
    p = problem(*backbone, epochs=1)
    network = fit(p).network.double()
    batch = Batch.of(p.held_out.features.take(np.array([6, 7])), CPU)
    floats = ("table", "weights", "embeddings")
    batch = replace(batch, **{name: getattr(batch, name).double() for name in floats})
    classes = torch.tensor([2, 0])
    _, penalty = network.logits_and_penalty(batch, classes)

    def f(x, h):
        return network.contributions(batch, x, h).logits(batch)[[0, 1], classes]

    squares = torch.zeros(2, dtype=torch.float64)
    with torch.no_grad():
        x = network.concepts(batch)
        for name, part in vars(x).items():
            for place in range(part.numel()):
                step = 1e-7 * (torch.arange(part.numel()) == place).double().view(part.shape)
                up, down = (replace(x, **{name: part + sign * step}) for sign in (1, -1))
                gradient = (f(up, up) - f(down, down)) / 2e-7
                relevance = (f(x, up) - f(x, x)) / 1e-7
                squares += (gradient - relevance) ** 2
    assert squares.min() > 1e-6
    torch.testing.assert_close(penalty, squares.sqrt(), rtol=1e-4, atol=0)


@pytest.mark.parametrize("backbone", [("table",), ("text",), ("pair", "fine-tuned")], ids=str)
def test_training_lowers_the_penalty(problem, backbone):
    p = problem(*backbone, epochs=4)
    batch, classes = Batch.of(p.training.features, CPU), torch.from_numpy(p.training.targets)
    free, held = (
        fit(p, robustness=weight).network.logits_and_penalty(batch, classes)[1].mean()
        for weight in (0, 1)
    )
    assert held < free / 2


def test_a_frozen_encoder_alone_trains(problem):
    p = problem("pair", "frozen")
    assert (fit(p).predict(p.held_out).argmax(axis=1) == p.held_out.targets).mean() > 0.8


def test_a_batch_in_pieces_takes_the_same_steps(problem, monkeypatch):
    monkeypatch.setattr(torch.nn.functional, "dropout", lambda x, *_, **__: x)
    attend = torch.nn.functional.scaled_dot_product_attention
    monkeypatch.setattr(
        torch.nn.functional,
        "scaled_dot_product_attention",
        lambda *args, **options: attend(*args, **options | {"dropout_p": 0.0}),
    )
    p = problem("pair", "fine-tuned", epochs=1)
    whole, pieces = (fit(p, robustness=0, tokens_at_once=limit) for limit in (10_000, 100))
    assert pieces.history[0]["loss"] == pytest.approx(whole.history[0]["loss"], abs=1e-4)
    np.testing.assert_allclose(pieces.predict(p.held_out), whole.predict(p.held_out), atol=1e-3)


def test_a_resumed_run_ends_alike(problem, tmp_path):
    first = fit(problem("mixed", epochs=1, checkpoints=tmp_path))
    p = problem("mixed", epochs=3, checkpoints=tmp_path)
    resumed, whole = fit(p), fit(problem("mixed", epochs=3))
    assert resumed.history[0] == first.history[0]
    assert np.array_equal(resumed.predict(p.held_out), whole.predict(p.held_out))


def test_tokens_are_traced_to_their_words(tiny_encoder):
    frame = pd.DataFrame({"a": ["Good!"], "b": ["Zq, bad"], "c": [None], "d": ["food"]})
    row = Rows(frame, Schema(dict.fromkeys(frame, "text")))
    # [CLS] good ! [SEP] z ##q , bad food [SEP]
    assert list(_token_words(TokenEncoder.load(tiny_encoder, 32), row)) == [
        (1, "a", "good"),
        (4, "b", "zq"),
        (5, "b", "zq"),
        (7, "b", "bad"),
        (8, "d", "food"),
    ]


@pytest.mark.parametrize("theta", ["backbone", "small"])
@pytest.mark.parametrize("classes", [2, 3])
def test_the_original_penalty_matches_finite_differences(theta, classes, problem):
    p = problem("table", epochs=1)
    training = replace(p.training, targets=p.training.targets % classes)
    task = Classification(list(range(classes)))
    network = fit_senn_original(task, training, None, p.how, SennSettings(theta=theta)).network
    batch = Batch.of(p.held_out.features.take(np.array([6, 7])), CPU).double()
    chosen = torch.tensor([1, 0])
    _, penalty = network.double().logits_and_batch_penalty(batch, chosen)

    def logits(x, h):
        return network.contributions(batch, x, h).logits(batch)

    squares, x = 0, network.concepts(batch)
    for step in 1e-6 * torch.eye(x.table.shape[1], dtype=torch.float64):
        up, down = (replace(x, table=x.table + sign * step) for sign in (1, -1))
        gradient = (logits(up, up).softmax(dim=1) - logits(down, down).softmax(dim=1)) / 2e-6
        relevance = (logits(x, up) - logits(x, x)) / 1e-6
        for row, own in enumerate(chosen.tolist()):
            others = [c for c in range(classes) if c != own]
            squares += (
                gradient[row, own] - relevance[row, own] + relevance[row, others].mean()
            ) ** 2
    torch.testing.assert_close(penalty, squares.sqrt(), rtol=1e-5, atol=0)


def test_the_original_has_a_small_theta_and_a_bias(problem):
    p = problem("table", epochs=1)
    training = replace(p.training, targets=p.training.targets % 2)
    model = fit_senn_original(Classification([0, 1]), training, None, p.how, SennSettings())
    assert (model.settings.theta, model.settings.penalty) == ("small", "probability")
    features = len(p.how.featuriser.table.columns)
    weights = (features + 1) * 10 + 11 * 10 + 11 * 5 + 6 * (features + 1)
    assert sum(part.numel() for part in model.network.parameters()) == weights
    batch = Batch.of(training.features, CPU)
    assert model.network(replace(batch, table=0 * batch.table))[:, 1].all()


def test_size_and_penalty_switch_independently(problem):
    p, losses = problem("table"), {}
    for theta, penalty in product(["backbone", "small"], ["logit", "probability"]):
        settings = SennSettings(theta=theta, penalty=penalty)
        model = fit_senn_original(p.task, p.training, p.held_out, p.how, settings)
        losses[theta, penalty] = model.history[-1]["loss"]
        assert (model.predict(p.held_out).argmax(axis=1) == p.held_out.targets).mean() > 0.75
        reasons = model.explain(p.held_out, np.arange(8))
        assert all(r.rule.covers(p.held_out.rows.frame)[row] for row, r in enumerate(reasons))
    assert len(set(losses.values())) == 4
    assert losses["backbone", "logit"] == fit(p).history[-1]["loss"]


def test_the_original_takes_a_table_that_also_has_a_text(problem):
    p = problem("mixed", epochs=1)
    model = fit_senn_original(p.task, p.held_out, None, p.how, SennSettings())
    np.testing.assert_allclose(model.predict(p.held_out).sum(axis=1), 1, atol=1e-5)


def test_the_original_refuses_texts_alone(problem):
    p = problem("text")
    with pytest.raises(InputError, match="for tables"):
        fit_senn_original(p.task, p.training, None, p.how, SennSettings())
    with pytest.raises(InputError, match="for tables"):
        fit(p, penalty="probability")
