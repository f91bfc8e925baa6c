import copy
import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import selor
from tests.fixtures.customers import customers, fitted, uncitable

X = customers()[0][:120]


@pytest.mark.parametrize("kind", ["counted", "counted_regression"])
def test_the_summary_equals_a_recount(kind):
    model = uncitable(fitted(kind), "age")
    found, table = model.explain(X), model.summary(X)
    assert {"age", "plan"} <= set(table.index)
    assert table.loc["age", "uncited"] > table.loc["age", "cited"] == 0
    for name, shares in table.iterrows():
        cited = [
            e
            for e in found
            if any(name == (a.value if a.words else a.column) for a in e.rule.atoms)
        ]
        assert shares["cited"] == len(cited) / len(X)
        assert shares["uncited"] == sum(name in e.uncited for e in found) / len(X)
        for label in getattr(model, "classes_", ()):
            assert shares[f"cited_for_{label}"] == sum(e.prediction == label for e in cited) / len(
                X
            )
    ax = model.plot_summary(X, top=2, ax=Figure().subplots())
    assert [label.get_text() for label in ax.get_yticklabels()] == list(table.index[:2])
    widths = np.reshape([bar.get_width() for bar in ax.patches], (-1, 2)).sum(axis=0)
    np.testing.assert_allclose(widths, (table.cited + table.uncited)[:2])


def test_a_notebook_highlights_cited_words_and_cells_and_shows_markup_as_text():
    notes = ["<script> Great $5 and $6", "<script> plain $5 and $6"] * 30
    rows = pd.DataFrame({"note": notes, "plan": ["a", "a", "b", "b"] * 15})
    y = (rows.plan == "a") & rows.note.str.contains("Great")
    found = selor.SelorClassifier(text_columns="note").fit(rows, y).explain(rows)
    html = found[0]._repr_html_()
    marks = [re.sub("<.*?>", "", mark) for mark in re.findall("<mark.*?>(.*?)</mark>", html)]
    assert marks == ["plan a", "Great"]
    assert "<script>" not in html
    assert found._repr_html_().count("<article") == 10
    assert "and 50 more" in found._repr_html_()
    stored = copy.deepcopy(found[0])  # it carries no rows along
    assert stored == found[0]
    assert "<mark" not in stored._repr_html_()
