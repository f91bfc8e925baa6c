"""A scorecard's guarantees, each against an answer that is worked out apart from it."""

import itertools
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import selor
from tests.fixtures.databases import DIALECTS, opened

LEVELS = pd.CategoricalDtype(["low", "mid", "high"], ordered=True)
CONSTRAINTS = {"income": 1, "amount": -1, "grade": 1, "late": -1}  # on "good", the second class


def loans(seed, rows=1500):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "income": rng.integers(1, 30, rows),
            "amount": (rng.random(rows) * 3).round(1),
            "grade": pd.Series(rng.choice(LEVELS.categories, rows), dtype=LEVELS),
            "home": rng.choice(["own", "rent", "family", "other"], rows),
            "late": rng.random(rows) < 0.2,
        },
    ).set_axis(rng.permutation(rows) + 5)
    # The dip at the highest incomes is what a constraint must keep out.
    odds = 0.8 * X.amount - 0.15 * X.income + 3.0 * (X.income > 26) + 1.5 * X.late
    odds += (X.home == "rent") - 0.6 * X.grade.cat.codes - 1
    X["amount"] = X["amount"].mask(rng.random(rows) < 0.05)
    return X, np.where(rng.random(rows) < expit(odds), "bad", "good"), 1000 * odds.to_numpy()


@pytest.fixture(scope="module", params=range(4))
def fitted(request):
    X, y, amounts = loans(seed := request.param)
    if seed == 3:
        constraints = {name: -sign for name, sign in CONSTRAINTS.items()}
        return selor.ScorecardRegressor(monotonic_cst=constraints).fit(X, amounts), X, amounts
    threshold = [None, {"bad": 0.25}, {"good": 0.7}][seed]
    return selor.ScorecardClassifier(monotonic_cst=CONSTRAINTS, threshold=threshold).fit(X, y), X, y


def number(text):
    return float(text.replace(",", ""))


def test_adding_the_printed_points_gives_the_answer(fitted):
    card, text, X = fitted[0], fitted[0].to_text(), loans(9)[0]
    lines = re.findall(r"^ *\+([\d.,]+) (.*?)  \(", text, re.M)
    assert 3 < len(lines) == len(card.rules_) <= 30
    totals = number(re.match(r"Start from (\S+),", text)[1])
    totals += sum(number(points) * selor.Rule.parse(rule).covers(X) for points, rule in lines)
    found = card.explain(X)
    np.testing.assert_allclose([e.points for e in found], totals, atol=1e-9)
    if not hasattr(card, "classes_"):
        np.testing.assert_allclose(card.predict(X), totals, atol=1e-9)
        return
    cut, own, other = re.search(
        r"above (\S+) predicts '(\w+)', and any other '(\w+)'", text
    ).groups()
    assert own == next(iter(card.threshold or ["bad"]))
    assert card.predict(X).tolist() == np.where(totals > float(cut), own, other).tolist()
    risks = card.predict_proba(X)[:, list(card.classes_).index(own)]
    np.testing.assert_allclose(risks, expit(totals))
    assert ((risks >= (card.threshold or {own: 0.5})[own]) == (card.predict(X) == own)).all()


def test_counts_equal_a_recount_and_reasons_are_the_rules_that_hold(fitted):
    card, X, y = fitted
    holds = np.array([entry.rule.covers(X) for entry in card.rules_])
    for entry, covered in zip(card.rules_, holds, strict=True):
        assert entry.support == covered.sum() and entry.points > 0
        if entry.class_counts:
            assert entry.class_counts == {c: (y[covered] == c).sum() for c in ("bad", "good")}
    for e, own in zip(card.explain(X[:200]), holds.T, strict=False):
        held = itertools.compress(card.rules_, own)
        assert list(e.reasons) == sorted(held, key=lambda r: -r.points * (1 - r.support / len(X)))
    for one, other in itertools.combinations(holds, 2):
        assert (one & other).sum() <= 0.85 * (one | other).sum()
    assert card.rules(X, y)["holds"].tolist() == holds.sum(axis=1).tolist()


def test_no_constrained_cell_moves_the_score_the_wrong_way(fitted):
    card, X = fitted[0], loans(8, 300)[0]
    rising = {"income": range(32), "amount": np.arange(-1, 33) / 10, "late": [False, True]}
    for name, values in (rising | {"grade": LEVELS.categories}).items():
        changed = pd.concat([X.assign(**{name: value}) for value in values])
        good = (
            card.predict_proba(changed)[:, 1]
            if hasattr(card, "classes_")
            else -card.predict(changed)
        )
        steps = np.diff(good.reshape(len(values), -1), axis=0) * CONSTRAINTS[name]
        assert steps.min() >= 0 and steps.max() > 0


