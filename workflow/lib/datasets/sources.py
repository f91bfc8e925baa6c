"""Finds a data set's files on this machine. The Snakefile imports it, so it stays light."""

import gzip
import hashlib
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from selor.errors import InputError
from selor.io.files import PathLike, sha256

Spec = Mapping[str, Any]
"""One entry under `sources` in config.yaml."""

BUNDLED = Path(__file__).parents[2] / "bundled"
GZIP_ERRORS = (EOFError, gzip.BadGzipFile, zlib.error)


def task_of(spec: Spec) -> str:
    return spec.get("task", "classify")


def is_text(spec: Spec) -> bool:
    return bool(spec.get("text_columns"))


def may_have_words(spec: Spec) -> bool:
    """The reader can find a text column in a user's table."""
    return is_text(spec) or "path" in spec


def file_names(spec: Spec) -> list[str]:
    """The names of a data set's files, in the order in which their rows are joined."""
    if "path" in spec:
        return [Path(spec["path"]).name]
    return [file["name"] for file in spec["files"]]


def local_files(name: str, spec: Spec, data_dir: PathLike | None) -> list[Path] | None:
    """A data set's files on this machine, or None if they have to be downloaded.

    `data_dir/<name>/` comes first, then the spec's `path`, then the bundled copy.
    """
    if data_dir:
        root = Path(data_dir).expanduser()
        if not root.is_dir():
            raise InputError(
                f"data_dir is {str(data_dir)!r}, but there is no folder {root.absolute()}. "
                "Correct it, or leave data_dir unset."
            )
        folder = root / name
        # A folder of the same name may hold the user's file further down.
        if folder.is_dir() and ("path" not in spec or _find(folder, file_names(spec)[0])):
            return files_in(folder, spec)
    if "path" in spec:
        path = Path(spec["path"]).expanduser()
        if not path.is_file():
            raise InputError(f"There is no file {path.absolute()}. {remedy(name, spec)}")
        return [path]
    if "download" in spec and ("bundled" not in spec or spec.get("prefer_download")):
        return None
    if "bundled" in spec:
        return files_in(BUNDLED / spec["bundled"], spec)
    raise InputError(f"The data set {name!r} has no download. {remedy(name, spec)}")


def files_in(folder: PathLike, spec: Spec) -> list[Path]:
    """A data set's files in a folder, each plain or gzipped."""
    found = {name: _find(Path(folder), name) for name in file_names(spec)}
    if absent := [name for name, path in found.items() if path is None]:
        raise InputError(
            f"The folder {folder} lacks {' and '.join(absent)}. Put {' and '.join(found)} there, "
            "plain or gzipped (.gz), or move the folder away to use the data set's own source."
        )
    return [path for path in found.values() if path]


def content_sha256(path: Path) -> str:
    """The checksum of what a file holds, the same whether or not it is gzipped."""
    if path.suffix != ".gz":
        return sha256(path)
    with gzip.open(path) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def remedy(name: str, spec: Spec) -> str:
    """The sentences that end a message about files that cannot be had: what to put where."""
    if "path" in spec:
        supply = f"Set sources.{name}.path to a complete file."
    else:
        supply = (
            f"Put complete copies of {' and '.join(file_names(spec))}, plain or gzipped, in "
            f"DIR/{name}/ and run with --config data_dir=DIR."
        )
    return f"{supply} Or leave {name} out by listing the others: --config datasets=[...]"


def _find(folder: Path, name: str) -> Path | None:
    return next((path for path in (folder / name, folder / f"{name}.gz") if path.is_file()), None)
