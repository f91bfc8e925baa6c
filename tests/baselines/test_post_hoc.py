import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from baselines.anchor import Anchor, AnchorSettings
from baselines.interface import BELOW_PRECISION, OK, OUT_OF_BUDGET, Split
from baselines.lime import Lime, LimeSettings
from baselines.neighbourhood import Neighbourhood
from selor.columns.schema import Schema
from selor.data.rows import Rows
from selor.errors import InputError
from selor.rules.rule import Rule

pytest.importorskip("lime")
pytest.importorskip("anchor")

LIME = LimeSettings(text_samples=300, table_samples=600, batch_size=250)
METHODS = pytest.mark.parametrize(
    ("method", "settings"), [(Lime, LIME), (Anchor, AnchorSettings(budget=20_000))]
)
PLANTED = {
    "table": "colour == red AND flag == True",
    "text": "body contains great AND body contains food",
    "pair": "title contains food AND body contains great",
    "mixed": "colour == red AND body contains great",
}


class Planted:
    """A model that predicts class 2 where a rule holds, and otherwise class 0."""

    def __init__(self, rule):
        self.rule = Rule.parse(rule)
        self.calls = []

    def __call__(self, frame):
        self.calls.append(len(frame))
        return np.where(self.rule.covers(frame)[:, None], [0.1, 0.1, 0.8], [0.8, 0.1, 0.1])


def covered_rows(model, split):
    rows = np.flatnonzero(model.rule.covers(split.rows.frame))
    return rows[rows > 4][:2]


@METHODS
@pytest.mark.parametrize("shape", PLANTED)
def test_a_planted_rule_is_recovered(problem, shape, method, settings):
    p, model = problem(shape), Planted(PLANTED[shape])
    rows = covered_rows(model, p.held_out)
    reasons = method(model, p.training.rows, settings, 0).explain(p.held_out, rows)
    assert len(reasons) == 2
    for reason in reasons:
        assert (reason.prediction, reason.status) == (2, OK)
        if method is Lime:  # it also lists whatever noise gave a small positive weight
            assert (Rule(reason.rule.atoms[:2]), reason.stated) == (model.rule, None)
        else:
            assert (reason.rule, reason.stated) == (model.rule, 1)
    assert max(model.calls) == settings.batch_size


@METHODS
@pytest.mark.parametrize(
    ("planted", "cell"), [("x >= 0.003", 0.0035), ("x < 0.002", 0.001), ("x is missing", None)]
)
def test_bounds_are_exact_and_missing_cells_are_named(method, settings, planted, cell):
    x = np.tile([0.001, 0.002, 0.003, np.nan], 100)
    frame = pd.DataFrame({"x": x, "noise": np.random.default_rng(0).random(400)})
    schema, model = Schema.infer(frame), Planted(planted)
    split = Split(Rows(pd.DataFrame({"x": [cell], "noise": [0.5]}), schema), np.zeros(1))
    (reason,) = method(model, Rows(frame, schema), settings, 0).explain(split, np.arange(1))
    assert Rule(reason.rule.atoms[:1]) == model.rule


@METHODS
@pytest.mark.parametrize("shape", PLANTED)
def test_awkward_rows_get_true_rules(problem, shape, method, settings):
    p = problem(shape)

    def model(frame):
        signs = frame.map(lambda cell: len(str(cell))).sum(axis=1).to_numpy()
        return np.eye(2)[signs % 2]

    small = replace(settings, budget=600)
    reasons = method(model, p.training.rows, small, 0).explain(p.held_out, np.arange(5))
    frame = p.held_out.rows.frame
    assert [reason.prediction for reason in reasons] == model(frame[:5]).argmax(axis=1).tolist()
    assert all(reason.rule.covers(frame)[row] for row, reason in enumerate(reasons))
    assert any(reason.rule.atoms for reason in reasons)


@METHODS
def test_a_row_has_its_own_random_numbers(problem, method, settings):
    p = problem("mixed")

    def model(frame):  # no anchor is perfect, so a stated precision shows the draws
        signs = frame.map(lambda cell: len(str(cell))).sum(axis=1).to_numpy()
        return np.eye(2)[(signs % 12 == 0).astype(int)]

    settings = replace(settings, budget=600)

    def explain(seed, *rows):
        reasons = method(model, p.training.rows, settings, seed).explain(p.held_out, np.array(rows))
        return [(str(reason.rule), reason.stated) for reason in reasons]

    before = np.random.get_state()  # noqa: NPY002
    together = explain(0, 7, 8, 9)
    np.testing.assert_equal(np.random.get_state(), before)  # noqa: NPY002
    assert explain(0, 9, 7) == [together[2], together[0]]
    assert explain(1, 7, 8, 9) != together