@pytest.mark.parametrize("dialect", DIALECTS)
def test_sql_gives_the_answers(fitted, dialect):
    card, X = fitted[0], loans(7, 400)[0]
    X["income"] = X["income"].mask(np.arange(400) % 3 == 0)
    X["home"] = X["home"].mask(np.arange(400) % 5 == 0).mask(np.arange(400) % 7 == 0, "boat")
    labels = getattr(card, "classes_", [])
    queries = [card.to_sql(dialect, probability_of=label) for label in (None, *labels)]
    with opened(dialect) as run:
        said, *shares = run(X.astype({"grade": "str"}).reset_index(drop=True), *queries)
    assert said == pytest.approx(card.predict(X).tolist())
    if shares:
        np.testing.assert_allclose(np.transpose(shares), card.predict_proba(X))


def test_weights_act_as_copies_and_leave_the_counts_plain():
    X = pd.DataFrame({"late": np.arange(2000) < 1000})
    y = np.arange(2000) % np.where(X.late, 2, 10) == 0
    card = selor.ScorecardClassifier().fit(X, y, sample_weight=np.where(y, 1, 4))
    risks = card.predict_proba(X[999:1001])[:, 1]
    np.testing.assert_allclose(risks, [500 / 2500, 100 / 3700], atol=0.01)
    assert card.rules_[0].class_counts == {False: 500, True: 500}
    X, y, _ = loans(0)
    weights = np.arange(len(y)) % 3 * 7.0
    cards = (
        selor.ScorecardClassifier().fit(X, y, weights),
        selor.ScorecardClassifier().fit(X[weights > 0], y[weights > 0], weights[weights > 0] / 7),
    )
    np.testing.assert_allclose(*(card.predict_proba(X) for card in cards))


@pytest.mark.parametrize(
    ("params", "weights", "message"),
    [
        ({"monotonic_cst": {"incme": 1}}, None, "Did you mean 'income'"),
        ({"monotonic_cst": {"income": 2}}, None, "Give -1, 0 or 1"),
        ({"monotonic_cst": {"home": 1}}, None, "without an order"),
        ({"monotonic_cst": [1, 0]}, None, "each of the 5 columns"),
        ({}, [1, 2], "a weight for each row"),
        ({}, np.arange(100) - 1, "negative in 1 row"),
        ({}, np.zeros(100), "zero in all rows"),
        ({}, ["a"] * 100, "must hold numbers"),
    ],
)
def test_bad_constraints_and_weights_are_refused(params, weights, message):
    X, y, _ = loans(0, 100)
    with pytest.raises(selor.InputError, match=message):
        selor.ScorecardClassifier(**params).fit(X, y, weights)


def test_three_classes_are_refused_with_what_to_use():
    with pytest.raises(selor.InputError, match="Use RuleListClassifier"):
        selor.ScorecardClassifier().fit(loans(0, 90)[0], np.arange(90) % 3)


def test_noise_gets_no_rule_and_presence_is_named():
    X, y, _ = loans(0)
    assert not selor.ScorecardClassifier().fit(X, np.random.default_rng(0).permutation(y)).rules_
    X["amount"] = X["amount"].mask(np.arange(len(X)) % 4 > 0)
    card = selor.ScorecardClassifier().fit(X, X["amount"].notna())
    assert [str(entry.rule) for entry in card.rules_] == ["amount is present"]


def test_a_saved_card_is_the_same_and_compiles_nothing(fitted, tmp_path):
    card, X, _ = fitted
    card.save(tmp_path / "card")
    loaded = selor.load(tmp_path / "card")
    assert (loaded.to_text(), loaded.get_params()) == (card.to_text(), card.get_params())
    assert loaded.explain(X).to_frame(index=True).equals(card.explain(X).to_frame(index=True))
    assert sum(path.stat().st_size for path in (tmp_path / "card").iterdir()) < 20_000
    if not hasattr(card, "classes_"):
        code = f"""import selor, sys; from numba.core.dispatcher import Dispatcher
Dispatcher.compile = None
print(selor.load(sys.argv[1]).explain({X[:1].dropna().to_dict("records")}))
assert 'torch' not in sys.modules"""
        subprocess.run([sys.executable, "-c", code, tmp_path / "card"], check=True)


