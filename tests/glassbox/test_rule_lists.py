"""A list's guarantees, checked against its printed text and plain Python."""

import json
import re
import subprocess
import sys
from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks

import selor
from selor import Atom, InputError, Rule, RuleListClassifier, RuleListRegressor
from selor.data.rows import Rows
from selor.glassbox.lists.distillation import Loss
from selor.glassbox.lists.fitting import tidied
from tests.fixtures.databases import DIALECTS, opened

SAVED = Path(__file__).parents[1] / "fixtures/saved/format2/list"
DOSE, TOWN, DAY = 'dose "mg"', "home`town", "select"
TOWNS = ["O'Fallon", "<b>x</b>", "a, b", "Köln", "007", "north"]
KINDS = ["plain", "weighted", "amount", "words"]
SUPPORT = 8


def table(rows=500, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            DOSE: (rng.integers(5, 10, rows) / 10).astype(np.float32),
            TOWN: rng.choice(TOWNS, rows),
            DAY: pd.Timestamp("2020") + pd.to_timedelta(rng.integers(0, 999, rows), "h"),
            "note": [" ".join(rng.choice(["sad", "food", "room", "view"], 2)) for _ in range(rows)],
        }
    )
    risk = 2.0 * (X[DOSE] > 0.65) + 2 * X[TOWN].isin(TOWNS[:3]) + 2 * (X[DAY] < "2020-01-15")
    risk += 2 * X["note"].str.contains("sad") + rng.normal(0, 0.3, rows)
    return X.mask(rng.random(X.shape) < 0.05), risk.to_numpy()


def training(kind):
    X, risk = table()
    return X, risk if kind == "amount" else np.array(["fine", "so-so", "it's bad"])[
        np.digitize(risk, [3, 5])
    ]


@cache
def fitted(kind):
    tree = DecisionTreeRegressor if kind == "amount" else DecisionTreeClassifier
    model = (RuleListRegressor if kind == "amount" else RuleListClassifier)(
        max_rules=10, max_length=3, min_support=SUPPORT, backbone=tree(min_samples_leaf=10)
    )
    model.set_params(**{"text_columns" if kind == "words" else "exclude": ["note"]})
    if kind == "weighted":
        model.set_params(class_weight={"it's bad": 3})
    return model.fit(*training(kind))


def holds(atom, cell):
    if pd.isna(cell) or atom.op == "is missing":
        return pd.isna(cell) and atom.op == "is missing"
    if atom.op in ("<", ">="):
        cell = round(cell, 6) if isinstance(cell, float) else cell
        return (cell < atom.value) == (atom.op == "<")
    if atom.op == "contains":
        return f" {atom.value} " in f" {cell} "
    values = atom.value if "in" in atom.op else [atom.value]
    return (cell in values) == (atom.op in ("==", "in"))


def firsts(rules, X):
    def first(row):
        return next(n for n, own in enumerate(rules) if all(holds(a, row[a.column]) for a in own))

    return list(map(first, X.to_dict("records")))


@pytest.mark.parametrize("kind", KINDS)
def test_the_printed_list_applied_by_hand_gives_the_predictions(kind):
    model, X = fitted(kind), table(300, seed=1)[0].replace({"north": "unseen"})
    printed = re.findall(r"^ *\d+\. (.*)\n +=> (.*) \(", model.to_text(), re.M)
    assert 3 < len(printed) == len(model.rules_) <= 10
    assert printed[-1][0] == "always"
    places = firsts([Rule.parse(rule).atoms for rule, _ in printed], X)
    said, predicted = [printed[place][1] for place in places], model.predict(X).tolist()
    if kind == "amount":
        said, predicted = list(map(float, said)), pytest.approx(predicted, abs=1e-3)
    assert said == predicted
    assert list(model.explain(X)) == [model.rules_[place] for place in places]


@pytest.mark.parametrize("kind", KINDS)
def test_the_counts_equal_a_recount_and_give_the_prediction(kind):
    model, (X, y) = fitted(kind), training(kind)
    places = np.array(firsts([rule.rule.atoms for rule in model.rules_], X))
    for place, rule in enumerate(model.rules_):
        own = y[places == place]
        assert rule.support == len(own) >= SUPPORT
        assert len(rule.rule.atoms) <= 3
        if kind == "amount":
            assert (rule.prediction, rule.spread) == pytest.approx((own.mean(), own.std()))
            continue
        assert Counter(rule.class_counts) == Counter(own.tolist())
        weights = model.class_weight or {}
        weighed = {label: n * weights.get(label, 1) for label, n in rule.class_counts.items()}
        assert weighed[rule.prediction] == max(weighed.values())
        assert rule.probability == pytest.approx(rule.rate, abs=1 / (len(own) + 1))
        if not weights:
            assert rule.probability == pytest.approx(
                (max(weighed.values()) + 1 / 3) / (len(own) + 1)
            )


