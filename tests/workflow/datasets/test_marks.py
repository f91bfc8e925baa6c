import gzip
import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pandas as pd
import pytest

from selor.columns.schema import Schema
from selor.errors import InputError
from workflow.lib.dag.config import resolved
from workflow.lib.dag.plan import Plan
from workflow.lib.datasets.download import download
from workflow.lib.datasets.marks import MarkedRows, read_marks
from workflow.lib.datasets.sources import local_files, marks_of

SCHEMA = Schema({"text": "text"})
TRAINING = pd.DataFrame({"text": ["Seen   BEFORE!", "Something else"]})
CLEAN = """text,marked
"Great food, awful café.",great awful
"Great food, awful café.",café
None of it was good,none
None of it was good,
seen before,seen
"""
READERS = {
    "Great food, awful café.": [{"great", "awful"}, {"café"}],
    "None of it was good": [{"none"}, set()],
}
PUBLISHED = (
    "Input.label,Input.text,Answer.html_output\n"
    '1,"Fish & chips, good.","<span class=""active"">Fish</span> <span class=""active"">&amp;'
    '</span> <span class="""">chips,</span> '
    '<span class=""active""><i class=""x"">go</i>od.</span>"\n'
    '1,"Fish & chips, good.","<span>Fish</span> <span class=""active"">chips,</span>"\n'
)


def own(tmp_path, content, schema=SCHEMA, name="marks.csv"):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_marks("mine", marks_of({"marks": {"path": str(path)}}), [path], TRAINING, schema, 0)


def published(content=PUBLISHED, folder="http://127.0.0.1:9"):
    file = {"name": "part(1).csv", "sha256": hashlib.sha256(content.encode()).hexdigest()}
    columns = {"text": "Input.text", "html": "Answer.html_output"}
    marks = {"files": [file], "download": {"folder": folder}, "columns": columns, "credit": "them"}
    return marks_of({"marks": marks})


def by_text(rows):
    return dict(zip(rows.frame.text, rows.readers, strict=True))


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("text,marked", "Text, Marked ").replace("great awful", '"GREAT; awful,"'),
        CLEAN.replace("text,marked", "text,marked,reader")
        .replace("\n", ",7\n")
        .replace("r,7", "r"),
        CLEAN.replace('"Great food, awful café.",café', "great food awful CAFÉ,café"),
    ],
)
def test_a_users_marks_are_joined_by_text_without_the_training_rows(tmp_path, content):
    rows = own(tmp_path, content)
    assert by_text(rows) == READERS
    assert rows.about["left_out"] == 1
    rows.save(tmp_path / "saved")
    assert by_text(MarkedRows.load(tmp_path / "saved")) == READERS


def test_a_row_brings_all_the_columns_that_the_models_read(tmp_path):
    schema = Schema({"title": "text", "text": "text", "price": "number"})
    path = tmp_path / "marks.csv"
    path.write_text("price,marked,text,title\n2.5,bad late,It came late,Bad\n3,fine,All fine,\n")
    spec, training = marks_of({"marks": {"path": str(path)}}), TRAINING.assign(title="", price=1)
    rows = read_marks("mine", spec, [path], training, schema, 0)
    assert sorted(rows.frame.to_numpy().tolist()) == [
        ["", "All fine", 3],
        ["Bad", "It came late", 2.5],
    ]
    assert by_text(rows)["It came late"] == [{"bad", "late"}]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("text,words\ngood food,good\n", "no column 'marked'.*columns text, marked"),
        ("review,marked\ngood food,good\n", "no column 'text'"),
        ("text,marked\ngood food,good\nbad food,badd\n", "Row 2 .* marks 'badd'"),
        ("text,marked\ngood food,good\n,food\n", "Row 2 .* has no text"),
        ("text,marked,Marked 2\ngood food,good,food\n", "'Marked 2' beside"),
        ("text,marked\ngood food,0 1\n", "Row 1 .* marks '0'"),
        ("text,marked\ngood food,\nbad food,\n", "No word is marked"),
        ("text,marked\nseen before,seen\n", "also a training row"),
        ("", "marks of mine"),
    ],
)
def test_a_malformed_file_is_refused_with_its_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        own(tmp_path, content)


