"""report.html: every table and figure on one offline page."""

import base64
from datetime import UTC, datetime
from pathlib import Path

import jinja2
import pandas as pd
import yaml
from markdown_it import MarkdownIt
from markupsafe import Markup

from selor.io.files import read_json, write_text
from workflow.lib.present import claims
from workflow.lib.present.results import Results, listing
from workflow.lib.runtime.job import Job, script
from workflow.lib.runtime.provenance import commit, processor, versions

TEMPLATE = Path(__file__).parents[1] / "report.html.jinja"
_HEADINGS = {
    "Reproduced": [claims.HOLDS],
    "Not reproduced": [claims.DIFFERS],
    "Open": [claims.INCONCLUSIVE, claims.NEEDS_PEOPLE, claims.NOT_RUN],
}


def _section(page: Path, images: dict[str, str]) -> dict[str, object]:
    body = Markup(MarkdownIt("js-default").render(page.read_text(encoding="utf-8")))
    image = Path(images[page.stem]).read_bytes() if page.stem in images else b""
    return {
        "name": page.stem,
        "title": Markup(body.partition("</h2>")[0]).striptags(),
        "body": body,
        "image": base64.b64encode(image).decode(),
    }


def _summary(path: str) -> dict[str, list[str]]:
    """The claims under each heading, each with the runs that put it there."""
    frame = pd.read_csv(path, dtype=str, keep_default_na=False)
    frame["where"] = (frame["dataset"] + " " + frame["backbone"]).str.strip()
    frame["where"] = frame["where"].mask(frame["where"] == "", frame["verdict"])
    summary = {}
    for heading, verdicts in _HEADINGS.items():
        groups = frame[frame["verdict"].isin(verdicts)].groupby("claim", sort=False)
        summary[heading] = [f"{claim} ({listing(group['where'])})" for claim, group in groups]
    return summary


@script
def main(job: Job) -> None:
    results = Results(job)
    images = {Path(image).stem: image for image in job.input.images}
    trainings = [read_json(path) for path in job.input.training]
    used: dict[str, set[str]] = {}
    for found in [versions(), *(training["versions"] for training in trainings)]:
        for package, version in found.items():
            used.setdefault(package, set()).add(version)
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    page = environment.from_string(TEMPLATE.read_text(encoding="utf-8")).render(
        scale=results.scale,
        summary=_summary(job.input.claims),
        sections=[_section(Path(page), images) for page in job.input.pages],
        data={each.dataset: results.splits(each).about["provenance"] for each in results.runs},
        hardware=sorted({training["hardware"] for training in trainings}) or [processor()],
        versions=used,
        commit=commit(),
        written=f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
        config=yaml.safe_dump(job.settings["config"], sort_keys=False, default_flow_style=None),
    )
    write_text(job.output.html, page)
