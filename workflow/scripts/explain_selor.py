from pathlib import Path

from selor.logic.evidence import Evidence
from selor.model import Model
from selor.nn.estimator import ConsequentEstimator
from selor.nn.generator import Generator
from selor.nn.reasoner import NeuralReasoner
from workflow.lib.job import Job, run
from workflow.lib.models import save_and_explain
from workflow.lib.networks import load_featuriser
from workflow.lib.splits import Splits


def main(job: Job) -> None:
    featuriser = load_featuriser(job)
    generator = Generator.load(job.input.generator, featuriser)
    reasoner = NeuralReasoner(featuriser, generator, ConsequentEstimator.load(job.input.estimator))
    model = Model(Evidence.load(Path(job.input.evidence)), reasoner)
    save_and_explain(job, model, Splits.of(job).test)


if __name__ == "__main__":
    run(main)
