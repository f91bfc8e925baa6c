"""A user's scikit-learn estimator as the backbone."""

import copy
import io
import logging
import pickle
import pkgutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from types import FunctionType
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import softmax
from sklearn.base import clone, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from selor.backbones.features import TableEncoder
from selor.backbones.interface import Attributions, Source
from selor.backbones.occlusion import Occlusion
from selor.backbones.terms import TermEncoder
from selor.data.arrays import with_short_indices
from selor.data.rows import Rows
from selor.errors import InputError, import_extra
from selor.io.files import SavedFiles, write_json
from selor.rules.task import Classification, Regression, Task, task_from_dict, task_to_dict

log = logging.getLogger(__name__)

_SPARSE_TERMS = 50_000
_DENSE_TERMS = 2000
_DIGITS = 9  # further digits vary with the batch in some estimators, and would decide ties
_TRIAL_ROWS = 50_000
_SCALING_STEPS, _FLOOR = 100, 1e-6
_TRUSTED_CLASSES = ("sklearn.", "numpy.")
_TRUSTED_FUNCTIONS = ("sklearn.feature_selection.", "sklearn.metrics.")  # others may open files
# Boosting holds these if a column is categorical. What a partial calls is vetted by itself.
_TRUSTED_NAMES = ("functools.partial", "sklearn.utils.validation.check_array")


def trial_rows(count: int) -> np.ndarray:
    """Return the indices of a fixed random sample of rows, to try an estimator on."""
    return np.sort(np.random.default_rng(0).permutation(count)[:_TRIAL_ROWS])


def _raw(rows: Rows, form: str) -> pd.DataFrame | pd.Series:
    """Return the cells with plain types, as a pipeline's own encoders expect them."""
    frame = rows.frame.copy()
    for name in rows.schema.columns("category"):
        frame[name] = frame[name].astype(object)
    for name in rows.schema.columns("text"):
        frame[name] = frame[name].fillna("")
    return frame.iloc[:, 0] if form == "texts" else frame


def _estimator_targets(estimator: Any, targets: np.ndarray, task: Task) -> np.ndarray:
    """Return y: amounts in the user's units, or class indices unless `class_weight` has labels."""
    if isinstance(task, Regression):
        return task.decode(targets[:, None])
    params = estimator.get_params().items()
    named = any(name.endswith("class_weight") and isinstance(value, dict) for name, value in params)
    return np.array(task.labels)[targets] if named else targets


def _warn_if_fitted(estimator: Any) -> None:
    with suppress(NotFittedError):
        check_is_fitted(estimator)
        if get_tags(estimator).requires_fit:
            log.warning(
                f"The backbone {type(estimator).__name__} is already fitted, but a copy is fitted "
                "anew, so the rules will not explain your model. To explain it as it is, give "
                "backbone=sklearn.frozen.FrozenEstimator(model)."
            )


def _forms(estimator: Any, rows: Rows) -> list[str]:
    """Return the input formats to try, in order."""
    if not any(hasattr(part, "steps") for part in (estimator, *estimator.get_params().values())):
        return ["numbers"]
    # Given a frame, a text vectoriser would read the column names as its documents.
    lone_text = list(rows.schema.kinds.values()) == ["text"]
    return [*(["texts"] if lone_text else []), "frame", "numbers"]


