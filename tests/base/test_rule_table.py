import numpy as np
import pandas as pd
import pytest
from scipy import stats

from selor import InputError, Rule, SelorClassifier
from tests.fixtures.customers import customers, fitted

X, LABELS, QUANTITY = customers()
NEW, NEW_LABELS, NEW_QUANTITY = customers(300, seed=1)


def selections(model, rule):
    chosen = model.explain(NEW).to_frame()["rule"] == rule
    return {"holds": Rule.parse(rule).covers(NEW), "chosen": chosen.to_numpy()}


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["counted", "neural_or", "neural_ordered"])
def test_precision_equals_a_recount(kind):
    table = fitted(kind).rules(NEW, NEW_LABELS)
    assert table["chosen"].sum() == len(NEW)
    assert table["chosen"].is_monotonic_decreasing
    for line in table.to_dict("records")[::3]:
        trained = LABELS[Rule.parse(line["rule"]).covers(X)]
        assert line["support"] == len(trained)
        assert line["class_counts"]["stays"] == (trained == "stays").sum()
        for where, rows in selections(fitted(kind), line["rule"]).items():
            test = stats.binomtest((NEW_LABELS[rows] == line["prediction"]).sum(), rows.sum())
            expected = [rows.sum(), test.statistic, *test.proportion_ci(method="wilson")]
            found = [line[where + part] for part in ("", "_precision", "_low", "_high")]
            assert found == pytest.approx(expected)


def test_means_equal_a_recount():
    model = fitted("counted_regression")
    for line in model.rules(NEW, NEW_QUANTITY).to_dict("records")[::3]:
        for where, rows in selections(model, line["rule"]).items():
            values, interval = NEW_QUANTITY[rows], [np.nan, np.nan]
            if len(values) > 1:
                interval = stats.ttest_1samp(values, 0).confidence_interval()
            found = [line[where + part] for part in ("", "_mean", "_low", "_high")]
            assert found == pytest.approx([len(values), values.mean(), *interval], nan_ok=True)


def has_intervals(table):
    return table.filter(regex="_(low|high)$").notna().any(axis=None)


def test_training_rows_get_no_intervals(caplog):
    model = fitted("counted")
    assert not has_intervals(model.rules(X, LABELS))
    assert "training rows" in caplog.text
    assert not has_intervals(fitted("counted_regression").rules(X, QUANTITY))
    assert not has_intervals(model.rules(NEW, NEW_LABELS, unseen=False))
    assert has_intervals(model.rules(X, LABELS, unseen=True))


@pytest.mark.slow
def test_a_model_that_holds_its_rows_also_recognises_some_of_them():
    model = SelorClassifier(consequent="neural", max_length=1, require_support=False)
    model.fit(X, LABELS)
    assert has_intervals(model.rules(NEW, NEW_LABELS))
    assert not has_intervals(model.rules(X[40:60], LABELS[40:60]))
    assert not has_intervals(model.rules(pd.concat([NEW, X[:60]]), [*NEW_LABELS, *LABELS[:60]]))


def test_new_rows_that_look_like_training_rows_get_intervals():
    model = SelorClassifier().fit(X[["plan", "member"]], LABELS)
    assert has_intervals(model.rules(NEW, NEW_LABELS))
    assert not has_intervals(model.rules(X[::-1], LABELS[::-1]))


def test_without_y_rows_are_only_counted():
    counted, scored = fitted("counted").rules(NEW), fitted("counted").rules(NEW, NEW_LABELS)
    assert list(counted.columns[-3:]) == ["class_counts", "holds", "chosen"]
    pd.testing.assert_frame_equal(counted, scored[counted.columns])


def test_a_new_label_counts_as_wrong():
    model, labels = fitted("counted"), np.where(np.arange(len(NEW)) < 99, "moved", NEW_LABELS)
    table = model.rules(NEW, labels)
    right = (table["chosen"] * table["chosen_precision"]).sum()
    assert right == pytest.approx((model.predict(NEW) == labels).sum())
    with pytest.raises(InputError, match="as it was given to fit"):
        model.rules(NEW, NEW_LABELS == "stays")
