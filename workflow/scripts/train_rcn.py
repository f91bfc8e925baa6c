from baselines.forest import ForestSettings
from baselines.rcn import fit_rcn
from workflow.lib.rivals import train_and_explain
from workflow.lib.runtime.job import Job, run


def main(job: Job) -> None:
    train_and_explain(job, fit_rcn, ForestSettings(**job.settings["forest"]))


if __name__ == "__main__":
    run(main)
