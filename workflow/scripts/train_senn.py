from baselines.senn import SennSettings, fit_senn
from workflow.lib.rivals import train_and_explain
from workflow.lib.runtime.job import Job, run


def main(job: Job) -> None:
    train_and_explain(job, fit_senn, SennSettings(**job.settings["senn"]))


if __name__ == "__main__":
    run(main)
