import gzip
import json
import os
from pathlib import Path

import pandas as pd
import pytest
import yaml
from sklearn.model_selection import train_test_split

from selor.errors import InputError
from workflow.lib.datasets.loading import load_dataset
from workflow.lib.datasets.sources import BUNDLED, local_files
from workflow.lib.datasets.splitting import LABEL, PART, split_dataset

ROOT = Path(__file__).parents[3]
SOURCES = yaml.safe_load((ROOT / "config.yaml").read_text())["sources"]
REVIEWS = '"1","Cold.\\nSo ""cold"", again"\n"2","NA"\n'


def load(name, data_dir=None, spec=None):
    spec = spec or SOURCES[name]
    return load_dataset(name, spec, local_files(name, spec, data_dir))


def split_sizes(name, data):
    paper_data = data.provenance["paper_data"]
    splits = split_dataset(
        data.frame, SOURCES[name]["split"], 7, task="classify", paper_data=paper_data
    )
    return [len(part) for part in splits.values()]


def put(folder, files):
    folder.mkdir()
    for name, content in files.items():
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)


def assert_survives_parquet(frame, folder):
    frame.to_parquet(folder / "frame.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(folder / "frame.parquet"), frame)


@pytest.mark.slow
def test_adult(tmp_path):
    data = load("adult")
    frame = data.frame
    assert split_sizes("adult", data) == [39073, 4884, 4885]
    assert frame[LABEL].value_counts().to_dict() == {"<=50K": 37155, ">50K": 11687}
    # UCI's description: 45,222 rows have no unknown value.
    assert len(frame.dropna()) == 45222
    assert frame.loc[0, ["age", "workclass"]].tolist() == [39, "State-gov"]
    assert frame.select_dtypes("number").shape[1] == 6
    assert frame.drop(columns=PART).select_dtypes("category").shape[1] == 8
    assert list(data.kinds) == SOURCES["adult"]["layout"]["columns"][:-1]
    assert (data.kinds["age"], data.kinds["workclass"]) == ("number", "category")
    assert json.loads(json.dumps(data.provenance)) == {
        "files": [
            SOURCES["adult"]["files"][0] | {"rows": 32561},
            SOURCES["adult"]["files"][1] | {"rows": 16281},
        ],
        "rows": 48842,
        "paper_data": True,
        "note": "",
    }
    assert_survives_parquet(frame, tmp_path)


def test_paper_data_follows_the_bytes_not_the_name(tmp_path):
    assert load("census", spec=SOURCES["adult"]).provenance["paper_data"]
    files = {f.stem: gzip.decompress(f.read_bytes()) for f in (BUNDLED / "adult").glob("*.gz")}
    put(tmp_path / "adult", files | {"adult.data": b"4" + files["adult.data"][1:]})
    provenance = load("adult", tmp_path).provenance
    assert (provenance["paper_data"], provenance["note"]) == (
        False,
        "stand-in data, not the paper's",
    )


def test_snippets_and_their_ratings_are_the_same_rows():
    data, rated = load("snippets"), load("snippets_rating").frame
    assert split_sizes("snippets", data) == [10437, 1305, 1305]
    assert data.kinds == {"text": "text"}
    assert data.frame.text.nunique() == 13047
    assert data.frame.text.equals(rated.text)
    assert ((data.frame[LABEL] == "positive") == (rated[LABEL] > 0)).all()
    assert rated[LABEL].abs().min() == 0.5
    assert rated.loc[2, ["text", LABEL]].tolist() == ["Effective but too tepid biopic", -0.6]
    assert data.provenance["note"] == "not a data set of the paper"


def test_yelp_layout(tmp_path):
    put(tmp_path / "yelp", {"train.csv": REVIEWS, "test.csv.gz": gzip.compress(REVIEWS.encode())})
    data = load("yelp", tmp_path)
    assert data.frame.to_dict("list") == {
        "text": ['Cold.\nSo "cold", again', "NA"] * 2,
        LABEL: ["negative", "positive"] * 2,
        PART: ["train.csv", "train.csv", "test.csv", "test.csv"],
    }
    plain, zipped = data.provenance["files"]
    assert plain["sha256"] == zipped["sha256"]
    assert not data.provenance["paper_data"]


def test_all_of_yelps_escapes_are_decoded(tmp_path):
    written = r'"1","a \""caf\u00e9\""\r\n\ud83d\ude00 \ud83d C:\\new and\or"' + '\n"2","b"\n'
    put(tmp_path / "yelp", {"train.csv": written, "test.csv": REVIEWS})
    assert load("yelp", tmp_path).frame.text[0] == 'a "café"\r\n😀 \ufffd C:\\new and\\or'


def test_adults_test_rows_follow_the_authors_recipe():
    options = {"header": None, "comment": "|", "skipinitialspace": True}
    files = [BUNDLED / "adult" / f"adult.{name}.gz" for name in ("test", "data")]
    rows = pd.concat(pd.read_csv(file, **options) for file in files)
    for share in (0.2, 0.5):
        rich = rows[14].str.startswith(">")
        _, rows = train_test_split(rows, test_size=share, random_state=7, stratify=rich)
    spec = SOURCES["adult"]["split"]
    test = split_dataset(load("adult").frame, spec, 7, task="classify", paper_data=True)["test"]
    assert test[["age", "fnlwgt"]].to_numpy().tolist() == rows[[0, 2]].to_numpy().tolist()


@pytest.mark.slow
def test_yelp_at_the_papers_size(tmp_path):
    pair = '"1","a"\n"2","b"\n'
    put(tmp_path / "yelp", {"train.csv": pair * 280_000, "test.csv": pair * 19_000})
    assert split_sizes("yelp", load("yelp", tmp_path)) == [56000, 19000, 19000]


def articles(complete, total):
    kept = [f'{i},Title,"Body,\nmore",{"news" if i % 5 else "clickbait"}' for i in range(complete)]
    dropped = ["0,Title,Body,other", "0,,Body,news", "0,Title,,clickbait", "0,Title,Body,"] * total
    return "\n".join(["id,title,text,label", *kept, *dropped[: total - complete]])


def test_clickbait_at_the_papers_size(tmp_path):
    files = {"train.csv": articles(18330, 24871), "valid.csv": articles(2624, 3552)}
    put(tmp_path / "clickbait", files)
    data = load("clickbait", tmp_path)
    assert data.provenance["paper_data"]
    assert split_sizes("clickbait", data) == [18330, 1312, 1312]
    first = {"title": "Title", "text": "Body,\nmore", LABEL: "clickbait", PART: "train.csv"}
    assert data.frame.iloc[0].to_dict() == first


@pytest.mark.parametrize(
    "text", ["title,label\nA,news\nB,clickbait", "title,text,label\nA,,news\nB,,clickbait"]
)
def test_clickbait_without_bodies_is_a_stand_in(tmp_path, caplog, text):
    put(tmp_path / "clickbait", {"train.csv": text, "valid.csv": text})
    files = [{"name": "train.csv", "rows": 2}, {"name": "valid.csv", "rows": 2}]
    data = load("clickbait", tmp_path, SOURCES["clickbait"] | {"files": files})
    assert data.frame.drop(columns=[LABEL, PART]).to_dict("list") == {"title": list("ABAB")}
    assert "'text' is absent or empty" in caplog.text
    assert not data.provenance["paper_data"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("train.csv.gz", gzip.compress(REVIEWS.encode())[:-12]),
        ("train.csv.gz", REVIEWS),
        ("train.csv", REVIEWS[:-3]),
        ("train.csv", ""),
        ("train.csv", b'"1","caf\xe9"\n'),
        ("train.csv", "label,text\n" + REVIEWS),
        ("train.csv", '"1","title","text"\n'),
    ],
    ids=["cut gzip", "not gzip", "cut text", "empty", "not UTF-8", "header", "extra column"],
)
def test_a_damaged_file_says_what_to_put_where(tmp_path, name, content):
    put(tmp_path / "yelp", {name: content, "test.csv": REVIEWS})
    with pytest.raises(InputError, match=rf"{name} is cut off.*DIR/yelp/.*datasets=\["):
        load("yelp", tmp_path)


