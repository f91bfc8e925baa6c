"""Opening a saved model: check its files, migrate them, and build the model of its kind."""

import pkgutil
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import selor
from selor.base.intervals import ConformalIntervals
from selor.base.model import FittedModel, SelorModel
from selor.base.parameters import params_from_json
from selor.base.saving import UPGRADE, check_files, read_manifest
from selor.errors import InputError, require_full
from selor.io.files import PathLike, read_folder
from selor.loading.migrations import MigratedFiles, migrated_manifest, migrated_model
from selor.rules.book import RuleBook
from selor.rules.counts import TrainingCounts
from selor.rules.task import Classification

if TYPE_CHECKING:
    from selor.estimators import SelorEstimator
    from selor.glassbox.estimator import GlassboxEstimator

# For each kind of model, the prefix of its estimators' names, and the class that loads it. The
# class is imported on demand, so that a model needs only the packages that it uses.
_KINDS = {
    "book": ("Selor", "selor.counted.model:BookChooser"),
    "counted": ("Selor", "selor.counted.search:SearchChooser"),
    "neural": ("Selor", "selor.neural.model:NeuralChooser"),
    "additive": ("Selor", "selor.neural.additive:AdditiveChooser"),
    "list": ("RuleList", "selor.glassbox.lists.model:RuleList"),
    "scorecard": ("Scorecard", "selor.glassbox.scorecards.model:Scorecard"),
}


def load(folder: PathLike, device: str = "cpu") -> "SelorEstimator | GlassboxEstimator":
    """Open a model that ``model.save``, ``selor fit`` or the workflow wrote.

    Parameters
    ----------
    folder : path
    device : {"cpu", "cuda", "auto"}, default="cpu"
        Where the model's networks run, wherever they were trained.

    Returns
    -------
    estimator
        Of the class that was saved.

    Raises
    ------
    InputError
        If the folder is not a model, is damaged, or has a newer format.
    """
    model, manifest = read_folder(folder, _load)
    if isinstance(model, SelorModel) and device != "cpu":
        model = replace(model, chooser=model.chooser.to(device))
    family, _ = _KINDS[manifest["reasoner"]]
    task = "Classifier" if isinstance(model.task, Classification) else "Regressor"
    estimator = getattr(selor, family + task)
    arguments = params_from_json(manifest["params"], estimator().get_params())
    return estimator(**arguments)._set_fitted(model, manifest["notes"])


def load_model(folder: PathLike) -> SelorModel:
    """Load a SELOR model onto the CPU, without an estimator around it."""
    model, _ = read_folder(folder, _load)
    if not isinstance(model, SelorModel):
        raise InputError(f"{folder} holds a list or a scorecard. Open it with selor.load.")
    return model


def _load(folder: Path) -> tuple[FittedModel, dict[str, Any]]:
    manifest = read_manifest(folder)
    check_files(folder, manifest)
    manifest = migrated_manifest(manifest)
    if (kind := manifest["reasoner"]) not in _KINDS:
        raise InputError(
            f"The model in {folder} is of the kind {kind!r}, which this version of selor does not "
            f"know. {UPGRADE}"
        )
    if kind in ("neural", "additive"):
        require_full("torch")
    (family, class_name), files = _KINDS[kind], MigratedFiles(folder)
    loader = pkgutil.resolve_name(class_name)
    shared: dict[str, Any] = {
        key: tuple(manifest[key]) for key in ("hidden_words", "given_columns")
    }
    shared["intervals"] = manifest["intervals"] and ConformalIntervals(**manifest["intervals"])
    if family == "Selor":
        counts = (TrainingCounts if manifest["holds_rows"] else RuleBook).load(files)
        model = SelorModel(counts, loader.load(files), tuple(manifest["banned"]), **shared)
    else:
        model = loader.load(files, **shared)
    return migrated_model(model, manifest), manifest