def test_published_marks_are_downloaded_checked_and_read(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("workflow.lib.datasets.download._RETRY_WAITS_S", ())
    (tmp_path / "part(1).csv").write_text(PUBLISHED)
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as host:
        threading.Thread(target=host.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{host.server_port}/"
        files = download("yelp", published(folder=address), tmp_path / "a", tmp_path / "cache")
        with pytest.raises(InputError, match=r"marks of yelp.*checksum.*DIR/yelp_marks/.*to null"):
            download("yelp", published("other", address), tmp_path / "b", tmp_path / "cache")
        host.shutdown()
    rows = read_marks("yelp", published(), files, TRAINING, SCHEMA, 0)
    assert rows.readers == [[{"fish", "good"}, {"chips"}]]
    assert rows.about["credit"] == "them"


def read_local(tmp_path, content):
    (tmp_path / "yelp_marks").mkdir()
    (tmp_path / "yelp_marks/part(1).csv.gz").write_bytes(gzip.compress(content.encode()))
    files = local_files("yelp", published(), tmp_path)
    return read_marks("yelp", published(), files, TRAINING, SCHEMA, 0)


def test_a_published_file_that_lost_lines_is_called_incomplete(tmp_path):
    rows = read_local(tmp_path, "".join(PUBLISHED.splitlines(keepends=True)[:2]))
    assert rows.about["credit"] == "altered or incomplete files of them"


@pytest.mark.parametrize(
    "content", [PUBLISHED[:-20], PUBLISHED.replace("html_", ""), PUBLISHED + "1,Text,\n", ""]
)
def test_a_damaged_published_file_is_refused(tmp_path, content):
    with pytest.raises(InputError, match=r"cut off, damaged or in another layout.*yelp_marks"):
        read_local(tmp_path, content)


def test_a_data_set_in_data_dir_needs_no_download_for_its_marks(tmp_path):
    def marked(**more):
        config = resolved({"datasets": ["adult", "yelp"], "data_dir": str(tmp_path)} | more)
        return [run.dataset for run in Plan(config).marked(["selor"])]

    assert marked() == ["yelp"]
    (tmp_path / "yelp").mkdir()
    assert marked() == []
    assert marked(sources={"yelp": {"marks": {"path": "mine.csv"}}}) == ["yelp"]
    (tmp_path / "yelp_marks").mkdir()
    assert marked() == ["yelp"]
    assert marked(sources={"yelp": {"marks": None}}) == []


def test_a_table_cannot_have_marks():
    with pytest.raises(InputError, match=r"sources.adult.marks.*text_columns"):
        resolved({"sources": {"adult": {"marks": {"path": "marks.csv"}}}})


def test_a_marked_word_may_be_spelt_like_a_missing_cell(tmp_path):
    rows = own(tmp_path, "text,marked\nIt shows null,null\nThe sum is NaN,NaN\nAll is well,\n")
    expected = {"It shows null": [{"null"}], "The sum is NaN": [{"nan"}], "All is well": [set()]}
    assert by_text(rows) == expected


def test_the_shortest_rows_keep_their_readers_and_their_order(tmp_path):
    rows = own(tmp_path, "text,marked\nvery bad soup,bad\nfine,fine\na long and dull night,dull\n")
    short = rows.shortest(2, SCHEMA)
    pairs = list(zip(short.frame["text"], short.readers, strict=True))
    assert sorted(pairs) == [("fine", [{"fine"}]), ("very bad soup", [{"bad"}])]
    assert short.frame["text"].tolist() == [text for text in rows.frame["text"] if len(text) < 20]
    assert short.about["shortest_of"] == 3 and rows.shortest(3, SCHEMA) is rows
