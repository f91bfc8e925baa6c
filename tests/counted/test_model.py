import copy
import itertools
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from selor.base.saving import save_model
from selor.counted.search import set_up_search
from selor.counted.settings import SearchSettings
from selor.errors import InputError
from selor.loading.load import load_model
from selor.rules.rule import Rule
from workflow.lib.evaluation.planted import planted_conjunction, planted_xor, with_noise_columns

TARGETS = {
    "two classes": lambda amount: np.where(amount > 1.5, "high", "low"),
    "four classes": lambda amount: np.digitize(amount, [0, 1.5, 3]),
    "amount": lambda amount: 1000 + 50 * amount,
}


@pytest.fixture(scope="module", params=TARGETS)
def fitted(request, fit, mixed):
    X, y = mixed[0], TARGETS[request.param](mixed[1])
    return fit(X[:750], y[:750]), X[:750], y[:750], X[750:].reset_index(drop=True)


def rules_of(model, X):
    return [explanation.rule for explanation in model.explain(X)]


def test_each_rule_is_true_of_its_row_and_all_follows_from_a_recount(fitted):
    model, X, y, new = fitted
    explanations = model.explain(new)
    assert len({e.rule for e in explanations}) > 10
    for row, e in enumerate(explanations[:60]):
        assert e.rule.covers(new)[row]
        covered = y[e.rule.covers(X)]
        assert e.support == len(covered) >= model.chooser.settings.min_support
        if y.dtype.kind == "f":
            assert e.prediction == pytest.approx(covered.mean())
            continue
        counts = {label: (covered == label).sum() for label in np.unique(y).tolist()}
        assert e.class_counts == counts
        assert e.prediction == max(counts, key=counts.get)
        assert e.probability == pytest.approx(
            (counts[e.prediction] + 1 / len(counts)) / (len(covered) + 1)
        )


def test_every_atom_narrows_its_rule_and_the_order_is_the_pools(fitted):
    model, X, _, new = fitted
    longer = [rule for rule in dict.fromkeys(rules_of(model, new)) if len(rule.atoms) > 1]
    assert longer
    for rule in longer[:30]:
        numbers = [model.counts.pool.numbers[atom] for atom in rule.atoms]
        assert numbers == sorted(numbers)
        for others in itertools.combinations(rule.atoms, len(rule.atoms) - 1):
            assert Rule(others).covers(X).sum() > rule.covers(X).sum()


def test_an_answer_depends_on_its_row_alone(fitted, tmp_path):
    model, _, _, new = fitted
    expected = list(model.explain(new))
    order = np.random.default_rng(0).permutation(len(new))
    assert list(model.explain(new.iloc[order])) == [expected[row] for row in order]
    assert [model.explain(new[row : row + 1])[0] for row in range(12)] == expected[:12]
    save_model(model, tmp_path / "model", {})
    assert {path.suffix for path in (tmp_path / "model").iterdir()} == {".json", ".safetensors"}
    copies = load_model(tmp_path / "model"), copy.deepcopy(model), pickle.loads(pickle.dumps(model))
    for other in copies:
        assert list(other.explain(new)) == expected


def test_strange_rows_get_an_answer(fitted):
    model, X, _, _ = fitted
    strange = pd.DataFrame(
        [dict.fromkeys(X.columns), {"size": np.inf, "colour": "mauve", "note": ""}]
    )
    for row, e in enumerate(model.explain(strange)):
        assert e.rule.covers(strange)[row]
        assert e.support > 0


def test_a_banned_column_is_not_cited(fitted):
    model, _, _, new = fitted
    assert any("note" in str(rule) for rule in rules_of(model, new))
    assert not any("note" in str(rule) for rule in rules_of(model.without("note"), new))