def test_a_table_cut_off_within_a_row(tmp_path):
    text = gzip.decompress((BUNDLED / "adult/adult.data.gz").read_bytes())
    put(tmp_path / "adult", {"adult.data": text[:150], "adult.test": text})
    with pytest.raises(InputError, match="row 2 has no label"):
        load("adult", tmp_path)


@pytest.mark.skipif("SELOR_DATA_DIR" not in os.environ, reason="SELOR_DATA_DIR is not set")
@pytest.mark.parametrize("name", ["yelp", "clickbait"])
def test_stand_ins_keep_all_their_training_rows(name):
    data = load(name, os.environ["SELOR_DATA_DIR"])
    if data.provenance["paper_data"]:
        pytest.skip("SELOR_DATA_DIR holds the paper's data")
    assert split_sizes(name, data)[0] == (data.frame[PART] == "train.csv").sum()


@pytest.fixture
def own(tmp_path):
    path = tmp_path / "orders.csv"
    path.write_text(
        "price,zip,day,review,stars\n"
        "1.5,10115,2020-01-02,fine,1\n"
        "2.5,20095,2020-02-03,,2\n"
        "3.5,10115,2020-03-04,poor,\n"
        ",20095,2020-04-05,good,2\n"
    )
    return {"path": str(path), "target": "stars"}


