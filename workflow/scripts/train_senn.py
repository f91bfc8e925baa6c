from baselines.senn import SennSettings, fit_senn
from workflow.lib.job import Job, run
from workflow.lib.rivals import train_and_explain


def main(job: Job) -> None:
    train_and_explain(job, fit_senn, SennSettings(**job.settings["senn"]))


if __name__ == "__main__":
    run(main)