@pytest.mark.parametrize("kind", KINDS)
def test_a_changed_cell_turns_a_prediction_only_through_a_rule_that_names_it(kind):
    model, X, others = fitted(kind), table(100, seed=2)[0], table(100, seed=3)[0]
    before, turned = model.explain(X), 0
    for column in X:
        for old, new in zip(
            before, model.explain(X.assign(**{column: others[column]})), strict=True
        ):
            if old.prediction != new.prediction:
                turned += 1
                assert column in {atom.column for atom in (*old.rule.atoms, *new.rule.atoms)}
    assert turned > 20


@pytest.mark.parametrize("kind", KINDS)
def test_no_atom_is_needless(kind):
    rules, X = [rule.rule.atoms for rule in fitted(kind).rules_], training(kind)[0]
    places = firsts(rules, X)
    for place, atoms in enumerate(rules):
        for atom in atoms:
            shorter = [other for other in atoms if other != atom]
            assert firsts([*rules[:place], shorter, *rules[place + 1 :]], X) != places


def test_tidying_a_list_worked_by_hand():
    rows = Rows.to_learn_from(pd.DataFrame({"x": range(12), "c": list("aaaabcbcdddd")}))
    texts = ["x < 4", "x < 3", "x >= 4 AND c in {a, b, c}", "x >= 9", "always"]
    found = tidied([list(Rule.parse(text).atoms) for text in texts], rows, min_support=2)
    assert list(map(str, found)) == ["x < 4", "c in {b, c}", "always"]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_the_sql_gives_the_predictions(dialect):
    X, plain, amount = table(200, seed=4)[0], fitted("weighted"), fitted("amount")
    atoms = [atom for model in (plain, amount) for rule in model.rules_ for atom in rule.rule.atoms]
    assert {(DOSE, 0.7)} <= {(atom.column, atom.value) for atom in atoms}
    assert DAY in {atom.column for atom in atoms} and {"in", "not in"} & {a.op for a in atoms}
    lone = RuleListClassifier(max_rules=1, backbone=DecisionTreeClassifier()).fit(X, X[DOSE] > 0)
    with opened(dialect) as run:
        queries = [model.to_sql(dialect) for model in (plain, amount, lone)]
        labels, amounts, same, shares = run(
            X, *queries, plain.to_sql(dialect, probability_of="fine")
        )
        if dialect == "duckdb":
            assert run(X, fitted("words").to_sql()) == [fitted("words").predict(X).tolist()]
    assert (labels, same) == (plain.predict(X).tolist(), [True] * len(X))
    assert amounts == pytest.approx(amount.predict(X).tolist(), rel=1e-14)
    assert shares == pytest.approx(plain.predict_proba(X)[:, 0].tolist(), rel=1e-14)


def test_a_planted_list_is_found_and_noise_is_left_out():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(0, 10, (1500, 4)), columns=list("abcd"))
    X["plan"] = rng.choice(list("pqrst"), len(X))
    y = (X["a"] >= 6) & X["plan"].isin(["p", "q"])
    model = RuleListClassifier().fit(X, y ^ (rng.random(len(X)) < 0.05))
    assert (model.predict(X) == y).all()
    assert len(model.rules_) <= 3
    assert {atom.column for rule in model.rules_ for atom in rule.rule.atoms} == {"a", "plan"}


def test_a_backbone_that_learned_noise_by_heart_does_not_fill_the_list():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(600, 4)), rng.random(600) < 0.3
    model = RuleListClassifier(backbone=DecisionTreeClassifier()).fit(X, y)
    assert len(model.rules_) <= 4
    assert model.predict(X).mean() < 0.05  # the backbone names all of the 30%


def test_class_weights_change_the_decision_and_not_the_probabilities():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"debt": rng.integers(0, 2, 3000)})
    y = rng.random(3000) < np.where(X["debt"], 0.25, 0.02)
    model, new = RuleListClassifier(class_weight="balanced"), pd.DataFrame({"debt": [0, 1]})
    backbone = model._fit_with_backbone(X, y, None)
    rates = pd.Series(y).groupby(X["debt"]).mean().tolist()
    assert model.predict(new).tolist() == [False, True]
    assert model.predict_proba(new)[:, 1] == pytest.approx(rates, abs=0.001)
    assert backbone(new)[:, 1] == pytest.approx(rates, abs=0.02)


def test_priors():
    X, y = training("plain")
    banned = [Atom(TOWN, op, TOWNS[0]) for op in ("==", "!=")]
    model = RuleListClassifier(
        max_rules=6,
        backbone=DecisionTreeClassifier(min_samples_leaf=10),
        exclude=[DAY, *banned],
        extra_atoms=['note == "sad sad"'],
        atom_penalties={DOSE: 10},
    ).fit(X, y)
    atoms = [atom for rule in model.rules_ for atom in rule.rule.atoms]
    assert {atom.column for atom in atoms} == {TOWN, "note"}
    assert all(TOWNS[0] not in atom.categories for atom in atoms)


