import numpy as np
import pandas as pd
import pytest
from scipy import stats

from selor import Atom, Rule
from workflow.lib.present.intervals import over_rows_and_seeds
from workflow.lib.present.rationales import (
    cited_words,
    score_random_word,
    score_readers,
    score_words,
    summary,
)

READERS = [[{"not", "good"}, {"good"}, set()], [{"rude"}, {"rude", "slow"}], [{"fine"}]]


def test_a_phrase_counts_as_its_words_and_an_absent_word_as_none():
    tests = [("contains", "not good"), ("lacks", "great"), ("contains", "good")]
    rule = Rule([*(Atom("text", *test) for test in tests), Atom("price", "<", 3)])
    assert cited_words(rule) == ["not", "good"]


def test_shares_and_gaps_by_hand():
    cited = [["not", "good"], ["slow", "rude", "the"], []]
    lime = [["good", "food", "not"], ["rude"], ["fine"]]
    rows = score_words(cited, READERS, lime)
    np.testing.assert_allclose(rows.share, [50, 50, np.nan])
    np.testing.assert_allclose(rows.lime_share, [100 / 3, 100, np.nan])
    found = summary(rows)
    assert (found["rows"], found["rows_with_words"], found["pairs"]) == (3, 2, 2)
    assert (found["words"], found["lime_words"]) == (2.5, 1.5)
    assert found["gap"] == pytest.approx((50 / 3 - 50) / 2)


def test_the_gap_is_taken_only_where_both_have_explained_the_row():
    few = summary(score_words([["good"], ["slow"], ["fine"]], READERS, [[], ["rude"]]))
    assert (few["rows_with_words"], few["pairs"], few["gap"]) == (3, 1, -50)
    sampled = summary(score_words([["not"]], READERS, [["good"], ["rude"], ["fine"]]))
    assert (sampled["rows"], sampled["gap"]) == (1, pytest.approx(-100 / 3))
    assert np.isnan(summary(score_words([["not"]], READERS, []))["gap"])


def test_the_yardsticks_by_hand():
    texts = [["it", "is", "not", "good", "good"], ["rude", "and", "slow", "staff"], ["it"]]
    np.testing.assert_allclose(score_random_word(texts, READERS, []).share, [50, 50, np.nan])
    np.testing.assert_allclose(
        score_readers(READERS).share, [(25 + 50) / 2, (100 + 50) / 2, np.nan]
    )


def estimate(scores):
    """From (rows, seeds) scores."""
    frame = pd.DataFrame(scores)
    return over_rows_and_seeds(frame.mean(), frame.sem(), frame.count())


def test_one_seed_gives_the_usual_interval_over_rows():
    scores = np.random.default_rng(0).normal(3, 2, (12, 1))
    found = estimate(scores)
    expected = stats.ttest_1samp(scores[:, 0], 0).confidence_interval()
    assert (found.low, found.high, found.over) == (*map(pytest.approx, expected), "rows")


@pytest.mark.parametrize("spreads", [(5, 0, 0.5), (0.5, 3, 0.5), (5, 1, 5)])
def test_the_interval_holds_the_truth_whether_rows_or_seeds_vary(spreads):
    rng, held = np.random.default_rng(0), []
    for _ in range(300):
        parts = zip(spreads, [(50, 1), (1, 5), (50, 5)], strict=True)
        found = estimate(sum(rng.normal(0, spread, shape) for spread, shape in parts))
        held.append(found.low < 0 < found.high)
    assert 0.92 < np.mean(held) < 0.995
