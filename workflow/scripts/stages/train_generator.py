"""The antecedent generator, trained through the frozen estimator."""

from pathlib import Path

from selor.logic.evidence import Evidence
from selor.neural.consequent_estimator import ConsequentEstimator
from selor.neural.fitting import generator_stage
from workflow.lib.datasets.parts import Splits
from workflow.lib.methods.neural import neural_settings, rule_examples
from workflow.lib.methods.priors import penalties_for
from workflow.lib.runtime.job import Job, script
from workflow.lib.runtime.networks import load_given, record_training


@script
def main(job: Job) -> None:
    given, evidence = load_given(job, Splits.of(job)), Evidence.load(Path(job.input.evidence))
    generator, history = generator_stage(
        given.trained_base,
        ConsequentEstimator.load(job.input.estimator),
        evidence,
        *rule_examples(given, evidence),
        neural_settings(job.settings),
        given.execution,
        penalties_for(evidence, job.settings),
    )
    generator.save(job.output.generator)
    record_training(job, history)
