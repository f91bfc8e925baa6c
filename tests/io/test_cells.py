import bz2
import datetime
import gzip
import json
import os
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from selor.errors import InputError
from selor.io import batches, limits
from selor.io.table import read_cells, read_table

HEADER = ["city", "size", "note"]
ROWS = [
    ["Zürich", "12", "a, b"],
    ["Orléans", "7", "“fine”"],
    ["Oslo", "30", ""],
    ["Rome", "4", "c"],
]
BODY = 'Zürich,12,"a, b"\nOrléans,7,“fine”\nOslo,30,\nRome,4,c\n'
CLEAN = "city,size,note\n" + BODY


def joined(delimiter, end="\n"):
    return "".join(delimiter.join(row) + end for row in [HEADER, *ROWS])


def workbook(path, *sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
SAVED = {
    "clean": CLEAN,
    "semicolons": joined(";"),
    "tabs": joined("\t"),
    "bars and spaces": joined(" | "),
    "spaces around quotes": CLEAN.replace(',"a, b"', ', "a, b" '),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": joined("\t").encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-be"),
    "windows-1252": CLEAN.encode("cp1252"),
    "separate accents": CLEAN.replace("ü", "u\u0308"),
    "no-break space": CLEAN.replace("a, b", "a,\xa0b"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "title": "Cities, by size\n\n" + CLEAN,
    "padded title": "Cities,,\n,,\n" + CLEAN,
    "comments": "# made today\n# by us\n" + CLEAN,
    "sep line": "sep=;\n" + joined(";"),
    "code fence": f"```csv\n{CLEAN}```\n",
    "empty rows": CLEAN.replace("Oslo", "\n  \n,,\nOslo") + ",,\n\n",
    "trailing separator": joined(";", ";\n"),
    "trailing separator in rows only": "city,size,note\n" + BODY.replace("\n", ",\n"),
    "units row": "city,size,note\n,km²,\n" + BODY,
    "totals row": CLEAN + "Total,53,\n",
    "repeated header": CLEAN.replace("Oslo", "city,size,note\nOslo"),
    "json lines": "// cities\n" + "\n\n".join(map(json.dumps, RECORDS)),
    "json array": json.dumps(RECORDS, indent=1),
    "parquet": pd.DataFrame(RECORDS, index=[5, 3, 9, 1]).astype({"size": int}).to_parquet(),
}


@pytest.mark.parametrize("how", SAVED)
def test_every_way_of_saving_gives_the_same_cells(save, how):
    cells = read_cells(save(SAVED[how], ".dat"))
    assert list(cells) == HEADER
    assert cells.to_numpy().tolist() == ROWS


@pytest.mark.parametrize(
    ("how", "notice"),
    [
        ("title", "starts on line 3"),
        ("units row", "line 2, which looks like a row of units"),
        ("totals row", "line 6, which looks like a row of totals"),
        ("empty rows", "3 empty rows"),
        ("windows-1252", "Read the file as Windows-125"),
    ],
)
def test_what_is_skipped_or_guessed_is_said(save, how, notice):
    (said,) = read_table(save(SAVED[how])).notices
    assert notice in said


@pytest.mark.parametrize("cells_a_batch", [3, 6, 12])
def test_batches_join_without_a_seam(save, monkeypatch, cells_a_batch):
    monkeypatch.setattr(batches, "BATCH_CELLS", cells_a_batch)
    body = "".join(f"r{i},{i}\n" for i in range(1000))
    cells = read_cells(save(f"name,n\n{body}Total,1\n"))
    assert cells["n"].tolist() == list(map(str, range(1000)))


def test_the_index_is_the_line_a_row_starts_on(save):
    cells = read_cells(save('Title\r\na,b\r\n1,"x\r\n\r\ny"\r\n\r\n2,z\r\n'))
    assert cells["b"].to_dict() == {3: "x\n\ny", 7: "z"}


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Очень хороший фильм, всем советую посмотреть его", "cp1251"),
        ("この映画はとても面白かったです。また見たいと思います", "cp932"),
        ("这部电影非常好看，我还想再看一遍，推荐给大家", "gb18030"),
        ("Bardzo miła obsługa, chociaż było głośno i zabrakło krzeseł", "cp1250"),
        ("Dvořák", "cp1250"),
        ("Šťastný žák z Plzně", "iso8859-2"),
        ("Hélène a déjà goûté la crème brûlée", "cp1252"),
        ("Hélène a déjà goûté la crème brûlée", "mac-roman"),
    ],
)
def test_other_code_pages(save, text, encoding):
    path = save(("text\tn\n" + f"{text}\t1\n" * 5).encode(encoding))
    assert set(read_cells(path)["text"]) == {text}


def test_an_accent_far_down_decides_the_encoding(save):
    path = save(("a,b\n" + ("x" * 1000 + ",1\n") * 1100 + "café,2\n").encode("cp1252"))
    assert read_cells(path)["a"].iloc[-1] == "café"


