"""What keeps long and wide tables quick must not cost their rules or their counts."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import selor
from selor.backbones.ensemble.members import informative_columns
from selor.data.rows import Rows
from selor.rules.extensions import counter_of
from selor.rules.kernels import count_groups


@pytest.mark.parametrize("regression", [False, True])
def test_a_search_on_a_sample_finds_the_rule_and_reports_exact_counts(fit, regression):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((8000, 3)) < 0.3, columns=[*"abc"])
    y = ((X.a & X.b) ^ (rng.random(8000) < 0.02)).to_numpy(float if regression else int)
    model = fit(X, y, sample=1000)
    found = model.explain(X[:200])
    for explanation, inside in zip(found, (X.a & X.b)[:200], strict=True):
        assert (explanation.rule == selor.Rule.parse("a == True AND b == True")) == inside
        assert explanation.support == explanation.rule.covers(X).sum()

    counter = counter_of(model.counts, 0, 1000)
    sums = count_groups(counter.bits[:1], counter.starts)
    assert 900 < sums[0, 0] <= 1024
    if not regression:  # the rare class stays whole, and the other is weighed up
        assert sums[0, 1] == y.sum()
        np.testing.assert_allclose(sums[0] * counter.weights, np.bincount(y))


@pytest.fixture(scope="module")
def wide():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(900, 90))).add_prefix("c")
    y = ((X.c71 > 0) & (X.c88 > -0.5)).to_numpy()
    return X, y, selor.SelorClassifier().fit(X[:600], y[:600])


def test_a_wide_table_is_explained_by_the_columns_that_matter(wide):
    X, y, model = wide
    found = model.explain(X[600:])
    assert model.score(X[600:], y[600:]) > 0.97
    assert {atom.column for e in found for atom in e.rule.atoms} == {"c71", "c88"}
    assert [model.explain(X.iloc[600 + row])[0] for row in range(70)] == list(found[:70])


def test_threads_and_copies_of_a_used_model_give_its_answers(wide):
    X, _, model = wide
    expected = list(model.explain(X[:60]))
    with ThreadPoolExecutor(4) as pool:
        assert [e[0] for e in pool.map(model.explain, X[:60].to_dict("records"))] == expected
    stored = pickle.dumps(model)
    assert len(stored) < 4e6  # its memos are far larger
    assert list(pickle.loads(stored).explain(X[:60])) == expected


@pytest.mark.parametrize("n_outputs", [1, 2])
def test_screening_keeps_every_telling_column_and_sees_only_the_given_rows(n_outputs):
    rng = np.random.default_rng(0)
    y, ranks = rng.integers(2, size=1000), rng.normal(size=(1000, 200)).astype(np.float32)
    ranks[:, 100:150] += y[:, None]
    ranks[y == 1, 150] = np.nan
    ranks[500:, 151] += 5 * y[500:]
    ranks[:, 152] = np.nan
    kept = set(
        informative_columns(ranks, y * (1.0 if n_outputs == 1 else 1), n_outputs, np.arange(500))
    )
    assert kept >= set(range(100, 151))
    assert len(kept) < 65
    assert kept.isdisjoint({151, 152})


def test_one_row_in_any_form_is_read_as_in_a_batch():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "whole": pd.array(rng.integers(9, size=60), "Int64"),
            "single": rng.random(60).round(1).astype(np.float32),
            "plan": pd.Categorical(rng.choice(["basic", "plus"], 60)),
            "code": pd.Categorical(rng.integers(3, size=60)),
            "band": pd.cut(rng.random(60), 3),
            "member": pd.array(rng.random(60) < 0.5, "boolean"),
            "day": pd.date_range("2020", periods=60, tz="Europe/Paris"),
            "wait": pd.to_timedelta(rng.integers(99, size=60), "min"),
            "clock": pd.date_range("2020", periods=60, freq="17min").time,
            "note": [f"this is note {n} of a few" for n in range(60)],
        }
    )
    X = X.mask(rng.random(X.shape) < 0.2)
    model = selor.RuleListClassifier().fit(X, X["single"] > 0.5)
    schema = Rows.to_learn_from(X).schema
    together = Rows(X, schema).frame.astype(object)
    for row in range(20):
        for form in (X[row : row + 1], X.iloc[row], X[row : row + 1].to_dict("records")[0]):
            alone = Rows(model._aligned(form), schema).frame.astype(object).iloc[0]
            assert alone.dropna().to_dict() == together.iloc[row].dropna().to_dict()
