"""Assemble and save the paper's SELOR, and write its answers to the test rows."""

from pathlib import Path

from selor.base.model import SelorModel
from selor.io.files import SavedFiles
from selor.neural.consequent import ConsequentEstimator
from selor.neural.generator import Generator
from selor.neural.model import NeuralChooser
from selor.rules.counts import TrainingCounts
from workflow.lib.datasets.parts import Splits
from workflow.lib.methods.answers import explained, write_answers
from workflow.lib.methods.neural import estimator_errors
from workflow.lib.runtime.devices import device_of
from workflow.lib.runtime.job import Job, script
from workflow.lib.runtime.networks import load_featuriser, remember_embeddings, saved_copy


@script
def main(job: Job) -> None:
    featuriser = load_featuriser(job)
    generator = Generator.load(job.input.generator, featuriser)
    chooser = NeuralChooser(featuriser, generator, ConsequentEstimator.load(job.input.estimator))
    model = SelorModel(TrainingCounts.load(SavedFiles(job.input.counts)), chooser)
    params = job.settings | {"require_support": bool(generator.settings.min_support)}
    test, saved = Splits.of(job).test, saved_copy(job, model, params)
    remember_embeddings(saved, Path(job.input.features, "test.safetensors"))
    result = saved.explain(test.frame)
    estimator = chooser.estimator.to(device_of(job))
    errors = estimator_errors(estimator, result.counts.task, result.numbers, result.sums)
    answers = explained(result).assign(estimator_error=errors[result.chosen])
    write_answers(job.output.answers, test.labels, answers)
