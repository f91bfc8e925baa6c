"""Counted SELOR as a saved model, and its answers to the test rows."""

from workflow.lib.datasets.parts import Splits
from workflow.lib.methods.interface import fit
from workflow.lib.runtime.job import Job, script
from workflow.lib.runtime.networks import load_given, save_and_explain


@script
def main(job: Job) -> None:
    splits, settings = Splits.of(job), job.settings
    model = fit(load_given(job, splits), settings).model
    save_and_explain(job, model, splits.test, settings["search"] | settings["saved"])
