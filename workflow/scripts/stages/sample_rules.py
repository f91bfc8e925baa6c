"""Sample frequent rules with their counts, for the estimator to learn from."""

from selor.io.files import SavedFiles
from selor.neural.fitting import sampling_stage
from selor.rules.counts import TrainingCounts
from workflow.lib.methods.neural import neural_settings
from workflow.lib.runtime.job import Job, script, write_frame


@script
def main(job: Job) -> None:
    counts = TrainingCounts.load(SavedFiles(job.input.counts))
    sample = sampling_stage(counts, neural_settings(job.settings), job.seed)
    write_frame(job.output.sample, sample.to_frame())
