"""Write report.html, with every table and figure on one offline page."""

import base64
from datetime import UTC, datetime
from pathlib import Path

import jinja2
import pandas as pd
import yaml
from markdown_it import MarkdownIt
from markupsafe import Markup

from selor.io.files import write_text
from workflow.lib.present import claims
from workflow.lib.present.rationales import NOT_THE_QUESTION
from workflow.lib.present.results import Results
from workflow.lib.present.tables import markdown_table
from workflow.lib.records import views
from workflow.lib.records.record import Record
from workflow.lib.runtime.job import Job, script
from workflow.lib.runtime.provenance import commit, trained_with

TEMPLATE = Path(__file__).parents[1] / "report.html.jinja"
_HEADINGS = {
    claims.HOLDS: "Reproduced",
    claims.DIFFERS: "Not reproduced",
    claims.worded(claims.HOLDS, as_in_paper=False): "Holds here",
    claims.worded(claims.DIFFERS, as_in_paper=False): "Differs here",
}
_OPEN = "Open"


def _html(markdown: str) -> Markup:
    return Markup(MarkdownIt("js-default").render(markdown))


def _section(page: Path, images: dict[str, str]) -> dict[str, object]:
    body = _html(page.read_text(encoding="utf-8"))
    image = Path(images[page.stem]).read_bytes() if page.stem in images else b""
    return {
        "name": page.stem,
        "title": Markup(body.partition("</h2>")[0]).striptags(),
        "body": body,
        "image": base64.b64encode(image).decode(),
    }


def _summary(frame: pd.DataFrame) -> dict[str, list[str]]:
    """Group the claims by their verdict's heading, each with the runs that gave that verdict."""
    headings, summary = frame["Verdict"].map(_HEADINGS).fillna(_OPEN), {}
    for heading in (*_HEADINGS.values(), _OPEN):
        if groups := list(frame[headings == heading].groupby("Claim", sort=False)):
            summary[heading] = [f"{claim} ({'; '.join(runs['Data'])})" for claim, runs in groups]
    return summary


def _live_verdicts(path: str) -> pd.DataFrame:
    """Read this run's verdicts, with the columns that `_summary` takes."""
    frame = pd.read_csv(path, dtype=str, keep_default_na=False)
    where = (frame["dataset"] + " " + frame["backbone"]).str.strip()
    as_in_paper = (frame["paper_scale"] == "True") & (frame["data"] == "")
    return pd.DataFrame(
        {
            "Claim": frame["claim"],
            "Data": where.mask(where == "", frame["verdict"]),
            "Verdict": list(map(claims.worded, frame["verdict"], as_in_paper)),
        }
    )


def _record_section(record: Record) -> dict[str, object]:
    """Return a record's summary of verdicts, its marks, and its other tables to show folded."""
    verdicts, marks = views.verdicts(record), views.marks(record)
    folded = {
        "Every verdict, with its interval": verdicts,
        "Test macro-F1, for each seed": views.scores(record),
        "What ran, and where": views.origin(record),
    }
    return {
        "name": record.name,
        "config": record.config,
        "summary": _summary(verdicts) if len(verdicts) else {},
        "marks": _html(markdown_table(marks)) if len(marks) else "",
        "folded": {name: _html(markdown_table(rows)) for name, rows in folded.items() if len(rows)},
    }


@script
def main(job: Job) -> None:
    results = Results(job)
    images = {Path(image).stem: image for image in job.input.images}
    hardware, versions = trained_with(job.input.training)
    folders = dict.fromkeys(Path(file).parent for file in job.input.records)
    records = sorted(map(Record.load, folders), key=lambda record: -len(record.config["seeds"]))
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    page = environment.from_string(TEMPLATE.read_text(encoding="utf-8")).render(
        scale=results.scale,
        records=list(map(_record_section, records)),
        about_marks=NOT_THE_QUESTION,
        summary=_summary(_live_verdicts(job.input.claims)),
        sections=[_section(Path(page), images) for page in job.input.pages],
        data={run.dataset: results.splits(run).about["provenance"] for run in results.runs},
        hardware=hardware,
        versions=versions,
        commit=commit(),
        written=f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
        config=yaml.safe_dump(job.settings["config"], sort_keys=False, default_flow_style=None),
    )
    write_text(job.output.html, page)
