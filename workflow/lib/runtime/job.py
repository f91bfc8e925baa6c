"""What every script's `main` is given, and how it is run."""

import errno
import hashlib
import json
import logging
import os
import select
import shutil
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NoReturn

import pandas as pd
from threadpoolctl import threadpool_limits

from selor.errors import InputError
from selor.io.files import PathLike, atomic_file

log = logging.getLogger(__name__)

_DISK_FULL = "The disk is full. Free some space and run the same command again."


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def _end_with_snakemake() -> None:
    """A job that outlived a killed Snakemake would write beside its own second attempt."""
    if not (pid := os.environ.get("SELOR_SNAKEMAKE_PID")):
        return
    try:
        select.select([os.pidfd_open(int(pid))], [], [])  # readable once that process has ended
    except ProcessLookupError:
        pass
    except (AttributeError, OSError):  # only Linux 5.3 and later can tell
        return
    os._exit(1)


def _disk_is_full(error: Exception) -> bool:
    """Compiled writers raise errors of their own, which only quote the system's words."""
    return any(os.strerror(number) in str(error) for number in (errno.ENOSPC, errno.EDQUOT))


def _fail(message: str, status: int) -> NoReturn:
    with suppress(OSError):  # the terminal has had the message before the log file is tried
        log.error(message)
    sys.exit(status)


class Job:
    def __init__(self, snakemake: Any) -> None:
        self.input, self.output = snakemake.input, snakemake.output
        self.wildcards, self.config = snakemake.wildcards, snakemake.config
        self.rule, self.threads = snakemake.rule, snakemake.threads
        self.resources = snakemake.resources
        self.settings: dict[str, Any] = snakemake.params.get("settings", {})
        self._code = snakemake.params.code
        self._log = Path(snakemake.log[0])

    @property
    def seed(self) -> int:
        return int(self.wildcards.seed)

    def use_threads(self, threads: int) -> None:
        self.threads = threads
        threadpool_limits(threads)

    @property
    def _all_checkpoints(self) -> Path:
        return self._log.with_suffix(".checkpoints")

    @cached_property
    def checkpoints(self) -> Path:
        """A folder named after the job's settings, code and inputs, so no other job's is used.

        It is no output or log, since Snakemake deletes those before it tries a job again.
        """
        files = [file for path in map(Path, self.input) for file in [path, *path.rglob("*")]]
        stamps = [(f.name, f.stat().st_size, f.stat().st_mtime_ns) for f in files if f.is_file()]
        folder = self._all_checkpoints / _digest([self.settings, self._code, sorted(stamps)])
        for other in self._all_checkpoints.glob("*"):
            if other != folder:
                shutil.rmtree(other)
        for partial in folder.glob(".*"):
            partial.unlink()
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def _start_log(self) -> None:
        terminal = logging.StreamHandler()
        file = logging.FileHandler(self._log, encoding="utf-8", delay=True)
        terminal.setLevel(logging.WARNING)
        terminal.setFormatter(logging.Formatter(f"{self.rule}: %(message)s"))
        file.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
        logging.basicConfig(handlers=[terminal, file], level=logging.WARNING, force=True)
        logging.captureWarnings(True)
        logging.raiseExceptions = False  # on a full disk, each line would print a traceback
        for package in ("selor", "baselines", "workflow"):
            logging.getLogger(package).setLevel(logging.INFO)

    def run(self, main: Callable[["Job"], None]) -> None:
        threading.Thread(target=_end_with_snakemake, daemon=True).start()
        self._start_log()
        try:
            log.info("%s with %s", self.rule, json.dumps(self.settings))
            self.use_threads(self.threads)
            main(self)
        except KeyboardInterrupt:
            sys.exit(130)
        except InputError as error:
            _fail(str(error), 2)
        except Exception as error:
            _fail(_DISK_FULL if _disk_is_full(error) else traceback.format_exc(), 1)
        shutil.rmtree(self._all_checkpoints, ignore_errors=True)
        log.info("done")


def run(main: Callable[[Job], None]) -> None:
    """Call a script's `main` with the `snakemake` object that Snakemake put beside it."""
    Job(main.__globals__["snakemake"]).run(main)


def write_frame(path: PathLike, frame: pd.DataFrame) -> None:
    with atomic_file(path) as temporary:
        frame.to_parquet(temporary)
