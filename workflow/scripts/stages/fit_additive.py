"""Fit and save Additive SELOR, and write its answers to the test rows."""

from pathlib import Path

from safetensors.numpy import load_file

from selor.io.files import SavedFiles
from selor.neural.additive_fitting import fit_additive
from selor.rules.counts import TrainingCounts
from workflow.lib.datasets.parts import Splits
from workflow.lib.methods.additive import additive_settings
from workflow.lib.methods.answers import explained, write_answers
from workflow.lib.methods.neural import rule_examples
from workflow.lib.methods.priors import penalties_for
from workflow.lib.runtime.job import Job, script
from workflow.lib.runtime.networks import (
    load_inputs,
    record_training,
    remember_embeddings,
    saved_copy,
)


@script
def main(job: Job) -> None:
    splits, settings = Splits.of(job), job.settings
    data, counts = load_inputs(job, splits), TrainingCounts.load(SavedFiles(job.input.counts))
    model, history = fit_additive(
        data.featuriser,
        data.trained_base,
        counts,
        *rule_examples(data, counts),
        additive_settings(settings),
        data.execution,
        penalties_for(counts, settings),
        load_file(job.input.embeddings)["train"],
    )
    record_training(job, history)
    params = {name: settings["additive"][name] for name in ("min_support", "length_penalty")}
    saved = saved_copy(job, model, params | settings["saved"])
    remember_embeddings(saved, Path(job.input.features, "test.safetensors"))
    answers = explained(saved.explain(splits.test.frame))
    write_answers(job.output.answers, splits.test.labels, answers)
