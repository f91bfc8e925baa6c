"""Read a data set's marked rows, without those that are training rows."""

from workflow.lib.datasets.marks import read_marks
from workflow.lib.datasets.parts import Splits
from workflow.lib.datasets.sources import files_in, local_files, marks_of
from workflow.lib.runtime.job import Job, script


@script
def main(job: Job) -> None:
    name, splits = job.wildcards.dataset, Splits.of(job)
    spec = marks_of(job.config["sources"][name])  # the params omit the location of its files
    assert spec is not None
    files = local_files(name, spec, job.config["data_dir"]) or files_in(job.input.download, spec)
    rows = splits.train.frame, splits.schema
    marked = read_marks(name, spec, files, *rows, splits.about["seed"])
    marked.shortest(job.settings["shortest"], splits.schema).save(job.output.marked)
