from pathlib import Path

from selor.files import atomic_folder
from selor.nn.features.tokens import load_pretrained
from workflow.lib.job import Job, run


def main(job: Job) -> None:
    source = Path(job.settings["name"]).expanduser()
    with atomic_folder(job.output.folder) as folder:
        for part in ("AutoTokenizer", "AutoModel"):
            load_pretrained(part, source).save_pretrained(folder)


if __name__ == "__main__":
    run(main)
