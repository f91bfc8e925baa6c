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
    fitted, test = fit(load_inputs(job, splits), job.settings), splits.test
    rows = np.arange(len(test.frame))[: job.settings.get("rows")]
    answers = fitted.answer(test.frame.iloc[rows], load_features(job, test).take(rows))
    write_answers(job.output.answers, test.labels, answers)
    if "network" in job.output:
        save_tensors(job.output.network, fitted.model.network.state_dict(), fitted.epochs)
        record_training(job, fitted.epochs)
