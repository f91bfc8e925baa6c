"""Hand over a trained SELOR of either kind."""

from selor.model.fitted import Model
from selor.model.saving import load_model, save_model
from workflow.lib.datasets.parts import Part
from workflow.lib.methods.answers import explained, write_answers
from workflow.lib.runtime.devices import device_of
from workflow.lib.runtime.job import Job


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
