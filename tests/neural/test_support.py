import copy

import numpy as np
import pandas as pd
import pytest
import torch

import selor
from selor.columns.schema import Schema
from selor.data.rows import Rows
from selor.errors import InputError
from selor.neural.consequent import EstimatorSettings
from selor.neural.fitting import NeuralSettings
from selor.neural.generator import Generator, GeneratorSettings
from selor.neural.sampling import SamplingSettings
from selor.neural.support import SupportCheck
from selor.rules.connectives import CONNECTIVES
from selor.rules.counts import TrainingCounts
from selor.rules.pool import NULL, AtomSettings, build_pool
from selor.rules.task import Classification

WORDS = [f"word{letter}" for letter in "abcdefghijklmnop"]


def texts(count, seed):
    """From very frequent words to rare ones, with repeats."""
    rng, weights = np.random.default_rng(seed), 0.7 ** np.arange(len(WORDS))
    drawn = (rng.choice(WORDS, rng.integers(1, 9), p=weights / weights.sum()) for _ in range(count))
    return pd.DataFrame({"text": [" ".join(words) for words in drawn]})


FRAME, NEW = texts(300, 0), texts(60, 1)
Y = FRAME.text.str.contains("wordb").to_numpy(int)


def recount(words, own_text, connective):
    """The training texts that a rule covers, by reading them."""
    ordered = sorted(words, key=own_text.split().index)

    def covers(text):
        if connective != "ordered_and":
            return {"and": all, "or": any}[connective](word in text for word in words)
        rest = iter(text)
        return all(word in rest for word in ordered)

    return sum(covers(text.split()) for text in FRAME.text)


@pytest.mark.slow
@pytest.mark.parametrize("connective", CONNECTIVES)
@pytest.mark.parametrize("minimum", [1, 7, 40])
def test_the_check_agrees_with_a_recount(connective, minimum):
    rng, rows = np.random.default_rng(minimum), Rows(FRAME, Schema({"text": "text"}))
    pool = build_pool(rows, AtomSettings())
    counts = TrainingCounts.of(rows, Y, Classification([0, 1]), pool, CONNECTIVES[connective])
    matrix, taken = counts.matrix_of(Rows(NEW, rows.schema)), rng.permutation(len(NEW))[:40]
    words = [None, *(atom.value for atom in counts.pool.atoms)]
    atoms = np.tile(np.arange(len(words)), (len(taken), 1))
    asked, rules = matrix.truth(taken) & (atoms != NULL), atoms[:, :0]
    for _ in range(4):
        found = SupportCheck(counts, matrix, taken).passes(rules, atoms, asked, minimum)
        expected = np.zeros_like(asked)
        for row, atom in np.argwhere(asked):
            rule = [words[number] for number in (*rules[row], atom)]
            expected[row, atom] = recount(rule, NEW.text[taken[row]], connective) >= minimum
        assert np.array_equal(found, expected)
        picks = (found * rng.random(found.shape)).argmax(axis=1)
        asked &= (atoms != picks[:, None]) & (picks != NULL)[:, None]
        rules = np.column_stack([rules, picks])


def test_training_samples_no_rule_under_the_minimum(fitted):
    counts, rows = fitted.model.counts, np.arange(len(fitted.frame))
    batch = fitted.examples.batch(rows, torch.device("cpu"))[0]
    given = batch, counts.matrix.truth(rows), fitted.model.chooser.estimator

    def fewest(minimum):
        settings = GeneratorSettings(min_support=minimum)
        with torch.random.fork_rng([]):
            torch.manual_seed(0)
            generator = Generator(copy.deepcopy(fitted.base.backbone), len(counts.pool), settings)
            choice = generator(*given, support=SupportCheck(counts, counts.matrix, rows))
        return counts.sums(choice.rules.numpy()).sum(axis=1).min()

    assert fewest(0) < 50 <= fewest(50) < 70
    assert fewest(len(rows)) == len(rows)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "connective"),
    [*((selor.SelorClassifier, name) for name in CONNECTIVES), (selor.SelorRegressor, "and")],
)
def test_no_rule_is_under_the_minimum(kind, connective, tmp_path, monkeypatch):
    monkeypatch.setattr("selor.backbones.networks.fitting._MAX_EPOCHS", 8)
    few_steps = NeuralSettings(
        sampling=SamplingSettings(100), estimator=EstimatorSettings(min_steps=5)
    )
    monkeypatch.setattr("selor.neural.fitting.NeuralSettings", lambda: few_steps)
    model = kind(consequent="neural", connective=connective, min_support=25, require_support=True)
    model.fit(FRAME, Y).save(tmp_path)
    loaded, rare = selor.load(tmp_path), pd.DataFrame({"text": ["wordm wordl", "wordl wordc"]})
    assert loaded.require_support and list(loaded.explain(NEW)) == list(model.explain(NEW))
    for each in (loaded, loaded.without(["worda", "wordb"])):
        for rule in {explanation.rule for explanation in each.explain(pd.concat([NEW, rare]))}:
            assert rule.covers(FRAME).sum() >= 25
    assert [str(explanation.rule) for explanation in loaded.explain(rare)] == ["always", "wordc"]


def test_counted_rules_are_not_changed():
    plain, required = (selor.SelorClassifier(require_support=flag) for flag in (False, True))
    assert list(plain.fit(FRAME, Y).explain(NEW)) == list(required.fit(FRAME, Y).explain(NEW))


def test_auto_is_resolved_and_bad_values_are_named(fitted):
    assert GeneratorSettings(min_support="auto").resolved(fitted.model.counts).min_support == 3
    for value in (-1, 0.5, "all"):
        with pytest.raises(InputError, match="min_support must be"):
            GeneratorSettings(min_support=value)
    with pytest.raises(InputError, match="require_support must be True or False"):
        selor.SelorClassifier(require_support="no").fit(FRAME, Y)
