"""Table 3, 6, 10, 12 or 13: the results of a rater study."""

from workflow.lib.present.tables import write_table
from workflow.lib.runtime.job import Job, script
from workflow.lib.studies.tables import study_table


@script
def main(job: Job) -> None:
    table = study_table(job.settings["study"], job.input.key or None, job.input.returned)
    write_table(job.output, **table._asdict())
