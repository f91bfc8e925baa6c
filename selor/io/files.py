"""Atomic writes: a path holds its old content or the whole new one, never a part."""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

PathLike = str | os.PathLike[str]


def _sibling(path: Path) -> Path:
    # The suffix stays, because writers choose their format by it.
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".{uuid.uuid4().hex[:12]}.partial{path.suffix}")


def _finish(path: Path, mode: int) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())
    # Some writers, safetensors among them, make files that only their owner can read.
    with suppress(PermissionError):  # not every file system has modes
        path.chmod(path.stat().st_mode & 0o111 | mode & 0o666)


@contextmanager
def atomic_file(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` if the block ends without an error."""
    temporary = _sibling(Path(path))
    try:
        temporary.touch()
        mode = (Path(path) if Path(path).is_file() else temporary).stat().st_mode
        yield temporary
        _finish(temporary, mode)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


@contextmanager
def atomic_folder(path: PathLike) -> Iterator[Path]:
    """Yield an empty folder that replaces `path` if the block ends without an error."""
    target = Path(path).resolve()
    temporary, previous = _sibling(target), _sibling(target)
    temporary.mkdir()
    try:
        yield temporary
        for file in temporary.rglob("*"):
            if file.is_file():
                _finish(file, temporary.stat().st_mode)
        if target.exists():
            target.rename(previous)
        try:
            temporary.rename(target)
        except BaseException:
            if previous.exists():
                previous.rename(target)
            raise
        shutil.rmtree(previous, ignore_errors=True)
    finally:
        shutil.rmtree(temporary, ignore_errors=True)


def write_text(path: PathLike, text: str) -> None:
    with atomic_file(path) as temporary:
        temporary.write_text(text, encoding="utf-8", newline="")


def write_json(path: PathLike, value: Any) -> None:
    write_text(path, json.dumps(value, ensure_ascii=False, indent=1) + "\n")


def read_json(path: PathLike) -> Any:
    return json.loads(Path(path).read_text(encoding="utf-8"))


def sha256(path: PathLike) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
