"""The job of a self-explaining baseline, and that of an explainer of the base model."""

from collections.abc import Callable
from typing import Any

import numpy as np

from baselines.interface import Explainer, Split
from workflow.lib import networks
from workflow.lib.datasets.parts import Splits
from workflow.lib.methods.answers import predicted, reasoned, write_answers
from workflow.lib.runtime.job import Job


def train_and_explain(job: Job, fit: Callable[..., Any], settings: object) -> None:
    splits = Splits.of(job)
    parts = (splits.train, splits.validation, splits.test)
    training, validation, test = (networks.load_split(job, part) for part in parts)
    model = fit(splits.task, training, validation, networks.baseline_training(job), settings)
    write_answers(
        job.output.answers,
        splits.test.labels,
        predicted(splits.task, model.predict(test)),
        reasoned(splits.task, model.explain(test, np.arange(len(test.rows)))),
    )
    networks.record_training(job, model.history)


def explain_base(job: Job, explainer: Callable[..., Explainer], settings: object) -> None:
    splits, featuriser = Splits.of(job), networks.load_featuriser(job)
    model = networks.black_box(featuriser, networks.load_base(job, featuriser), splits.schema)
    test, rows = splits.test, np.arange(len(splits.test.rows))[: job.settings["rows"]]
    reasons = explainer(model, splits.train.rows, settings, job.seed).explain(
        Split(test.rows, test.targets), rows
    )
    write_answers(job.output.answers, test.labels, reasoned(splits.task, reasons))
