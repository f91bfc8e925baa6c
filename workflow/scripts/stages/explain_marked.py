"""Write a saved SELOR's answers to the marked rows."""

from selor.loading.load import load_model
from workflow.lib.datasets.marks import MarkedRows
from workflow.lib.methods.answers import explained
from workflow.lib.runtime.devices import device_of
from workflow.lib.runtime.job import Job, script, write_frame
from workflow.lib.runtime.networks import remember_embeddings


@script
def main(job: Job) -> None:
    model = load_model(job.input.model)
    model.chooser.to(str(device_of(job)))
    if job.input.get("embedded"):
        remember_embeddings(model, job.input.embedded)
    frame = MarkedRows.load(job.input.marked).frame[: job.settings["rows"]]
    write_frame(job.output.answers, explained(model.explain(frame)))