@dataclass(frozen=True, eq=False)
class ScikitLearnBackbone:
    """A pipeline gets the rows as they are if it can take them; anything else gets numbers."""

    name: ClassVar[str] = "estimator"
    estimator: Any
    form: str  # "frame", "texts" or "numbers"
    table: TableEncoder
    terms: TermEncoder
    task: Task
    occlusion: Occlusion = field(default_factory=Occlusion)

    @classmethod
    def fit(cls, estimator: Any, rows: Rows, targets: np.ndarray, task: Task, seed: int) -> Self:
        kind = "regressor" if task.n_outputs == 1 else "classifier"
        if not hasattr(estimator, "get_params") or isinstance(estimator, type):
            raise InputError(f"The backbone {estimator!r} is not an instance of a {kind}.")
        if is_regressor(estimator) != (task.n_outputs == 1) or not hasattr(estimator, "predict"):
            raise InputError(f"The backbone {type(estimator).__name__} must be a {kind} here.")
        _warn_if_fitted(estimator)
        params = estimator.get_params().items()
        unseeded = {
            name: seed % 2**32
            for name, value in params
            if name.rpartition("__")[2] == "random_state" and value is None
        }
        failures = []
        for form in _forms(estimator, rows):
            table, terms = TableEncoder({}), TermEncoder({})
            if form == "numbers":
                limit = _SPARSE_TERMS if get_tags(estimator).input_tags.sparse else _DENSE_TERMS
                table, terms = TableEncoder.fit(rows, "standard"), TermEncoder.fit(rows, limit)
            backbone = cls(clone(estimator).set_params(**unseeded), form, table, terms, task)
            try:
                inputs = backbone._inputs(rows)
                backbone.estimator.fit(inputs, _estimator_targets(estimator, targets, task))
            except (ValueError, TypeError, AttributeError, KeyError, IndexError) as error:
                failures.append(error)
            else:
                if isinstance(task, Classification) and task.weights:
                    weights = task.weights / backbone.implied_class_weights(rows, targets)
                    backbone = replace(backbone, task=replace(task, weights=weights.tolist()))
                return replace(backbone, occlusion=Occlusion.fit(rows, targets, task.n_outputs))
        cause = failures[-2:][0]  # the failure on the frame, if one was tried
        raise InputError(
            f"The backbone {type(estimator).__name__} could not be fitted ({cause}). "
            "Correct it, or use backbone='auto'."
        ) from cause

    def _inputs(self, rows: Rows) -> Any:
        if self.form != "numbers":
            return _raw(rows, self.form)
        table = self.table.transform(rows).astype(np.float64)
        if not len(self.terms):
            return table if table.shape[1] else np.zeros((len(rows), 1))
        both = sparse.csr_matrix(sparse.hstack([table, self.terms.transform(rows)]))
        both = with_short_indices(both)
        return both if get_tags(self.estimator).input_tags.sparse else both.toarray()

    def implied_class_weights(self, rows: Rows, targets: np.ndarray) -> np.ndarray:
        """Estimate the class weights that the estimator's probabilities imply.

        Without weights, a class's mean probability would equal its share of the rows.
        """
        sample = trial_rows(len(rows))
        proba = self._shares(self._inputs(rows.take(sample))) + _FLOOR
        counts = np.bincount(targets[sample], minlength=proba.shape[1]) + _FLOOR * len(sample)
        weights = np.ones(len(counts))
        for _ in range(_SCALING_STEPS):
            undone = proba / weights
            weights *= (undone / undone.sum(axis=1, keepdims=True)).sum(axis=0) / counts
        return weights / weights.mean()

    def predict(self, rows: Rows) -> np.ndarray:
        return self._answer(lambda: self._predictions(rows))

    def _shares(self, inputs: Any) -> np.ndarray:
        return np.asarray(self._outputs(inputs), np.float64)

    def _predictions(self, rows: Rows) -> np.ndarray:
        return self._weighed(self._outputs(self._inputs(rows)))

    def _answer(self, predict: Callable[[], np.ndarray]) -> np.ndarray:
        try:
            return predict().round(_DIGITS)
        except InputError:
            raise
        except Exception as error:  # each library has errors of its own
            raise InputError(
                f"The backbone {type(self.estimator).__name__} cannot read these rows ({error}). "
                "Let it handle missing cells and unseen categories, or use backbone='auto'."
            ) from error

    def _weighed(self, outputs: np.ndarray) -> np.ndarray:
        if isinstance(self.task, Regression) or self.task.weights is None:
            return outputs.astype(np.float64)
        return self.task.consequents(self.task.apply_weights(outputs))

    @property
    def sources(self) -> list[Source]:
        return self.occlusion.sources

    def attribute(self, rows: Rows) -> Attributions:
        return self.occlusion.attribute(rows, self.predict)

    def _outputs(self, inputs: Any) -> np.ndarray:
        if isinstance(self.task, Regression):
            amounts = np.asarray(self.estimator.predict(inputs), np.float64)
            if not np.isfinite(amounts).all():
                raise ValueError("it predicts NaN or infinity")
            return self.task.encode(amounts).reshape(-1, 1)
        if hasattr(self.estimator, "predict_proba"):
            return self.estimator.predict_proba(inputs)
        if not hasattr(self.estimator, "decision_function"):
            classes = getattr(self.estimator, "classes_", np.array(self.task.labels))
            return np.reshape(self.estimator.predict(inputs), (-1, 1)) == classes
        margins = self.estimator.decision_function(inputs)
        margins = np.column_stack([-margins, margins]) if margins.ndim == 1 else margins
        return softmax(margins, axis=1)

    def to(self, device: str) -> Self:
        return self

    def save(self, folder: Path) -> None:
        skops = import_extra("skops.io", "skops")
        try:
            skops.dump(_with_plain_names(self.estimator), folder / "guide.skops")
        except OSError:
            raise
        except Exception as error:  # serialising an arbitrary object can raise anything
            raise InputError(
                f"The backbone {type(self.estimator).__name__} holds something that cannot be "
                f"saved ({error}). Replace that part, or keep the model with joblib, among people "
                "you trust."
            ) from error
        _vetted_types(folder / "guide.skops")  # a model that would not load is not written
        description = {"form": self.form, "table": self.table.codes, "terms": self.terms.codes}
        more = {"task": task_to_dict(self.task), "occlusion": asdict(self.occlusion)}
        write_json(folder / "guide.json", description | more)

    @classmethod
    def load(cls, files: SavedFiles) -> Self:
        path, saved = files.folder / "guide.skops", files.json("guide.json")
        estimator = import_extra("skops.io", "skops").load(path, trusted=_vetted_types(path))
        table, terms = TableEncoder(saved["table"]), TermEncoder(saved["terms"])
        task, occlusion = task_from_dict(saved["task"]), Occlusion(**saved["occlusion"])
        return cls(estimator, saved["form"], table, terms, task, occlusion)


