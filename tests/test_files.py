import hashlib

import pytest

from selor.errors import InputError, import_extra
from selor.files import atomic_file, atomic_folder, read_json, sha256, write_json, write_text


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
