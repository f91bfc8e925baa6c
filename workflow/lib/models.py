"""Hand over a trained SELOR of either kind."""

from selor.model import Model
from selor.saved import load_model, save_model
from workflow.lib.answers import explained, write_answers
from workflow.lib.devices import device_of
from workflow.lib.job import Job
from workflow.lib.splits import Part


def save_and_explain(job: Job, model: Model, test: Part, **params: object) -> None:
    """The answers come from the saved copy, so they are those that `selor.load` gives."""
    params |= {
        "consequent": model.reasoner.name,
        "backbone": job.settings["backbone"],
        "connective": model.evidence.connective.name,
        "max_length": int(job.wildcards.length),
        "random_state": job.seed,
    }
    save_model(model, job.output.model, params)
    saved = load_model(job.output.model)
    saved.reasoner.to(str(device_of(job)))
    write_answers(job.output.answers, test.labels, explained(saved.explain(test.frame)))
