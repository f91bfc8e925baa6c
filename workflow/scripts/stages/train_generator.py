"""Train the rule generator through the frozen estimator."""

from selor.io.files import SavedFiles
from selor.neural.consequent import ConsequentEstimator
from selor.neural.fitting import generator_stage
from selor.rules.counts import TrainingCounts
from workflow.lib.datasets.parts import Splits
from workflow.lib.methods.neural import neural_settings, rule_examples
from workflow.lib.methods.priors import penalties_for
from workflow.lib.runtime.job import Job, script
from workflow.lib.runtime.networks import load_inputs, record_training


@script
def main(job: Job) -> None:
    data = load_inputs(job, Splits.of(job))
    counts = TrainingCounts.load(SavedFiles(job.input.counts))
    generator, history = generator_stage(
        data.trained_base,
        ConsequentEstimator.load(job.input.estimator),
        counts,
        *rule_examples(data, counts),
        neural_settings(job.settings),
        data.execution,
        penalties_for(counts, job.settings),
    )
    generator.save(job.output.generator)
    record_training(job, history)
