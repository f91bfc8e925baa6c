"""Fit a baseline that trains a backbone or explains the base model, and write its answers."""

import numpy as np

from selor.backbones.networks.runtime import save_tensors
from workflow.lib.datasets.parts import Splits
from workflow.lib.methods.answers import write_answers
from workflow.lib.methods.interface import fit
from workflow.lib.runtime.job import Job, script
from workflow.lib.runtime.networks import load_features, load_inputs, record_training


@script
def main(job: Job) -> None:
    splits = Splits.of(job)
    data, test = load_inputs(job, splits), splits.test
    fitted, features = fit(data, job.settings), load_features(job, test, data.featuriser)
    rows = np.arange(len(test.frame))[: job.settings.get("rows")]
    answers = fitted.answer(test.frame.iloc[rows], features.take(rows))
    write_answers(job.output.answers, test.labels, answers)
    if "network" in job.output:
        weights = fitted.model.network.state_dict() if job.settings["keeps_weights"] else {}
        save_tensors(job.output.network, weights, fitted.epochs)
        record_training(job, fitted.epochs)
