"""Update the tables of the README and the docs from the records.

Run `python -m workflow.lib.records.documents`. Each table stands between a comment such as `<!--
recorded: five_seeds verdicts -Measure -->`, which names a record, one of `VIEWS` and any columns to
leave out, and `<!-- end -->`.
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
    """Render the table for a request, which names a record, a view and any columns to omit."""
    name, view, *omitted = shlex.split(request)
    if view not in VIEWS:
        raise InputError(f"A record has no view {view!r}. {suggest(view, VIEWS)}")
    if (frame := VIEWS[view](Record.load(home / name))).empty:
        raise InputError(f"The record {name} lacks the table behind {view!r}. Record it.")
    return markdown_table(frame.drop(columns=[column.removeprefix("-") for column in omitted]))


def refreshed(page: str, home: Path = RECORDED) -> str:
    """Return the page with a new table between each `<!-- recorded: -->` and `<!-- end -->`."""
    return _BLOCK.sub(lambda block: f"{block[1]}{_table(block[2], home)}{block[3]}", page)


if __name__ == "__main__":
    for path in PAGES:
        write_text(path, refreshed(path.read_text(encoding="utf-8")))
