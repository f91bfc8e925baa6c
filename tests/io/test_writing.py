import csv
import io

import numpy as np
import pandas as pd
import pytest
from openpyxl import load_workbook

from selor.errors import InputError
from selor.io import writing
from selor.io.writing import csv_text, write_csv, write_workbook

FORMULAS = ["=1+1", "+SUM(A1)", "-2+3", "@cmd", "\t=1", "  =1", "-1+cmd|' /C calc'!A0", "＝1"]
PLAIN = ["-1.5", "+3", "-1e-5", "-", "+", "a=b", "<=50K", "it's", 'a,"b"\nc', "a\r=1", "007"]


def rows_of(text):
    return list(csv.reader(io.StringIO(text, newline="")))


@pytest.mark.parametrize("dtype", ["str", "object", "category"])
def test_only_formulas_are_quoted_in_csv(dtype):
    frame = pd.DataFrame({"=head": pd.Series(FORMULAS + PLAIN, dtype=dtype)})
    cells = [row[0] for row in rows_of(csv_text(frame))]
    assert cells == ["'=head", *(f"'{cell}" for cell in FORMULAS), *PLAIN]
    assert frame["=head"].tolist() == FORMULAS + PLAIN


def test_csv_keeps_numbers_gaps_and_repeated_headers(tmp_path):
    frame = pd.DataFrame([[-1.5, 1, None], [1 / 3, "=x", "é"]], columns=["a", "b", "b"])
    write_csv(frame, tmp_path / "new" / "out.csv")
    text = (tmp_path / "new" / "out.csv").read_text(encoding="utf-8")
    assert text == "a,b,b\n-1.5,1,\n0.3333333333333333,'=x,é\n"


def written_cells(values, tmp_path):
    write_workbook(pd.DataFrame({"=head": pd.Series(values, dtype=object)}), tmp_path / "o.xlsx")
    return [row[0] for row in load_workbook(tmp_path / "o.xlsx").active.iter_rows()]


def test_workbook_text_stays_text(tmp_path):
    values = ["=1+1", "#N/A", "007", "-2+3"]
    cells = written_cells(values, tmp_path)
    assert [cell.value for cell in cells] == ["=head", *values]
    assert {cell.data_type for cell in cells} == {"s"}


def test_workbook_keeps_what_a_spreadsheet_would_lose_as_text(tmp_path):
    day, zoned = pd.Timestamp("2020-01-02"), pd.Timestamp("2020-01-02", tz="UTC")
    values = [-1.5, np.int64(3), np.True_, pd.NA, np.nan, np.inf, 10**17 + 1, day, zoned, [1, 2]]
    expected = [-1.5, 3, True, None, None, "inf", "100000000000000001", day, str(zoned), "[1, 2]"]
    assert [cell.value for cell in written_cells(values, tmp_path)[1:]] == expected


def test_workbook_says_when_it_changes_text(tmp_path, caplog):
    _, control, long = written_cells(["a\x00b\x1b", "😀" * 20_000], tmp_path)
    assert control.value == "a\ufffdb\ufffd"
    assert long.value == "😀" * 16_383 + "…"
    assert "2 cell(s)" in caplog.text


def test_too_many_rows_leave_the_old_file(tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "MAX_ROWS", 3)
    (tmp_path / "o.xlsx").write_text("old")
    with pytest.raises(InputError, match=r"\.csv"):
        write_workbook(pd.DataFrame({"a": [1, 2, 3]}), tmp_path / "o.xlsx")
    assert (tmp_path / "o.xlsx").read_text() == "old"


def test_a_frame_in_parts_has_one_header(tmp_path):
    parts = [pd.DataFrame({"a": [1, 2]}), pd.DataFrame({"a": ["=3"]})]
    assert "".join(writing.csv_parts(parts)) == "a\n1\n2\n'=3\n"
    write_workbook(iter(parts), tmp_path / "o.xlsx")
    assert list(load_workbook(tmp_path / "o.xlsx").active.values) == [("a",), (1,), (2,), ("=3",)]
