import threading

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_limits

from selor import SelorClassifier
from selor.backbones import terms
from selor.backbones.ensemble import members, trees
from selor.counted import beam
from selor.data import threads, words
from selor.rules import counts


@pytest.mark.parametrize(("variable", "limit", "expected"), [(1, 3, 1), (3, 1, 1), (3, 2, 2)])
def test_the_lower_of_the_variable_and_threadpoolctl_counts(monkeypatch, variable, limit, expected):
    monkeypatch.setenv("OMP_NUM_THREADS", str(variable))
    with threadpool_limits(limit):
        assert threads.thread_count() == expected


def test_without_limits_all_cores_count(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr(threads.joblib, "cpu_count", lambda: 2)
    with threadpool_limits(4):
        assert threads.thread_count() == 2


@pytest.mark.parametrize(("size", "parts"), [(0, 1), (19, 1), (20, 2), (101, 3)])
def test_parts_run_at_once_and_keep_their_order(monkeypatch, size, parts):
    monkeypatch.setattr(threads, "thread_count", lambda: 3)
    meeting = threading.Barrier(parts, timeout=60)

    def work(part):
        meeting.wait()
        return np.arange(size)[part]

    np.testing.assert_array_equal(threads.in_parts(work, size, 10), np.arange(size))


def test_threads_change_no_explanation(monkeypatch):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((300, 3)), columns=[*"abc"])
    y = X["a"] + X["b"] + rng.normal(0, 0.2, 300) > 1
    verdicts = np.where(y ^ (rng.random(300) < 0.2), "it is fine", "it isn't")
    X["note"] = [f"{verdict}, says w{rng.integers(20)}" for verdict in verdicts]
    monkeypatch.setattr(words, "_TEXTS_AT_ONCE", 7)
    monkeypatch.setattr(terms, "_TEXTS_A_THREAD", 10)
    for module in (beam, trees):
        monkeypatch.setattr(module, "_ROWS_A_THREAD", 10)
    monkeypatch.setattr(counts, "_WORDS_AT_ONCE", 1)
    monkeypatch.setattr(counts, "_STEPS_A_THREAD", 1)
    frames = []
    for count in (1, 3):
        for module in (threads, members):
            monkeypatch.setattr(module, "thread_count", lambda count=count: count)
        model = SelorClassifier(text_columns=["note"]).fit(X, y)
        assert "words" in model.model_.chooser.backbone.members
        frames.append(model.explain(X, contrast=True).to_frame())
    assert frames[0]["rule"].nunique() > 5
    pd.testing.assert_frame_equal(*frames, check_exact=True)
