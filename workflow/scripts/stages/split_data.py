"""Split a data set into training, validation and test rows."""

from pathlib import Path

import pandas as pd

from selor.columns.schema import Schema
from selor.data.words import with_spellings
from selor.io.files import atomic_folder, read_json, write_json
from selor.rules.task import TASKS, task_to_dict
from workflow.lib.datasets.splitting import LABEL, cap_rows, split_dataset
from workflow.lib.datasets.spurious import with_spurious_word
from workflow.lib.runtime.job import Job, script


@script
def main(job: Job) -> None:
    frame = pd.read_parquet(Path(job.input.data, "rows.parquet"))
    about = read_json(Path(job.input.data, "data.json"))
    seed, task = job.settings["seed"], job.settings["task"]
    paper_data = about["provenance"]["paper_data"]
    parts = split_dataset(frame, job.settings["split"], seed, task=task, paper_data=paper_data)
    cap = None if job.wildcards.rows == "all" else int(job.wildcards.rows)
    parts = {name: cap_rows(rows, cap, seed, task) for name, rows in parts.items()}
    schema = Schema.from_dict(about["schema"])
    texts = schema.columns("text")
    if spurious := job.settings["spurious"]:
        parts = with_spurious_word(parts, texts[0], **spurious, seed=seed)
    spelt = (with_spellings(schema.by_name[name], parts["train"][name]) for name in texts)
    about["schema"] = schema.with_columns(spelt).to_dict()
    about |= {"seed": seed, "task": task_to_dict(TASKS[task].of(parts["train"][LABEL]))}
    with atomic_folder(job.output.split) as folder:
        for name, rows in parts.items():
            rows.to_parquet(folder / f"{name}.parquet")
        write_json(folder / "split.json", about)
