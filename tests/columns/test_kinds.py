import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from selor.columns.column import convert
from selor.columns.kinds import on_number_line
from selor.columns.schema import Schema
from selor.data.frames import as_frame
from selor.data.rows import Rows
from selor.errors import InputError


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (pd.array([1, None, 3], "Int64"), "number"),
        ([Decimal("1.5"), None, Decimal(2)], "number"),
        ([True, None, False], "category"),
        (["New York", "Paris", None], "category"),
        ([1, "a", None], "category"),
        ([None] * 3, "category"),
        ([datetime.date(2020, 1, 1), None, datetime.date(2021, 1, 1)], "date"),
        (["a very good film", "not worth the time", None], "text"),
        (["这部电影非常好看", "完全不值得花时间", None], "text"),
    ],
)
def test_kinds_are_inferred_and_missing_cells_stay_missing(cells, kind):
    frame = pd.DataFrame({"x": cells})
    schema = Schema.infer(frame)
    assert schema.kinds == {"x": kind}
    conformed = Rows(frame, schema).frame
    assert conformed["x"].isna().tolist() == frame["x"].isna().tolist()
    pd.testing.assert_frame_equal(Rows(conformed, schema).frame, conformed)


def test_columns_are_found_by_name_whatever_the_index():
    frame = pd.DataFrame({"extra": 0, "b": ["y", "x"], "a": ["1", "2"]}, index=[7, 7])
    conformed = Rows(frame, Schema({"a": "number", "b": "category"})).frame
    assert conformed.to_dict("list") == {"a": [1.0, 2.0], "b": ["y", "x"]}


def test_arrays_lists_and_polars_become_frames():
    assert list(as_frame(np.zeros((1, 2)))) == ["x0", "x1"]
    assert list(as_frame(["one text", None])) == ["text"]
    assert list(Rows(["one text"], Schema({"review": "text"})).frame) == ["review"]
    polars = pytest.importorskip("polars").DataFrame({"n": [1, None], "b": [True, None]})
    assert Schema.infer(as_frame(polars)).kinds == {"n": "number", "b": "category"}


def test_dates_become_seconds_in_utc():
    cells = convert(pd.Series(["1970-01-01T02:00+01:00", None, "9999-12-31"]), "date")
    np.testing.assert_array_equal(on_number_line(cells), [3600, np.nan, 2_932_896 * 86_400])


@pytest.mark.parametrize("dtype", ["float32", "Float32", "float32[pyarrow]"])
def test_single_precision_is_read_as_printed(dtype):
    cells = pd.Series([0.7, None, np.inf], dtype=dtype)
    np.testing.assert_array_equal(convert(cells, "number"), [0.7, np.nan, np.inf])


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: as_frame("one text"), "list of one"),
        (lambda: as_frame(np.arange(3)), "Reshape"),
        (lambda: as_frame(sparse.eye(2)), "Sparse"),
        (lambda: as_frame(pd.DataFrame([[1, 2]], columns=[1, "1"])), "occurs twice"),
        (lambda: convert(pd.Series(["1", "x"], name="age"), "number"), "'age' must hold a number"),
        (lambda: convert(pd.Series([2020], name="day"), "date"), "'day' must hold a date"),
        (lambda: Schema.infer(pd.DataFrame({"review": [""]}), "reviews"), "Did you mean 'review'"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake()
