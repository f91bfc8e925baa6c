"""The book of a counted model, against recounts and brute force."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import load_file

import selor
from selor.counted import fitting
from selor.rules import book as rule_book
from selor.rules.book import RuleBook
from selor.rules.pool import NULL
from tests.fixtures.counts import counted  # noqa: F401
from tests.fixtures.customers import customers, fitted, training_rows
from tests.fixtures.recount import Recount, assert_book_recounts, assert_keeps_to_its_book

BOTH_TASKS = pytest.mark.parametrize("kind", ["counted", "counted_regression"])
BANS = [[], ["age"], ["awful", "plan == basic"]]


@pytest.fixture(scope="module")
def new_rows():
    X = customers(150, seed=1)[0]
    return X.mask(np.random.default_rng(0).random(X.shape) < 0.05)


@BOTH_TASKS
def test_the_book_recounts_over_all_training_rows(kind):
    assert_book_recounts(fitted(kind), *training_rows(kind))


def test_a_book_written_from_a_sample_still_counts_every_row(monkeypatch):
    monkeypatch.setattr(fitting, "_SEARCHED_ROWS", 60)
    monkeypatch.setattr(fitting, "_HELD_OUT_ROWS", 40)
    X, y, _ = customers()
    X = X[["age", "plan", "member"]]
    model = selor.SelorClassifier().fit(X, y)
    assert_book_recounts(model, X, y)
    assert_keeps_to_its_book(model, X)


@BOTH_TASKS
@pytest.mark.parametrize("bans", BANS)
def test_every_rule_and_contrast_is_in_the_book_and_true_of_its_row(kind, bans, new_rows):
    explanations = assert_keeps_to_its_book(fitted(kind).without(bans), new_rows)
    assert len({explanation.rule for explanation in explanations}) > 3
    assert "regression" in kind or any(explanation.contrast for explanation in explanations)


def test_a_ban_takes_just_its_rules_out_of_the_book():
    model = fitted("counted")
    rules = [entry.rule for entry in model.rule_book_]
    kept = [rule for rule in rules if all(atom.column != "age" for atom in rule.atoms)]
    assert [entry.rule for entry in model.without("age").rule_book_] == kept != rules


def _scores(model, rows):
    """Return the (rows, rules) scores of `objective.py`, or infinity where a rule does not hold."""
    book, chooser = model.counts, model.chooser
    settings, backbone = chooser.settings, chooser.deciding_backbone
    attributions = backbone.attribute(model.visible(model.read(rows)))
    drops = attributions.logit_drops.toarray().T
    by_source = dict(zip(backbone.sources, drops, strict=True))
    recount, zeros = Recount(rows), np.zeros(len(rows))

    truth, drop = np.zeros((2, len(book.pool), len(rows)))
    is_word = np.zeros((len(book.pool), 1), bool)
    for atom, number in book.pool.numbers.items():
        truth[number] = recount.covered(selor.Rule([atom])) * (number not in model.banned)
        names = list(atom.words) or [None]
        names += [atom.value] * (len(names) > 1 and (atom.column, atom.value) in by_source)
        drop[number] = np.mean([by_source.get((atom.column, name), zeros) for name in names], 0)
        is_word[number] = bool(atom.words)
    top, largest = (drop * truth).max(axis=0), np.abs(drop * truth).max(axis=0)
    weakness = (top - drop.clip(0)) / (top + 0.1)
    idleness = (largest - np.abs(drop)) / (largest + 0.1)
    idle = np.where(
        is_word, settings.idle_word_penalty * weakness, settings.idle_penalty * idleness
    )
    costs = np.where(truth, chooser.arrays["costs"][:, None] + idle, np.inf)

    scores, q = [], attributions.predictions
    summaries = np.empty_like(chooser.arrays["summaries"], float)
    summaries[book.positions(chooser.arrays["rules"])] = chooser.arrays["summaries"]
    for rule, sums, summary in zip(book.rules, book.rule_sums, summaries, strict=True):
        atoms = rule[rule != NULL]
        departure = settings.driver_penalty * weakness[[NULL, *atoms]].min(axis=0) + summary[3]
        if q.shape[1] == 1:
            support = sums[0]
            loss = (q[:, 0] + chooser.offset - sums[1] / support) ** 2 / 2
        else:
            support = sums.sum()
            p = (sums + 1 / len(sums)) / (support + 1)
            regret = q.max(axis=1) - q[:, p.argmax()]
            loss = (q * np.log(q / p)).sum(axis=1) + regret
            dissent = settings.dissent_penalty + settings.driver_penalty * weakness[NULL]
            departure = np.where(regret > 0, dissent, departure)
        rarity = settings.rarity_penalty / support
        scores.append(loss + rarity + departure + costs[atoms].sum(axis=0))
    return np.array(scores).T


@BOTH_TASKS
@pytest.mark.parametrize("bans", BANS[:2])
def test_a_row_gets_the_rule_of_the_book_with_the_lowest_score(kind, bans):
    X = customers(150, seed=1)[0]
    X = X[~X["note"].str.contains("(?i)vegas")]
    model = fitted(kind).without(bans).model_
    scores, explanations = _scores(model, X), model.explain(X)
    given = model.counts.positions(explanations.numbers)[explanations.chosen]
    assert scores[np.arange(len(X)), given] == pytest.approx(scores.min(axis=1), abs=1e-6)
    assert np.isfinite(scores).sum(axis=1).min() > 1


@pytest.mark.parametrize("connective", ["and", "or", "ordered_and"])
@pytest.mark.parametrize("words_at_once", [7, 2**18])
def test_the_first_rule_that_holds_is_that_of_a_plain_loop(
    counted,  # noqa: F811
    monkeypatch,
    connective,
    words_at_once,
):
    monkeypatch.setattr(rule_book, "_COVER_WORDS", words_at_once)
    (frame, _, counts), rng = counted(150, connective), np.random.default_rng(0)
    pairs = np.array([rng.choice(np.arange(1, len(counts.pool)), 2, False) for _ in range(25)])
    book, recount = RuleBook.of(counts, pairs), Recount(frame)
    order = rng.permutation(np.arange(1, len(book.rules)))[:6]
    classes, opposed = rng.integers(3, size=len(book.rules)), rng.integers(3, size=len(frame))
    covers = [recount.covered(book.pool.rule(rule, connective)) for rule in book.rules]
    expected = [
        next((n for n in order if covers[n][row] and classes[n] != opposed[row]), 0)
        for row in range(len(frame))
    ]
    assert book.first_that_holds(order, counts.matrix, classes, opposed).tolist() == expected
    assert len(set(expected)) > 2
    assert not book.first_that_holds(order[:0], counts.matrix, classes, opposed).any()


@BOTH_TASKS
@pytest.mark.parametrize("bans", BANS)
def test_saving_and_loading_changes_no_answer(kind, bans, new_rows, tmp_path, caplog):
    model, classifies = fitted(kind).without(bans), "regression" not in kind
    model.save(tmp_path / "banned")
    fitted(kind).save(tmp_path / "whole")
    assert "every training row" not in caplog.text

    def answers(of):
        explanations = of.explain(new_rows, contrast=classifies)
        return explanations.to_frame(interval=None if classifies else 0.8)

    for loaded in (selor.load(tmp_path / "banned"), selor.load(tmp_path / "whole").without(bans)):
        pd.testing.assert_frame_equal(answers(loaded), answers(model), check_exact=True)
        assert list(loaded.rule_book_) == list(model.rule_book_)


def test_saving_keeps_the_calibration(new_rows, tmp_path):
    model = fitted("counted").without([])
    model.model_ = replace(model.model_, chooser=replace(model.model_.chooser, sharpness=2.0))
    model.save(tmp_path / "model")
    stated = selor.load(tmp_path / "model").predict_proba(new_rows)
    assert (stated == model.predict_proba(new_rows)).all()
    assert (stated != fitted("counted").predict_proba(new_rows)).any()


@pytest.mark.parametrize("estimator", [selor.SelorClassifier, selor.SelorRegressor])
def test_no_saved_array_grows_with_the_rows(estimator, tmp_path):
    """Two small columns allow only so many rules and leaves. The trees vary in number alone."""
    shapes = {}
    for rows in (701, 7001):
        rng = np.random.default_rng(0)
        X = pd.DataFrame({"pet": rng.choice(["cat", "dog"], rows), "old": rng.random(rows) < 0.5})
        amount = (X["pet"] == "dog") + 2.0 * X["old"] + rng.normal(0, 0.1, rows)
        y = amount if estimator is selor.SelorRegressor else amount > 2.5
        estimator().fit(X, y).save(folder := tmp_path / str(rows))
        shapes[rows] = {
            (path.stem, name): array.shape
            for path in folder.glob("*.safetensors")
            for name, array in load_file(path).items()
        }
        assert not list(folder.glob("evidence*"))
    assert {file for file, _ in shapes[7001]} >= {"book", "search"}
    for (file, name), shape in shapes[7001].items():
        most = 7001 // 2 if file.startswith("guide") else 16  # a bit a row takes 110 words
        assert max(shape) <= most, (file, name)
