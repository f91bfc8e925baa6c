"""Write report.html: what was found, and then every table and figure, on one offline page."""

import base64
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
import yaml
from markdown_it import MarkdownIt
from markupsafe import Markup

from selor.io.files import write_text
from workflow.lib.present import overview
from workflow.lib.present.rationales import NOT_THE_QUESTION
from workflow.lib.present.results import NOT_RUN, REPORTED, Results
from workflow.lib.present.tables import markdown_table
from workflow.lib.records import views
from workflow.lib.records.record import Record
from workflow.lib.runtime.job import Job, script
from workflow.lib.runtime.provenance import commit, trained_with

TEMPLATE = Path(__file__).parents[1] / "report.html.jinja"


def _html(markdown: str) -> Markup:
    return Markup(MarkdownIt("js-default").render(markdown))


def _table(frame: pd.DataFrame) -> Markup:
    return _html(markdown_table(frame)) if len(frame) else Markup()


def _exhibit(page: Path, images: dict[str, str]) -> dict[str, Any]:
    """Describe a table or figure. One without a run has what it `needs`, and is only listed."""
    body = _html(page.read_text(encoding="utf-8"))
    heading, _, rest = body.partition("</h2>")
    caption = Markup(rest).striptags()
    image = Path(images[page.stem]).read_bytes() if page.stem in images else b""
    sources = pd.read_csv(page.with_suffix(".csv")).get("source", pd.Series())
    return {
        "name": page.stem,
        "title": Markup(heading).striptags(),
        "body": body,
        "image": base64.b64encode(image).decode(),
        "needs": caption.removeprefix(NOT_RUN) if caption.startswith(NOT_RUN) else None,
        "is_reprint": bool(len(sources) and (sources == REPORTED).all()),
    }


def _recorded(record: Record) -> dict[str, Any]:
    folded = {
        "Every verdict, with its interval": views.verdicts(record),
        "What ran, and where": views.origin(record),
    }
    return {
        "name": record.name,
        "scale": overview.scale_of(record),
        "scores": _table(views.scores(record).drop(columns=["ROC-AUC", "Log loss"])),
        "marks": _table(views.marks(record)),
        "folded": {name: _table(rows) for name, rows in folded.items() if len(rows)},
    }


@script
def main(job: Job) -> None:
    results, tables = Results(job), {Path(path).stem: path for path in job.input.tables}
    images = {Path(image).stem: image for image in job.input.images}
    exhibits = [_exhibit(Path(page), images) for page in job.input.pages]
    hardware, versions = trained_with(job.input.training)
    folders = dict.fromkeys(Path(file).parent for file in job.input.records)
    records = sorted(map(Record.load, folders), key=overview.rank)
    verdicts = overview.verdicts(results, tables["table_claims"], records)
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    page = environment.from_string(TEMPLATE.read_text(encoding="utf-8")).render(
        scale=results.scale,
        summary=overview.summary(results, verdicts, records, tables),
        rule=overview.example_rule(job.input.example),
        grid=overview.grid(verdicts),
        untested=overview.untested(verdicts),
        adult=_table(overview.like_for_like(results, tables["table9"], records)),
        records=list(map(_recorded, records)),
        about_marks=NOT_THE_QUESTION,
        exhibits=[each for each in exhibits if not (each["needs"] or each["is_reprint"])],
        reprints=[each for each in exhibits if each["is_reprint"]],
        not_run=[each for each in exhibits if each["needs"]],
        data={run.dataset: results.splits(run).about["provenance"] for run in results.runs},
        hardware=hardware,
        versions=versions,
        commit=commit(),
        written=f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
        config=yaml.safe_dump(job.settings["config"], sort_keys=False, default_flow_style=None),
    )
    write_text(job.output.html, page)
