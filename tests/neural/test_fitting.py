from itertools import permutations

import numpy as np
import pandas as pd
import pytest

from selor.backbones.features import FeatureSettings, Featuriser
from selor.backbones.networks.embedding import NetworkSettings, pretrained_embeddings
from selor.backbones.networks.training import Execution
from selor.base.saving import save_model
from selor.columns.schema import Schema
from selor.data.rows import Rows
from selor.loading.load import load_model
from selor.neural.model import NeuralChooser

CASES = {
    "and": ("table", {}),
    "or": ("table", {"connective": "or"}),
    "regression": ("table", {"task": "regress"}),
    "words": ("reviews", {}),
    "lacks": ("reviews", {"lacks": True}),
    "ordered_and": ("reviews", {"connective": "ordered_and"}),
}


@pytest.fixture(scope="module", params=CASES)
def case(request, fit):
    data, options = CASES[request.param]
    frame, y = request.getfixturevalue(data)
    if request.param == "or":  # no disjunction states the table's own truth
        y = (frame.age >= 2).to_numpy(int)
    return fit(frame, y, **options)


@pytest.mark.slow
def test_a_planted_truth_is_learned(case):
    predictions = case.model.explain(case.frame).to_frame()["prediction"]
    assert np.mean((predictions - case.y) ** 2) < 0.25 * case.y.var()


def test_rules_are_true_of_their_rows_and_counted(case):
    explanations = case.model.explain(case.frame)
    covered = {rule: rule.covers(case.frame) for rule in {e.rule for e in explanations}}
    for row, explanation in enumerate(explanations):
        assert covered[explanation.rule][row]
        assert explanation.support == covered[explanation.rule].sum()
    if not case.model.counts.connective.ordered:
        for a, b in {pair for rule in covered for pair in permutations(rule.atoms, 2)}:
            assert (a.holds(case.frame[a.column]) & ~b.holds(case.frame[b.column])).any()


def test_one_rule_has_one_prediction_whatever_the_batch(case):
    whole = case.model.explain(case.frame)
    assert len({str(e.rule) for e in whole}) == len(whole.to_frame().drop_duplicates())
    assert list(case.model.explain(case.frame[::-1])) == list(whole)[::-1]
    assert [case.model.explain(case.frame[i : i + 1])[0] for i in range(8)] == list(whole[:8])


def test_a_saved_model_explains_alike(case, tmp_path):
    save_model(case.model, tmp_path / "model", {})
    opened = load_model(tmp_path / "model")
    assert isinstance(opened.chooser, NeuralChooser)
    assert list(opened.explain(case.frame)) == list(case.model.explain(case.frame))


def test_a_row_of_missing_cells_gets_always(case):
    [explanation] = case.model.explain(pd.DataFrame({name: [None] for name in case.frame}))
    assert (str(explanation.rule), explanation.support) == ("always", len(case.frame))


def cited(model, frame, column):
    return np.mean([any(a.column == column for a in e.rule.atoms) for e in model.explain(frame)])


def test_a_ban_is_kept(fitted):
    steered = fitted.model.without("town")
    assert cited(fitted.model, fitted.frame, "town") > 0.2
    assert cited(steered, fitted.frame, "town") == 0
    assert all(e.rule.atoms for e in steered.explain(fitted.frame))


def test_a_penalty_drives_a_column_out(fit, table):
    model = fit(*table, penalties={"town": 5.0}).model
    assert cited(model, table[0], "town") < 0.02


def test_the_seed_decides_the_model(fit, table):
    models = (fit(*table, epochs=1, dropout=0.1, run=Execution(seed)).model for seed in (1, 1, 2))
    first, again, other = (list(model.explain(table[0])) for model in models)
    assert first == again != other


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("task", ["classify", "regress"])
@pytest.mark.parametrize(
    ("column", "cells", "has_atoms"),
    [
        ("x", range(10), True),
        ("x", [1, 2], True),
        ("x", [1] * 10, False),
        ("text", [""] * 10, False),
        ("text", list("bcdefghjkl"), True),
    ],
)
def test_tiny_and_empty_data_get_answers(fit, column, cells, has_atoms, task):
    frame = pd.DataFrame({column: cells})
    model = fit(frame, np.arange(len(frame)) % 2, task=task, epochs=1).model
    explanations = model.explain(frame)
    assert np.isfinite(explanations.consequents).all()
    assert [bool(e.rule.atoms) for e in explanations] == [has_atoms] * len(frame)


def test_rules_that_fall_far_below_the_base_get_a_warning(fit, table, caplog):
    frame, y = table
    fit(frame, y)
    assert "far below" not in caplog.text
    fit(frame, np.random.default_rng(0).permutation(y), epochs=1)  # the base has nothing either
    assert "far below" not in caplog.text
    fit(frame, y, penalties={"age": 5, "town": 5})  # which leaves the column of noise
    assert "SELOR validates far below its base" in caplog.text


def test_pretrained_embeddings_are_the_published_encoders_first_states(reviews, tiny_encoder):
    import transformers

    rows = Rows(reviews[0][:8], Schema({"text": "text"}))
    featuriser = Featuriser.fit(rows, FeatureSettings(), tiny_encoder)
    how = NetworkSettings(), tiny_encoder, Execution()
    found = pretrained_embeddings(featuriser, featuriser.transform(rows), *how)
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny_encoder)
    tokens = tokenizer(list(rows.frame.text), padding=True, return_tensors="pt")
    states = transformers.AutoModel.from_pretrained(tiny_encoder)(**tokens).last_hidden_state
    np.testing.assert_allclose(found, states[:, 0].detach(), atol=1e-5)
