from workflow.lib.figures import write_figure
from workflow.lib.job import Job, run
from workflow.lib.study_figure import figure1b


def main(job: Job) -> None:
    write_figure(job.output, **figure1b(job.input.key or None, job.input.returned)._asdict())


if __name__ == "__main__":
    run(main)
