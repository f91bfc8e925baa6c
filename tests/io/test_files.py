import hashlib

import pytest

from selor.errors import InputError, import_extra
from selor.io.files import atomic_file, atomic_folder, read_json, sha256, write_json, write_text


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
