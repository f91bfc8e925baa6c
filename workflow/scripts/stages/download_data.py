"""Download a data set's files."""

from workflow.lib.datasets.download import download
from workflow.lib.runtime.job import Job, script


@script
def main(job: Job) -> None:
    download(job.wildcards.dataset, job.settings, job.output.folder)
