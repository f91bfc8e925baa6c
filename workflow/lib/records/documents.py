"""Update the tables of the README and the docs from the records.

Run `python -m workflow.lib.records.documents`. Each table stands between a comment such as `<!--
recorded: five_seeds scores -Data -Method=Base -->` and `<!-- end -->`. The comment names a record,
one of `VIEWS`, and any columns to leave out. `-Method=Base` leaves out the rows with that cell.
"""

import re
import shlex
from pathlib import Path

from selor.errors import InputError, suggest
from selor.io.files import write_text
from workflow.lib.dag.config import ROOT
from workflow.lib.dag.recording import RECORDED
from workflow.lib.present.tables import markdown_table
from workflow.lib.records.record import Record
from workflow.lib.records.views import VIEWS

PAGES = [ROOT / "README.md", ROOT / "docs" / "results.md"]

_BLOCK = re.compile(r"^(<!-- recorded: (.+?) -->\n).*?^(<!-- end -->)$", re.MULTILINE | re.DOTALL)


def _table(request: str, home: Path) -> str:
    """Render the table for a request, which names a record, a view and what to omit."""
    name, view, *omitted = shlex.split(request)
    if view not in VIEWS:
        raise InputError(f"A record has no view {view!r}. {suggest(view, VIEWS)}")
    if (frame := VIEWS[view](Record.load(home / name))).empty:
        raise InputError(f"The record {name} lacks the table behind {view!r}. Record it.")
    parts = [text.removeprefix("-").partition("=") for text in omitted]
    for column, _, cell in parts:
        frame = frame[frame[column] != cell] if cell else frame
    return markdown_table(frame.drop(columns=[column for column, _, cell in parts if not cell]))


def refreshed(page: str, home: Path = RECORDED) -> str:
    """Return the page with a new table between each `<!-- recorded: -->` and `<!-- end -->`."""
    return _BLOCK.sub(lambda block: f"{block[1]}{_table(block[2], home)}{block[3]}", page)


if __name__ == "__main__":
    for path in PAGES:
        write_text(path, refreshed(path.read_text(encoding="utf-8")))
