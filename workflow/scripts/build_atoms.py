from selor.io.files import atomic_folder
from selor.logic.connectives import connective_named
from selor.logic.evidence import Evidence
from workflow.lib.datasets.parts import Splits
from workflow.lib.priors import pool_for
from workflow.lib.runtime.job import Job, run


def main(job: Job) -> None:
    splits, point = Splits.of(job), job.wildcards
    rows, connective = splits.train.rows, connective_named(point.connective)
    pool = pool_for(rows, job.settings, int(point.words), lacks=point.tests == "lacks")
    with atomic_folder(job.output.evidence) as folder:
        Evidence.of(rows, splits.train.targets, splits.task, pool, connective).save(folder)


if __name__ == "__main__":
    run(main)
