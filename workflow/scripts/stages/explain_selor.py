"""The paper's SELOR as a saved model, and its answers to the test rows."""

from pathlib import Path

from selor.logic.evidence import Evidence
from selor.model.fitted import Model
from selor.neural.consequent_estimator import ConsequentEstimator
from selor.neural.generator import Generator
from selor.neural.reasoner import NeuralReasoner
from workflow.lib.datasets.parts import Splits
from workflow.lib.runtime.job import Job, script
from workflow.lib.runtime.networks import load_featuriser, save_and_explain


@script
def main(job: Job) -> None:
    featuriser = load_featuriser(job)
    generator = Generator.load(job.input.generator, featuriser)
    reasoner = NeuralReasoner(featuriser, generator, ConsequentEstimator.load(job.input.estimator))
    model = Model(Evidence.load(Path(job.input.evidence)), reasoner)
    save_and_explain(job, model, Splits.of(job).test, job.settings)
