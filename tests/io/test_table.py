import datetime
import json

import numpy as np
import pandas as pd
import pytest

from selor.columns.column import Column
from selor.columns.schema import Schema
from selor.errors import InputError
from selor.io.table import read_as, read_table

NAN = np.nan


@pytest.fixture
def column(save):
    """Read cells as the column x of a file, and return it with the notices."""

    def read(cells, delimiter=",", kind=None):
        rows = "".join(f'"{cell}"{delimiter}k\n' for cell in cells)
        table = read_table(save(f"x{delimiter}other\n{rows}"), {"X": kind} if kind else None)
        return table.frame["x"], " ".join(table.notices)

    return read


def again(path, schema, **options):
    tables = list(read_as(path, schema, **options))
    notices = " ".join(notice for table in tables for notice in table.notices)
    return pd.concat(table.frame for table in tables), notices


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234.5", "1,234", "12"], [1234.5, 1234, 12]),
        (["1.234,5", "1.234", "0,25"], [1234.5, 1234, 0.25]),
        (["1\xa0234,5", "1'000"], [1234.5, 1000]),
        (["12,34,567", "1"], [1234567, 1]),
        (["−3", "(4.5)", "6-", "+7"], [-3, -4.5, -6, 7]),
        (["1e12", "0.0001", ".5", "0.30000000000000004"], [1e12, 0.0001, 0.5, 0.1 + 0.2]),
        (["$1,200.50", "-$3"], [1200.5, -3]),
        (["１２", "٣"], [12, 3]),
        (["39.1 mm", "NA", "40 mm"], [39.1, NAN, 40]),
        (["1", "?", "NA", "n/a", "", " ", "None", "-", "2.5"], [1, *[NAN] * 7, 2.5]),
    ],
)
def test_numbers(column, cells, expected):
    read, notices = column(cells, ";")
    np.testing.assert_array_equal(read, expected)
    assert not notices


def test_whole_numbers_are_integers_however_written(column):
    assert column(["1", "2.0", "3e0"])[0].dtype == np.int64


@pytest.mark.parametrize(
    ("cells", "delimiter", "first", "notice"),
    [
        (["1,234", "5"], ",", 1234, "'1,234' on line 2 is ambiguous"),
        (["1,234", "5"], ";", 1.234, "decimal comma"),
        (["1.234", "5"], ";", 1.234, "decimal point"),
        ([*(f"1.{n}" for n in range(200, 230)), "880"], ";", 1200, "decimal comma"),
        (["1.234", "2.345", "1,5"], ",", 1234, "ambiguous"),
        (["1.5", "2,5"], ";", 1.5, "mixes decimal points and commas"),
        (["5%", "10 %"], ",", 0.05, "fractions"),
        (["$5", "€6"], ",", 5, "mixes currencies"),
        ([*range(30), "about 3", "inf"], ",", 0, "2 cells, such as 'about 3' on line 32"),
        ([*range(12), "a", "b", "c"], ",", "0", "mixes numbers with other values"),
    ],
)
def test_doubtful_numbers_are_said(column, cells, delimiter, first, notice):
    read, notices = column(cells, delimiter)
    assert read[0] == first
    assert notice in notices


def test_other_columns_settle_the_decimal_mark(save):
    assert read_table(save("a;b\n1.234;0,5\n")).frame["a"][0] == 1234
    assert read_table(save("a;b\n1.234;0.5\n")).frame["a"][0] == 1.234


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["00501", "10001"], ["00501", "10001"]),
        (["858462320779026433", "858462320779026434"], None),
        (["None", "Some", "NA", "?", "N/A"], ["None", "Some", NAN, NAN, NAN]),
        (["NA", "DE", "ZA", "N/A"], ["NA", "DE", "ZA", NAN]),
        (["Na", "K"], None),
        (["1", "2", "3"] * 9 + ["4+", "4+"], None),
        (["1.2.10", "1.3.11"], None),
        (["1234-05", "2024-1"], None),
        (["now", "today", "3 May"], None),
        (["5 kg", "5 lb"], None),
    ],
)
def test_categories(column, cells, expected):
    read, _ = column(cells)
    assert read.dtype == "category"
    pd.testing.assert_series_equal(read.astype("str"), pd.Series(expected or cells, name="x"))


def test_spellings_of_a_category_merge_into_the_most_frequent(column):
    read, notices = column(["yes", "Yes", "Yes", "ＹＥＳ", "No", "No", "No."])
    assert read.tolist() == ["Yes"] * 4 + ["No"] * 3
    assert "'yes' as 'Yes'" in notices