@pytest.mark.parametrize(
    ("method", "settings"), [(Lime, LimeSettings(budget=400)), (Anchor, AnchorSettings(budget=400))]
)
def test_an_explanation_out_of_budget_is_marked_and_kept(problem, method, settings):
    p, model = problem("mixed"), Planted(PLANTED["mixed"])
    rows = covered_rows(model, p.held_out)[:1]
    (reason,) = method(model, p.training.rows, settings, 0).explain(p.held_out, rows)
    assert reason.status == OUT_OF_BUDGET
    assert set(reason.rule.atoms) & set(model.rule.atoms)
    assert sum(model.calls) <= 400 + 1  # the row itself is not an altered one


def test_an_anchor_that_misses_its_precision_is_marked():
    frame = pd.DataFrame({"x": np.arange(400)})
    rows = Rows(frame, Schema.infer(frame))
    explainer = Anchor(
        lambda copies: np.eye(2)[copies.x.astype(int) % 2], rows, AnchorSettings(), 0
    )
    (reason,) = explainer.explain(Split(rows, np.zeros(400)), np.array([7]))
    assert reason.status == BELOW_PRECISION
    assert reason.stated == pytest.approx(0.5, abs=0.15)


def test_a_copy_loses_only_the_words_taken_out():
    frame = pd.DataFrame({"title": ["Good?"], "body": ["Good food, GOOD mood."]})
    rows = Rows(frame, Schema(dict.fromkeys(frame, "text")))
    kept = np.array([[True] * 4, [True, False, True, True]])
    copies = Neighbourhood(rows.frame, rows, {}).copies(np.zeros((2, 0), int), kept, "UNK")
    assert copies.to_numpy().tolist() == [frame.iloc[0].tolist(), ["Good?", "UNK food, UNK mood."]]


@pytest.mark.parametrize(
    ("dropped", "expected"),
    [("", "a b c, d-e f"), ("ab", "c, d-e f"), ("bc", "a , d-e f"), ("e", "a b c, d- f")],
)
def test_a_dropped_word_leaves_no_run_of_spaces_and_joins_no_words(dropped, expected):
    rows = Rows(pd.DataFrame({"text": ["a b c, d-e f"]}), Schema({"text": "text"}))
    kept = np.array([[word not in dropped for word in "abcdef"]])
    copies = Neighbourhood(rows.frame, rows, {}).copies(np.zeros((1, 0), int), kept, "")
    assert copies["text"].tolist() == [expected]


def test_bad_settings_are_named():
    with pytest.raises(InputError, match="precision is 95"):
        AnchorSettings(precision=95)
    with pytest.raises(InputError, match="budget of LimeSettings is 0"):
        LimeSettings(budget=0)


@METHODS
def test_an_interrupted_explainer_resumes(problem, method, settings, tmp_path, caplog, monkeypatch):
    caplog.set_level("INFO")
    p, rows, settings = problem("mixed"), np.arange(6), replace(settings, budget=300)
    model = Planted(PLANTED["mixed"])

    def explain(box, folder=tmp_path, seed=0):
        model.calls.clear()
        return method(box, p.training.rows, settings, seed, folder).explain(p.held_out, rows)

    def dying(frame):
        if model.calls.count(1) == 5:  # in the fifth row
            raise KeyboardInterrupt
        return model(frame)

    monkeypatch.setattr("selor.backbones.networks.runtime.EVERY_SECONDS", 0)
    whole = explain(model, None)
    with pytest.raises(KeyboardInterrupt):
        explain(dying)
    for finished in (4, 6):
        resumed = explain(model)
        assert resumed == whole and [str(r.rule) for r in resumed] == [str(r.rule) for r in whole]
        assert model.calls.count(1) == 6 - finished
        assert f"resuming after {finished} of 6 rows" in caplog.text
    counts = [
        record.message.split(": ")[1] for record in caplog.records if "to go" in record.message
    ]
    assert counts[-2:] == [f"{done} of 6 rows, 0 min to go" for done in (5, 6)]
    explain(model, seed=1)
    assert model.calls.count(1) == 6


def test_anchors_memory_follows_its_budget():
    frame = pd.DataFrame({"text": [" ".join(f"w{n}" for n in range(400)), "bad"]})
    rows = Rows(frame, Schema({"text": "text"}))

    def model(copies):
        return np.eye(2)[copies["text"].str.contains("w399").to_numpy(int)]

    anchor = Anchor(model, rows, AnchorSettings(budget=1000), 0)
    tracemalloc.start()
    anchor.explain(Split(rows, np.array([1, 0])), np.array([0]))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1e8
