"""Print results to stdout, and notices and progress to stderr."""

import errno
import io
import logging
import os
import re
import sys
import warnings
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from typing import TYPE_CHECKING

from wcwidth import wcswidth

from selor.base.formatting import cell_text as cell_text
from selor.io.files import NO_ROOM

if TYPE_CHECKING:
    import pandas as pd

# A terminal would obey these rather than show them.
_CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_LONG_LIST = re.compile(r"^(.{24,}?), .*")
_MANY = r"^((?:[^;]*;){2}[^;]*);.*"  # over three contributions

Row = Sequence[object]


def _visible(text: str) -> str:
    return _CONTROLS.sub(lambda control: repr(control[0])[1:-1], text)


def has_controls(text: str) -> bool:
    return bool(_CONTROLS.search(text))


def stderr_is_terminal() -> bool:
    """Whether progress bars would reach a person rather than a log."""
    return sys.stderr.isatty()


def say(*lines: str) -> None:
    with suppress(BrokenPipeError):  # a fit continues even if stderr is closed
        print(_visible("\n".join(lines)), file=sys.stderr, flush=True)


def show(lines: Iterable[str]) -> None:
    """Print lines of a result, for a person to read."""
    write(f"{_visible(line)}\n" for line in lines)


def write(texts: Iterable[str]) -> None:
    """Write to stdout as texts come, and end quietly if its reader leaves, as `head` does."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        encoding = sys.stdout.encoding if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    try:
        sys.stdout.writelines(texts)
        sys.stdout.flush()
    except OSError as error:
        if error.errno not in (errno.EPIPE, *NO_ROOM):
            raise
        # Python flushes once more on exit, and would report it again then.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if error.errno != errno.EPIPE:
            raise OSError(error.errno, error.strerror, "the standard output") from error


def table(
    header: Sequence[str], parts: Iterable[Iterable[Row]], right: Container[str]
) -> Iterator[str]:
    """Yield the lines of a table whose rows come in chunks, right-aligning the `right` columns."""
    widths: list[int] = []
    for part in parts:
        rows = [[_visible(cell_text(value)) for value in row] for row in part]
        if not widths:
            rows.insert(0, list(header))
            widths = [0] * len(header)
        widths = [
            max([width, *(wcswidth(row[i]) for row in rows)]) for i, width in enumerate(widths)
        ]
        for row in rows:
            gaps = [" " * (width - wcswidth(cell)) for width, cell in zip(widths, row, strict=True)]
            cells = zip(header, row, gaps, strict=True)
            padded = (gap + cell if name in right else cell + gap for name, cell, gap in cells)
            yield "  ".join(padded).rstrip()


def frame_table(frames: Iterable["pd.DataFrame"], left: Iterable[str] = ()) -> Iterator[str]:
    """Format a table of rules. The rule is last, so that a long one wraps and copies whole."""
    rest = iter(frames)
    first = next(rest)
    is_scorecard = "points" in first and "reasons" in first
    last, hidden = ("reasons", ["rule", "support"]) if is_scorecard else ("rule", [])
    header = [*first.columns.drop([last, *hidden]), last]
    labels = ["prediction"] if "probability" in header else []

    def rows(frame: "pd.DataFrame") -> Iterable[Row]:
        frame = frame[header].astype(dict.fromkeys(labels, "str"))
        if "uncited" in frame:  # one long list would push every rule off the screen
            frame["uncited"] = frame["uncited"].str.replace(_LONG_LIST, r"\1, ...", regex=True)
        if "contributions" in frame:
            frame["contributions"] = frame["contributions"].str.replace(
                _MANY, r"\1; ...", regex=True
            )
        return frame.itertuples(index=False)

    right = set(header) - {last, "uncited", "contributions", *labels, *left}
    return table(header, map(rows, chain([first], rest)), right)


def print_frames(frames: Iterable["pd.DataFrame"], left: Iterable[str] = ()) -> None:
    """Print a table on a terminal, with the `left` columns aligned left, or else print CSV."""
    from selor.io.writing import csv_parts

    if sys.stdout.isatty():
        show(frame_table(frames, left))
    else:
        write(csv_parts(frames))


class _Notices(logging.Handler):
    """Prints each notice once, though `fit` fits twice and `explain` works in chunks."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self._printed: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        notice = record.getMessage()
        topic = getattr(record, "topic", None)  # its figures may differ from chunk to chunk
        if not (
            notice in self._printed or (topic and any(topic in seen for seen in self._printed))
        ):
            self._printed.add(notice)
            say(f"Note: {notice}")


def note(*notices: object) -> None:
    for notice in notices:
        logging.getLogger("selor").warning("%s", notice)


@contextmanager
def notices() -> Iterator[None]:
    """Show the library's log messages and all warnings as notices."""
    logger, handler = logging.getLogger("selor"), _Notices()
    logger.addHandler(handler)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: note(message)
            yield
    finally:
        logger.removeHandler(handler)


def with_weights_as_text(frame: "pd.DataFrame") -> "pd.DataFrame":
    """Write an additive model's tuples of weights as rounded lists, for a table's cells."""
    if "weights" not in frame or not all(isinstance(cell, tuple) for cell in frame["weights"]):
        return frame
    lists = [", ".join(f"{weight:.4g}" for weight in cell) for cell in frame["weights"]]
    return frame.assign(weights=[f"[{text}]" for text in lists])