def test_text_keeps_its_case(column):
    texts = [f"This Is the review number {n} of many" for n in range(5)]
    read, _ = column([*texts, ""])
    assert read.dtype == "str"
    assert read.dropna().tolist() == texts


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-01-31", "2024-02-01"],
        ["2024/1/31", "2024年2月1日"],
        ["31/01/2024", "01/02/2024"],
        ["1/31/24", "2/1/24"],
        ["31.01.2024", "1.2.2024"],
        ["31 Jan 2024", "01-FEB-24"],
        ["January 31st, 2024", "Thu, Feb 1, 2024"],
        ["2024-01-31T00:00:00Z", "2024-01-31 19:00:00-05:00"],
        ["1/31/2024 12:00 AM", "Thu Feb 01 05:30:00 +0530 2024"],
        ["2024-01-31 02:00:00+02", "2024-01-31 24:00"],
        ["31.01.24 0:00 am", "1. Feb. 2024, 13:00 pm +13:00"],
    ],
)
def test_dates(column, cells):
    read, _ = column([*cells, "N/A"])
    assert read.tolist() == [pd.Timestamp(2024, 1, 31), pd.Timestamp(2024, 2, 1), pd.NaT]


@pytest.mark.parametrize("cell", ["45322", "20240131", "1706659200", "1706659200000"])
def test_numbers_are_dates_only_where_said_to_be(column, save, cell):
    day = pd.Timestamp(2024, 1, 31)
    assert column([cell])[0][0] == int(cell)
    assert column([cell], kind="date")[0][0] == day
    assert read_table(save(f"StartDate,n\n{cell},1\n")).frame["StartDate"][0] == day


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%dT%H:%M:%S+00:00",
        "%d/%m/%y %H:%M:%S",
        "%m-%d-%Y %I:%M:%S %p",
        "%d.%m.%Y, %H:%M:%S",
        "%A, %B %d, %Y at %I:%M:%S%p",
        "%d%b%y %H:%M:%S.%f",
    ],
)
def test_random_times_are_read_as_they_were_written(column, form):
    seconds = np.random.default_rng(0).integers(0, 55 * 365 * 86_400, 1500).tolist()
    times = [datetime.datetime(1969, 1, 1) + datetime.timedelta(seconds=n) for n in seconds]
    assert column([time.strftime(form) for time in times])[0].tolist() == times


def test_an_impossible_date_is_missing_and_said(column):
    read, notices = column([f"2023-02-{day} 1:30 pm" for day in range(10, 30)])
    assert read[0] == pd.Timestamp(2023, 2, 10, 13, 30)
    assert read.isna().tolist() == [False] * 19 + [True]
    assert "'2023-02-29 1:30 pm' on line 21" in notices


@pytest.mark.parametrize("others", [[], ["13/01/2024", "01/13/2024"]])
def test_an_ambiguous_order_is_never_guessed(column, others):
    cells = ["01/02/2024", *others]
    read, notices = column(cells)
    assert read[0] == "01/02/2024"
    assert "order of 'x' is ambiguous, as in '01/02/2024' on line 2" in notices
    with pytest.raises(InputError, match="date-dmy or date-mdy"):
        column(cells, kind="date")
    assert column(cells, kind="date-dmy")[0][0] == pd.Timestamp(2024, 2, 1)
    assert column(cells, kind="date-mdy")[0][0] == pd.Timestamp(2024, 1, 2)


def test_kinds_override(column, save):
    assert column(["1", "2"], kind="category")[0].tolist() == ["1", "2"]
    assert column(["007"], kind="number")[0].tolist() == [7]
    assert column(["a"], kind="text")[0].dtype == "str"
    with pytest.raises(InputError, match="should hold numbers"):
        column(["a"], kind="number")
    with pytest.raises(InputError, match="Did you mean 'number'"):
        column(["1"], kind="numbr")
    with pytest.raises(InputError, match="Did you mean 'age'"):
        read_table(save("age,b\n1,2\n"), {"agee": "number"})


FIT = (
    "Unit Price,day,zip,land,plan\n"
    "1.5,31/01/2024,00501,NA,Basic\n"
    "2.25,01/02/2024,10001,DE,None\n"
    "?,02/02/2024,00501,ZA,Basic\n"
)
ROW = [1.234, pd.Timestamp(2024, 4, 3), "00501", "NA", "Basic"]


@pytest.fixture
def schema(save):
    return Schema.from_dict(json.loads(json.dumps(read_table(save(FIT)).schema.to_dict())))


def test_a_schema_survives_json_and_describes_itself(save, schema):
    assert schema == read_table(save(FIT)).schema
    chosen = schema.select(["DAY", "unit price", "zip"])
    assert {column.name: column.describe() for column in chosen.by_name.values()} == {
        "day": "date, day first",
        "Unit Price": "number, missing as '?'",
        "zip": "category, 2 values",
    }


