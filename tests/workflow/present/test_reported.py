import pandas as pd
import pytest

from selor.errors import InputError
from workflow.lib.present.reported import reported
from workflow.lib.present.score_tables import beside, by_method, our_means


def test_tables_that_repeat_a_cell_agree():
    table9 = reported("table9").query("method == 'selor'").set_index(["dataset", "backbone"])
    table11 = reported("table11").query("method == 'selor'")
    assert table11["macro_f1"].tolist() == table9["mean"].drop("bert", level=1).tolist()
    connectives = reported("connectives").set_index("connective")
    assert connectives.loc["and", "macro_f1"] == table9.loc[("yelp", "bert"), "mean"]


@pytest.mark.parametrize("name", ["table10", "table12", "table13"])
def test_participants_cells_give_the_published_averages(name):
    table = reported(name)
    means = table.filter(regex=r"^P\d").mean(axis=1)
    assert means.tolist() == pytest.approx(table["average"].tolist(), abs=0.1)


def test_an_unknown_name_suggests_the_nearest():
    with pytest.raises(InputError, match="'stability'"):
        reported("stabilty")


def test_the_reported_senn_for_tables_stands_beside_our_original_one():
    ours = pd.DataFrame(
        {"dataset": ["adult", "adult", "yelp"], "backbone": "dnn", "seed": 0, "data": ""}
        | {"method": ["senn", "senn_original", "senn"], "macro_f1": [0.77, 0.7, 0.9]}
    )
    frame = beside(our_means(ours, "macro_f1"), reported("table9"), "macro_f1")
    shown = by_method(frame, str).set_index(["Data", "Backbone", "Source"]).fillna("")
    senns = shown[["SENN", "Original SENN"]]
    assert list(senns.loc["adult", "dnn", "ours"]) == ["77.00", "70.00"]
    assert list(senns.loc["adult", "dnn", "reported"]) == ["", "71.69 ± 0.77"]
    assert list(senns.loc["yelp", "bert", "reported"]) == ["95.12 ± 0.20", ""]
