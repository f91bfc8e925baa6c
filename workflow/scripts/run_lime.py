from baselines.lime import Lime, LimeSettings
from workflow.lib.job import Job, run
from workflow.lib.rivals import explain_base


def main(job: Job) -> None:
    explain_base(job, Lime, LimeSettings(**job.settings["lime"]))


if __name__ == "__main__":
    run(main)
