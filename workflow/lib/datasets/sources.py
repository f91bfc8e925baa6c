"""Find a data set's files on this machine. The Snakefile imports this, so it must load fast."""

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
    """Whether rows may have words. A user's table may hold a text column that is not declared."""
    return is_text(spec) or "path" in spec


def file_names(spec: Spec) -> list[str]:
    """Return the names of a data set's files, in the order in which their rows are joined."""
    if "path" in spec:
        return [Path(spec["path"]).name]
    return [file["name"] for file in spec["files"]]


def local_files(name: str, spec: Spec, data_dir: PathLike | None) -> list[Path] | None:
    """Return a data set's files on this machine, or None if they have to be downloaded.

    `data_dir/<name>/` comes first, then the spec's `path`, then the bundled copy.
    """
    if data_dir:
        root = Path(data_dir).expanduser()
        if not root.is_dir():
            raise InputError(
                f"data_dir is {str(data_dir)!r}, but there is no folder {root.absolute()}. "
                "Correct it, or leave data_dir unset."
            )
        folder = root / _folder_name(name, spec)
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


def unused_data_dir(config: Mapping[str, Any]) -> str | None:
    """Return a notice if `data_dir` lacks a data set that must then be downloaded, or lacks all."""
    if not (root := config["data_dir"]):
        return None
    absent = [name for name in config["datasets"] if not Path(root, name).expanduser().is_dir()]
    downloaded = [name for name in absent if not local_files(name, config["sources"][name], root)]
    if not downloaded and absent != config["datasets"]:
        return None
    folders = " or ".join(str(Path(root, name)) for name in downloaded or absent)
    effect = "that data is downloaded" if downloaded else "data_dir has no effect"
    return f"data_dir has no folder {folders}, so {effect}. Name each folder after its data set."


def marks_of(spec: Spec) -> Spec | None:
    """Return the entry of a data set's marks. A user's `path` replaces the published files."""
    if not (marks := spec.get("marks")):
        return None
    return ({"path": marks["path"]} if "path" in marks else marks) | {"are_marks": True}


def marks_folder(name: str) -> str:
    """The name of the folder in `data_dir` that holds a data set's marks."""
    return f"{name}_marks"


def has_marks(name: str, spec: Spec, data_dir: PathLike | None) -> bool:
    """Whether marks are available. A data set in `data_dir` must have its marks there too."""
    if not (marks := marks_of(spec)):
        return False
    if "path" in marks or not data_dir:
        return True
    root = Path(data_dir).expanduser()
    return (root / marks_folder(name)).is_dir() or not (root / name).is_dir()


def files_in(folder: PathLike, spec: Spec) -> list[Path]:
    """Return the paths of a data set's files in a folder, each plain or gzipped."""
    paths = {name: _find(Path(folder), name) for name in file_names(spec)}
    if absent := [name for name, path in paths.items() if path is None]:
        raise InputError(
            f"The folder {folder} lacks {' and '.join(absent)}. Put {' and '.join(paths)} there, "
            "plain or gzipped (.gz), or move the folder away to use the data set's own source."
        )
    return [path for path in paths.values() if path]


def content_sha256(path: Path) -> str:
    """Return the checksum of a file's content, after decompressing it if it is gzipped."""
    if path.suffix != ".gz":
        return sha256(path)
    with gzip.open(path) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def remedy(name: str, spec: Spec) -> str:
    """Return the advice that ends an error about unavailable files: what to put where."""
    key = f"sources.{name}" + ".marks" * ("are_marks" in spec)
    if "path" in spec:
        supply = f"Set {key}.path to a complete file."
    else:
        supply = (
            f"Put complete copies of {' and '.join(file_names(spec))}, plain or gzipped, in "
            f"DIR/{_folder_name(name, spec)}/ and run with --config data_dir=DIR."
        )
    if "are_marks" in spec:
        return f"{supply} Or do without the marks: set {key} to null."
    return f"{supply} Or leave {name} out by listing the others: --config datasets=[...]"


def _folder_name(name: str, spec: Spec) -> str:
    return marks_folder(name) if "are_marks" in spec else name


def _find(folder: Path, name: str) -> Path | None:
    return next((path for path in (folder / name, folder / f"{name}.gz") if path.is_file()), None)
