import numpy as np
import pandas as pd
import pytest

import selor
from selor.data.holding_out import cases_of, design_effect, fold_numbers, hold_out


@pytest.mark.parametrize("seed", range(40))
def test_a_case_stays_together_and_no_fold_takes_a_whole_class(seed):
    rng = np.random.default_rng(seed)
    size, parts = rng.integers(2, 60), rng.integers(2, 7)
    classes = rng.choice(4, size, p=[0.7, 0.2, 0.05, 0.05])
    cases = rng.integers(0, rng.integers(1, size + 1), size)
    folds = fold_numbers(classes, cases, parts, rng)
    assert all(len(set(folds[cases == case])) == 1 for case in cases)
    for fold in range(parts):
        assert set(classes[folds != fold]) == set(classes)


def test_each_class_gives_its_share():
    classes = np.repeat([0, 1, 2], [800, 150, 50])
    held = hold_out(classes, np.arange(1000), 5, np.random.default_rng(0))
    assert np.bincount(classes[held]).tolist() == [160, 30, 10]


def test_a_copy_joins_the_groups_that_it_is_in():
    frame = pd.DataFrame(np.random.default_rng(0).random((300, 3)))
    frame, y = pd.concat([frame, frame[:20]]), np.arange(320) % 2
    groups = np.arange(320) // 2
    expected = np.append(np.arange(300), np.arange(20)) // 2 * 2
    assert cases_of(frame, y, groups).tolist() == expected.tolist()


def test_five_equal_rows_are_worth_one():
    values = np.random.default_rng(0).normal(size=50)
    assert design_effect(values.repeat(5), np.arange(250) // 5) == pytest.approx(5)
    assert design_effect(values, np.arange(50)) == pytest.approx(1)


@pytest.fixture(scope="module")
def visits():
    rng = np.random.default_rng(1)
    patients = np.arange(150).repeat(5)
    X = pd.DataFrame(rng.normal(size=(150, 4)).round(2)[patients], columns=list("abcd"))
    return X.assign(minutes=rng.integers(1, 500, 750)), patients, rng.random(150)[patients]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["SelorClassifier", "RuleListRegressor"])
def test_groups_keep_a_model_from_learning_patients_by_heart(kind, visits):
    X, patients, luck = visits

    def cited(y, groups):
        model = getattr(selor, kind)().fit(X, y, groups=groups)
        return {atom.column for e in model.explain(X) for atom in e.rule.atoms}

    assert cited(luck < 0.5, None)
    assert not cited(luck < 0.5, [f"p{number}" for number in patients])
    assert "a" in cited(X["a"] + luck > 0.5, patients)


@pytest.mark.parametrize(
    ("groups", "cause"),
    [
        ("patient", "groups is 'patient', but X has 750 rows"),
        ([1, 2], r"shape \(2,\)"),
        ([1] * 750, "one group"),
        ([1, None, 2] * 250, "missing in 250 row.*position 1"),
    ],
)
def test_bad_groups_are_named(groups, cause, visits):
    with pytest.raises(selor.InputError, match=cause):
        selor.SelorClassifier().fit(visits[0], visits[2] < 0.5, groups=groups)


def test_a_regression_that_finds_only_chance_among_groups_gives_always():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(60), 10)
    X = rng.normal(size=(60, 4))[groups] + rng.normal(0, 0.02, (600, 4))
    model = selor.SelorRegressor().fit(X, rng.normal(size=60)[groups], groups=groups)
    assert not any(e.rule.atoms for e in model.explain(X))
