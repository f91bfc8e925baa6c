from pathlib import Path

from selor.logic.evidence import Evidence
from selor.neural.consequent_estimator import ConsequentEstimator
from selor.neural.generator import RuleExamples, train_generator
from selor.neural.training import TrainingSettings
from workflow.lib.datasets.parts import Splits
from workflow.lib.networks import load_base, load_features, load_featuriser, record_training
from workflow.lib.priors import penalties_for
from workflow.lib.runtime.devices import training_run
from workflow.lib.runtime.job import Job, run


def main(job: Job) -> None:
    splits, evidence = Splits.of(job), Evidence.load(Path(job.input.evidence))
    train, validation = splits.train, splits.validation
    generator, history = train_generator(
        load_base(job, load_featuriser(job)).backbone,
        ConsequentEstimator.load(job.input.estimator),
        evidence,
        RuleExamples(load_features(job, train), train.targets, evidence.matrix),
        RuleExamples(
            load_features(job, validation), validation.targets, evidence.matrix_of(validation.rows)
        ),
        TrainingSettings(**job.settings["training"]),
        training_run(job),
        penalties_for(evidence, job.settings),
    )
    generator.save(job.output.generator)
    record_training(job, history)


if __name__ == "__main__":
    run(main)