def test_limits_and_penalties_bind(fitted, fit):
    model, X, y, new = fitted
    backbone = model.chooser.backbone
    assert min(e.support for e in model.explain(new)) < 120
    assert min(e.support for e in fit(X, y, fitted=backbone, min_support=120).explain(new)) >= 120
    assert max(len(r.atoms) for r in rules_of(fit(X, y, fitted=backbone, max_length=1), new)) == 1
    assert set(rules_of(fit(X, y, fitted=backbone, length_penalty=50), new)) == {Rule()}
    assert any("size" in str(rule) for rule in rules_of(model, new))
    charged = fit(X, y, fitted=backbone, penalties={"size": 50})
    assert not any("size" in str(rule) for rule in rules_of(charged, new))


def test_a_contrast_holds_and_speaks_for_another_class(fitted):
    model, X, y, new = fitted
    if y.dtype.kind == "f":
        with pytest.raises(InputError, match="another class"):
            model.explain(new, contrast=True)
        return
    given = model.explain(new, contrast=True)
    found = given.contrasts.numbers[given.contrasts.chosen]
    assert found.any(axis=1).mean() > 0.5
    for row in np.flatnonzero(found.any(axis=1))[:40]:
        rule = given[row].contrast.rule
        covered = pd.Series(y[rule.covers(X)]).value_counts()
        assert rule.covers(new)[row]
        assert covered.sum() >= model.chooser.settings.min_support
        assert covered.max() > covered.get(given[row].prediction, 0)


@pytest.mark.parametrize(("generate", "least"), [(planted_xor, 0.95), (planted_conjunction, 0.85)])
def test_planted_rules_are_found(fit, generate, least):
    truth = generate(2500, 7)
    model, new = fit(truth.X[:2000], truth.y[:2000]), truth.X[2000:]
    assert truth.recovered(rules_of(model, new), new) >= least


def test_an_xor_of_a_number_and_a_category_is_found_among_many_columns(fit):
    rng = np.random.default_rng(1)
    X = pd.DataFrame({"a": rng.normal(size=6000), "b": rng.choice([*"pqrs"], 6000)})
    X = with_noise_columns(X, 40, 1)[0]
    y = ((X["a"] > 0) ^ X["b"].isin(["p", "s"])).to_numpy() ^ (rng.random(6000) < 0.05)
    named = [{a.column for a in r.atoms} for r in rules_of(fit(X[:5500], y[:5500]), X[5500:])]
    assert np.mean([columns >= {"a", "b"} for columns in named]) > 0.95


@pytest.mark.parametrize("target", TARGETS)
def test_shuffled_targets_give_always(fit, mixed, target):
    X, amount = mixed
    y = np.random.default_rng(0).permutation(TARGETS[target](amount))
    assert set(rules_of(fit(X, y), X)) == {Rule()}


@pytest.mark.parametrize(
    "wrong",
    [{"max_length": 0}, {"min_support": 2.5}, {"min_support": "all"}, {"length_penalty": np.nan}],
)
def test_a_wrong_setting_is_named(wrong):
    with pytest.raises(InputError, match=next(iter(wrong))):
        SearchSettings(**wrong)


def test_penalties_must_match_the_atoms(fitted):
    model = fitted[0]
    with pytest.raises(InputError, match="one penalty"):
        set_up_search(model.chooser.backbone, None, model.counts, SearchSettings(), np.zeros(3))


def test_the_default_backbone_does_not_import_torch():
    code = "import sys, selor.counted.fitting, selor.backbones.ensemble.fitting\n"
    subprocess.run([sys.executable, "-c", code + "assert 'torch' not in sys.modules"], check=True)


@pytest.mark.parametrize("seed", range(4))
def test_rows_that_escape_three_exact_causes_get_a_rule_that_says_so(fit, seed):
    X = pd.DataFrame(np.random.default_rng(seed).integers(0, 6, (300, 3)), columns=[*"abc"])
    y = (X >= 4).any(axis=1).to_numpy()
    assert [e.prediction for e in fit(X, y).explain(X)] == y.tolist()
