import pandas as pd
import pytest

from selor.io.reading.typed_categories import are_typed, with_typed_values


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
    assert are_typed(categories) == typed


def test_strangers_and_gaps_survive():
    frame = pd.DataFrame({"a": ["2", None, "x", "2.0"], "b": "2"}, dtype="category")
    typed = with_typed_values(frame, ["a"])
    assert typed.a.dropna().to_dict() == {0: 2, 2: "x", 3: 2}
    assert (typed.b[0], frame.a[0]) == ("2", "2")
