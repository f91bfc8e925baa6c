from baselines.forest import ForestSettings, fit_forest
from baselines.interface import Split
from workflow.lib.datasets.parts import Splits
from workflow.lib.methods.answers import predicted, write_answers
from workflow.lib.runtime.job import Job, run


def main(job: Job) -> None:
    splits = Splits.of(job)
    training, test = (Split(part.rows, part.targets) for part in (splits.train, splits.test))
    forest = fit_forest(splits.classes, training, ForestSettings(**job.settings), job.seed)
    answers = predicted(splits.task, forest.predict(test))
    write_answers(job.output.answers, splits.test.labels, answers)


if __name__ == "__main__":
    run(main)
