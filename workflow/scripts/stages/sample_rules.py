"""Frequent rules with their counts, for the estimator to learn from."""

from pathlib import Path

from selor.logic.evidence import Evidence
from selor.neural.fitting import sampling_stage
from workflow.lib.methods.neural import neural_settings
from workflow.lib.runtime.job import Job, script, write_frame


@script
def main(job: Job) -> None:
    evidence = Evidence.load(Path(job.input.evidence))
    sample = sampling_stage(evidence, neural_settings(job.settings), job.seed)
    write_frame(job.output.sample, sample.to_frame())
