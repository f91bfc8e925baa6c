from baselines.lime import Lime, LimeSettings
from workflow.lib.rivals import explain_base
from workflow.lib.runtime.job import Job, run


def main(job: Job) -> None:
    explain_base(job, Lime, LimeSettings(**job.settings["lime"]))


if __name__ == "__main__":
    run(main)
