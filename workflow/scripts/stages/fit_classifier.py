"""Fit a method that needs no backbone, and write its answers."""

from baselines.interface import Split
from workflow.lib.datasets.parts import Splits
from workflow.lib.methods.answers import write_answers
from workflow.lib.methods.interface import FitInputs, fit
from workflow.lib.runtime.job import Job, claim_device, script


@script
def main(job: Job) -> None:
    splits = Splits.of(job)
    claim_device(job)
    data = FitInputs(splits.task, Split(splits.train.rows, splits.train.targets), job.seed)
    answers = fit(data, job.settings).answer(splits.test.frame)
    write_answers(job.output.answers, splits.test.labels, answers)
