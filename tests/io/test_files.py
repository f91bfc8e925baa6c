import errno
import hashlib
import os
import threading
from pathlib import Path

import pytest
from safetensors import SafetensorError

from selor.errors import InputError, import_extra
from selor.io.files import (
    atomic_file,
    atomic_folder,
    read_folder,
    read_json,
    sha256,
    write_json,
    write_text,
)


def test_a_failed_write_leaves_the_old_file_alone(tmp_path):
    write_text(tmp_path / "a.txt", "old")
    with pytest.raises(OSError, match="full"), atomic_file(tmp_path / "a.txt") as temporary:
        temporary.write_text("half")
        raise OSError("disk full")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_folder_is_replaced_whole_or_not_at_all(tmp_path):
    target = tmp_path / "model"
    write_text(target / "old", "")
    with pytest.raises(KeyboardInterrupt), atomic_folder(target) as temporary:
        write_text(temporary / "half", "")
        raise KeyboardInterrupt
    assert sorted(tmp_path.rglob("*")) == [target, target / "old"]
    with atomic_folder(target) as temporary:
        write_text(temporary / "new", "")
    assert sorted(tmp_path.rglob("*")) == [target, target / "new"]


def test_text_is_written_as_it_is(tmp_path):
    write_text(tmp_path / "a", "é\r\n")
    assert sha256(tmp_path / "a") == hashlib.sha256(b"\xc3\xa9\r\n").hexdigest()
    write_json(tmp_path / "b", {"年": [1, None]})
    assert read_json(tmp_path / "b") == {"年": [1, None]}


def test_a_missing_package_is_named_with_its_extra():
    with pytest.raises(InputError, match=r"'absent_package'.*pip install \"\.\[kaggle\]\""):
        import_extra("absent_package.part", "kaggle")


def test_files_get_the_usual_mode_or_keep_the_one_they_had(tmp_path):
    (tmp_path / "usual").touch()
    (tmp_path / "private").touch(0o600)
    for name in ("new", "private"):
        with atomic_file(tmp_path / name) as temporary:
            temporary.touch()
            temporary.chmod(0o660)
    with atomic_folder(tmp_path / "folder") as folder:
        (folder / "inner").touch(0o600)
    modes = {path.name: path.stat().st_mode & 0o777 for path in tmp_path.rglob("*")}
    assert modes["new"] == modes["inner"] == modes["usual"]
    assert modes["private"] == 0o600


def write_pair(folder, text):
    with atomic_folder(folder) as temporary:
        for name in "ab":
            (temporary / name).write_text(text)


def read_pair(folder):
    return (folder / "a").read_text(), (folder / "b").read_text()


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize(("renames", "found"), [(0, "old"), (1, "old"), (2, "new")])
def test_a_killed_writer_leaves_a_whole_folder_and_the_next_tidies_up(tmp_path, renames, found):
    folder = tmp_path / "model"
    write_pair(folder, "old")
    if not (child := os.fork()):
        rename, done = Path.rename, []
        Path.rename = lambda *paths: (
            os._exit(0) if done[renames - 1 :] or not renames else done.append(rename(*paths))
        )
        try:
            write_pair(folder, "new")
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0
    assert read_folder(folder, read_pair) == (found, found)
    write_pair(folder, "next")
    assert list(tmp_path.iterdir()) == [folder]


def test_a_folder_that_is_replaced_while_it_is_read_is_read_again(tmp_path):
    folder = tmp_path / "model"
    write_pair(folder, "old")

    def read(path):
        if (first := (path / "a").read_text()) == "old":
            write_pair(folder, "new")
        return first, (path / "b").read_text()

    assert read_folder(folder, read) == ("new", "new")


def test_writers_of_one_folder_take_turns(tmp_path):
    folder, done = tmp_path / "model", []

    def write(text):
        for _ in range(3):
            write_pair(folder, text)
            done.append(read_folder(folder, read_pair))

    writers = [threading.Thread(target=write, args=[text]) for text in "xyz"]
    for writer in writers:
        writer.start()
    for writer in writers:
        writer.join()
    assert [first == second for first, second in done] == [True] * 9
    assert list(tmp_path.iterdir()) == [folder]


@pytest.mark.parametrize("atomic", [atomic_file, atomic_folder])
@pytest.mark.parametrize(
    "error", [OSError(errno.ENOSPC, "full"), SafetensorError("I/O error: full (os error 28)")]
)
def test_a_full_disk_names_the_path(atomic, error, tmp_path):
    with pytest.raises(OSError, match="No space") as raised, atomic(tmp_path / "out"):
        raise error
    assert raised.value.filename == str(tmp_path / "out")


@pytest.mark.parametrize("number", [errno.ENOLCK, errno.ENOSYS, 524])
def test_without_locks_a_writer_neither_waits_for_another_nor_mixes_with_it(
    number, tmp_path, monkeypatch
):
    def flock(*_):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr("fcntl.flock", flock)
    folder = tmp_path / "model"
    with atomic_folder(folder) as first:
        (first / "a").write_text("first")
        write_pair(folder, "second")
        assert read_folder(folder, read_pair) == ("second", "second")
        (first / "b").write_text("first")
    assert read_folder(folder, read_pair) == ("first", "first")
    assert list(tmp_path.iterdir()) == [folder]
