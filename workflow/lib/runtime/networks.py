"""The inputs and outputs that jobs with a network share."""

import filecmp
from contextlib import suppress
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from baselines.interface import Split
from selor.backbones.features import Features, Featuriser
from selor.backbones.networks.base_model import BaseModel
from selor.backbones.networks.embedding import NetworkSettings, cache_embeddings
from selor.backbones.networks.training import History
from selor.base.model import SelorModel
from selor.base.saving import save_model
from selor.data.rows import Rows
from selor.io.files import PathLike, SavedFiles, atomic_file, write_json
from selor.loading.load import load_model
from selor.neural.model import NeuralChooser
from workflow.lib.datasets.parts import Part, Splits
from workflow.lib.methods.interface import BackboneInputs
from workflow.lib.runtime.devices import device_name, device_of, execution_of
from workflow.lib.runtime.job import Job
from workflow.lib.runtime.provenance import versions


def load_featuriser(job: Job) -> Featuriser:
    return Featuriser.load(SavedFiles(job.input.features))


def load_features(job: Job, part: Part, featuriser: Featuriser) -> Features:
    """The dense table is large and quick to compute, so it is not stored."""
    stored = Features.load(Path(job.input.features, f"{part.name}.safetensors"))
    return replace(stored, table=featuriser.table.transform(part.rows)[: len(stored)])


def embedded(job: Job, featuriser: Featuriser, parts: list[Rows]) -> list[Features]:
    """Return each part's features, with its embeddings if the encoder is frozen."""
    features = [featuriser.transform(rows) for rows in parts]
    network = NetworkSettings(mixed_precision=job.settings["mixed_precision"])
    encoder = job.input.encoder or None
    return cache_embeddings(featuriser, features, network, encoder, execution_of(job))


def remember_embeddings(model: SelorModel, path: PathLike) -> None:
    """Cache this file's embeddings, so that a generator's frozen encoder skips those rows.

    Counted SELOR gets no cache: it compares edited texts with its own encoding of the whole text.
    """
    if isinstance(model.chooser, NeuralChooser) and model.chooser.featuriser.settings.frozen:
        model.chooser.featuriser.remember(Features.load(path))


def _featurised(job: Job, part: Part, featuriser: Featuriser) -> Split:
    """Return the rows that have features: all, or the backbone's first `learning_rows`."""
    features = load_features(job, part, featuriser)
    first = np.arange(len(features))
    rows = part.rows if len(first) == len(part.rows) else part.rows.take(first)
    return Split(rows, part.targets[first], features)


def load_inputs(job: Job, splits: Splits) -> BackboneInputs:
    """Load the inputs of a method with a backbone, and the base model if the rule has it."""
    featuriser, execution = load_featuriser(job), execution_of(job)
    training, validation = (
        _featurised(job, part, featuriser) for part in (splits.train, splits.validation)
    )
    base = None
    if job.input.get("base"):
        base = BaseModel.load(job.input.base, featuriser).to(execution.device)
    encoder, trained = (job.input.get(name) or None for name in ("encoder", "network"))
    networks = featuriser, execution, encoder, base, trained
    whole = Split(splits.train.rows, splits.train.targets)
    return BackboneInputs(splits.task, training, job.seed, validation, *networks, whole=whole)


def save_embeddings(job: Job, training: np.ndarray) -> None:
    with atomic_file(job.output.embeddings) as path:
        save_file({"train": training}, path)


def record_training(job: Job, history: History) -> None:
    record = {"hardware": device_name(job), "versions": versions(), "epochs": history}
    write_json(job.output.training, record)


def _link_to_inputs(job: Job) -> None:
    """Save space by hard-linking the model's files to identical input files, where possible."""
    inputs = [Path(path) for path in job.input.values() if path and isinstance(path, str)]
    originals = [file for path in inputs for file in (path, *path.glob("*"))]
    for copy, original in product(Path(job.output.model).glob("*"), originals):
        if filecmp.cmp(copy, original, shallow=False):
            # The original must keep its time stamp, or its other readers would look outdated.
            link = copy.with_suffix(".link")
            with suppress(OSError):
                link.hardlink_to(original)
                link.replace(copy)
            link.unlink(missing_ok=True)  # it stays if the two were one file already


def saved_copy(job: Job, model: SelorModel, params: dict[str, object]) -> SelorModel:
    """Save a model and load it again, so that its answers are those that `selor.load` gives."""
    consequent = name if (name := model.chooser.name) in ("neural", "additive") else "counted"
    derived = {"consequent": consequent, "connective": model.counts.connective.name}
    save_model(model, job.output.model, params | derived | {"random_state": job.seed})
    _link_to_inputs(job)
    saved = load_model(job.output.model)
    saved.chooser.to(str(device_of(job)))
    return saved
