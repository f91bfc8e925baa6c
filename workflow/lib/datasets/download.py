"""Download a data set: an archive or single files by URL and checksum, or files from Kaggle."""

import logging
import shutil
import tarfile
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path, PurePosixPath
from typing import IO, Any
from unittest.mock import patch
from urllib.parse import quote

import pooch
import requests
from requests.adapters import HTTPAdapter

from selor.errors import InputError, import_extra
from selor.io.files import PathLike, atomic_folder
from workflow.lib.datasets.sources import (
    GZIP_ERRORS,
    Spec,
    content_sha256,
    file_names,
    files_in,
    remedy,
)

logger = logging.getLogger(__name__)

_RETRY_WAITS_S = (1, 4)
_TIMEOUT_S = 30


class _Failure(Exception):
    """Why a download failed, as a clause of the message."""


class _TransientFailure(_Failure):
    """A failure that may not recur on another attempt."""


def download(
    name: str, spec: Spec, folder: PathLike, cache_dir: PathLike | None = None
) -> list[Path]:
    """Replace `folder` by one with the data set's files, or leave it unchanged on failure.

    Downloads are kept in `cache_dir` (by default the user's cache folder), so a second call needs
    no network.
    """
    if "download" not in spec:
        raise InputError(f"The data set {name!r} has no download. {remedy(name, spec)}")
    cache = Path(cache_dir or pooch.os_cache("selor")).expanduser()
    hosts = {"kaggle": _from_kaggle, "folder": _from_folder, "url": _from_archive}
    obtain = next(hosts[key] for key in hosts if key in spec["download"])
    what = f"the marks of {name}" if "are_marks" in spec else name
    try:
        cache.mkdir(parents=True, exist_ok=True)
        with atomic_folder(folder) as staging:
            _with_retries(name, lambda: obtain(spec, cache, staging))
            _check_sums(spec, staging)
    except (_Failure, OSError) as error:
        raise InputError(f"Cannot download {what}: {error}. {remedy(name, spec)}") from error
    return files_in(folder, spec)


def _with_retries(name: str, attempt: Callable[[], None]) -> None:
    for wait in _RETRY_WAITS_S:
        try:
            return attempt()
        except _TransientFailure as failure:
            logger.info("%s: %s; trying again in %d s.", name, failure, wait)
            time.sleep(wait)
    return attempt()


def _network_failure(error: requests.RequestException, source: str) -> _Failure:
    if isinstance(error, requests.HTTPError) and error.response is not None:
        status = error.response.status_code
        kind = _TransientFailure if status >= 500 or status == 429 else _Failure
        return kind(f"{source} answered with HTTP status {status}")
    if isinstance(error, requests.exceptions.ChunkedEncodingError):
        return _TransientFailure(f"the file from {source} was cut off")
    return _TransientFailure(f"{source} cannot be reached ({type(error).__name__})")


def _retrieve(url: str, checksum: str, cache: Path) -> Path:
    downloader = pooch.HTTPDownloader(progressbar=True, timeout=_TIMEOUT_S)
    try:
        return Path(pooch.retrieve(url, f"sha256:{checksum}", path=cache, downloader=downloader))
    except requests.RequestException as error:
        raise _network_failure(error, url) from error
    except ValueError as error:
        raise _TransientFailure(
            f"the file from {url} has the wrong checksum (expected sha256 {checksum}), so it was "
            "damaged on the way or has changed"
        ) from error


def _from_folder(spec: Spec, cache: Path, folder: Path) -> None:
    for file in spec["files"]:
        url = f"{spec['download']['folder'].rstrip('/')}/{quote(file['name'])}"
        shutil.copyfile(_retrieve(url, file["sha256"], cache), folder / file["name"])


