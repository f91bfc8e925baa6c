"""Build the atoms, and record which training rows satisfy each."""

from baselines.interface import Split
from selor.io.files import atomic_folder
from workflow.lib.datasets.parts import Splits
from workflow.lib.methods.interface import FitInputs
from workflow.lib.methods.priors import counts_for
from workflow.lib.runtime.job import Job, script


@script
def main(job: Job) -> None:
    splits = Splits.of(job)
    data = FitInputs(splits.task, Split(splits.train.rows, splits.train.targets), seed=0)
    with atomic_folder(job.output.counts) as folder:
        counts_for(data, job.settings).save(folder)
