"""Train the base model, and write its embeddings of the training rows and its answers."""

from baselines.recipe import features_of
from selor.neural.fitting import embedding_stage
from workflow.lib.datasets.parts import Splits
from workflow.lib.methods.answers import write_answers
from workflow.lib.methods.interface import fit
from workflow.lib.runtime.job import Job, script
from workflow.lib.runtime.networks import (
    load_features,
    load_inputs,
    record_training,
    save_embeddings,
)


@script
def main(job: Job) -> None:
    splits = Splits.of(job)
    data, test = load_inputs(job, splits), splits.test
    base = fit(data, job.settings)
    base.model.save(job.output.model)
    save_embeddings(job, embedding_stage(base.model, features_of(data.training), data.execution))
    answers = base.answer(test.frame, load_features(job, test, data.featuriser))
    write_answers(job.output.answers, test.labels, answers)
    record_training(job, base.epochs)