def _from_archive(spec: Spec, cache: Path, folder: Path) -> None:
    url, wanted = spec["download"]["url"], set(file_names(spec))
    archive = _retrieve(url, spec["download"]["sha256"], cache)
    try:
        for member, content in _members(archive):
            # Only the wanted names are written, so no path in the archive can lead out of `folder`.
            if (file_name := PurePosixPath(member).name) in wanted:
                wanted.remove(file_name)
                with (folder / file_name).open("wb") as file:
                    shutil.copyfileobj(content, file)
    except (tarfile.TarError, zipfile.BadZipFile, *GZIP_ERRORS) as error:
        raise _Failure(f"the file from {url} is not a whole zip or tar archive") from error
    if wanted:
        raise _Failure(f"the archive from {url} lacks {' and '.join(sorted(wanted))}")


def _members(archive: Path) -> Iterator[tuple[str, IO[bytes]]]:
    """Yield the name and content of each regular file in a zip or tar archive."""
    if zipfile.is_zipfile(archive):
        with zipfile.ZipFile(archive) as zipped:
            for entry in zipped.infolist():
                if not entry.is_dir():
                    with zipped.open(entry) as content:
                        yield entry.filename, content
    else:
        with tarfile.open(archive) as tarred:
            for member in tarred:
                if member.isfile() and (stream := tarred.extractfile(member)):
                    yield member.name, stream


def _from_kaggle(spec: Spec, cache: Path, folder: Path) -> None:
    competition = spec["download"]["kaggle"]
    cached, names = cache / f"kaggle-{competition}", file_names(spec)
    if not all((cached / name).is_file() for name in names):
        # kagglehub leaves a cut-off archive behind, so it works in a folder that is thrown away.
        with tempfile.TemporaryDirectory(dir=cache) as scratch, atomic_folder(cached) as staging:
            fetched = _competition_folder(competition, scratch)
            for name in names:
                if not (fetched / name).is_file():
                    raise _Failure(f"the Kaggle competition {competition} has no file {name}")
                shutil.copyfile(fetched / name, staging / name)
    for name in names:
        shutil.copyfile(cached / name, folder / name)


def _requests_time_out() -> AbstractContextManager[object]:
    """Force a timeout on kagglehub, which has none and would hang on a silent server."""
    send = HTTPAdapter.send

    def timed(adapter: HTTPAdapter, request: Any, **options: Any) -> requests.Response:
        options["timeout"] = _TIMEOUT_S
        return send(adapter, request, **options)

    return patch.object(HTTPAdapter, "send", timed)


def _competition_folder(competition: str, scratch: str) -> Path:
    try:
        kagglehub = import_extra("kagglehub", "kaggle")
    except InputError as error:
        raise _Failure(f"it is on Kaggle. {error}") from error
    errors, page = kagglehub.exceptions, f"https://www.kaggle.com/competitions/{competition}"
    try:
        kagglehub.config.get_kaggle_credentials()
    except (ValueError, TypeError) as error:
        raise _Failure(
            f"your kaggle.json is malformed ({error}). It must be JSON with a username and a key: "
            "download it again from https://www.kaggle.com/settings, or set KAGGLE_API_TOKEN"
        ) from error
    try:
        with _requests_time_out():
            return Path(kagglehub.competition_download(competition, output_dir=scratch))
    except (errors.UnauthenticatedError, errors.CredentialError) as error:
        raise _Failure(
            "there are no Kaggle credentials. Create a token at https://www.kaggle.com/settings, "
            f"set KAGGLE_API_TOKEN to it, and accept the rules at {page}/rules"
        ) from error
    except requests.RequestException as error:
        if error.response is not None and error.response.status_code in (401, 403):
            raise _Failure(
                f"Kaggle refused access. Accept the rules at {page}/rules, and check that your "
                "token belongs to that account"
            ) from error
        raise _network_failure(error, page) from error
    except (errors.DataCorruptionError, zipfile.BadZipFile, ValueError) as error:
        raise _TransientFailure(f"the file from {page} is cut off or damaged ({error})") from error


def _check_sums(spec: Spec, folder: Path) -> None:
    for file in spec["files"]:
        if "sha256" in file and (actual := content_sha256(folder / file["name"])) != file["sha256"]:
            raise _Failure(
                f"{file['name']} has the wrong checksum (sha256 {actual}, not {file['sha256']})"
            )