def test_a_row_is_shown_with_all_its_reasons(fitted):
    card, X, _ = fitted
    e = max(card.explain(X[:50]), key=lambda own: own.points)
    widths = [bar.get_width() for bar in e.plot().patches]
    assert widths == pytest.approx(list(e.contributions.values()))
    assert all(e.printed_contributions in shown for shown in (str(e), e._repr_html_()))
    for reason in e.reasons:
        assert str(reason.rule) in str(e) and reason.printed_points in e._repr_html_()
    assert card.summary(X)["cited"]["late"] == pytest.approx(
        np.mean([any("late" in str(rule) for rule in e.cited) for e in card.explain(X)])
    )


def test_rows_without_a_weight_teach_nothing_not_even_the_scale_or_the_rarer_class():
    X, weights = pd.DataFrame({"a": np.arange(400) % 100}), np.arange(400) >= 150
    for kind, y, other in [
        (selor.ScorecardRegressor, 2.0 * X["a"], 1e6),
        (selor.ScorecardClassifier, X["a"] >= 70, True),
    ]:
        cards = (kind().fit(X, own, weights) for own in (y, y.where(weights, other)))
        first, second = ([(str(e.rule), e.points) for e in card.rules_] for card in cards)
        assert first == second != []


def test_a_series_of_constraints_goes_by_its_names():
    X, y, _ = loans(0)
    given = pd.Series({"amount": -1, "income": 1})
    cards = (selor.ScorecardClassifier(monotonic_cst=own).fit(X, y) for own in (given, dict(given)))
    assert len({card.to_text() for card in cards}) == 1


@pytest.mark.parametrize("name", CONSTRAINTS)
def test_a_constraint_against_a_clear_trend_is_refused(name):
    X, y, _ = loans(0, 4000)
    card = selor.ScorecardClassifier(monotonic_cst={name: -CONSTRAINTS[name]})
    advice = f"speak of the probability of 'good', so give {{'{name}': {CONSTRAINTS[name]}}}"
    with pytest.raises(selor.InputError, match=advice):
        card.fit(X[X.income <= 26], y[X.income <= 26])


def test_a_constraint_may_oppose_a_trend_that_another_column_accounts_for():
    rng = np.random.default_rng(0)
    income = rng.normal(size=4000)
    X = pd.DataFrame({"income": income, "amount": income + rng.normal(size=4000) / 2})
    y = rng.random(4000) < expit(X.amount - 2 * X.income)
    assert np.corrcoef(X.amount, y)[0, 1] < -0.2
    assert "amount >=" in selor.ScorecardClassifier(monotonic_cst={"amount": 1}).fit(X, y).to_text()


def test_contributions_add_up_to_the_points_above_the_average_row(fitted):
    card, X, _ = fitted
    explained = card.explain(X)
    average = np.mean([e.points for e in explained])
    for e in explained[:300]:
        values = list(e.contributions.values())
        assert values == sorted(values, reverse=True)
        assert sum(values) == pytest.approx(e.points - average)


def test_a_rule_of_two_columns_is_shared_by_a_hand_worked_case():
    X = pd.DataFrame({"a": np.arange(800) % 2 == 0, "b": np.arange(800) // 2 % 4 == 0})
    card = selor.ScorecardRegressor().fit(X, 80.0 * (X.a & X.b))
    rows = pd.DataFrame({"a": [True, True, None, None], "b": [True, False, True, None]})
    both, one, blank, empty = card.explain(rows)
    # The average row has 10. Learning `a` first makes that 20, and `b` first 40 or 0.
    assert both.contributions == pytest.approx({"b": (30 + 60) / 2, "a": (10 + 40) / 2})
    assert one.contributions == pytest.approx({"a": (10 + 0) / 2, "b": (-10 - 20) / 2})
    assert (blank.prediction, blank.contributions) == (40, pytest.approx({"b": 30, "a": 0}))
    assert (empty.prediction, empty.unknown) == (10, ("a", "b"))
    assert "+40.0 for unknown cells, scored as average: a" in str(blank)
    assert "a == True AND b == True: a +40.0; b +20.0; a and b +10.0" in card.to_text()


@pytest.mark.parametrize(("name", "cell"), [("income", None), ("home", None), ("home", "boat")])
def test_an_unknown_cell_scores_as_the_average_row_does(fitted, name, cell):
    card, X, _ = fitted
    for row in X[:5].to_dict("records"):
        (e,) = card.explain(row | {name: cell})
        with_each = card.explain(pd.DataFrame([row] * len(X)).assign(**{name: X[name].to_numpy()}))
        rounding = 10.0**-e.decimals * 3
        assert e.points == pytest.approx(np.mean([each.points for each in with_each]), abs=rounding)
        assert e.unknown == (name,) and abs(e.contributions[name]) < rounding


def test_a_random_code_gets_no_points_and_a_rare_certain_flag_does():
    for seed in range(3):
        X, y, _ = loans(seed, 8000)
        rng, certain = np.random.default_rng(seed), np.arange(8000) % 400 == 0
        X = X.assign(branch=rng.integers(60, size=8000).astype(str))
        card = selor.ScorecardClassifier(max_rules=15)
        text = card.fit(X.assign(bankrupt=certain), np.where(certain, "bad", y)).to_text()
        assert "branch" not in text and "bankrupt == True  (bad in 20 of 20" in text


@pytest.mark.parametrize("kind", [selor.ScorecardClassifier, selor.RuleListClassifier])
@pytest.mark.parametrize("effect", [0.3, -0.3])
def test_an_excluded_category_is_not_singled_out_by_the_others(kind, effect):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"origin": rng.choice(list("abcd"), 3000), "late": rng.random(3000) < 0.5})
    y = rng.random(3000) < 0.35 + effect * (X.origin == "a") + 0.25 * X.late
    model = kind(exclude=["origin == a", "origin != a"]).fit(X, y)
    risks = model.predict_proba(pd.DataFrame({"origin": list("abcd"), "late": True}))[:, 1]
    assert risks[1:].min() <= risks[0] <= risks[1:].max() and "late" in model.to_text()