@pytest.mark.parametrize(
    ("cell", "encoding"),
    [
        ("x", "utf-8"),
        ("+AGEAYgBj-", "utf-8"),  # also valid as UTF-7
        ("José", "utf-8"),
        ("José", "utf-32"),
        ("José", "utf-16-le"),
        ("José", "cp1252"),
        ("<meta charset=windows-1251> é", "utf-8"),
    ],
)
def test_a_table_that_starts_like_a_bitmap_is_text(save, cell, encoding):
    cells = read_cells(save(f"BMI,name\n22,{cell}\n".encode(encoding)))
    assert cells.to_dict("list") == {"BMI": ["22"], "name": [cell]}


@pytest.mark.parametrize("before", [2**20 - 1, 2**20 - 2, 0])
def test_utf8_cut_by_a_block_or_by_the_sample_is_utf8(save, before):
    padding = (b"a,b\n" + (b"x" * 997 + b",1\n") * (before // 1000)).ljust(before, b"y")
    table = read_table(save(padding + ("語" * 1000 + ",1\n").encode() * 400))
    assert table.frame["a"].iloc[-1] == "語" * 1000
    assert not table.notices


@pytest.mark.parametrize("text", ['"a",b\nДа,1\n', '[{"a": "Да"}]', '{"a": "Да"}'])
@pytest.mark.parametrize(("saved", "named"), [("koi8-r", "KOI8-R"), ("utf-8-sig", "utf8")])
def test_a_named_encoding_is_used_without_a_notice(save, text, saved, named):
    table = read_table(save(text.encode(saved)), encoding=named)
    assert (table.frame["a"].tolist(), table.notices) == (["Да"], [])


@pytest.mark.parametrize("name", ["cp125O", "", "base64", "idna"])
def test_a_wrong_encoding_name_is_refused(save, name):
    with pytest.raises(InputError, match=f"'{name}' is not a text encoding"):
        read_table(save(CLEAN), encoding=name)


@pytest.mark.parametrize(("encoding", "rows"), [("utf-8", 2), ("utf-8", 5000), (None, 50_000)])
def test_bytes_that_do_not_fit_the_encoding_are_refused_with_their_line(save, encoding, rows):
    path = save(("a,b\n" + "é,ü\n" * rows).encode() + b"\xe9,x\n")
    with pytest.raises(InputError, match=f"Line {rows + 2} is not valid utf-8.*--encoding"):
        read_table(path, encoding=encoding)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('a\tb\n"so\t1\nwas" he\t2\n', ['"so', 'was" he']),
        ('a,b\n"say \\"hi\\", ok",1\n', ['say "hi", ok']),
        ("a,b\n5'11\" tall,1\n", ["5'11\" tall"]),
        ("a\nwell, no\nyes\nhm, so, so\n", ["well, no", "yes", "hm, so, so"]),
        ("a\n1,5\n2,5\n3,5\n", ["1,5", "2,5", "3,5"]),
        ('a\n1\n""\n2\n', ["1", "", "2"]),
        ("a;b, in kg\n1,5;2,5\n", ["1,5"]),
        ("a,spam\nhi,ham\nbuy,spam\n", ["hi", "buy"]),
        ("a,2023,2024\nx,1,2\n", ["x"]),
        ("a,b\nx,1\ny,2\nTotal,3\nTotal,4\n", ["x", "y", "Total", "Total"]),
        ("Source:,us\nDay:,Monday\n\na,b\nx,1\n", ["x"]),
        ("a,b\nx,one\n\ny,two\nz,three\n", ["x", "y", "z"]),
        ("a,b\n=1+1,1\n<script>,2\n", ["=1+1", "<script>"]),
    ],
)
def test_awkward_but_ordinary_files(save, content, expected):
    assert read_cells(save(content))["a"].tolist() == expected


def test_a_pipe_is_read():
    reading, writing = os.pipe()
    os.write(writing, CLEAN.encode())
    os.close(writing)
    assert read_cells(f"/dev/fd/{reading}").to_numpy().tolist() == ROWS
    os.close(reading)


def test_a_workbook_is_read_past_its_cover_and_title(tmp_path):
    rows = [["Report"], [], ["day", "sum", "ok"], [datetime.date(2024, 2, 1), "=1+1", True], [7]]
    cells = read_cells(workbook(tmp_path / "book.bin", [["Read me"], ["Hello"]], rows))
    assert cells.to_numpy().tolist() == [["2024-02-01", "=1+1", "True"], ["7", "", ""]]
    assert list(cells.index) == [4, 5]


def test_a_workbook_keeps_the_zeros_it_shows(tmp_path):
    book = openpyxl.load_workbook(path := workbook(tmp_path / "b.xlsx", [["zip", "n"], [501, 1]]))
    book.active["A2"].number_format = "00000"
    book.save(path)
    assert read_cells(path)["zip"].tolist() == ["00501"]


