"""Fit and save Counted SELOR, and write its answers to the test rows."""

from workflow.lib.datasets.parts import Splits
from workflow.lib.methods.answers import explained, write_answers
from workflow.lib.methods.interface import fit
from workflow.lib.runtime.job import Job, script
from workflow.lib.runtime.networks import load_inputs, saved_copy


@script
def main(job: Job) -> None:
    splits, settings = Splits.of(job), job.settings
    model = fit(load_inputs(job, splits), settings).model
    saved, test = saved_copy(job, model, settings["search"] | settings["saved"]), splits.test
    answers = explained(saved.explain(test.frame[: settings["rows"]]))
    write_answers(job.output.answers, test.labels, answers)