def test_a_table_of_counts_gives_the_card_of_its_rows():
    X, y, _ = loans(1, 6000)
    rows = X[["grade", "home", "late"]].assign(y=y)
    table = rows.value_counts().reset_index(name="loans")
    card = selor.ScorecardClassifier().fit(table.iloc[:, :3], table.y, table.loans)
    listed = table.loc[table.index.repeat(table.loans)]
    assert card.to_text() == selor.ScorecardClassifier().fit(listed.iloc[:, :3], listed.y).to_text()
    assert len(card.rules_) > 2 and "of 6,000 training rows." in card.to_text()
    both = pd.concat([table, table])
    assert "of 12,000 training" in card.fit(both.iloc[:, :3], both.y, both.loans).to_text()


def test_whole_weights_of_a_sample_are_no_counts_and_decide_the_rarer_class():
    X, y, _ = loans(0)
    weights = np.where(y == "bad", 9000, 1000)
    cards = [selor.ScorecardClassifier().fit(X, y, each) for each in (weights, weights / 7e4)]
    assert cards[0].to_text() == cards[1].to_text() and cards[0].rules_[0].prediction == "good"
    assert f"and of {np.average(y == 'good', weights=weights):.1%} by weight" in cards[0].to_text()


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("sign", [1, -1])
def test_amounts_keep_their_sign(sign, dialect):
    X = pd.DataFrame(np.random.default_rng(0).random((1500, 3)).round(3), columns=list("abc"))
    card = selor.ScorecardRegressor(max_length=1).fit(X, sign * (1 + 1000 * X.prod(axis=1)))
    frame = card.explain(X).to_frame(interval=0.9)
    assert (sign * frame.points).min() < 0
    assert (sign * frame[["prediction", "low", "high"]]).min().min() == 0
    with opened(dialect) as run:
        assert run(X, card.to_sql(dialect))[0] == pytest.approx(frame.prediction.tolist())


def test_a_category_of_three_rows_is_unknown_and_so_is_a_blank_string_in_sqlite():
    X, y, _ = loans(0)
    card = selor.ScorecardClassifier().fit(X.assign(home=["boat"] * 3 + [*X.home[3:]]), y)
    assert card.explain(X[:1].assign(home="boat"))[0].unknown == ("home",)
    rows = X[:30].astype({"grade": "str"}).assign(income=["", "?", "12"] * 10)
    with opened("sqlite") as run:
        (risks,) = run(rows.reset_index(drop=True), card.to_sql("sqlite", probability_of="bad"))
    np.testing.assert_allclose(risks, card.predict_proba(rows)[:, 0])


def test_excluding_a_number_bars_the_threshold_that_singles_it_out():
    X = pd.DataFrame({"term": [36, 60] * 200, "late": [False, False, True, True] * 100})
    card = selor.ScorecardClassifier(exclude=["term == 60"]).fit(X, (X.term == 60) | X.late)
    assert [str(reason.rule) for reason in card.rules_] == ["late == False"]
