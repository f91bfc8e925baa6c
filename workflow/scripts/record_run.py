"""Keep a finished run's config, origin, metrics and tables as a record."""

import logging
from datetime import UTC, datetime
from pathlib import Path

from selor.io.files import read_json
from workflow.lib.present.results import Results
from workflow.lib.records.record import add_part
from workflow.lib.runtime.job import Job, script
from workflow.lib.runtime.provenance import commit, trained_with

log = logging.getLogger("workflow.record")


@script
def main(job: Job) -> None:
    results, settings = Results(job), job.settings
    hardware, versions = trained_with(job.input.training)
    files = {run.dataset: results.splits(run).about["provenance"]["files"] for run in results.runs}
    data = {name: [file["sha256"] for file in entries] for name, entries in files.items()}
    for folder in map(Path, dict.fromkeys(job.input.marked)):
        marks = read_json(folder / "marks.json")["files"]
        data[f"{folder.parents[1].name} marks"] = [file["sha256"] for file in marks]
    part = settings["selected"] | {
        "recorded": f"{datetime.now(UTC):%Y-%m-%d}",
        "commit": commit(),
        "hardware": hardware,
        "versions": versions,
        "paper_scale": results.paper_scale,
        "data": data,
    }
    tables = {Path(path).stem: path for path in job.input.tables}
    record = add_part(settings["folder"], settings["config"], part, tables)
    if part["commit"].endswith("-dirty"):
        log.warning("The code has changes that are not committed, and the record says so.")
    log.warning(f"{record.folder} now holds the seeds {record.config['seeds']}.")
