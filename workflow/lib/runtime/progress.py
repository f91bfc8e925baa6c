"""Show a run as a progress bar on a terminal, and as one line for each job elsewhere.

Snakemake's own dozen lines for each job still go to its log file. The rich logger plugin would not
do: outside a terminal it shows no job at all, and it does not say where the results are.
"""

import logging
import re
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from snakemake_interface_logger_plugins.common import LogEvent
from tqdm import tqdm

_STAMP = re.compile(r"^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d,\d+ ", re.MULTILINE)
_NO_CAUSE = "Its log names no cause. It may have run out of memory, time or disk."
# What Snakemake says of a failed job, besides the event itself.
_ECHOES = (
    "RuleException:\nCalledProcessError",
    "Exiting because a job",
    "WorkflowError:\nAt least one job",
)


@dataclass(frozen=True)
class _Job:
    name: str
    log: str
    started: float


def cause_in(log: str) -> str:
    """Return the error with which a job's log ends. Of a traceback, that is its last line."""
    with suppress(OSError, IndexError):
        last = _STAMP.split(Path(log).read_text(encoding="utf-8"))[-1].strip()
        if last.startswith("ERROR "):
            message = last.removeprefix("ERROR ")
            return message.splitlines()[-1] if message.startswith("Traceback") else message
    return _NO_CAUSE


class Progress(logging.Handler):
    """Takes over from Snakemake's console once the jobs start, except for warnings and errors."""

    def __init__(self, results: Callable[[], str]) -> None:
        super().__init__()
        self.results = results  # returns the line that says where a finished run's results are
        self.bar: tqdm | None = None
        self.jobs: dict[int, _Job] = {}
        self.failed: dict[int, str] = {}  # the cause of each
        self.done = self.total = 0
        self.is_finished = False

    def start(self, total: int) -> None:
        self.total = total
        if sys.stderr.isatty():
            shown = "{n}/{total} jobs |{bar:30}| {elapsed} {desc}"
            self.bar = tqdm(total=total, bar_format=shown, dynamic_ncols=True, leave=False)

    def passes(self, record: logging.LogRecord) -> bool:
        """Return whether Snakemake's own console should still print this record."""
        event, message = getattr(record, "event", None), str(record.msg)
        if not self.total:
            return event not in (LogEvent.RUN_INFO, LogEvent.WORKFLOW_STARTED) or (
                message.startswith("Nothing")
            )
        is_echo = event == LogEvent.JOB_ERROR or message.startswith(_ECHOES)
        return record.levelno >= logging.WARNING and not is_echo

    def emit(self, record: logging.LogRecord) -> None:
        fields, event = vars(record), getattr(record, "event", None)
        if event == LogEvent.JOB_INFO:
            log = next(iter(fields["log"]), "")
            # A stage's log is named after its rule and wildcards.
            name = log.rpartition("/logs/")[2].removesuffix(".log").replace("/", " ", 1)
            self.jobs[fields["jobid"]] = _Job(name or fields["rule_name"], log, time.monotonic())
            if self.bar is not None:
                self.bar.set_description_str(name)
        elif event == LogEvent.JOB_FINISHED and (job := self.jobs.get(fields["job_id"])):
            self.done += 1
            self.failed.pop(fields["job_id"], None)
            self.is_finished = self.done == self.total
            if self.bar is None:
                seconds = time.monotonic() - job.started
                self._say(f"[{self.done}/{self.total}] {job.name} ({seconds:,.0f} s)")
            else:
                self.bar.update()
        elif event == LogEvent.JOB_ERROR and (job := self.jobs.get(fields["jobid"])):
            self.failed[fields["jobid"]] = cause_in(job.log)
            self._say(f"Failed: {job.name}")
        elif str(record.msg).startswith("Nothing to be done"):
            self.is_finished = True

    def _say(self, text: str) -> None:
        tqdm.write(text, sys.stderr)

    def finish(self) -> None:
        """Say where the results are or, after a failure, which jobs failed and why."""
        if self.bar is not None:
            self.bar.close()
        if self.failed:
            self._say(
                f"\n{self.done} of {self.total} jobs are done, and {len(self.failed)} failed:"
            )
            for number, cause in self.failed.items():
                self._say(f"- {self.jobs[number].name}\n  {cause}\n  Log: {self.jobs[number].log}")
        elif self.is_finished and (line := self.results()):
            self._say(line)
