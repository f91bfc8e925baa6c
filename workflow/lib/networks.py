"""What the jobs that train or apply a network share."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from baselines.interface import Split
from baselines.recipe import Recipe
from selor.data.columns import Schema
from selor.data.features.featuriser import Features, Featuriser
from selor.data.rows import Rows
from selor.io.files import write_json
from selor.neural.base import BaseModel, Examples
from selor.neural.towers import NetworkSettings
from selor.neural.training import History, TrainingSettings
from workflow.lib.datasets.parts import Part
from workflow.lib.runtime.devices import device_name, device_of, training_run
from workflow.lib.runtime.job import Job
from workflow.lib.runtime.provenance import versions


def load_featuriser(job: Job) -> Featuriser:
    return Featuriser.load(Path(job.input.features))


def load_features(job: Job, part: Part) -> Features:
    return Features.load(Path(job.input.features, f"{part.name}.safetensors"))


def load_examples(job: Job, part: Part) -> Examples:
    return Examples(load_features(job, part), part.targets)


def load_split(job: Job, part: Part) -> Split:
    return Split(part.rows, part.targets, load_features(job, part))


def load_base(job: Job, featuriser: Featuriser) -> BaseModel:
    return BaseModel.load(job.input.base, featuriser).to(device_of(job))


def encoder_folder(job: Job) -> str | None:
    return job.input.encoder or None


def baseline_training(job: Job) -> Recipe:
    return Recipe(
        load_featuriser(job),
        NetworkSettings(**job.settings["network"]),
        TrainingSettings(**job.settings["training"]),
        training_run(job),
        encoder_folder(job),
    )


def black_box(
    featuriser: Featuriser, base: BaseModel, schema: Schema
) -> Callable[[pd.DataFrame], np.ndarray]:
    """The base model as LIME and Anchor see it: raw rows in, probabilities out."""
    return lambda frame: base.predict(featuriser.transform(Rows(frame, schema)))


def record_training(job: Job, history: History) -> None:
    record = {"hardware": device_name(job), "versions": versions(), "epochs": history}
    write_json(job.output.training, record)
