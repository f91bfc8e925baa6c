from pathlib import Path

import pandas as pd
from safetensors.numpy import load_file

from selor.logic.evidence import Evidence
from selor.logic.sampling import RuleSample
from selor.neural.consequent_estimator import (
    ConsequentEstimator,
    EstimatorSettings,
    pretrain_estimator,
)
from selor.neural.training import TrainingSettings
from workflow.lib.runtime.devices import training_run
from workflow.lib.runtime.job import Job, run


def load_rules(job: Job) -> tuple[Evidence, RuleSample]:
    sample = RuleSample.from_frame(pd.read_parquet(job.input.sample))
    return Evidence.load(Path(job.input.evidence)), sample


def pretrain(job: Job, longest: int | None = None) -> ConsequentEstimator:
    estimator, _ = pretrain_estimator(
        load_file(job.input.embeddings)["train"],
        *load_rules(job),
        EstimatorSettings(**job.settings["estimator"]),
        TrainingSettings(**job.settings["training"]),
        training_run(job),
        longest,
    )
    return estimator


def main(job: Job) -> None:
    pretrain(job).save(job.output.estimator)


if __name__ == "__main__":
    run(main)
