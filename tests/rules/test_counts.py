import operator
import re
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from selor.columns.schema import Schema
from selor.data.rows import Rows
from selor.errors import InputError
from selor.io.files import SavedFiles
from selor.rules import kernels
from selor.rules.atom import Atom
from selor.rules.connectives import CONNECTIVES, connective_named
from selor.rules.counts import TrainingCounts
from selor.rules.matrix import TrueMatrix
from selor.rules.pool import NULL, Pool
from selor.rules.task import Classification, Regression

TESTS = {
    "<": operator.lt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "contains": lambda cell, word: word in cell.split(),
    "lacks": lambda cell, word: word not in cell.split(),
    "is missing": lambda cell, _: False,
}
SIZES = st.sampled_from([2, 63, 64, 65, 128]) | st.integers(2, 300)


def holds(atom, row):
    cell = row[atom.column]
    return atom.op == "is missing" if pd.isna(cell) else TESTS[atom.op](cell, atom.value)


def covers(atoms, connective, row):
    if not atoms:
        return True
    if connective == "ordered_and":
        pattern = ".*".join(rf"\b{atom.value}\b" for atom in atoms)
        return isinstance(row["text"], str) and bool(re.search(pattern, row["text"]))
    return (all if connective == "and" else any)(holds(atom, row) for atom in atoms)


@settings(max_examples=10)
@given(rows=SIZES, seed=st.integers(0, 999))
def test_the_true_matrix_equals_a_cell_by_cell_test(counted, rows, seed):
    frame, _, counts = counted(rows, seed=seed)
    other = counted(rows + 1, seed=seed + 1)[0]
    matrices = counts.matrix, counts.matrix_of(Rows(other, counts.schema))
    for table, matrix in zip((frame, other), matrices, strict=True):
        atoms = counts.pool.atoms
        expected = [[True] + [holds(a, row) for a in atoms] for row in table.to_dict("records")]
        assert matrix.truth(np.arange(len(table))).tolist() == expected
        assert np.bitwise_count(matrix.bits).sum() == np.sum(expected)


@pytest.mark.parametrize("task", ["classify", "regress"])
@pytest.mark.parametrize("connective", CONNECTIVES)
@settings(max_examples=8)
@given(rows=SIZES, length=st.integers(1, 4), seed=st.integers(0, 999))
def test_sums_equal_a_recount(counted, connective, task, rows, length, seed):
    frame, y, counts = counted(rows, connective, task, seed)
    rng, records = np.random.default_rng(seed), frame.to_dict("records")
    rules = rng.integers(len(counts.pool), size=(12, length)) * (rng.random((12, length)) < 0.7)
    rules[0] = NULL
    sums = counts.sums(rules)
    for numbers, found in zip(rules, sums, strict=True):
        rule = counts.pool.rule(numbers, connective)
        covered = np.array([covers(rule.atoms, connective, row) for row in records])
        assert rule.covers(frame).tolist() == covered.tolist()
        assert counts.task.support(found) == covered.sum()
        if task == "classify":
            assert found.tolist() == [(y[covered] == label).sum() for label in np.unique(y)]
        elif covered.any():
            mean = counts.task.decode(counts.task.consequents(found[None]))
            assert mean == pytest.approx(y[covered].mean())
            assert counts.task.spread(found[None]) == pytest.approx(y[covered].std(), abs=1e-6)


@pytest.mark.parametrize("connective", CONNECTIVES)
def test_tidy_rules_stay_true_and_have_one_form(counted, connective):
    frame, _, counts = counted(80, connective)
    rng, rows = np.random.default_rng(0), np.arange(80)
    truth = counts.matrix.truth(rows)
    chosen = np.array([np.r_[rng.permutation(np.flatnonzero(t)), 0, 0, 0][:4] for t in truth])
    rules, order = counts.tidy(chosen, counts.matrix, rows)
    assert np.array_equal(rules, counts.tidy(chosen[:, ::-1].copy(), counts.matrix, rows)[0])
    assert ((rules == np.take_along_axis(chosen, order, 1)) | (rules == NULL)).all()
    assert (np.diff((rules == NULL).astype(int)) >= 0).all()
    for numbers, row in zip(rules, frame.to_dict("records"), strict=True):
        assert covers(counts.pool.rule(numbers).atoms, connective, row)
    if connective == "ordered_and":
        assert np.array_equal(np.sort(rules), np.sort(chosen))
        return
    assert (rules != NULL).sum() < (chosen != NULL).sum()
    assert np.array_equal(counts.sums(rules), counts.sums(chosen))
    for numbers in rules:
        for a, b in permutations(numbers[numbers != NULL], 2):
            assert (truth[:, a] & ~truth[:, b]).any()


