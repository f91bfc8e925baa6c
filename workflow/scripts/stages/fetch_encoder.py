"""Save a local copy of a Hugging Face model."""

from pathlib import Path

from selor.backbones.tokens import load_pretrained
from selor.io.files import atomic_folder
from workflow.lib.runtime.job import Job, script


@script
def main(job: Job) -> None:
    source = Path(job.settings["name"]).expanduser()
    with atomic_folder(job.output.folder) as folder:
        for part in ("AutoTokenizer", "AutoModel"):
            load_pretrained(part, source).save_pretrained(folder)