@pytest.mark.parametrize("how", ["xlsx", "parquet", "jsonl"])
def test_a_stored_number_never_has_a_thousands_mark(tmp_path, how):
    frame = pd.DataFrame({"stored": [1.234, 5.678], "typed": ["1,5", "2.000,5"]})
    path = tmp_path / f"table.{how}"
    if how == "jsonl":
        frame.to_json(path, orient="records", lines=True)
    elif how == "xlsx":
        frame.to_excel(path, index=False)
    else:
        frame.to_parquet(path)
    assert read_table(path).frame.to_dict("list") == {
        "stored": [1.234, 5.678],
        "typed": [1.5, 2000.5],
    }
    assert read_cells(path)["stored"].tolist() == ["1.234", "5.678"]


def test_parquet_types_survive(save):
    frame = pd.DataFrame(
        {
            "single": np.float32([0.1, np.nan]),
            "when": pd.to_datetime(["2024-01-02 03:04:05+02:00", None]),
            "group": pd.Categorical(["a", None]),
            "flag": [True, False],
            "tags": [["x"], []],
            "nothing": [None, None],
        }
    )
    read = read_table(save(frame.to_parquet())).frame
    assert read.iloc[0, :5].tolist() == [
        0.1,
        pd.Timestamp("2024-01-02 01:04:05"),
        "a",
        "True",
        '["x"]',
    ]
    assert read.iloc[1].isna().tolist() == [True, True, True, False, False, True]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        (" \n,,\n", "empty"),
        ("a,b\n", "no rows"),
        (np.random.default_rng(0).bytes(3000), "binary"),
        (bytes(500), "binary"),
        (b"\xd0\xcf\x11\xe0" + bytes(50), r"\.xls"),
        ("<!DOCTYPE html><p>Sign in</p>", "web page"),
        ("a,b,a\n1,2,3\n", "duplicate column names: 'a'"),
        ('{"a": 1, "a": 2}\n', "duplicate column names: 'a'"),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", "Line 3 has 2 cells, but the header has 3"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "Line 3 has 3 cells"),
        ("text,label\ngood,a\nwell, no,b\nbad,b\nfine,a\n", "Line 3 has 3 cells"),
        ("a,b,c\n1,x,\n2,x,y,\n3,z,\n", "Line 3 has 4 cells"),
        ("a,b\n1,x,5,u\n2,y,6,v\n", "Line 2 has 4 cells"),
        ('a,b\n1,"open\n2,x\n3,"y"\n', "Line 2 opens a quote"),
        ("5.1,3.5,setosa\n4.9,3.0,setosa\n", "Add a header row"),
        ('{"a": 1}\n{"a": \n', "Line 2 is not valid JSON"),
        ('{"a": 1}\n[1]\n', "Line 2 is not a JSON object"),
        ("%PDF-1.4\n1 0 obj\n", "PDF"),
        (b"\x89PNG\r\n\x1a\n", "binary"),
        (SAVED["gzip"][:-12], "cannot be read"),
        (SAVED["parquet"][:-12], "cannot be read"),
        (b"PK\x03\x04 cut short", "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "bytes",
)
def test_refusals_name_the_file_and_the_cause(save, content, cause):
    with pytest.raises(InputError, match=rf"table0\.csv: .*{cause}"):
        read_cells(save(content))


def test_a_wrong_path_suggests_the_nearest(save):
    path = save(CLEAN)
    with pytest.raises(InputError, match=r"No such file. Did you mean 'table0.csv'"):
        read_cells(path.with_name("tabel0.csv"))
    with pytest.raises(InputError, match="folder"):
        read_cells(path.parent)


@pytest.mark.parametrize("how", ["clean", "json lines", "parquet"])
@pytest.mark.parametrize(
    ("limit", "value", "cause"),
    [
        ("MAX_ROWS", 3, "more rows"),
        ("MAX_COLUMNS", 2, "columns, more than"),
        ("MAX_CELL_CHARACTERS", 6, "length limit"),
        ("MAX_BYTES", 50, "unpacked size"),
    ],
)
def test_limits(save, monkeypatch, how, limit, value, cause):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(InputError, match=cause):
        read_cells(save(SAVED[how]))


def test_small_files_that_unpack_to_huge_ones_are_refused(save, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "ANY_RATIO_BYTES", 10_000)
    text = b"a,b\n" * 1_000_000
    with zipfile.ZipFile(tmp_path / "book.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", text)
    repeated = pd.DataFrame({"a": ["x" * 1000] * 4000}).to_parquet()
    for path in (save(gzip.compress(text)), tmp_path / "book.xlsx", save(repeated)):
        with pytest.raises(InputError, match="times the file's size"):
            read_cells(path)
