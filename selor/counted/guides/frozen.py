"""A user's fitted model as the guide. It gets rows as the user gave them, and is never refitted."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import is_regressor
from sklearn.exceptions import NotFittedError

from selor.columns.kinds import category_places, plain
from selor.counted.guides.occlusion import Occlusion
from selor.counted.guides.scikit_learn import EstimatorGuide
from selor.data.features.table import TableEncoder
from selor.data.features.terms import TermEncoder
from selor.data.rows import Rows
from selor.errors import InputError
from selor.io.files import read_json, write_json
from selor.logic.task import Classification, Task

_TRIED_ROWS = 2000
_LEAD = 1.05  # of the class that the model names, over the one to which it gives most probability


def _as_given(cells: pd.Series, dtype: Any) -> Any:
    """Converted cells in the dtype that they had at fit, or the nearest that holds them."""
    if isinstance(dtype, pd.CategoricalDtype):
        if isinstance(cells.dtype, pd.CategoricalDtype):
            places = category_places(cells, map(plain, dtype.categories.tolist()))
        else:
            places = dtype.categories.get_indexer(pd.Index(cells))
        return pd.Categorical.from_codes(places, dtype=dtype)
    if isinstance(dtype, pd.DatetimeTZDtype):
        return cells.dt.tz_localize("UTC").astype(dtype)
    if isinstance(dtype, pd.PeriodDtype):
        return cells.dt.to_period(dtype.freq)
    lacks_gaps = isinstance(dtype, np.dtype) and dtype.kind in "biu" and cells.hasnans
    if dtype.kind == "b" and (lacks_gaps or not set(cells.dropna().unique()) <= {True, False}):
        return cells.astype(object).infer_objects()
    if dtype.kind in "iu":
        limits = np.iinfo(getattr(dtype, "numpy_dtype", dtype))
        if lacks_gaps or (cells % 1).any() or cells.min() < limits.min or cells.max() > limits.max:
            return cells
    return cells.astype(dtype)


def _dtype_to_json(name: str, dtype: Any) -> Any:
    if not isinstance(dtype, pd.CategoricalDtype):
        return str(dtype)
    categories = dtype.categories.tolist()
    if categories != list(map(plain, categories)):
        raise InputError(
            f"A saved model cannot hold the {dtype.categories.dtype} categories of {name!r}, which "
            "the frozen model needs. Fit that model with strings or numbers as categories."
        )
    return {"categories": categories, "ordered": bool(dtype.ordered)}


def _class_places(estimator: Any, task: Classification) -> list[int]:
    classes = np.asarray(getattr(estimator, "classes_", task.labels)).tolist()
    if len(classes) != task.width or any(label not in classes for label in task.labels):
        raise InputError(
            f"The frozen model's classes are {classes}, but those of y are {task.labels}. "
            "Give y as that model was given it, with rows of each class."
        )
    return [classes.index(label) for label in task.labels]


def _columns(estimator: Any, rows: Rows) -> list[str]:
    """The columns that the model names, in its order; else all. LightGBM writes _ for a space."""
    given = list(rows.schema.kinds)
    spellings = {name.replace(" ", "_"): name for name in given} | {name: name for name in given}
    names = [str(name) for name in getattr(estimator, "feature_names_in_", ())]
    if not any(name in spellings for name in names):
        return given
    if absent := [name for name in names if name not in spellings]:
        raise InputError(
            f"The frozen model reads the column {absent[0]!r}, which X lacks or exclude hides. "
            "Give it all its columns; `without` keeps one out of the rules."
        )
    return [spellings[name] for name in names]


@dataclass(frozen=True, eq=False, kw_only=True)
class FrozenGuide(EstimatorGuide):
    """Its `form` is "frame", "texts" or "array"."""

    name: ClassVar[str] = "frozen"
    dtypes: dict[str, Any]  # of the columns that it gets, in their order
    own_threshold: bool = False  # whether it may name another class than its likeliest

    @classmethod
    def of(cls, estimator: Any, rows: Rows, targets: np.ndarray, task: Task) -> Self:
        if hasattr(estimator, "__sklearn_tags__") and is_regressor(estimator) != (task.width == 1):
            wanted = "regressor" if task.width == 1 else "classifier"
            raise InputError(f"The frozen {type(estimator).__name__} must be a {wanted} here.")
        columns, given = _columns(estimator, rows), dict(rows.frame.dtypes) | rows.schema.dtypes
        named = set(map(str, getattr(estimator, "feature_names_in_", ()))) & set(columns)
        forms = ["frame"] if named else ["frame", "array"]
        if not named and list(rows.schema.kinds.values()) == ["text"]:
            forms.insert(0, "texts")
        elif not hasattr(estimator, "feature_names_in_") and hasattr(estimator, "n_features_in_"):
            forms.reverse()
        tried = rows.with_frame(rows.frame.iloc[:: len(rows) // _TRIED_ROWS + 1])
        task = replace(task, weights=None) if isinstance(task, Classification) else task
        parts, failures = (TableEncoder({}), TermEncoder({}), task), []
        for form in forms:
            guide = cls(estimator, form, *parts, dtypes={name: given[name] for name in columns})
            try:
                guide = guide._tried_on(tried)
            except NotFittedError as error:
                raise InputError(
                    f"The frozen {type(estimator).__name__} is not fitted. Fit it first, or give "
                    "it without FrozenEstimator."
                ) from error
            except InputError:
                raise
            except (ValueError, TypeError, AttributeError, KeyError, IndexError) as error:
                failures.append(error)
            else:
                return replace(guide, occlusion=Occlusion.fit(rows, targets, task.width))
        raise InputError(
            f"The frozen {type(estimator).__name__} cannot read X ({failures[0]}). Give X as that "
            "model takes it, or freeze a pipeline that prepares X for it."
        ) from failures[0]

    def _tried_on(self, rows: Rows) -> Self:
        inputs = self._inputs(rows)
        named = np.asarray(self.estimator.predict(inputs)).ravel()
        if len(named) != len(rows):
            raise ValueError(f"it gave {len(named)} predictions for {len(rows)} rows")
        if not isinstance(self.task, Classification):
            return self
        likeliest = self._outputs(inputs).argmax(axis=1)
        return replace(self, own_threshold=bool((self.task.encode(named) != likeliest).any()))

    def _inputs(self, rows: Rows) -> Any:
        given = {name: _as_given(rows.frame[name], dtype) for name, dtype in self.dtypes.items()}
        frame = pd.DataFrame(given)
        if self.form == "texts":
            return frame.iloc[:, 0].fillna("")
        return frame.to_numpy() if self.form == "array" else frame

    def _outputs(self, inputs: Any) -> np.ndarray:
        outputs = super()._outputs(inputs)
        if not isinstance(self.task, Classification):
            return outputs
        shares = np.asarray(outputs, np.float64)[:, _class_places(self.estimator, self.task)]
        if self.own_threshold:
            named = self.task.encode(np.ravel(self.estimator.predict(inputs)))
            rows = np.flatnonzero(named != shares.argmax(axis=1))
            shares[rows, named[rows]] = _LEAD * shares[rows].max(axis=1)
        return shares / shares.sum(axis=1, keepdims=True)

    def save(self, folder: Path) -> None:
        super().save(folder)
        dtypes = {name: _dtype_to_json(name, dtype) for name, dtype in self.dtypes.items()}
        description = {"dtypes": dtypes, "own_threshold": self.own_threshold}
        write_json(folder / "guide_frozen.json", description)

    @classmethod
    def load(cls, folder: Path) -> Self:
        saved = read_json(folder / "guide_frozen.json")
        saved["dtypes"] = {
            name: pd.CategoricalDtype(**own)
            if isinstance(own, dict)
            else pd.api.types.pandas_dtype(own)
            for name, own in saved["dtypes"].items()
        }
        return cls(**vars(EstimatorGuide.load(folder)), **saved)
