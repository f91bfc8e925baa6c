from baselines.anchor import Anchor, AnchorSettings
from workflow.lib.rivals import explain_base
from workflow.lib.runtime.job import Job, run


def main(job: Job) -> None:
    explain_base(job, Anchor, AnchorSettings(**job.settings["anchor"]))


if __name__ == "__main__":
    run(main)
