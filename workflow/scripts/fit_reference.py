from baselines.interface import Split
from baselines.reference import fit_majority, fit_reference
from workflow.lib.datasets.parts import Splits
from workflow.lib.methods.answers import predicted, write_answers
from workflow.lib.runtime.job import Job, run


def main(job: Job) -> None:
    splits = Splits.of(job)
    training, test = (Split(part.rows, part.targets) for part in (splits.train, splits.test))
    fit = {"majority": fit_majority, "reference": fit_reference}[job.wildcards.method]
    probabilities = fit(splits.classes, training, job.seed).predict(test)
    write_answers(job.output.answers, splits.test.labels, predicted(splits.task, probabilities))


if __name__ == "__main__":
    run(main)