def test_of_two_equivalent_atoms_the_first_stays():
    bits = np.array([[0b1111], [0b0011], [0b0011], [0b0111]], np.uint64)
    rules = np.array([[2, 1], [1, 2], [3, 1], [1, 1]])
    assert kernels.drop_redundant(bits, rules, True).tolist() == [[0, 1], [1, 0], [0, 1], [0, 1]]
    assert kernels.drop_redundant(bits, rules, False).tolist() == [[0, 1], [1, 0], [3, 0], [0, 1]]


@pytest.mark.parametrize("allow_implied", [False, True])
def test_partners_equal_the_dense_product(counted, allow_implied):
    matrix = counted(200)[2].matrix
    truth = matrix.truth(np.arange(200)).astype(int)
    shared, sizes = truth.T @ truth, truth.sum(axis=0)
    expected = (shared >= 9) & (allow_implied | (shared < np.minimum.outer(sizes, sizes)))
    expected[NULL] = expected[:, NULL] = False
    np.fill_diagonal(expected, False)
    assert len(sizes) > 33  # more than one block
    assert np.array_equal(kernels.find_partners(matrix.bits, 9, allow_implied), expected)


@pytest.mark.parametrize(("connective", "task"), [("or", "classify"), ("ordered_and", "regress")])
def test_saved_counts_stay_the_same(counted, connective, task, tmp_path):
    counts = counted(100, connective, task)[2]
    counts.save(tmp_path)
    opened = TrainingCounts.load(SavedFiles(tmp_path))
    rules = np.random.default_rng(0).integers(len(counts.pool), size=(50, 2))
    assert (opened.pool.atoms, opened.task) == (counts.pool.atoms, counts.task)
    assert np.array_equal(opened.sums(rules), counts.sums(rules))


@pytest.mark.parametrize(("targets", "expected"), [([0, 0, 2], [2, 0, 1]), ([1, 1, 1], [0, 3, 0])])
def test_a_class_without_rows_counts_zero(targets, expected):
    rows = Rows(np.ones((3, 1)), Schema({"x0": "number"}))
    task = Classification(["a", "b", "c"])
    counts = TrainingCounts.of(rows, np.array(targets), task, Pool([]), CONNECTIVES["and"])
    assert counts.sums(np.array([[NULL]])).tolist() == [expected]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Classification.of(["a", "a"]), "only one class"),
        (lambda: Classification(["a", "b"]).encode(["c"]), "'c' is not among"),
        (lambda: Regression.of([1.0, np.nan]), "NaN"),
        (lambda: Regression.of(["low", "high"]), "must hold numbers"),
        (lambda: connective_named("ordered"), "ordered_and"),
        (lambda: CONNECTIVES["ordered_and"].usable(Pool([]), Schema({})), "one text column"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake()


def test_sets_and_infinite_cells_are_tested_over_many_blocks():
    rng = np.random.default_rng(0)
    numbers, letters = [-np.inf, -1, 0, 0.5, np.inf, np.nan], [*"abcd", None]
    frame = pd.DataFrame({"x": rng.choice(numbers, 30_000), "c": rng.choice(letters, 30_000)})
    x, c = frame["x"], frame["c"]
    expected = {
        Atom("x", "<", 0): x < 0,
        Atom("x", ">=", 0.5): x >= 0.5,
        Atom("c", "in", ("a", "c")): c.isin(["a", "c"]),
        Atom("c", "not in", ("a", "b", "z")): c.isin(["c", "d"]),
        Atom("c", "!=", "c"): c.isin(["a", "b", "d"]),
    }
    rows = Rows(frame, Schema({"x": "number", "c": "category"}))
    for slots in (None, rng.permutation(31_000)[:30_000]):
        matrix = TrueMatrix.of(Pool(expected), rows, slots)
        found = matrix.truth(np.arange(30_000))[:, 1:]
        np.testing.assert_array_equal(found, np.column_stack(list(expected.values())))
        assert np.bitwise_count(matrix.bits[1:]).sum() == found.sum()
