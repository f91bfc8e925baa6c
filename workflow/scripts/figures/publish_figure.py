"""Copy a figure to figures/."""

import shutil

from selor.io.files import atomic_file
from workflow.lib.runtime.job import Job, script


@script
def main(job: Job) -> None:
    for suffix, original in job.input.items():
        with atomic_file(job.output[suffix]) as copy:
            shutil.copyfile(original, copy)
