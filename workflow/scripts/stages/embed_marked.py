"""Embed the marked rows with a frozen encoder."""

from selor.data.rows import Rows
from selor.io.files import atomic_file
from workflow.lib.datasets.marks import MarkedRows
from workflow.lib.datasets.parts import Splits
from workflow.lib.runtime.job import Job, script
from workflow.lib.runtime.networks import embedded, load_featuriser


@script
def main(job: Job) -> None:
    rows = Rows(MarkedRows.load(job.input.marked).frame, Splits.of(job).schema)
    [features] = embedded(job, load_featuriser(job), [rows])
    with atomic_file(job.output.embedded) as path:
        features.save(path)
