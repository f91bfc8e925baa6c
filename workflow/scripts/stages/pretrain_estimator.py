"""Train the consequent estimator on the sampled rules."""

import pandas as pd
from safetensors.numpy import load_file

from selor.io.files import SavedFiles
from selor.neural.consequent import ConsequentEstimator
from selor.neural.fitting import estimator_stage
from selor.neural.sampling import RuleSample
from selor.rules.counts import TrainingCounts
from workflow.lib.methods.neural import neural_settings
from workflow.lib.runtime.devices import execution_of
from workflow.lib.runtime.job import Job, script


def load_rules(job: Job) -> tuple[TrainingCounts, RuleSample]:
    sample = RuleSample.from_frame(pd.read_parquet(job.input.sample))
    return TrainingCounts.load(SavedFiles(job.input.counts)), sample


def pretrain(job: Job, longest: int | None = None) -> ConsequentEstimator:
    embeddings, settings = load_file(job.input.embeddings)["train"], neural_settings(job.settings)
    return estimator_stage(*load_rules(job), embeddings, settings, execution_of(job), longest)


@script
def main(job: Job) -> None:
    pretrain(job).save(job.output.estimator)
