"""Whatever has an order gets thresholds, which print, parse, save and export in its own terms."""

import datetime
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.tree import DecisionTreeClassifier

import selor
from selor import InputError, Rule
from selor.data.frames import as_frame
from selor.data.rows import Rows
from selor.rules.pool import AtomSettings, build_pool
from selor.rules.task import Classification
from tests.fixtures.databases import opened

SIZES = ["tiny", "small", "medium", "large", "huge", "giant"]
HUGE = '"huge" of {tiny, small, medium, large, huge, giant}'
STEPS = np.arange(120) % 6
LATE = STEPS >= 4
LEVELS = pd.Categorical.from_codes(STEPS, SIZES, ordered=True)
TIMES = [datetime.time(9 + step // 2, 30 * (step % 2)) for step in STEPS]
DURATIONS = pd.to_timedelta(STEPS * 50 - 30, "min")
CASES = {
    "times": (TIMES, "11:00"),
    "arrow times": (pd.array(TIMES, "time32[s][pyarrow]"), "11:00"),
    "durations": (DURATIONS, "2h30m"),
    "arrow durations": (pd.Series(DURATIONS).astype("duration[ms][pyarrow]"), "2h30m"),
    "short durations": (pd.to_timedelta(STEPS * 25, "ms"), "0.1s"),
    "periods": (pd.period_range("2023Q1", periods=6, freq="Q")[STEPS], "2024-01-01"),
    "levels": (LEVELS, HUGE),
    "arrow levels": (pd.arrays.ArrowExtensionArray(pa.array(LEVELS)), HUGE),
    "rising numbers": (pd.Categorical(STEPS, ordered=True), "4"),
    "falling numbers": (
        pd.Categorical.from_codes(STEPS, range(6, 0, -1), ordered=True),
        '"2" of {6, 5, 4, 3, 2, 1}',
    ),
    "intervals": (
        pd.interval_range(0, 30, 6)[STEPS],
        '"(20, 25]" of {' + ", ".join(f'"({n}, {n + 5}]"' for n in range(0, 30, 5)) + "}",
    ),
}


def threshold_of(X):
    rows, target = Rows.to_learn_from(as_frame(X)), (LATE.astype(int), Classification([0, 1]))
    rules = [Rule([atom]) for atom in build_pool(rows, AtomSettings(), target=target).atoms]
    return next(rule for rule in rules if (rule.covers(X) == LATE).all())


@pytest.mark.parametrize(("cells", "printed"), CASES.values(), ids=CASES)
def test_a_threshold_is_printed_in_the_column_s_terms(cells, printed):
    X = pd.DataFrame({"x": cells})
    rule = threshold_of(X)
    assert str(rule) == f"x >= {printed}"
    gaps = X.reindex([4, 0, -1])
    for same in (Rule.parse(str(rule)), Rule.from_dict(json.loads(json.dumps(rule.to_dict())))):
        assert same == rule
        assert same.covers(X).tolist() == LATE.tolist()
    assert rule.covers(gaps).tolist() == [True, False, False]


def test_the_ordered_types_of_polars():
    polars = pytest.importorskip("polars")
    columns = {
        HUGE: polars.Series(list(LEVELS), dtype=polars.Enum(SIZES)),
        "11:00": polars.Series(TIMES),
        "2h30m": polars.Series(DURATIONS.to_pytimedelta().tolist()),
    }
    for printed, cells in columns.items():
        assert str(threshold_of(polars.DataFrame({"x": cells}))) == f"x >= {printed}"


@pytest.mark.parametrize("dialect", ["duckdb", "sqlite", "postgresql"])
def test_sql_selects_the_same_rows(dialect):
    with opened(dialect) as run:
        for cells in (TIMES, LEVELS, DURATIONS):
            rule = threshold_of(X := pd.DataFrame({"x": cells}))
            if cells is DURATIONS and dialect == "sqlite":
                with pytest.raises(InputError, match="no type for durations"):
                    rule.to_sql(dialect)
            else:
                parsed, texts = Rule.parse(str(rule)), X.astype(str) if cells is LEVELS else X
                assert (
                    run(texts, rule.to_sql(dialect), parsed.to_sql(dialect)) == [LATE.tolist()] * 2
                )


def test_a_level_without_its_order_takes_that_of_an_enum_and_no_other():
    duckdb, rule = pytest.importorskip("duckdb"), Rule.parse('x >= "huge"')
    X = pd.DataFrame({"x": LEVELS})
    with opened("duckdb") as run:
        assert run(X, rule.to_sql()) == [LATE.tolist()]
        with pytest.raises(duckdb.BinderException, match="ENUM"):
            run(X.astype(str), rule.to_sql())
    with pytest.raises(InputError, match="which levels lie below"):
        rule.to_sql("sqlite")


def test_priors_name_a_level_with_or_without_the_others():
    model = selor.SelorClassifier().fit(X := pd.DataFrame({"x": LEVELS}), LATE)
    assert str(model.explain(X)[5].rule) == f"x >= {HUGE}"
    for name in ('x >= "huge"', f"x >= {HUGE}"):
        assert str(model.without(name).explain(X)[5].rule) != f"x >= {HUGE}"


def test_priors_name_all_levels_but_one():
    model = selor.SelorClassifier().fit(X := pd.DataFrame({"x": LEVELS}), STEPS > 0)
    rule = model.explain(X)[5].rule
    assert rule.atoms[0].value == "small"
    assert model.without("x != medium").explain(X)[5].rule == rule
    assert model.without("x != tiny").explain(X)[5].rule != rule


def test_priors_name_a_level_of_ordered_numbers(tmp_path):
    X, y = pd.DataFrame({"n": pd.Categorical([1, 2, 3] * 50, ordered=True)}), [0, 1, 1] * 50

    def rules(model):
        return set(model.explain(X).to_frame().rule)

    selor.SelorClassifier().fit(X, y).save(tmp_path)
    model = selor.load(tmp_path)
    assert rules(model) == rules(model.without("n == 2")) == {"n < 2", "n >= 2"}
    assert "n < 2" not in rules(model.without("n == 1"))
    assert "n >= 2" not in rules(model.without("n != 1"))
    for prior in ({"exclude": ["n == 1"]}, {"atom_penalties": {"n == 1": 9.0}}):
        assert "n < 2" not in rules(selor.SelorClassifier(**prior).fit(X, y))
    with pytest.raises(InputError, match="'n == 7' is not a column, word or atom"):
        model.without("n == 7")


def test_a_parsed_level_does_not_guess_its_order():
    with pytest.raises(InputError, match="which levels lie below"):
        Rule.parse('x >= "huge"').covers(pd.DataFrame({"x": SIZES}))


@pytest.mark.parametrize("backbone", ["auto", DecisionTreeClassifier()])
def test_a_saved_model_cites_them_and_reads_them_from_strings(backbone, tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"size": LEVELS, "leaves": TIMES, "takes": DURATIONS})
    X = pd.DataFrame({name: X[name].array.take(rng.integers(0, 6, 300)) for name in X})
    y = (X["size"] >= "huge") | (X.leaves >= datetime.time(11)) | (X.takes >= pd.Timedelta("150m"))
    model = selor.SelorClassifier(backbone=backbone, extra_atoms=['size < "small"']).fit(X, y)
    model.save(tmp_path)
    found = selor.load(tmp_path).explain(X.astype(str)).to_frame()
    assert found.prediction.tolist() == y.tolist()
    assert {f"size >= {HUGE}", "leaves >= 11:00", "takes >= 2h30m"} <= set(found.rule)


STORED = Path(__file__).parents[1] / "fixtures" / "saved" / "format2" / "weighted"


def test_a_stored_model_with_weights_and_ordered_columns_gives_its_answers():
    rows = [
        {"size": "HUGE", "leaves": "09:00", "takes": "20m"},
        {"size": "tiny", "leaves": "11:30", "takes": "20m"},
        {"size": "tiny", "leaves": "09:00", "takes": "3h40m"},
    ]
    found = selor.load(STORED).explain(rows)
    assert [str(e.rule) for e in found] == ['size >= "huge"', "leaves >= 11:00", "takes >= 2h30m"]
    assert {(e.prediction, e.rate, e.weighted) for e in found} == {(True, 1, True)}
