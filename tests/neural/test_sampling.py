from itertools import combinations, permutations

import numpy as np
import pytest

from selor.neural.sampling import RuleSample, SamplingSettings, sample_rules
from selor.rules.connectives import CONNECTIVES
from selor.rules.pool import NULL


@pytest.mark.parametrize("task", ["classify", "regress"])
@pytest.mark.parametrize("connective", CONNECTIVES)
def test_rules_are_frequent_distinct_and_exactly_counted(counted, connective, task):
    frame, _, counts = counted(400, connective, task)
    sample = sample_rules(counts, 3, SamplingSettings(40, 8, 0.9, held_out=0.25), seed=0)
    assert np.bincount(sample.lengths).tolist() == [1, len(counts.pool) - 1, 50, 50]
    assert np.bincount(sample.lengths[sample.held_out]).tolist() == [0, 0, 10, 10]
    rules = [counts.pool.rule(numbers, connective) for numbers in sample.rules]
    assert len(set(rules)) == len(rules)  # so no held-out rule is trained on
    assert [len(set(rule.atoms)) for rule in rules] == sample.lengths.tolist()

    support = counts.task.support(sample.sums)
    assert np.array_equal(sample.sums, counts.sums(sample.rules))
    assert support[::5].tolist() == [rule.covers(frame).sum() for rule in rules[::5]]
    assert support[sample.lengths > 1].min() >= 8 and support[sample.lengths > 1].max() <= 360


def test_classes_take_turns(counted):
    counts = counted(400)[2]
    sample = sample_rules(counts, 3, SamplingSettings(30, 5, held_out=0), seed=0)
    assert np.bincount(sample.sums[sample.lengths == 3].argmax(axis=1)).tolist() == [10, 10, 10]


@pytest.mark.parametrize("connective", CONNECTIVES)
def test_where_rules_are_few_all_are_taken_with_a_notice(counted, connective, caplog):
    counts = counted(60, connective)[2]
    sample = sample_rules(counts, 3, SamplingSettings(20_000, 4), seed=0)
    truth = counts.matrix.truth(np.arange(60)).astype(int)
    implies = truth.T @ (1 - truth) == 0
    ordered = connective == "ordered_and"
    every = (permutations if ordered else combinations)(range(1, len(counts.pool)), 3)
    every = np.array(
        [r for r in every if ordered or not any(implies[p] for p in permutations(r, 2))]
    )
    support = counts.sums(every).sum(axis=1)
    expected = every[(support >= 4) & (support <= 57)].tolist()
    assert expected and sorted(sample.rules[sample.lengths == 3].tolist()) == expected
    assert "took them all" in caplog.text


@pytest.mark.parametrize("connective", CONNECTIVES)
def test_sampling_ends_without_frequent_pairs(counted, connective):
    counts = counted(10, connective)[2]
    sample = sample_rules(counts, 4, SamplingSettings(min_df=11), seed=0)
    assert sample.rules[:, 0].tolist() == list(range(len(counts.pool)))
    assert (sample.rules[:, 1:] == NULL).all()


def test_the_seed_decides_the_draw_and_a_frame_keeps_it(counted):
    counts = counted(200)[2]
    first, again, other = (sample_rules(counts, 4, SamplingSettings(20), s) for s in (1, 1, 2))
    assert not np.array_equal(first.rules, other.rules)
    for name, array in vars(RuleSample.from_frame(again.to_frame())).items():
        assert np.array_equal(array, getattr(first, name))
