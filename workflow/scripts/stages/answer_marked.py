"""Write a baseline's answers to the marked rows, using the network of its main run."""

from baselines.interface import Split
from selor.backbones.features import Features
from workflow.lib.datasets.marks import MarkedRows
from workflow.lib.datasets.parts import Splits
from workflow.lib.methods.answers import PROBABILITY, predicted
from workflow.lib.methods.interface import FitInputs, fit
from workflow.lib.runtime.job import Job, claim_device, script, write_frame
from workflow.lib.runtime.networks import load_inputs


@script
def main(job: Job) -> None:
    splits = Splits.of(job)
    claim_device(job)
    data = FitInputs(splits.task, Split(splits.train.rows, splits.train.targets), job.seed)
    if "features" in job.input:
        data = load_inputs(job, splits)
        if job.input.embedded:
            data.featuriser.remember(Features.load(job.input.embedded))
    fitted = fit(data, job.settings)
    frame = MarkedRows.load(job.input.marked).frame[: job.settings["rows"]]
    answers = fitted.answer(frame)
    if fitted.predict and not answers.columns.str.startswith(PROBABILITY).any():
        explained = predicted(splits.task, fitted.predict(frame))
        answers = answers.join(explained.drop(columns="prediction"))
    write_frame(job.output.answers, answers)
