"""By default, the library's neural and additive models keep to a book too."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

import selor
from selor.neural.support import Paths
from tests.fixtures.customers import customers, fitted, training_rows
from tests.fixtures.recount import assert_book_recounts, assert_keeps_to_its_book

SLOW_KINDS = [
    pytest.param(kind, marks=pytest.mark.slow) for kind in ("neural_or", "neural_ordered")
]
EVERY_KIND = pytest.mark.parametrize(
    "kind", ["neural", "neural_regression", "additive", "additive_regression", *SLOW_KINDS]
)
NEW = customers(200, seed=1)[0]


@EVERY_KIND
def test_the_book_recounts_over_all_training_rows(kind):
    assert_book_recounts(fitted(kind), *training_rows(kind))


@EVERY_KIND
@pytest.mark.parametrize("bans", [[], ["awful"]])
def test_every_rule_and_contrast_is_in_the_book_and_true_of_its_row(kind, bans):
    explanations = assert_keeps_to_its_book(fitted(kind).without(bans), NEW)
    assert max(len(explanation.rule.atoms) for explanation in explanations) == 2
    assert not any(atom.value in bans for e in explanations for atom in e.rule.atoms)


@EVERY_KIND
def test_saving_keeps_no_rows_and_changes_no_answer(kind, tmp_path, caplog):
    model, classifies = fitted(kind).without("awful"), "regression" not in kind
    model.save(tmp_path / "model")
    assert "every training row" not in caplog.text
    assert not list(tmp_path.glob("model/evidence*"))
    first, second = (
        one.explain(NEW, contrast=classifies).to_frame(interval=None if classifies else 0.5)
        for one in (model, selor.load(tmp_path / "model"))
    )
    pd.testing.assert_frame_equal(first, second, check_exact=True)


def test_a_model_that_may_give_any_rule_has_no_book_and_warns_when_saved(table, tmp_path, caplog):
    X, y = table
    model = selor.SelorClassifier(consequent="neural", max_length=2, require_support=False)
    model.fit(X, y).save(tmp_path / "model")
    assert "keeps a record of every training row" in caplog.text
    loaded = selor.load(tmp_path / "model")
    assert list(loaded.explain(X)) == list(model.explain(X))
    with pytest.raises(AttributeError, match="require_support=False"):
        _ = loaded.rule_book_


@pytest.mark.slow
def test_a_neural_regressor_keeps_the_total_of_skewed_amounts():
    rng = np.random.default_rng(1)
    X = pd.DataFrame({"age": rng.integers(18, 80, 400), "plan": rng.choice(["a", "b"], 400)})
    y = rng.lognormal(X["age"] / 40 + (X["plan"] == "a"), 1)
    model = selor.SelorRegressor(consequent="neural", max_length=2).fit(X, y)
    assert model.predict(X).sum() == pytest.approx(y.sum(), rel=0.01)


def test_a_book_lets_an_atom_come_later_that_it_refuses_at_an_earlier_step(table):
    X, y = table
    chooser = (model := selor.SelorClassifier(consequent="additive").fit(X, y).model_).chooser
    rows = model.read(X[:1])
    matrix, features = model.counts.matrix_of(rows), chooser.featuriser.transform(rows)
    atoms = np.flatnonzero(matrix.truth(np.arange(1))[0] & chooser.estimator.citable)[1:4]
    with torch.no_grad():  # the generator ranks these three first, in this order
        chooser.generator.scorer.bias[atoms] = torch.tensor([3000.0, 2000, 1000])
    starts = np.tril(np.tile([*atoms, 0], (4, 1)), -1)
    chooser = replace(chooser, paths=Paths(starts, starts))
    picks = chooser.picks(features, matrix, model.counts, chooser.estimator.citable)
    assert picks.tolist() == [[*atoms, 0]]
