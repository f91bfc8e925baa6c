import itertools

import numba
import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from selor.columns.schema import Schema
from selor.counted.beam import matching_rules, opposing_rules
from selor.counted.steps import Criteria, SearchCache
from selor.data.rows import Rows
from selor.rules import extensions
from selor.rules.connectives import And
from selor.rules.counts import TrainingCounts
from selor.rules.extensions import Bands, counter_of, log_odds
from selor.rules.pool import AtomSettings, build_pool
from selor.rules.significance import effect, g_statistic, interacting_pairs
from selor.rules.task import Classification, Regression

count_extensions = numba.njit(extensions.count_extensions)


def counts_of(X, y):
    rows = Rows(X, Schema.infer(X))
    task = (Regression if y.dtype.kind == "f" else Classification).of(y)
    pool = build_pool(rows, AtomSettings(not_equal=False))
    counts = TrainingCounts.of(rows, task.encode(y), task, pool, And())
    truth = np.column_stack([np.ones(len(X), bool), *(a.holds(X[a.column]) for a in pool.atoms)])
    return counts, counts.matrix_of(rows), truth, task.encode(y)


def table(rows, classes):
    rng = np.random.default_rng(classes)
    X = pd.DataFrame({"u": rng.random(rows), "v": rng.random(rows), "w": rng.random(rows) < 0.5})
    X["rare"] = rng.choice(["a", "b"], rows, p=[0.997, 0.003])
    y = X["u"] + X["v"] * X["w"] + rng.normal(0, 0.3, rows)
    return counts_of(X, (pd.qcut(y, classes, labels=False) if classes else y).to_numpy())


def terms_of(counts, **changes):
    size = len(counts.pool)
    costs, bars = np.linspace(0.002, 0.004, size), np.full(size, 4.0)
    criteria = Criteria(
        3, 200, 15, 1.0, 0.0, 0.0, 0.0, costs, bars, np.zeros(size, bool), np.zeros((0, 2), int)
    )
    return criteria._replace(**changes)


def naive_sums(truth, targets, rule, classes):
    y = targets[truth[:, list(rule)].all(axis=1)]
    sums = np.bincount(y, minlength=classes) if classes else [len(y), y.sum(), y @ y]
    return np.array(sums, float)


def valid_rules(truth, targets, row, classes, criteria):
    """Every rule that grows from "always" through valid rules, with its sums."""
    found = {(): naive_sums(truth, targets, (), classes)}
    for length in range(1, criteria.max_length + 1):
        for rule in itertools.combinations(np.flatnonzero(truth[row])[1:], length):
            sums = naive_sums(truth, targets, rule, classes)
            parents = list(itertools.combinations(rule, length - 1))
            outers = (naive_sums(truth, targets, parent, classes) for parent in parents)
            if (
                (sums.sum() if classes else sums[0]) >= criteria.min_support
                and any(parent in found for parent in parents)
                and all(g_statistic(sums, outer, not classes, 0.0) > 4 for outer in outers)
            ):
                found[rule] = sums
    return found


@pytest.mark.parametrize("classes", [0, 2, 5])
@pytest.mark.parametrize("memo", [0, 10_000])
def test_extensions_equal_a_recount(classes, memo):
    counts, _, truth, targets = table(6000, classes)
    counter, rare = counter_of(counts, memo), len(counts.pool) - 1
    for rule in [(0, 0), (2, 0), (2, 9), (9, 0), (rare, 0), (2, 0)]:
        atoms = np.array([a for a in range(len(counts.pool)) if not a or a not in rule])
        sums = np.empty((len(atoms), (classes or 3) + 1))
        count_extensions(counter, np.array(rule), atoms, sums)
        expected = [naive_sums(truth, targets, (*rule, atom), classes) for atom in atoms]
        np.testing.assert_allclose(sums[:, :-1], expected, atol=1e-8)


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("sample", [0, 1500])
def test_bands_give_about_the_variance_of_the_covered_rows(classes, sample):
    counts, _, truth, targets = table(6000, classes)
    if classes:
        scores = np.outer(
            truth[:, 1:12:2].sum(axis=1) - np.random.default_rng(0).normal(3, 1, 6000),
            -np.arange(classes),
        )
        predictions = special.softmax(scores, axis=1)
        bands = Bands.of_predictions(counts, predictions)
    else:
        bands = Bands.of_targets(counts)
    atoms, sums = np.arange(13), np.empty((13, (classes or 3) + 1))
    count_extensions(counter_of(counts, 0, sample, bands), np.zeros(2, int), atoms, sums)
    for atom, own in zip(atoms, sums, strict=True):
        covered, exact = truth[:, atom], naive_sums(truth, targets, (atom,), classes)
        values = log_odds(predictions[covered, own[:-1].argmax()]) if classes else targets[covered]
        if not sample:
            np.testing.assert_allclose(own[:-1], exact, atol=0 if classes else 0.01 * exact[0])
        if classes != 3:  # there a row stands for its band only in its own class's probability
            assert own[-1] == pytest.approx(values.var(), rel=0.2 if sample else 0.1)


