from selor.counted.guides.network import NetworkGuide
from workflow.lib.counted import counted_model
from workflow.lib.datasets.parts import Splits
from workflow.lib.models import save_and_explain
from workflow.lib.networks import load_base, load_featuriser
from workflow.lib.runtime.job import Job, run


def main(job: Job) -> None:
    splits, featuriser = Splits.of(job), load_featuriser(job)
    guide, train = NetworkGuide(featuriser, load_base(job, featuriser)), splits.train
    point = int(job.wildcards.words), int(job.wildcards.length)
    model = counted_model(guide, train.rows, train.targets, splits.task, job.settings, *point)
    save_and_explain(job, model, splits.test, **job.settings["search"])


if __name__ == "__main__":
    run(main)
