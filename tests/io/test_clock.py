import datetime

import pandas as pd
import pytest

from selor.columns.dates import duration_text, read_durations
from selor.errors import InputError
from selor.io.table import read_as, read_table


def table_of(tmp_path, text, **options):
    (tmp_path / "a.csv").write_text(text)
    return read_table(tmp_path / "a.csv", **options)


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("2h 50m", 10_200),
        ("2 hours, 50 min", 10_200),
        ("PT2H50M", 10_200),
        ("26:30:00", 95_400),
        ("1 day, 2:30:00", 95_400),
        ("-1 days +23:00:00", -3600),
        ("-0:30:00", -1800),
        ("-1h30m", -5400),
        ("250ms", 0.25),
        ("5", None),
        ("P1M", None),
        ("2 horses", None),
    ],
)
def test_durations_are_read_and_printed(text, seconds):
    (found,) = pd.to_timedelta(read_durations(pd.Series([text], dtype="str")))
    if seconds is None:
        assert found is pd.NaT
    else:
        assert found.total_seconds() == seconds
        assert read_durations(pd.Series([duration_text(found)], dtype="str"))[0] == found


def test_times_and_durations_are_told_apart(tmp_path):
    table = table_of(
        tmp_path,
        "leaves,takes,shift,run,length\n22:20,2h 50m,25:30,45:10,5m\n"
        "12:05 AM,45m,8:00,1:02:03,6m\n?,?,7:15,59:59,7m\n",
    )
    assert list(table.schema.kinds.values()) == ["time", *["duration"] * 2, *["category"] * 2]
    assert table.frame.leaves.tolist() == [datetime.time(22, 20), datetime.time(0, 5), pd.NA]
    assert table.frame.takes.tolist() == [pd.Timedelta("170min"), pd.Timedelta("45min"), pd.NaT]
    assert [notice.split("'")[1] for notice in table.notices] == ["shift", "run"]
    table.frame[["leaves", "takes"]].to_parquet(tmp_path / "a.parquet")
    again = read_table(tmp_path / "a.parquet").frame
    pd.testing.assert_frame_equal(again, table.frame[["leaves", "takes"]])


def test_a_declared_code_is_missing_in_every_spelling_and_in_later_files(tmp_path):
    table = table_of(tmp_path, "a;b\n1,5;x\n-200,0;none\n-200;y\n", gaps=["-200", "none"])
    for frame in (table.frame, next(read_as(tmp_path / "a.csv", table.schema)).frame):
        assert frame.isna().to_dict("list") == {"a": [False, True, True], "b": [False, True, False]}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("% remark\n\n@RELATION parts\n@attribute fits {yes,no}\n@data\nyes\n", "ARFF"),
        ("width mass fits\n1.5 20 yes\n2.5 30 no\n", "spaces"),
        ("width mass fits\n1,5 20 yes\n2,5 30 no\n", "spaces"),
        ('"home town" "fits"\n"1" "New York" "yes"\n"2" "Paris" "no"\n', "spaces"),
        ("home town   fits\nNew York    yes\nParis       no\n", "spaces"),
    ],
)
def test_other_formats_are_refused_for_what_they_are(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        table_of(tmp_path, text)


def test_a_title_with_spaces_is_no_header(tmp_path):
    table = table_of(tmp_path, "Town list\nhome town,fits\nNew York,yes\nLe Mans,no\nSan Jose,no\n")
    assert list(table.frame) == ["home town", "fits"]
