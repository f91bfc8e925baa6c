"""The three guarantees, against a recount that uses none of the library's own tests of cells."""

import operator
import re
import statistics
from collections import Counter
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import selor
from tests.fixtures.customers import KINDS, PLANS, WORDS, fitted, training_rows, unfitted

pytestmark = pytest.mark.slow

COMPARE = {"<": operator.lt, ">=": operator.ge, "==": operator.eq, "!=": operator.ne}
EVERY_KIND = pytest.mark.parametrize("kind", KINDS)


def words_of(text):
    return re.findall(r"\w+", text.lower())


def atom_holds(atom, row):
    cell = row[atom.column]
    if pd.isna(cell) or atom.op == "is missing":
        return pd.isna(cell) and atom.op == "is missing"
    if atom.op in COMPARE:
        return COMPARE[atom.op](cell, atom.value)
    return (f" {atom.value} " in f" {' '.join(words_of(cell))} ") == (atom.op == "contains")


def holds(rule, row):
    truths = [atom_holds(atom, row) for atom in rule.atoms]
    if rule.connective == "ordered_and" and truths and all(truths):
        rest = iter(words_of(row[rule.atoms[0].column]))
        return all(atom.value in rest for atom in rule.atoms)
    return any(truths) if truths and rule.connective == "or" else all(truths)


def check(explanation, row, training, y, min_support=None, sharpness=1):
    """`min_support` and `sharpness` are given for counted consequents."""
    assert holds(explanation.rule, row)
    covered = [t for known, t in zip(training, y, strict=True) if holds(explanation.rule, known)]
    assert explanation.support == len(covered)
    if min_support:
        assert len(covered) >= min_support
    if explanation.class_counts is None:
        if covered:
            assert explanation.spread == pytest.approx(statistics.pstdev(covered), abs=1e-5)
        if min_support:
            assert explanation.prediction == pytest.approx(statistics.fmean(covered))
        return
    counts = Counter(covered)
    assert explanation.class_counts == {label: counts[label] for label in set(y)}
    if min_support:
        assert counts[explanation.prediction] == max(counts.values())
        odds = [(counts[label] + 1 / len(set(y))) ** sharpness for label in set(y)]
        assert explanation.probability == pytest.approx(max(odds) / sum(odds))


def maybe(cells):
    return st.none() | cells


TEXTS = st.lists(st.sampled_from([*WORDS, "VEGAS!", "unheard", ","]), max_size=6).map(" ".join)
ROW = st.fixed_dictionaries(
    {
        "age": maybe(st.integers(0, 100) | st.floats()),
        "plan": maybe(st.sampled_from([*PLANS, "unheard of", ""])),
        "member": maybe(st.booleans()),
        "joined": maybe(st.integers(-500, 2000).map(lambda d: pd.Timestamp(18262 + d, unit="D"))),
        "note": maybe(TEXTS),
        "secret": maybe(st.floats(-5, 10)),
    }
)
ROWS = st.lists(ROW, min_size=1, max_size=8)


@EVERY_KIND
@settings(max_examples=15)
@given(rows=ROWS)
def test_rules_are_true_and_their_counts_equal_a_recount(kind, rows):
    X, y = training_rows(kind)
    training, classifies = X.to_dict("records"), "regression" not in kind
    least = KINDS[kind].get("min_support", 3) if "counted" in kind else None
    sharpness = getattr(fitted(kind).model_.chooser, "sharpness", None)
    explanations = fitted(kind).explain(pd.DataFrame(rows), contrast=classifies)
    for typed, explanation in zip(rows, explanations, strict=True):
        row = typed | {"plan": typed["plan"] or None}  # some plans were missing at fit, none was ""
        check(explanation, row, training, y, least, sharpness)
        if explanation.contrast:
            check(explanation.contrast, row, training, y, least, sharpness)
            assert explanation.contrast.prediction != explanation.prediction


