import gzip
import hashlib
import io
import socket
import sys
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
import requests
import yaml

from selor.errors import InputError
from workflow.lib.datasets.download import download
from workflow.lib.datasets.loading import load_dataset
from workflow.lib.datasets.sources import BUNDLED, files_in

ROOT = Path(__file__).parents[3]
SOURCES = yaml.safe_load((ROOT / "config.yaml").read_text())["sources"]
TRAIN, TEST = b'"1","bad"\n"2","good"\n', b'"2","fine"\n'


def tgz(files, links=()):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, target in links:
            member = tarfile.TarInfo(name)
            member.type, member.linkname = tarfile.SYMTYPE, target
            archive.addfile(member)
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


YELP = tgz(
    {
        "yelp_review_polarity_csv/readme.txt": b"About",
        "yelp_review_polarity_csv/test.csv": TEST,
        "yelp_review_polarity_csv/train.csv": TRAIN,
    }
)


class Handler(BaseHTTPRequestHandler):
    """Gives the server's `answers` in turn, and then the last one again and again."""

    def do_GET(self):
        answers = self.server.answers
        status, body, length = answers[min(self.server.hits, len(answers) - 1)]
        self.server.hits += 1
        self.send_response(status)
        self.send_header("Content-Length", str(length))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def whole(body):
    return 200, body, len(body)


def spec_for(name, port, archive):
    source = {"url": f"http://127.0.0.1:{port}/data", "sha256": hashlib.sha256(archive).hexdigest()}
    return SOURCES[name] | {"download": source}


@pytest.fixture(autouse=True)
def no_waiting_and_no_proxy(monkeypatch):
    monkeypatch.setattr("workflow.lib.datasets.download._RETRY_WAITS_S", (0, 0))
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.hits = 0
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def fetch(tmp_path):
    return lambda name, spec: download(name, spec, tmp_path / "out", tmp_path / "cache")


@pytest.fixture
def fails(fetch, tmp_path):
    """Check a failure's message and that there is no output; return the files left anywhere."""

    def check(name, spec, cause):
        with pytest.raises(InputError, match=rf"{cause}.*DIR/{name}/.*--config datasets=\["):
            fetch(name, spec)
        assert [path.name for path in tmp_path.iterdir()] == ["cache"]
        return [path for path in tmp_path.rglob("*") if path.is_file()]

    return check


def test_yelp_is_retried_unpacked_and_cached(server, fetch, tmp_path, capsys):
    server.answers = [(503, b"", 0), (200, YELP[:50], len(YELP)), whole(YELP)]
    spec = spec_for("yelp", server.server_port, YELP)
    files = fetch("yelp", spec)
    assert [file.read_bytes() for file in files] == [TRAIN, TEST]
    assert "100%" in capsys.readouterr().err
    assert fetch("yelp", spec) == files == files_in(tmp_path / "out", spec)
    assert server.hits == 3

    (cached,) = (tmp_path / "cache").iterdir()
    cached.write_bytes(YELP[:50])
    assert fetch("yelp", spec)[0].read_bytes() == TRAIN
    assert server.hits == 4


def adult_zip(extra=b""):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("Index", "Index of adult")
        for file in (BUNDLED / "adult").glob("*.gz"):
            archive.writestr(file.stem, gzip.decompress(file.read_bytes()) + extra)
    return buffer.getvalue()


def test_adult_from_its_source_is_the_papers_data(server, fetch):
    archive = adult_zip()
    server.answers = [whole(archive)]
    spec = spec_for("adult", server.server_port, archive)
    assert load_dataset("adult", spec, fetch("adult", spec)).provenance["paper_data"]


def test_adult_that_differs_from_the_bundled_copy(server, fails):
    archive = adult_zip(extra=b"\n")
    server.answers = [whole(archive)]
    fails("adult", spec_for("adult", server.server_port, archive), "adult.data has the wrong")


@pytest.mark.parametrize(
    ("answer", "cause", "attempts"),
    [
        ((404, b"", 0), "HTTP status 404", 1),
        ((500, b"", 0), "HTTP status 500", 3),
        ((200, YELP[:50], len(YELP)), "cut off", 3),
        (whole(b"<html>Sign in</html>"), "wrong checksum", 3),
    ],
)
def test_a_failed_download_leaves_nothing(server, fails, answer, cause, attempts):
    server.answers = [answer]
    assert fails("yelp", spec_for("yelp", server.server_port, YELP), cause) == []
    assert server.hits == attempts


def test_no_network(fails):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        spec = spec_for("yelp", not_listening.getsockname()[1], YELP)
        assert fails("yelp", spec, "cannot be reached") == []