def _with_plain_names(estimator: Any) -> Any:
    """Return a copy in which each pandas Index, such as a transformer's columns, is a list."""
    indexes: list[pd.Index] = []

    class Finder(pickle.Pickler):
        def persistent_id(self, value: Any) -> int | None:
            if isinstance(value, pd.Index):
                indexes.append(value)
            skipped = isinstance(value, pd.Index | pd.DataFrame | pd.Series | FunctionType)
            return 0 if skipped else None

    Finder(io.BytesIO()).dump(estimator)
    return copy.deepcopy(estimator, {id(index): index.tolist() for index in indexes})


def _is_trusted(name: str) -> bool:
    if name in _TRUSTED_NAMES or not name.startswith(_TRUSTED_CLASSES):
        return name in _TRUSTED_NAMES
    try:
        resolved = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(
            f"The backbone holds {name}, which is not in the installed release. "
            "Install the scikit-learn and NumPy that saved the model, or fit it again."
        ) from error
    # Check where the object is defined, since a module also exposes whatever it imports.
    module = f"{getattr(resolved, '__module__', '')}."
    return module.startswith(_TRUSTED_CLASSES if isinstance(resolved, type) else _TRUSTED_FUNCTIONS)


def _vetted_types(path: Path) -> list[str]:
    """Return the types that skops distrusts, or raise unless all are scikit-learn's or NumPy's."""
    types = import_extra("skops.io", "skops").get_untrusted_types(file=path)
    if foreign := [name for name in types if not _is_trusted(name)]:
        raise InputError(
            f"The backbone holds {', '.join(foreign)}, which could run any code when a model is "
            "loaded. A saved backbone may have only classes of scikit-learn and NumPy: replace "
            "these, or keep the model with joblib, among people you trust."
        )
    return types