@settings(max_examples=10)
@given(
    rows=st.lists(ROW, min_size=10, max_size=25),
    copies=st.integers(1, 6),
    classes=st.integers(2, 5),
    min_support=st.integers(1, 10),
    max_length=st.integers(1, 4),
)
def test_counts_equal_a_recount_whatever_the_training_rows(
    rows, copies, classes, min_support, max_length
):
    y = [place % classes for place in range(len(rows))] * copies
    X = pd.DataFrame(rows * copies)
    model = selor.SelorClassifier(
        text_columns=["note"], min_support=min_support, max_length=max_length
    ).fit(X, y)
    for row, explanation in zip(rows, model.explain(X[: len(rows)]), strict=True):
        check(explanation, row, rows * copies, y, min_support, model.model_.chooser.sharpness)
        assert len(explanation.rule.atoms) <= max_length


@pytest.fixture(scope="module")
def reloaded(tmp_path_factory):
    @cache
    def of(kind):
        folder = tmp_path_factory.mktemp(kind)
        fitted(kind).save(folder)
        return selor.load(folder)

    return of


def assert_same(first, second):
    pd.testing.assert_frame_equal(first.reset_index(drop=True), second, rtol=1e-12, atol=0)


@EVERY_KIND
@settings(max_examples=8)
@given(rows=ROWS, data=st.data())
def test_an_answer_depends_on_the_row_alone(reloaded, kind, rows, data):
    model = fitted(kind)
    answers = model.explain(pd.DataFrame(rows)).to_frame()
    order = data.draw(st.permutations(range(len(rows))))
    others = training_rows(kind)[0][:30].to_dict("records")
    among_others = model.explain(pd.DataFrame(others + [rows[place] for place in order]))
    assert_same(answers.take(order), among_others[30:].to_frame(index=False))
    assert_same(answers[-1:], model.explain(pd.DataFrame(rows[-1:])).to_frame())
    assert_same(answers, reloaded(kind).explain(pd.DataFrame(rows)).to_frame())


@EVERY_KIND
@settings(max_examples=8)
@given(rows=ROWS, data=st.data())
def test_excluded_cells_and_words_change_no_answer(kind, rows, data):
    changed = [
        row | {"secret": data.draw(st.floats()), "note": row["note"] and f"Vegas {row['note']}"}
        for row in rows
    ]
    first, second = (fitted(kind).explain(pd.DataFrame(r)).to_frame() for r in (rows, changed))
    assert_same(first, second)


@pytest.mark.parametrize("kind", ["counted", "counted_mlp", "neural"])
def test_shuffling_what_is_excluded_changes_no_fit(kind):
    X, y = training_rows(kind)
    rng = np.random.default_rng(0)
    notes = X["note"].str.replace("(?i)vegas", "", regex=True)
    # Between two words it would part their phrase, whose counts are those of the whole texts.
    between = X["note"].str.contains(" vegas ")
    moved = notes.where(rng.random(len(X)) < 0.5, notes + " vegas").mask(between, X["note"])
    shuffled = X.assign(secret=rng.permutation(X["secret"]), note=moved)
    refitted = unfitted(kind).fit(shuffled, y)
    assert_same(fitted(kind).explain(X).to_frame(), refitted.explain(X).to_frame())


@EVERY_KIND
@settings(max_examples=8)
@given(rows=ROWS)
def test_every_row_gets_an_answer(kind, rows):
    blank = dict.fromkeys(rows[0])
    X = pd.DataFrame([blank, blank | {"plan": "unheard of", "note": ""}, *rows])
    model = fitted(kind)
    if "regression" in kind:
        assert np.isfinite(model.predict(X)).sum() == len(X)
    else:
        assert model.predict_proba(X).sum(axis=1) == pytest.approx(np.ones(len(X)))
    assert {atom.op for atom in model.explain(X[:1])[0].rule.atoms} <= {"is missing"}
