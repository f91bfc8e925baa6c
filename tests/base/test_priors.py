import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone

import selor
from selor import Atom, InputError
from selor.columns.splitting import split_words
from selor.data.hiding import cut_words
from tests.fixtures.customers import customers, fitted

X, LABELS, _ = customers()


def fit(kind="counted_mlp", **params):
    return clone(fitted(kind)).set_params(**params).fit(X, LABELS)


def cited(model):
    explanations = model.explain(X)
    return [atom for explanation in explanations for atom in explanation.rule.atoms]


def names(model, contrast=False):
    explanations = list(model.explain(X, contrast=contrast))
    explanations += [e.contrast for e in explanations if e.contrast]
    atoms = {atom for explanation in explanations for atom in explanation.rule.atoms}
    return {name for atom in atoms for name in (atom.column, atom.value, str(atom))}


def test_exclude_takes_columns_words_and_atoms():
    assert {"vegas", "awful", "plan == basic"} <= names(fit(exclude="secret"))
    assert "secret" in names(fit(exclude=()))
    left = names(fit(exclude=["secret", "Vegas", Atom("plan", "==", "basic")]))
    assert "awful" in left
    assert not left & {"secret", "vegas", "plan == basic"}


def test_an_excluded_text_column_may_stay_in_text_columns():
    assert "note" not in names(fit(exclude=["note"]))


@pytest.mark.parametrize("kind", ["counted", "neural", "additive"])
@pytest.mark.parametrize("name", ["age", "awful"])
def test_without_steers_a_copy(kind, name):
    steered = fitted(kind).without(name)
    assert name not in names(steered, contrast=True)
    assert name in names(fitted(kind))
    assert not {name, "plan"} & names(steered.without(["plan"]))


def test_without_accepts_what_is_already_excluded():
    model = fitted("counted")
    assert list(model.without(["secret", "vegas"]).explain(X)) == list(model.explain(X))


def test_without_everything_leaves_always():
    for kind in ("counted", "neural"):
        explanations = fitted(kind).without(X.columns).explain(X)
        assert {(str(e.rule), e.support) for e in explanations} == {("always", len(X))}


def test_an_extra_atom_is_cited_where_it_is_the_truth():
    model = selor.SelorClassifier(extra_atoms=["age >= 77"]).fit(X[["age"]], X["age"] >= 77)
    explanation = model.explain(X[X["age"] >= 77])[0]
    assert str(explanation.rule) == "age >= 77"
    assert explanation.class_counts == {False: 0, True: (X["age"] >= 77).sum()}


def test_a_bare_extra_word_belongs_to_the_text_columns():
    y = ~X["note"].str.contains("(?i)awful")
    model = selor.SelorClassifier(text_columns="note", extra_atoms="NOT awful").fit(X[["note"]], y)
    assert str(model.explain(["great food"])[0].rule) == "note lacks awful"


@pytest.mark.parametrize("kind", ["counted_mlp", "neural", "additive"])
def test_a_penalty_makes_a_column_rarer(kind):
    before, after = (
        sum(atom.column == "age" for atom in cited(model))
        for model in (fitted(kind), fit(kind, atom_penalties={"age": 1.0}))
    )
    assert after < before / 4


@pytest.mark.slow
def test_a_length_penalty_shortens_generated_rules():
    assert len(cited(fit("neural", length_penalty=0.5))) < 0.7 * len(cited(fitted("neural")))


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"exclude": ["secrt"]}, "exclude names 'secrt'.* Did you mean 'secret'"),
        ({"exclude": ["awfull"]}, "Did you mean 'awful'"),
        ({"exclude": ["basic"]}, "'plan == basic'"),
        ({"exclude": list(X.columns)}, "every column"),
        ({"atom_penalties": {"agee": 1}}, "atom_penalties names 'agee'.* Did you mean 'age'"),
        ({"atom_penalties": {"age": -1}}, "at least 0"),
        ({"atom_penalties": {"age": np.inf}}, "put it in exclude"),
        ({"atom_penalties": ["age"]}, "maps names to numbers"),
        ({"extra_atoms": ["agee < 3"]}, "Did you mean 'age'"),
        ({"extra_atoms": ["age < 3 AND age >= 1"]}, "single conditions"),
        ({"extra_atoms": ["plan < 3"]}, "a category column"),
        ({"extra_atoms": ["joined < 3"]}, "a date column"),
        ({"extra_atoms": ["plan != basik"]}, "Did you mean 'plan != basic'"),
        ({"extra_atoms": ["secret < 3"]}, "in exclude"),
        ({"extra_atoms": ["NOT vegas"]}, "in exclude"),
        ({"extra_atoms": ["age < 3"], "exclude": ["age < 3"]}, "in exclude"),
    ],
)
def test_bad_priors(params, message):
    with pytest.raises(InputError, match=message):
        fit(**params)


def test_without_suggests_the_nearest_name():
    with pytest.raises(InputError, match="Did you mean 'awful'"):
        fitted("counted").without(["awfull"])


def test_cutting_keeps_the_rest_of_a_text():
    assert cut_words("Las VEGAS,  not Vegas’s; vegas!", {"vegas"}) == "Las , not Vegas’s; !"


@given(st.text("aAİiΣσς’' ,\n東京e\u0301J\u030c"), st.data())
def test_cutting_removes_just_those_words(text, data):
    words = split_words(text)
    hidden = data.draw(st.sets(st.sampled_from([*words, "a"])))
    assert split_words(cut_words(text, hidden)) == [word for word in words if word not in hidden]


def test_priors_accept_a_word_or_category_that_is_too_rare_for_an_atom():
    rows = pd.DataFrame({"plan": ["a", "b"] * 30 + ["c"], "note": ["fine day"] * 60 + ["odd day"]})
    priors = {"exclude": ["plan == c"], "atom_penalties": {"odd": 1}, "text_columns": ["note"]}
    model = selor.SelorClassifier(**priors).fit(rows, rows["plan"] == "a")
    assert str(model.explain(rows)[0].rule) == "plan == a"
    with pytest.raises(InputError, match="no column, word or atom"):
        model.set_params(exclude=["plan == d"]).fit(rows, rows["plan"] == "a")
