"""Read and write files safely: a path holds its old content or all of the new, never a part."""

import errno
import hashlib
import json
import os
import re
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

PathLike = str | os.PathLike[str]
Content = TypeVar("Content")

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def _temporary_path(path: Path) -> Path:
    # The suffix is kept, because writers choose their format by it.
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".{uuid.uuid4().hex[:12]}.partial{path.suffix}")


def _hidden_path(folder: Path, role: str) -> Path:
    """Return a hidden sibling path. It is fixed, so a later run finds what a killed one left."""
    # The folder's own name may be too long to extend.
    tag = hashlib.sha256(os.fsencode(folder.name)).hexdigest()[:8]
    return folder.parent / f".{folder.name[:40]}.{tag}.{role}"


@contextmanager
def naming(path: PathLike) -> Iterator[None]:
    """Report a full disk as an `OSError` that names `path`, whichever writer met it."""
    try:
        yield
    except Exception as error:
        # safetensors and tokenizers give the system's number only in their message.
        quoted = re.search(r"\(os error (\d+)\)", str(error))
        number = int(quoted[1]) if quoted else getattr(error, "errno", None)
        if number not in NO_ROOM:
            raise
        raise OSError(number, os.strerror(number), os.fspath(path)) from error


def _finish(path: Path, mode: int) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())
    # Some writers, safetensors among them, make files that only their owner can read.
    with suppress(PermissionError):  # not every file system has modes
        path.chmod(path.stat().st_mode & 0o111 | mode & 0o666)


def _copy_access(old: Path, new: Path) -> None:
    """Give `new` the group, mode and access list of `old`. Another group gets no access."""
    status = old.stat()
    with suppress(OSError):
        if new.stat().st_gid != status.st_gid:
            os.chown(new, -1, status.st_gid)
    with suppress(OSError):  # not every file system has modes
        shutil.copystat(old, new)
        os.utime(new)
    with suppress(PermissionError):
        new.chmod(status.st_mode & (0o7777 if new.stat().st_gid == status.st_gid else 0o7707))


def _copy_folder_access(old: Path, new: Path) -> None:
    """Copy each path's access. A file of a new name gets that of the least open old file."""
    files = [path for path in old.rglob("*") if path.is_file()]
    strictest = min(files, key=lambda file: (file.stat().st_mode & 0o077).bit_count(), default=None)
    for path in [*new.rglob("*"), new]:
        namesake = old / path.relative_to(new)
        if namesake.exists() and namesake.is_dir() == path.is_dir():
            _copy_access(namesake, path)
        elif strictest and path.is_file():
            _copy_access(strictest, path)


@contextmanager
def atomic_file(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` if the block ends without an error."""
    temporary = _temporary_path(Path(path))
    try:
        with naming(path):
            temporary.touch(0o600 if Path(path).is_file() else 0o666)
            mode = temporary.stat().st_mode
            yield temporary
            _finish(temporary, mode)
            if Path(path).is_file():
                _copy_access(Path(path), temporary)
            temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


@contextmanager
def _locked(folder: Path) -> Iterator[bool]:
    """Yield whether the lock is held. Some network file systems have no locks."""
    from filelock import FileLock  # only writers need it

    path = _hidden_path(folder, "lock")
    with ExitStack() as stack:
        # A soft lock would outlive a killed writer, and block the next one for ever.
        lock = FileLock(path, fallback_to_soft=False)
        with suppress(OSError):
            stack.enter_context(lock)
        try:
            yield lock.is_locked
        finally:
            with suppress(PermissionError):  # on Windows, releasing the lock removes it
                path.unlink(missing_ok=True)


def _remove(folder: Path) -> None:
    with suppress(OSError):
        folder.chmod(0o700)  # a read-only folder cannot be emptied
    shutil.rmtree(folder, ignore_errors=True)


def _clean_up(folder: Path, temporary: Path) -> None:
    """Finish or undo a replacement that was cut short, and remove what it left."""
    previous = _hidden_path(folder, "previous")
    if previous.exists() and not folder.exists():
        previous.rename(folder)
    _remove(temporary)
    if previous.exists():
        previous.rename(temporary)  # so that "previous" is never seen half deleted
        _remove(temporary)


@contextmanager
def atomic_folder(path: PathLike) -> Iterator[Path]:
    """Yield an empty folder that replaces `path` if the block ends without an error.

    Writers of one path take turns, where the file system has locks. A folder takes two renames to
    replace, so read it with `read_folder` where a writer may be at work, or was killed.
    A folder that is replaced keeps its permissions, and only the writer sees the unfinished one.
    """
    target = Path(path).resolve()
    with naming(path), _locked(target) as has_lock:
        temporary = _hidden_path(target, "partial") if has_lock else _temporary_path(target)
        _clean_up(target, temporary)
        try:
            temporary.mkdir()
            mode = temporary.stat().st_mode
            if target.exists():
                with suppress(PermissionError):
                    temporary.chmod(mode & 0o7700)
            yield temporary
            for file in temporary.rglob("*"):
                if file.is_file():
                    _finish(file, mode)
            if target.exists():
                _copy_folder_access(target, temporary)
                target.rename(_hidden_path(target, "previous"))
            temporary.rename(target)
        finally:
            _clean_up(target, temporary)


def _current_version(folder: Path) -> tuple[Path, int, int]:
    """Return the path that now holds the folder's content, and numbers that a rewrite changes."""
    for path in (folder, _hidden_path(folder.resolve(), "previous"), folder):
        with suppress(FileNotFoundError, NotADirectoryError):
            status = path.stat()
            return path, status.st_ino, status.st_ctime_ns
    return folder, 0, 0


def read_folder(path: PathLike, read: Callable[[Path], Content]) -> Content:
    """Call `read` on one version of an `atomic_folder`, retrying if it is replaced meanwhile."""
    while True:
        version = _current_version(Path(path))
        try:
            content = read(version[0])
        except Exception:
            if _current_version(Path(path)) == version:
                raise
        else:
            if _current_version(Path(path)) == version:
                return content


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


class SavedFiles:
    """Reads the files of a saved model by name. `selor.loading` extends it to older formats."""

    def __init__(self, folder: PathLike) -> None:
        self.folder = Path(folder)

    def json(self, name: str) -> Any:
        return read_json(self.folder / name)

    def arrays(self, name: str) -> dict[str, Any]:
        """Return the NumPy arrays of a safetensors file."""
        from safetensors.numpy import load_file  # NumPy would slow `selor --help`

        return load_file(self.folder / name)

    def header(self, name: str) -> Any:
        """Return the description of a network that is saved in one file with its weights."""
        from safetensors import safe_open

        with safe_open(self.folder / name, "np") as file:
            return json.loads(file.metadata()["description"])
