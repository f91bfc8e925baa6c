import pytest

from selor.errors import InputError
from workflow.lib.present.reported import reported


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
