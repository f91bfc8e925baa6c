"""The paper's SELOR as a saved model, and its answers to the test rows."""

from pathlib import Path

from selor.logic.evidence import Evidence
from selor.model.fitted import Model
from selor.neural.consequent_estimator import ConsequentEstimator
from selor.neural.generator import Generator
from selor.neural.reasoner import NeuralReasoner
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
    reasoner = NeuralReasoner(featuriser, generator, ConsequentEstimator.load(job.input.estimator))
    model = Model(Evidence.load(Path(job.input.evidence)), reasoner)
    params = job.settings | {"require_support": bool(generator.settings.min_support)}
    test, saved = Splits.of(job).test, saved_copy(job, model, params)
    remember_embeddings(saved, Path(job.input.features, "test.safetensors"))
    found = saved.explain(test.frame)
    estimator = reasoner.estimator.to(device_of(job))
    errors = estimator_errors(estimator, found.evidence.task, found.numbers, found.sums)
    answers = explained(found).assign(estimator_error=errors[found.chosen])
    write_answers(job.output.answers, test.labels, answers)
