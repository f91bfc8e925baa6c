from pathlib import Path

from selor.logic.evidence import Evidence
from selor.logic.sampling import SamplingSettings, sample_rules
from workflow.lib.runtime.job import Job, run, write_frame


def main(job: Job) -> None:
    evidence = Evidence.load(Path(job.input.evidence))
    settings = SamplingSettings(rules=int(job.wildcards.rules), **job.settings)
    sample = sample_rules(evidence, int(job.wildcards.length), settings, job.seed)
    write_frame(job.output.sample, sample.to_frame())


if __name__ == "__main__":
    run(main)
