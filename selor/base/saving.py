"""A model as one folder of JSON and safetensors files, listed with checksums in `model.json`.

- `model.json`. The format's number, parameters, notes, bans, excluded words, column names, a
  regressor's calibration of its intervals, and each file's SHA-256.
- `book.*`. The book of rules with each rule's counts; also the labels, class weights and atoms, how
  each column is read, and a summary of its cells.
- `evidence.*`. In place of the book, only in a model that holds its rows.
- `search.*`, `guide*`. In a counted model, what scores the book's rules (`search.*`); in a counted
  or additive one, the backbone (`guide*`).
- `generator*`, `estimator.*`. In a neural or additive model, the network that generates rules, the
  atoms that it may combine, and the estimating network or the atoms' weights.
- `features.json`, `tokenizer/`. How a network reads a row.
- `list.json`. For a list or a scorecard, in place of all but `model.json`: its rules, their counts,
  and how its columns are read.
"""

import hashlib
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from selor.base.model import FittedModel
from selor.errors import InputError
from selor.io.files import PathLike, atomic_folder, read_folder, read_json, sha256, write_json

FORMAT = 4
MANIFEST = "model.json"
UPGRADE = "Install a newer selor, or fit the model again with this one."
_FILE_BROWSER_FILES = {".DS_Store", "Thumbs.db", "desktop.ini"}
_LIST_KEYS = {"rules", "task", "doubles"}
_MODEL_FILE = re.compile(
    r"(model|book|evidence|search|guide(_[a-z]+)?|generator(_paths)?|estimator|features|list)"
    r"\.(json|safetensors|skops)|tokenizer/[^/]+"
)


def _files(folder: Path) -> list[str]:
    paths = (path for path in folder.rglob("*") if not path.is_dir())
    return sorted(path.relative_to(folder).as_posix() for path in paths)


def _checksum(manifest: dict[str, Any]) -> str:
    content = {key: value for key, value in manifest.items() if key != "checksum"}
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()


def _damaged(folder: Path, cause: str) -> InputError:
    return InputError(f"The model in {folder} is damaged: {cause}. Copy it again, or fit it again.")


def read_manifest(folder: PathLike) -> dict[str, Any]:
    """Read `model.json`, and check its format and its checksum."""
    folder = Path(folder)
    if not (folder / MANIFEST).is_file():
        cause = f"it has no {MANIFEST}" if folder.is_dir() else "there is no such folder"
        raise InputError(
            f"{folder} is not a SELOR model: {cause}. "
            "Give a folder written by `selor fit` or by model.save."
        )
    try:
        manifest = read_json(folder / MANIFEST)
        version = manifest["selor_format"]
        newer = version > FORMAT
    except (ValueError, KeyError, TypeError) as error:
        raise _damaged(folder, f"{MANIFEST} is not a list of a model's files") from error
    if newer:
        raise InputError(
            f"The model in {folder} has format {version}, newer than the format {FORMAT} that "
            f"this version of selor reads. {UPGRADE}"
        )
    if manifest.get("checksum") != _checksum(manifest):
        raise _damaged(folder, f"{MANIFEST} has changed since it was saved")
    return manifest


def _is_unchanged(path: Path, checksum: str) -> bool:
    if sha256(path) == checksum:
        return True
    # On Windows, git gives text files other line ends, which changes nothing in them.
    is_text = path.suffix not in (".safetensors", ".skops")
    return (
        is_text
        and hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest() == checksum
    )


def check_files(folder: Path, manifest: dict[str, Any]) -> None:
    """Refuse a model whose files are not those that were saved."""
    present = set(_files(folder))
    for name, checksum in manifest["files"].items():
        if name not in present:
            raise _damaged(folder, f"{name} is missing")
        if not _is_unchanged(folder / name, checksum):
            raise _damaged(folder, f"{name} has changed since it was saved")


def check_replaceable(folder: PathLike) -> None:
    """Refuse a path where saving a model would destroy anything but an earlier model."""
    folder = Path(folder).resolve()
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file, but a model is a folder. Choose another name.")
    if folder == Path.cwd():
        raise InputError("A model cannot replace the current folder. Name a new folder in it.")
    if nearest != folder or not any(folder.iterdir()):
        return
    read_folder(folder, _check_only_model)


def _model_files(folder: Path) -> set[str]:
    """Return the files of the model in a folder, even a damaged one, or else an empty set."""
    with suppress(FileNotFoundError, ValueError, KeyError, AttributeError):
        manifest = read_json(folder / MANIFEST)
        if manifest.get("checksum") == _checksum(manifest):
            return {MANIFEST, *manifest["files"]} if manifest["selor_format"] <= FORMAT else set()
    # Without a valid manifest, go by the file names. Other tools write a model.json too.
    names = set(filter(_MODEL_FILE.fullmatch, _files(folder)))
    if names & {"book.safetensors", "evidence.safetensors", "search.safetensors"}:
        return names
    with suppress(FileNotFoundError, ValueError, AttributeError):
        if names == {MANIFEST, "list.json"} or read_json(folder / "list.json").keys() >= _LIST_KEYS:
            return names & {MANIFEST, "list.json"}
    return set()


def _check_only_model(folder: Path) -> None:
    if not (model_files := _model_files(folder)):
        raise InputError(
            f"The folder {folder} is not empty, and is not a model that this version of selor "
            "can replace. Choose a new folder, or delete this one yourself."
        )
    for name in _files(folder):
        if not (name in model_files or Path(name).name in _FILE_BROWSER_FILES):
            raise InputError(
                f"The folder {folder} holds {name}, which is no part of the model there and would "
                "be lost. Move it, or choose a new folder."
            )


def save_model(
    model: FittedModel,
    folder: PathLike,
    params: Mapping[str, Any],
    notes: Mapping[str, Any] | None = None,
) -> None:
    """Write a folder that `selor.load` opens as an estimator with the constructor's `params`.

    `notes` is whatever else the caller needs back from the manifest.
    """
    try:
        json.dumps([dict(params), dict(notes or {})])
    except (TypeError, ValueError) as error:
        raise InputError(
            f"A model's notes and parameters are saved as JSON: {error}. "
            "Give a dict of strings, numbers, Booleans, lists and dicts."
        ) from error
    check_replaceable(folder)
    with atomic_folder(folder) as temporary:
        manifest = {
            "selor_format": FORMAT,
            **model.save(temporary),
            "hidden_words": model.hidden_words,
            "given_columns": model.given_columns,
            "intervals": model.intervals and model.intervals.to_dict(),
            "params": dict(params),
            "notes": dict(notes or {}),
            "files": {name: sha256(temporary / name) for name in _files(temporary)},
        }
        write_json(temporary / MANIFEST, manifest | {"checksum": _checksum(manifest)})
