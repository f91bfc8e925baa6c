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
from typing import Any, NoReturn, Self

import pandas as pd
from threadpoolctl import threadpool_limits

from selor.errors import InputError
from selor.io.files import PathLike, atomic_file
from workflow.lib.dag.origins import read_description

log = logging.getLogger(__name__)

_NAMED_PARTS = ("input", "output", "wildcards")
_CONFIG_KEYS = ("device", "tf32", "data_dir", "sources")
_CLEAR_LINE = "\r\033[K"  # of the progress bar
_DISK_FULL = "The disk is full. Free some space and run the same command again."


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def _end_with_snakemake() -> None:
    """Exit when Snakemake does, so that an orphaned job cannot write alongside its rerun."""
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
    """Detect a full disk by its message, since compiled writers raise their own error types."""
    return any(os.strerror(number) in str(error) for number in (errno.ENOSPC, errno.EDQUOT))


def _fail(message: str, status: int) -> NoReturn:
    with suppress(OSError):  # the terminal has had the message before the log file is tried
        log.error(message)
    sys.exit(status)


class Named(dict[str, Any]):
    """A job's inputs, outputs or wildcards, by key or as attributes."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]


class Job:
    """All that a script gets from its rule. It is plain data, so the job's log can hold it."""

    def __init__(self, description: dict[str, Any]) -> None:
        self._description = description
        self.input, self.output, self.wildcards = (Named(description[k]) for k in _NAMED_PARTS)
        self.rule, self.threads, self.gpu = (description[k] for k in ("rule", "threads", "gpu"))
        self.config: dict[str, Any] = description["config"]  # for what must not rerun a job
        self.settings: dict[str, Any] = description["settings"]
        self._log = Path(description["log"])

    @classmethod
    def of_rule(cls, snakemake: Any) -> Self:
        return cls(
            {"rule": snakemake.rule, "log": snakemake.log[0], "threads": snakemake.threads}
            | {"gpu": snakemake.resources.get("gpu", 0)}
            | {name: dict(getattr(snakemake, name).items()) for name in _NAMED_PARTS}
            | {key: snakemake.params.get(key, {}) for key in ("settings", "code")}
            | {"config": {key: snakemake.config[key] for key in _CONFIG_KEYS}}
        )

    @classmethod
    def of_log(cls, path: str) -> Self:
        if (description := read_description(path)) is None:
            raise InputError(f"{path} is not the log of a job. Name a file under logs/.")
        return cls(description)

    @property
    def seed(self) -> int:
        """The seed in the job's path. A job that all seeds share has the seed 0."""
        return int(self.wildcards.get("generator") or self.wildcards.get("seed", 0))

    def use_threads(self, threads: int) -> None:
        self.threads = threads
        threadpool_limits(threads)

    @property
    def _all_checkpoints(self) -> Path:
        return self._log.with_suffix(".checkpoints")

    @cached_property
    def checkpoints(self) -> Path:
        """A folder named after the job's settings, code and inputs, so that it is never stale.

        It is not declared as an output or log, since Snakemake deletes those before a retry.
        """
        paths = (Path(path) for path in self.input.values() if isinstance(path, str))
        files = [file for path in paths for file in [path, *path.rglob("*")]]
        stamps = [(f.name, f.stat().st_size, f.stat().st_mtime_ns) for f in files if f.is_file()]
        origin = [self.settings, self._description["code"], sorted(stamps)]
        folder = self._all_checkpoints / _digest(origin)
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
        terminal.setFormatter(
            logging.Formatter(f"{_CLEAR_LINE * sys.stderr.isatty()}{self.rule}: %(message)s")
        )
        file.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
        logging.basicConfig(handlers=[terminal, file], level=logging.WARNING, force=True)
        logging.captureWarnings(True)
        logging.raiseExceptions = False  # on a full disk, each line would print a traceback
        for package in ("selor", "baselines", "workflow"):
            logging.getLogger(package).setLevel(logging.INFO)

    def run(self, main: Callable[["Job"], None]) -> None:
        threading.Thread(target=_end_with_snakemake, daemon=True).start()
        self._start_log()
        try:
            log.info(json.dumps(self._description))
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


def run_script(main: Callable[[Job], None], names: dict[str, Any]) -> None:
    """Run `main` if `names` are the globals of the running script.

    The job comes from Snakemake or, if the script is run by hand, from the log given as argument.
    """
    if names["__name__"] != "__main__":
        return
    if "snakemake" in names:
        Job.of_rule(names["snakemake"]).run(main)
    elif len(sys.argv) == 2:
        main(Job.of_log(sys.argv[1]))  # an error then reaches the debugger
    else:
        sys.exit("To run this script without Snakemake, give it the log of one of its jobs.")


def script(main: Callable[[Job], None]) -> None:
    """Decorate a script's main function, which must come last, and run it."""
    run_script(main, main.__globals__)


def claim_device(job: Job) -> None:
    """Make the job's GPU, if it has one, the one that a custom method gets as "cuda"."""
    if job.gpu:
        from workflow.lib.runtime.devices import device_of  # the other jobs need no torch

        device_of(job)


def write_frame(path: PathLike, frame: pd.DataFrame) -> None:
    with atomic_file(path) as temporary:
        frame.to_parquet(temporary)
