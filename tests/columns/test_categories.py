import pandas as pd
import pytest

from selor.columns.column import Column
from selor.columns.kinds import as_series


@pytest.mark.parametrize(
    ("categories", "typed"),
    [
        (["TRUE", "FALSE"], True),
        (["-1", "0", "2.5"], True),
        (["007", "12"], False),
        (["1.1", "1.10"], False),
        (["True", "2"], False),
        (["1", "4+"], False),
        (["12345678901234567", "1"], False),
        ([], False),
    ],
)
def test_only_categories_that_lose_nothing_are_typed(categories, typed):
    column = Column("x", "category", categories=tuple(categories))
    assert column.with_typed_categories().holds_strings != typed


def test_strangers_and_gaps_survive():
    column = Column("x", "category", categories=("1", "2")).with_typed_categories()
    cells = as_series(column.read(pd.Series(["2", None, "x", "2.0", "3"], dtype="category")))
    assert cells.dropna().to_dict() == {0: 2, 2: "x", 3: 2, 4: 3}