def test_the_table_of_rules_and_contrasts():
    model, (X, y) = fitted("plain"), training("plain")
    assert model.rules(X, y)["chosen_low"].isna().all()
    few = model.rules(X[:5], y[:5], unseen=True)
    assert few["rule"].tolist() == [str(rule.rule) for rule in model.rules_]
    assert few["holds"].tolist() == [rule.rule.covers(X[:5]).sum() for rule in model.rules_]
    assert few["chosen_low"].notna().tolist() == (few["chosen"] > 0).tolist()
    contrasted = [
        (row, e) for row, e in enumerate(model.explain(X[:40], contrast=True)) if e.contrast
    ]
    assert contrasted
    for row, e in contrasted:
        assert e.contrast.prediction != e.prediction and e.contrast.rule.covers(X.iloc[[row]])[0]


def test_a_notebook_gets_the_rules_as_text():
    page = fitted("plain")._repr_mimebundle_()["text/html"]
    assert page == fitted("plain")._repr_html_()
    assert page.count("<code") == len(fitted("plain").rules_)
    assert "&lt;b&gt;x" in page and "<b>x" not in page
    assert "RuleListClassifier" in RuleListClassifier()._repr_html_()


def test_what_cannot_be_done_is_refused():
    for call, cause in [
        (lambda: RuleListClassifier(max_rules=0).fit(*training("plain")), "max_rules"),
        (lambda: fitted("plain").to_sql(probability_of="good"), "none of the classes"),
        (lambda: fitted("amount").to_sql(probability_of=1), "no probabilities"),
        (lambda: fitted("words").to_sql("sqlite"), "cannot split a text"),
        (
            lambda: selor.SelorClassifier(extra_atoms="note in {a, b}").fit(*training("plain")),
            "set",
        ),
    ]:
        with pytest.raises(InputError, match=cause):
            call()


@pytest.mark.parametrize("kind", KINDS)
def test_a_saved_list_is_small_and_the_same(kind, tmp_path):
    model, X = fitted(kind), table(50, seed=5)[0]
    model.save(tmp_path)
    again = selor.load(tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["list.json", "model.json"]
    assert (type(again), again.max_rules, again.to_sql()) == (type(model), 10, model.to_sql())
    assert list(again.explain(X)) == list(model.explain(X))


def test_a_stored_list_gives_its_answers_without_torch_or_compiling():
    script = """
import json, sys, pandas, selor
from numba.core.dispatcher import Dispatcher
Dispatcher.compile = None
model, rows = selor.load(sys.argv[1]), pandas.DataFrame(json.load(sys.stdin))
print(json.dumps(model.explain(rows).to_frame().to_dict("list")))
model.rules(rows), model.to_text(), model.to_sql()
assert "torch" not in sys.modules
"""
    stored = json.loads(SAVED.with_suffix(".json").read_text("utf-8"))
    command, rows = [sys.executable, "-c", script, SAVED], json.dumps(stored["rows"])
    done = subprocess.run(command, input=rows, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == stored["answers"]
    assert "contains" in selor.load(SAVED).to_text()  # other models find words with a kernel


@pytest.mark.slow
@parametrize_with_checks(
    [
        RuleListClassifier(max_rules=3, max_length=1, backbone=DecisionTreeClassifier()),
        RuleListRegressor(max_rules=3, max_length=1, backbone=DecisionTreeRegressor()),
    ]
)
def test_scikit_learn_accepts(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_sums_that_rounding_left_below_zero_cost_nothing():
    sums = np.array([[3e-7, -4e-7, 0, 0, 0], [-1e-12, 0, 0, 0, 0]])
    assert Loss(2, np.ones(2)).totals(sums) == pytest.approx([0, 0], abs=1e-5)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_target_that_is_exactly_a_rule_is_learned():
    rng, rows = np.random.default_rng(0), 1500
    X = pd.DataFrame({f"n{i}": rng.integers(0, 100, rows) for i in range(5)})
    X = X.assign(**{f"c{i}": rng.choice(list("abcde"), rows) for i in range(6)})
    y = np.where((X.n0 > 50) & (X.c0 != "a") | (X.c1 == "b") & (X.n1 < 30), "yes", "no")
    assert RuleListClassifier().fit(X, y).score(X, y) > 0.97


def test_a_flat_fee_is_predicted_exactly():
    X = pd.DataFrame({"flat": np.arange(700) % 2 == 0, "units": 900 + np.arange(700)})
    model = selor.RuleListRegressor(max_rules=4).fit(X, np.where(X.flat, 5.25, X.units * 3.7))
    (e,) = model.explain(X[:1])
    assert (e.prediction, e.spread) == (5.25, 0)


@pytest.mark.parametrize("supplier", "ADF")
def test_a_supplier_that_holds_most_of_a_rare_class_gets_a_rule(supplier):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(1800, 5))).assign(supplier=list("ABCDEFGHIJ") * 180)
    y = np.zeros(1800, int)
    for mask, faults in (X.supplier == supplier, 13), (X.supplier != supplier, 9):
        y[rng.choice(np.flatnonzero(mask), faults, replace=False)] = 1
    model = selor.RuleListClassifier(class_weight={1: 60}).fit(X, y)
    assert model.predict(X[X.supplier == supplier]).mean() > 0.5