@pytest.mark.parametrize(
    "content",
    [
        "Unit Price,day,zip,land,plan\n1.234,03/04/2024,00501,NA,Basic\n",
        "PLAN,extra,land,zip,Day,unit_price\nbasic,7,NA,501,03/04/2024,1.234\n",
        "New rows\nUnit Price;day;zip;land;plan\n1,234;03.04.2024;501;NA;BASIC\n",
        '{"Unit Price": 1.234, "day": "2024-04-03", "zip": 501, "land": "NA", "plan": "Basic"}',
    ],
)
def test_one_later_row_is_read_as_at_fit(save, schema, content):
    frame, _ = again(save(content), schema)
    assert list(frame) == list(schema.kinds)
    assert frame.to_numpy().tolist() == [ROW]


def test_a_later_workbook_is_read_as_at_fit(tmp_path, schema):
    row = [1.234, pd.Timestamp(2024, 4, 3), 501, "NA", "Basic"]
    pd.DataFrame([row], columns=list(schema.kinds)).to_excel(tmp_path / "new.xlsx", index=False)
    assert again(tmp_path / "new.xlsx", schema)[0].to_numpy().tolist() == [ROW]


def test_the_decimal_mark_of_fit_holds_for_its_dialect_only(save):
    schema = read_table(save("a;b\n1.000,5;x\n")).schema
    assert again(save("a;b\n1.234;x\n"), schema)[0]["a"][0] == 1234
    assert again(save("a,b\n1.234,x\n"), schema)[0]["a"][0] == 1.234


def test_chunks_keep_the_order_and_share_the_evidence(save, schema):
    days = ["01/02/2024"] * 6 + ["01/31/2024"]
    path = save("day,unit price\n" + "".join(f"{day},{n}\n" for n, day in enumerate(days)))
    chosen = schema.select(["day", "Unit Price"])
    assert [len(t.frame) for t in read_as(path, chosen, rows_per_chunk=3)] == [3, 3, 1]
    frame, notices = again(path, chosen, rows_per_chunk=3)
    assert frame["Unit Price"].tolist() == list(frame.index) == list(range(7))
    assert frame["day"][0] == pd.Timestamp(2024, 1, 2)
    assert notices.count("another day and month order") == 1


def test_new_categories_and_stray_cells_are_kept_and_said(save, schema):
    path = save("plan,unit price\nGold,soon\nNA,3\n")
    frame, notices = again(path, schema.select(["plan", "unit price"]))
    assert frame["plan"][0] == "Gold"
    assert frame.isna().to_numpy().tolist() == [[False, True], [True, False]]
    assert "'Gold' on line 2" in notices
    assert "'soon' on line 2" in notices


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (
            "day,prize\n2024-01-01,1\n",
            "no column 'price', which the model reads. Did you mean 'prize'",
        ),
        ("day,price\n01/02/2024,1\n", "order of 'day' is ambiguous"),
        ("day,price\n2024-01-01,cheap\n", "should hold numbers"),
        ("day,price\n" + "2024-01-01,1\n" * 200 + "1\n", "Line 202"),
    ],
    ids=["column", "order", "kind", "ragged"],
)
def test_a_later_file_is_refused_before_its_first_chunk(save, content, cause):
    schema = Schema({"day": "date", "price": "number"})
    with pytest.raises(InputError, match=cause):
        next(read_as(save(content), schema, rows_per_chunk=1))


def test_typed_categories_are_found_in_their_spellings(save):
    known = {"n": (1.0, 2.0), "ok": (True, False), "s": ("a", "A")}
    schema = Schema.of(Column(name, "category", categories=own) for name, own in known.items())
    frame, notices = again(save("n,ok,s\n1,TRUE,A\n2,false,a\n"), schema)
    assert frame.to_numpy().tolist() == [[1.0, True, "A"], [2.0, False, "a"]]
    assert not notices


def test_a_lone_text_column_needs_no_quotes(save):
    frame, _ = again(save("Text\nwell, no\nyes, so\n"), Schema({"text": "text"}))
    assert frame["text"].tolist() == ["well, no", "yes, so"]


def test_json_rows_may_leave_keys_out(save):
    frame, _ = again(save('{"b": 1}\n{}\n{"a": 2}\n'), Schema({"a": "number"}))
    np.testing.assert_array_equal(frame["a"], [NAN, NAN, 2])


def test_a_described_column_is_read_only_where_it_is(save):
    schema = Schema({"price": "number"}).with_columns([Column("sold", "category")])
    (table,) = read_as(save("price,other\n1,a\n2,b\n"), schema)
    assert (list(table.frame), table.rows_in_file) == (["price"], 2)
    (table,) = read_as(save("SOLD,price\nyes,1\n"), schema)
    assert table.frame.to_dict("list") == {"price": [1], "sold": ["yes"]}
