"""Figure 1b: human precision against the model's confidence."""

from workflow.lib.present.figures import write_figure
from workflow.lib.runtime.job import Job, script
from workflow.lib.studies.figure import figure1b


@script
def main(job: Job) -> None:
    write_figure(job.output, **figure1b(job.input.key or None, job.input.returned)._asdict())
