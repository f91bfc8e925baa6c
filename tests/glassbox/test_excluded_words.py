"""An excluded word or phrase decides nothing in a list or a scorecard."""

import numpy as np
import pandas as pd
import pytest

from selor import RuleListClassifier, ScorecardClassifier

pytestmark = pytest.mark.parametrize("kind", [RuleListClassifier, ScorecardClassifier])


def notes(pieces, rows=600):
    """Each text has each piece with a chance of 30%, between filler words."""
    rng = np.random.default_rng(0)
    has = rng.random((rows, len(pieces))) < 0.3
    fillers = ["table", "chair", "lamp", "door", "wall"]
    texts = [
        " ".join(
            f"{piece * bool(on)} {rng.choice(fillers)}"
            for piece, on in zip(pieces, row, strict=True)
        )
        for row in has
    ]
    return pd.DataFrame({"note": texts}), has.T


def test_an_excluded_phrase_does_not_decide_through_its_words(kind):
    X, (phrase, word) = notes(["no refund", "refund"])
    X["late"] = np.arange(len(X)) % 4 == 0
    y = phrase | word | X["late"]
    model = kind(max_rules=5, text_columns=["note"], exclude=["no refund"]).fit(X, y)
    longer = X.assign(note=X["note"] + " no refund")
    assert model.predict_proba(longer).tolist() == model.predict_proba(X).tolist()
    assert model.predict(X)[X["late"]].all()


def test_other_phrases_stay_and_counts_recount_on_whole_texts(kind):
    pieces = ["cold soup", "cold", "soup", "warm vegas bread", "warm bread", "vegas"]
    X, has = notes(pieces)
    y = has[0] | (has[4] & ~has[3])
    model = kind(max_rules=5, text_columns=["note"], exclude=["vegas"], extra_atoms=["cold soup"])
    rules = [e.rule for e in model.fit(X, y).rules_]
    assert "cold soup" in {atom.value for rule in rules for atom in rule.atoms}
    cut = X.assign(note=X["note"].str.replace("vegas", ""))
    assert model.predict_proba(cut).tolist() == model.predict_proba(X).tolist()
    left = np.ones(len(X), bool)
    for explanation in model.rules_:
        holds = left.copy()
        for atom in explanation.rule.atoms:
            holds &= X["note"].str.contains(rf"\b{atom.value}\b").to_numpy()
        assert (explanation.support, explanation.class_counts[True]) == (
            holds.sum(),
            y[holds].sum(),
        )
        if kind is RuleListClassifier:
            left &= ~holds