def test_a_users_file(own, tmp_path, caplog):
    spec = own | {"kinds": {"zip": "category"}, "text_columns": ["review"], "positive_label": "2"}
    data = load("orders", spec=spec)
    frame = data.frame
    assert frame[LABEL].tolist() == ["1", "2", "2"]
    assert (frame.review.tolist(), frame.review.dtype) == (["fine", "", "good"], "str")
    assert (frame.zip.tolist(), frame.zip.dtype) == (["10115", "20095", "20095"], "category")
    assert (frame.price.dtype.kind, frame.day.dtype.kind) == ("f", "M")
    assert "stars" not in frame
    assert "Skipped 1 row without a value for 'stars'" in caplog.text
    assert data.kinds == {"price": "number", "zip": "category", "day": "date", "review": "text"}
    assert (data.provenance["rows"], data.provenance["paper_data"]) == (3, False)
    assert_survives_parquet(frame, tmp_path)
    assert load("orders", spec=own | {"task": "regress"}).frame[LABEL].tolist() == [1.0, 2.0, 2.0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"target": "star"}, "Did you mean 'stars'"),
        ({"text_columns": ["reviews"]}, "Did you mean 'review'"),
        ({"positive_label": "yes"}, "not a class"),
        ({"target": "review", "task": "regress"}, "should hold numbers"),
        ({"text_columns": ["stars"]}, "both"),
    ],
)
def test_mistakes_in_a_users_entry(own, change, message):
    with pytest.raises(InputError, match=message):
        load("orders", spec=own | change)


def test_a_users_file_is_screened_as_on_the_command_line(tmp_path, caplog):
    rows = [f"C{i},EU,{i % 7},{i % 2},{'Yes' if i % 2 else 'No'}" for i in range(40)]
    path = tmp_path / "churn.csv"
    path.write_text("\n".join(["Customer ID,Region,Calls,Left,CHURN", *rows]))
    data = load("churn", spec={"path": str(path), "target": "churn", "kinds": {"left": "category"}})
    assert data.kinds == {"Calls": "number", "Left": "category"}
    assert list(data.frame) == ["Calls", "Left", PART, LABEL]
    assert "id-like: 'Customer ID'" in caplog.text
    assert "constant: 'Region'" in caplog.text
    assert "almost perfectly from 'Left'" in caplog.text


def test_a_users_target_is_mapped_before_its_classes_are_counted(tmp_path):
    path = tmp_path / "tickets.csv"
    path.write_text("x,topic,score\n" + "".join(f"{i % 9},T{i},{i - 60}\n" for i in range(120)))
    labels = {f"t{i}": "odd" if i % 2 else "even" for i in range(110)} | {"t0": None}
    spec = {"path": str(path), "target": "topic", "labels": labels}
    assert load("own", spec=spec).frame[LABEL].value_counts().to_dict() == {"odd": 55, "even": 54}
    spec = {"path": str(path), "target": "score", "sign_labels": ["low", "high"]}
    assert load("own", spec=spec).frame[LABEL].value_counts().to_dict() == {"low": 61, "high": 59}
