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
        assert list(e.reasons) == list(itertools.compress(card.rules_, own))
        assert [r.points for r in e.reasons] == sorted((r.points for r in e.reasons), reverse=True)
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
    labels = getattr(card, "classes_", [])
    queries = [card.to_sql(dialect, probability_of=label) for label in (None, *labels)]
    with opened(dialect) as run:
        said, *shares = run(X.astype({"grade": "str"}).reset_index(drop=True), *queries)
    assert said == pytest.approx(card.predict(X).tolist())
    if shares:
        np.testing.assert_allclose(np.transpose(shares), card.predict_proba(X))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", [selor.ScorecardClassifier, selor.RuleListClassifier])
def test_a_recourse_turns_the_decision_and_brute_force_finds_no_better(kind, seed):
    X, y, _ = loans(seed)
    model = kind(threshold={"bad": 0.15}, max_rules=12).fit(X, y)
    grids = {"income": range(32), "amount": np.arange(31) / 10, "home": sorted(set(X.home))}
    grids |= {"grade": list(LEVELS.categories), "late": [False, True]}
    names = [["amount", "home"], ["income", "grade"], ["amount", "late"]][seed]
    spreads, rows = (
        {name: float(f"{X[name].std(ddof=0):.2g}") for name in ("income", "amount")},
        X[:80],
    )

    def cost(old, new):
        def distance(name):
            if name == "grade":
                return abs(grids[name].index(old[name]) - grids[name].index(new[name])) / 2
            gap = abs(old[name] - new[name]) / spreads[name] if name in spreads else 1
            return 1 if gap != gap else gap

        changed = [n for n in names if old[n] != new[n] and new[n] == new[n]]
        return len(changed), round(sum(map(distance, changed)), 9)

    found = model.recourse(rows, change=names)
    assert found.drop(columns=names).equals(rows.drop(columns=names))
    assert found.dtypes.equals(rows.dtypes)
    outcomes = set()
    for old, new in zip(rows.to_dict("records"), found.to_dict("records"), strict=True):
        cells = itertools.product(*([old[name], *grids[name]] for name in names))
        tried = [old | dict(zip(names, own, strict=True)) for own in cells]
        costs = [
            cost(old, own) for own in itertools.compress(tried, model.predict(tried) == "good")
        ]
        assert cost(old, new) == min(costs, default=(0, 0))
        assert (model.predict(new)[0] == "good") == bool(costs)
        outcomes.add(cost(old, new)[0] if costs else None)
    assert {0, 1} <= outcomes


def test_recourse_moves_dates_and_refuses_what_it_cannot_do(monkeypatch):
    days = pd.Series(pd.date_range("2024-01-01", periods=400, tz="UTC"))
    X = pd.DataFrame({"day": days, "note": ["so very fine today", "all is quite well here"] * 200})
    card = selor.ScorecardClassifier().fit(X, days >= days[300])
    assert card.recourse(X[350:351], "day")["day"].tolist() == [days[299]]
    assert card.recourse({"day": days[5], "note": "x"}, "day", to=True)["day"][0] == days[300]
    with pytest.raises(selor.InputError, match="Did you mean 'day'"):
        card.recourse(X, ["dya"])
    monkeypatch.setattr("selor.glassbox.recourse.MOST_COMBINATIONS", 2)
    with pytest.raises(selor.InputError, match="3 combinations"):
        card.recourse(X, "day")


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
    assert widths == pytest.approx([reason.points for reason in e.reasons])
    for reason in e.reasons:
        assert str(reason.rule) in str(e) and reason.printed_points in e._repr_html_()
    assert card.summary(X)["cited"]["late"] == pytest.approx(
        np.mean([any("late" in str(rule) for rule in e.cited) for e in card.explain(X)])
    )


MONTHS = pd.Series(pd.period_range("2020-01", periods=10, freq="M"))


@pytest.mark.parametrize(
    ("cells", "step"),
    [
        (pd.Series([*range(9), 1e6]) / 400, 0.0001),
        (pd.Series(range(10)) * 10_000 + 0.25, 0.01),
        (pd.Series(np.float32([0.1, 0.3, 0.5, 0.7, 0.9, 1.1, 1.3, 1.5, 1.7, 1.9])), 0.1),
        (pd.Series(pd.Categorical(range(0, 120, 12), ordered=True)), None),
        (pd.Series(pd.cut(range(10), 10)), None),
        (MONTHS, None),
        (pd.Series(pd.period_range("2020-01-06", periods=10, freq="W")), None),
        (MONTHS.dt.to_timestamp().dt.date, None),
    ],
)
def test_a_recourse_is_a_cell_that_the_column_can_hold(cells, step):
    X = pd.DataFrame({"a": cells.take(np.arange(400) % 10).reset_index(drop=True)})
    card = selor.ScorecardClassifier().fit(X, np.arange(400) % 10 >= 6)
    found = card.recourse(X[:10], "a")["a"]
    assert found.dtype == cells.dtype and set(map(type, found)) == set(map(type, cells))
    assert not card.predict(found.to_frame()).any() and found[:6].tolist() == cells[:6].tolist()
    assert (found[6:] >= cells[5]).all()
    if found.dtype.kind == "f":
        (cut,) = card.rules_[0].rule.atoms
        assert cut.value - found[9] == pytest.approx(step, rel=1e-3)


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


def test_a_constraint_that_bars_every_rule_is_named(caplog):
    card = selor.ScorecardClassifier(monotonic_cst={"x": 1})
    card.fit(pd.DataFrame({"x": [0, 1] * 60}), ["good", "bad"] * 60)
    assert "constraints on 'x'" in caplog.text
    assert "the probability of 'good' never falls" in caplog.text
