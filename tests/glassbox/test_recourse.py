"""Recourse proposes the nearest values that a row could really take."""

import itertools

import numpy as np
import pandas as pd
import pytest

import selor
from tests.glassbox.test_scorecards import LEVELS, loans


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", [selor.ScorecardClassifier, selor.RuleListClassifier])
def test_a_recourse_turns_the_decision_and_brute_force_finds_no_better(kind, seed):
    X, y, _ = loans(seed)
    model = kind(threshold={"bad": 0.15}, max_rules=12).fit(X, y)
    grids = {"income": range(1, 30), "amount": np.arange(31) / 10, "home": sorted(set(X.home))}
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


MONTHS = pd.Series(pd.period_range("2020-01", periods=10, freq="M"))


@pytest.mark.parametrize(
    "cells",
    [
        pd.Series([*range(9), 1e6]) / 400,
        pd.Series(range(10)) * 10_000 + 0.25,
        pd.Series(np.float32([0.1, 0.3, 0.5, 0.7, 0.9, 1.1, 1.3, 1.5, 1.7, 1.9])),
        pd.Series(pd.Categorical(range(0, 120, 12), ordered=True)),
        pd.Series(pd.cut(range(10), 10)),
        MONTHS,
        pd.Series(pd.period_range("2020-01-06", periods=10, freq="W")),
        MONTHS.dt.to_timestamp().dt.date,
    ],
)
def test_a_column_of_few_values_gets_one_of_them_in_its_own_type(cells):
    X = pd.DataFrame({"a": cells.take(np.arange(400) % 10).reset_index(drop=True)})
    card = selor.ScorecardClassifier().fit(X, np.arange(400) % 10 >= 6)
    found = card.recourse(X[:10], "a")["a"]
    assert found.dtype == cells.dtype and set(map(type, found)) == set(map(type, cells))
    assert found.tolist() == cells[[*range(6), 5, 5, 5, 5]].tolist()


def fitted(X, bad):
    return selor.ScorecardClassifier(threshold={True: 0.5}).fit(X, bad)


@pytest.mark.parametrize("step", [0.01, 0.25, 1, 500])
def test_a_column_of_many_values_moves_in_their_steps(step):
    X = pd.DataFrame({"a": np.random.default_rng(0).integers(1000, 9000, 900) * step})
    card = fitted(X, X.a >= 6000 * step)
    (cut,) = card.rules_[0].rule.atoms
    (advised,) = card.recourse({"a": 8000 * step}, "a").a
    assert advised == pytest.approx((np.ceil(round(cut.value / step, 6)) - 1) * step, rel=1e-12)


@pytest.mark.parametrize("code", [-1, -9, 0, 999, 365243, np.nan])
def test_a_code_for_a_missing_cell_is_never_advised(code, caplog):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"months": np.where(rng.random(2000) < 0.3, code, rng.integers(18, 80, 2000))})
    card = fitted(X, X.months.between(18, 80))
    advised = card.recourse(X[:50], "months")
    assert advised.equals(X[:50]) and "No allowed change of 'months'" in caplog.text
    assert advised.attrs["unhelped"] == X[:50].index[X.months[:50].between(18, 80)].tolist()
    filled = fitted(X, ~X.months.between(18, 80)).recourse({"months": code}, "months").months[0]
    assert 18 <= filled < 80


@pytest.fixture(scope="module")
def banded():
    """A card that accepts amounts from 2,000 to 2,999 and from 7,000 up."""
    X = pd.DataFrame({"amount": np.arange(1000, 9000), "home": ["own", "rent"] * 4000})
    return fitted(X, (X.amount < 2000) | X.amount.between(3000, 6999))


@pytest.mark.parametrize(
    ("limit", "expected"),
    [
        (None, 2999),
        ("up", 7000),
        ("down", 2999),
        ((3000, None), 7000),
        ((None, 2500.5), 2500),
        ((7500, 8000), 7500),
        ((3000, 6000), 4000),
        ((20_000, None), 4000),
        ([2100, 3500, 50_000], 2100),
        ({50_000}, 50_000),
    ],
)
def test_each_limit_is_obeyed(banded, limit, expected):
    advised = banded.recourse({"amount": 4000, "home": "own"}, {"amount": limit})
    assert advised.amount[0] == expected and advised.attrs["unhelped"] == [0] * (expected == 4000)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"income": "higher"}, "'up', 'down', or None"),
        ({"income": (1, 2, 3)}, "as a list"),
        ({"income": 5}, "as a list"),
        ({"income": []}, "as a list"),
        ({"income": (9, 3)}, "the lower first"),
        ({"income": ("low", None)}, "holds numbers"),
        ({"grade": ("high", "low")}, "the lower first"),
        ({"home": "up"}, "has no order"),
        ({"home": ("own", "rent")}, "has no order"),
        ({"home": ["boat"]}, "no value of that column"),
    ],
)
def test_a_limit_that_cannot_be_obeyed_is_refused(change, message):
    X, y, _ = loans(0)
    with pytest.raises(selor.InputError, match=message):
        selor.ScorecardClassifier().fit(X, y).recourse(X[:3], change)


@pytest.mark.parametrize("gap", ["?", "Unknown", "not stated"])
def test_no_category_is_advised_that_says_missing(gap):
    X = pd.DataFrame({"home": [gap, gap, "rent", "own"] * 100})
    assert fitted(X, X.home == "rent").recourse({"home": "rent"}, "home").home[0] == "own"


@pytest.mark.parametrize("dtype", [bool, int, float])
@pytest.mark.parametrize("drop_first", [False, True])
def test_one_hot_columns_change_as_one(dtype, drop_first):
    job = pd.Series(np.random.default_rng(0).choice(["a", "b", "c", "d"], 600))
    X = pd.get_dummies(job, prefix="job", dtype=dtype, drop_first=drop_first)
    card = fitted(X, job.isin(["a", "b"]))
    advised = card.recourse(X, list(X))
    assert advised.dtypes.equals(X.dtypes) and not card.predict(advised).any()
    assert (advised.sum(axis=1) == 1).all()
    assert card.recourse(X, dict.fromkeys(X, "down")).equals(X)


def test_a_debt_may_be_paid_off_but_a_scale_of_few_steps_has_no_nine():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"debt": rng.integers(500, 50_000, 900) * (rng.random(900) < 0.6)})
    assert fitted(X, X.debt > 0).recourse({"debt": 700}, "debt").debt[0] == 0
    X = pd.DataFrame({"arrears": rng.choice([0, 1, 2, 3, 9], 900)})
    assert fitted(X, X.arrears < 9).recourse({"arrears": 3}, "arrears").attrs["unhelped"] == [0]


@pytest.mark.parametrize(
    ("form", "nearest"), [("{}%", "59%"), ("£{:,}00", "£5,900"), ("${}", "$59")]
)
def test_advice_is_written_as_the_cells_are(form, nearest):
    spelt = [f"£{100 * n:,}" if "£" in form else form.format(n) for n in range(1, 100)]
    X = pd.DataFrame({"a": [*spelt, "£1,000,000" if "£" in form else spelt[-1]] * 5})
    assert fitted(X, X.index % 100 >= 59).recourse({"a": spelt[80]}, "a").a[0] == nearest
