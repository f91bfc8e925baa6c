"""The entry point. A command's packages are imported only when it runs, so `--help` is instant."""

import importlib
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from selor.cli import terminal
from selor.cli.arguments import build_parser
from selor.errors import InputError, require_full
from selor.io.files import NO_ROOM

BAD_INPUT = 2


def main(args: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    args = list(sys.argv[1:] if args is None else args)
    stops: list[int] = []
    try:
        if args[:1] in (["reproduce"], ["estimate"]):  # Snakemake handles signals and logging
            require_full("snakemake")
            workflow = importlib.import_module("selor.cli.reproduce")
            return int((workflow.main if args[0] == "reproduce" else workflow.estimate)(args[1:]))
        options = build_parser().parse_args(args or ["--help"])
        with _stoppable(stops), terminal.notices():
            importlib.import_module(f"selor.cli.{options.command}").run(options)
    except BaseException as error:
        # Compiled code and imports turn an interrupt into errors of other types.
        if stops or isinstance(error, KeyboardInterrupt):
            terminal.say("selor: stopped.")
            return 128 + (stops[0] if stops else signal.SIGINT)
        if (cause := _cause(error)) is None:
            raise
        terminal.say(f"selor: error: {cause}")
        return BAD_INPUT
    return 0


def _cause(error: BaseException) -> str | None:
    """Return the message for an error that the user can fix, or None for a bug in SELOR."""
    if isinstance(error, MemoryError):
        return "Memory ran out. Use fewer rows or columns."
    if isinstance(error, OSError) and error.errno in NO_ROOM:
        path = error.filename or "a temporary file"
        return f"Cannot write {path}: {error.strerror}. Make room, or write elsewhere."
    return str(error) if isinstance(error, InputError | OSError) else None


@contextmanager
def _stoppable(stops: list[int]) -> Iterator[None]:
    """Unwind on Ctrl-C and on `kill` alike, so that no partial file is left."""

    def stop(number: int, _frame: object) -> None:
        stops.append(number)
        raise KeyboardInterrupt

    handlers = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