def test_shift_and_effect_are_the_textbook_statistics():
    inner, outer = np.array([30.0, 10]), np.array([50.0, 70])
    test = stats.chi2_contingency([inner, outer - inner], False, "log-likelihood")
    assert g_statistic(inner, outer, False, 0.0) == pytest.approx(test.statistic)
    assert effect(inner, outer, False) == pytest.approx(stats.entropy(inner, outer))
    assert g_statistic(outer, outer, False, 0.0) == 0
    y, inside = np.array([1.0, 2, 4, 7, 11]), np.array([1, 1, 0, 0, 0])
    inner, outer = np.array([2.0, 3, 5]), np.array([5, y.sum(), y @ y])
    assert g_statistic(inner, outer, True, 0.0) == pytest.approx(
        5 * np.corrcoef(y, inside)[0, 1] ** 2
    )
    assert effect(inner, outer, True) == pytest.approx((1.5 - 5) ** 2 / 2)


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_a_wide_beam_finds_what_trying_all_rules_finds(classes):
    counts, matrix, truth, targets = table(500, classes)
    rng, criteria = np.random.default_rng(0), terms_of(counts)
    goals = rng.dirichlet([0.5] * classes, 500) if classes else rng.normal(size=(500, 1))
    chosen = matching_rules(counts, matrix, goals, criteria)

    def cost(rule, sums, q):
        if classes:
            n = sums.sum()
            rule_loss = stats.entropy(q, sums + 1 / classes) + q.max() - q[sums.argmax()]
        else:
            n, rule_loss = sums[0], (q[0] - sums[1] / sums[0]) ** 2 / 2
        return rule_loss + 1 / n + criteria.costs[list(rule)].sum()

    assert {0, 1, 2, 3} <= set(np.count_nonzero(chosen, axis=1))
    for row in range(0, 500, 13):
        found = valid_rules(truth, targets, row, classes, criteria)
        best = min(found, key=lambda rule: cost(rule, found[rule], goals[row]))
        assert tuple(chosen[row][chosen[row] > 0]) == best


def test_the_opposing_rule_has_the_highest_assured_share():
    counts, matrix, truth, targets = table(500, 2)
    criteria = terms_of(counts)
    chosen = opposing_rules(counts, matrix, targets, criteria)
    assert 0 < chosen.any(axis=1).mean() < 1
    for row in range(0, 500, 13):
        merits = {}
        for rule, sums in valid_rules(truth, targets, row, 2, criteria).items():
            if rule and sums[1 - targets[row]] > sums[targets[row]]:
                test = stats.binomtest(int(sums.max()), int(sums.sum()))
                low = test.proportion_ci(2 * stats.norm.cdf(2) - 1, "wilson").low
                merits[rule] = low - criteria.costs[list(rule)].sum()
        assert tuple(chosen[row][chosen[row] > 0]) == max(merits, key=merits.get, default=())


def test_atoms_that_only_speak_against_the_prediction_can_be_refused():
    X = pd.DataFrame({"risk": np.arange(1000) < 400})
    counts, matrix, *_ = counts_of(X, (np.arange(1000) < 160).astype(int))
    goals = np.tile([0.6, 0.4], (1000, 1))  # just the shares where there is risk

    def first_rule(**changes):
        rules = matching_rules(counts, matrix, goals, terms_of(counts, **changes))
        return str(counts.pool.rule(rules[0]))

    assert first_rule() == "risk == True"
    assert first_rule(one_way=1.0) == first_rule(one_sided=np.ones(3, bool)) == "always"
    assert first_rule(min_effect=0.2) == "always"  # its effect is 0.165


def test_hidden_pairs_are_those_of_an_xor_and_lead_the_search_to_it():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((2000, 8)) < 0.5, columns=[*"abcdefgh"])
    y = (X["c"] ^ X["f"]).to_numpy().astype(int)
    counts, matrix, *_ = counts_of(X, y)
    atoms = np.arange(1, len(counts.pool))
    pairs = interacting_pairs(counts, atoms, 10)
    assert [{a.column for a in counts.pool.rule(pair).atoms} for pair in pairs] == [{*"cf"}] * 4
    criteria = terms_of(counts, bars=np.full(len(counts.pool), 12.0))
    assert not matching_rules(counts, matrix, np.eye(2)[y], criteria).any()
    criteria = criteria._replace(pairs=np.unique(pairs, axis=0))
    rules = matching_rules(counts, matrix, np.eye(2)[y], criteria)
    np.testing.assert_array_equal(np.unique(rules[:, :2], axis=0), criteria.pairs)
    assert not len(interacting_pairs(counts_of(X, rng.permutation(y))[0], atoms, 10))


@pytest.mark.parametrize("classes", [0, 3])
def test_neither_the_size_nor_the_past_of_a_memo_changes_the_rules(classes):
    counts, matrix, *_ = table(1500, classes)
    rng = np.random.default_rng(0)
    goals = rng.dirichlet([1] * classes, 1500) if classes else rng.normal(size=(1500, 1))
    found = []
    criteria, kept = terms_of(counts, beam=3), SearchCache()
    matching_rules(counts, matrix, goals[::-1], criteria, cache=kept)
    for cache in (SearchCache(rules=0), SearchCache(rules=1500), SearchCache(), kept):
        found.append(matching_rules(counts, matrix, goals, criteria, cache=cache))
    assert found[0][:, 2].any()
    for other in found[1:]:
        np.testing.assert_array_equal(found[0], other)


def test_a_shift_above_its_bar_is_exact_and_one_below_stays_below():
    rng = np.random.default_rng(0)
    for _ in range(200):
        outer = rng.integers(1, 60, 6).astype(float)
        inner = rng.binomial(outer.astype(int), rng.beta(2, 4, 6)).astype(float)
        sides = np.array([inner, outer - inner])
        tables = (np.c_[own, sides.sum(axis=1) - own] for own in sides.T)
        exact = max(stats.chi2_contingency(t, False, "log-likelihood").statistic for t in tables)
        assert max(8, g_statistic(inner, outer, False, 8.0)) == pytest.approx(max(8, exact))