@pytest.mark.parametrize(
    ("archive", "cause"),
    [
        (YELP[:-40], "not a whole zip or tar"),
        (tgz({"train.csv": TRAIN}, links=[("test.csv", "train.csv")]), "lacks test.csv"),
    ],
    ids=["cut off", "link"],
)
def test_a_bad_archive(server, fails, archive, cause):
    server.answers = [whole(archive)]
    fails("yelp", spec_for("yelp", server.server_port, archive), cause)


def test_an_archive_cannot_write_outside_the_folder(server, fetch, tmp_path):
    archive = tgz({"../train.csv": TRAIN, f"{tmp_path}/test.csv": TEST, "../extra": b""})
    server.answers = [whole(archive)]
    fetch("yelp", spec_for("yelp", server.server_port, archive))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["cache", "out"]


def test_a_failure_keeps_the_earlier_files(server, fetch):
    server.answers = [whole(YELP)]
    files = fetch("yelp", spec_for("yelp", server.server_port, YELP))
    with pytest.raises(InputError):
        fetch("yelp", spec_for("yelp", server.server_port, b"another archive"))
    assert [file.read_bytes() for file in files] == [TRAIN, TEST]


@pytest.fixture
def kaggle(monkeypatch):
    """kagglehub with a download that raises its `failures` in turn, and then succeeds."""
    kagglehub = pytest.importorskip("kagglehub")
    monkeypatch.setattr(kagglehub, "failures", [], raising=False)

    def competition_download(handle, *, output_dir):
        assert handle == "clickbait-news-detection"
        for name in ("train.csv", "valid.csv", "test.csv"):
            (Path(output_dir) / name).write_text(name)
        if kagglehub.failures:
            raise kagglehub.failures.pop(0)
        return output_dir

    monkeypatch.setattr(kagglehub, "competition_download", competition_download)
    return kagglehub


def test_clickbait_is_retried_and_then_needs_no_credentials(kaggle, fetch):
    kaggle.failures += [requests.ConnectionError()]
    fetch("clickbait", SOURCES["clickbait"])
    kaggle.failures += [kaggle.exceptions.UnauthenticatedError()]
    files = fetch("clickbait", SOURCES["clickbait"])
    assert [file.read_text() for file in files] == ["train.csv", "valid.csv"]


def refusal(errors, status):
    response = requests.Response()
    response.status_code = status
    return errors.KaggleApiHTTPError("Client Error", response=response)


@pytest.mark.parametrize(
    ("failure", "cause"),
    [
        (lambda errors: errors.UnauthenticatedError(), "no Kaggle credentials"),
        (lambda errors: refusal(errors, 401), "Accept the rules at .*/rules"),
        (lambda errors: refusal(errors, 403), "Accept the rules at .*/rules"),
        (lambda errors: refusal(errors, 404), "HTTP status 404"),
        (lambda errors: errors.DataCorruptionError("MD5 differs"), "cut off or damaged"),
        (lambda errors: requests.ConnectionError(), "cannot be reached"),
    ],
)
def test_kaggle_failures_leave_nothing(kaggle, fails, failure, cause):
    kaggle.failures += [failure(kaggle.exceptions)] * 3
    assert fails("clickbait", SOURCES["clickbait"], cause) == []


def test_a_silent_kaggle_times_out_and_is_tried_again(kaggle, fails, monkeypatch):
    monkeypatch.setattr("workflow.lib.datasets.download._TIMEOUT_S", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as silent, requests.Session() as session:
        session.trust_env, calls = False, []

        def competition_download(*_, **__):
            calls.append(None)
            session.get(f"http://127.0.0.1:{silent.getsockname()[1]}")

        monkeypatch.setattr(kaggle, "competition_download", competition_download)
        fails("clickbait", SOURCES["clickbait"], "ReadTimeout")
    assert len(calls) == 3


@pytest.mark.parametrize("text", ['{"username": "a", "key": ', '{"username": "a"}', "7", ""])
def test_a_malformed_kaggle_json_is_named(kaggle, fails, monkeypatch, tmp_path_factory, text):
    folder = tmp_path_factory.mktemp("kaggle")
    (folder / "kaggle.json").write_text(text)
    monkeypatch.setenv("KAGGLE_CONFIG_DIR", str(folder))
    fails("clickbait", SOURCES["clickbait"], "kaggle.json is malformed")


def test_without_kagglehub(monkeypatch, fails):
    monkeypatch.setitem(sys.modules, "kagglehub", None)
    assert fails("clickbait", SOURCES["clickbait"], "the extra 'kaggle'") == []
