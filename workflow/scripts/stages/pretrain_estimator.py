"""The consequent estimator, trained on the sampled rules."""

from pathlib import Path

import pandas as pd
from safetensors.numpy import load_file

from selor.logic.evidence import Evidence
from selor.logic.sampling import RuleSample
from selor.neural.consequent_estimator import (
    ConsequentEstimator,
)
from selor.neural.fitting import estimator_stage
from workflow.lib.methods.neural import neural_settings
from workflow.lib.runtime.devices import execution_of
from workflow.lib.runtime.job import Job, script


def load_rules(job: Job) -> tuple[Evidence, RuleSample]:
    sample = RuleSample.from_frame(pd.read_parquet(job.input.sample))
    return Evidence.load(Path(job.input.evidence)), sample


def pretrain(job: Job, longest: int | None = None) -> ConsequentEstimator:
    embeddings, settings = load_file(job.input.embeddings)["train"], neural_settings(job.settings)
    return estimator_stage(*load_rules(job), embeddings, settings, execution_of(job), longest)


@script
def main(job: Job) -> None:
    pretrain(job).save(job.output.estimator)
