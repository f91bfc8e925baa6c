from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

from baselines.interface import NO_SUPPORT
from baselines.senn import SennSettings, _token_words, fit_senn
from baselines.senn_network import Concepts
from selor.data.columns import Schema
from selor.data.features.tokens import TokenEncoder
from selor.data.rows import Rows
from selor.neural.batch import Batch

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
