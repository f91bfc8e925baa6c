"""Read a data set's files into one labelled table."""

from selor.io.files import atomic_folder, write_json
from workflow.lib.datasets.loading import load_dataset
from workflow.lib.datasets.sources import files_in, local_files
from workflow.lib.runtime.job import Job, script


@script
def main(job: Job) -> None:
    name = job.wildcards.dataset
    source = job.config["sources"][name]  # the params omit the location of its files
    files = local_files(name, source, job.config["data_dir"])
    dataset = load_dataset(name, source, files or files_in(job.input.download, source))
    with atomic_folder(job.output.data) as folder:
        dataset.frame.to_parquet(folder / "rows.parquet")
        about = {"kinds": dataset.kinds, "schema": dataset.schema.to_dict()}
        write_json(folder / "data.json", about | {"provenance": dataset.provenance})
