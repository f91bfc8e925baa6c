"""A user's fitted model as the backbone, which is explained as it is and never refitted.

The model gets its cells in their original dtypes, which may differ from how SELOR reads them.

- Give X and y as the model takes them. It gets its own columns, with the cells that were given. A
  column that comes in another dtype than at `fit`, as from a file, is cast to that one. Otherwise
  it gets no help with another spelling, such as `BASIC` for `basic`, though the rules would know
  it. Cells that the model would encode first belong in a pipeline with it, so that rules speak of
  raw columns.
- The frozen model may lie inside a calibrator or a threshold classifier, which is then fitted on X
  as given.
- Unless the user gives a `threshold`, the model's `predict` decides which class is explained. A
  threshold applies to the model's probabilities and to the rules' alike, so give none for a model
  with class weights. `predict` may also return probabilities, as a native booster's does.
- A rule predicts from its counts. So if the model has class weights or a low threshold, and the
  user gives no `class_weight`, the rules get class weights that match the model's decisions, with a
  notice. Another notice says if they still agree on under 95% of the rows or 80% of a class, or if
  a regressor predicts on another scale than y.
"""

import datetime
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from decimal import Decimal
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import clone, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator

from selor.backbones.features import TableEncoder
from selor.backbones.interface import Attributions
from selor.backbones.occlusion import Occlusion, stand_in_rows, with_changes
from selor.backbones.scikit_learn import ScikitLearnBackbone, trial_rows
from selor.backbones.terms import TermEncoder
from selor.columns.column import convert
from selor.columns.kinds import category_indices, plain
from selor.data.frames import OneRow
from selor.data.rows import Rows
from selor.errors import InputError
from selor.io.files import SavedFiles, write_json
from selor.rules.task import Classification, Task

_LEAD = 1.05  # the class from `predict` is raised to this multiple of the top probability
_NAME_ATTRIBUTES = ("feature_names_in_", "feature_names_", "feature_names")

# The types of cells that JSON lacks, by name, and how each is read back from its text.
_FROM_TEXT: dict[str, Callable[[str], Any]] = {
    "date": datetime.date.fromisoformat,
    "datetime": datetime.datetime.fromisoformat,
    "time": datetime.time.fromisoformat,
    "Timestamp": pd.Timestamp,
    "Timedelta": pd.Timedelta,
    "timedelta": lambda text: pd.Timedelta(text).to_pytimedelta(),
    "Decimal": Decimal,
    "NAType": lambda _: pd.NA,
    "NaTType": lambda _: pd.NaT,
    "float": float,
}


def find_frozen_model(backbone: Any) -> Any:
    """Return the fitted model that a backbone is or holds (as a calibrator may), or None."""
    params = backbone.get_params().values()
    frozen = (p.estimator for p in (backbone, *params) if isinstance(p, FrozenEstimator))
    is_wrapper = isinstance(backbone, FrozenEstimator)
    return next((model for model in frozen if is_wrapper or hasattr(model, "predict")), None)


def _class_indices(estimator: Any, task: Classification) -> list[int]:
    classes = np.asarray(getattr(estimator, "classes_", task.labels)).tolist()
    if len(classes) != task.n_outputs or any(label not in classes for label in task.labels):
        raise InputError(
            f"The frozen model's classes are {classes}, but those of y are {task.labels}. "
            "Give y as that model was given it, with rows of each class."
        )
    return [classes.index(label) for label in task.labels]


def _feature_names(estimator: Any) -> list[str]:
    values: list[Any] = [getattr(estimator, attribute, None) for attribute in _NAME_ATTRIBUTES]
    return next((list(map(str, v)) for v in values if pd.api.types.is_list_like(v)), [])


def _input_columns(names: list[str], rows: Rows) -> list[str]:
    """Return the columns in `names`, in order, or all if none matches. LightGBM writes " " as _."""
    in_x = list(rows.schema.kinds)
    spellings = {name.replace(" ", "_"): name for name in in_x} | {name: name for name in in_x}
    if not any(name in spellings for name in names):
        return in_x
    if absent := [name for name in names if name not in spellings]:
        raise InputError(
            f"The frozen model reads the column {absent[0]!r}, which X lacks or exclude hides. "
            "Give it all its columns; `without` keeps one out of the rules."
        )
    return [spellings[name] for name in names]


def _forms(estimator: Any, rows: Rows) -> list[str]:
    """Return the input formats to try, in order."""
    if not set(_feature_names(estimator)).isdisjoint(rows.schema.kinds):
        return ["frame"]
    if list(rows.schema.kinds.values()) == ["text"]:
        return ["texts", "frame", "array"]
    unnamed = hasattr(estimator, "n_features_in_") and not hasattr(estimator, "feature_names_in_")
    return ["array", "frame"] if unnamed else ["frame", "array"]


def _as_probabilities(answers: np.ndarray, task: Classification) -> np.ndarray | None:
    """Return `predict`'s output as (rows, classes) if it is probabilities, as a booster's is."""
    if answers.dtype.kind != "f" or ((answers < 0) | (answers > 1)).any():
        return None
    if answers.size == len(answers) and task.n_outputs == 2:
        return np.column_stack([1 - answers.ravel(), answers.ravel()])
    return answers if answers.shape[1:] == (task.n_outputs,) else None


def _threshold_weights(proba: np.ndarray, predicted: np.ndarray) -> list[float] | None:
    """For two classes, find class weights under which the likelier class is the predicted one."""
    if proba.shape[1] != 2 or len(set(predicted)) < 2:
        return None
    cut = (proba[predicted == 0, 1].max() + proba[predicted == 1, 1].min()) / 2
    errors = [np.sum((proba[:, 1] > threshold) != predicted) for threshold in (cut, 0.5)]
    return [float(cut), float(1 - cut)] if 0 < cut < 1 and errors[0] < errors[1] else None


@dataclass(frozen=True, eq=False, kw_only=True)
class FrozenBackbone(ScikitLearnBackbone):
    """A fitted model whose `form` is "frame", "texts" or "array". Task weights mimic its cutoff."""

    name: ClassVar[str] = "frozen"
    dtypes: dict[str, Any]  # of the columns that it gets, in their order
    own_threshold: bool = False  # whether `predict` differed from the likeliest class at fit
    predicts_shares: bool = False  # whether its `predict` gives probabilities, not labels
    stand_ins: dict[str, list[Any]] = field(default_factory=dict)  # occlusion's, in original types

    @classmethod
    def of(cls, backbone: Any, rows: Rows, targets: np.ndarray, task: Task) -> Self:
        """Find an input format that the model reads, and fit any wrapper, such as a calibrator."""
        inner, wrapped = find_frozen_model(backbone), not isinstance(backbone, FrozenEstimator)
        if hasattr(inner, "__sklearn_tags__") and is_regressor(inner) != (task.n_outputs == 1):
            kind = "regressor" if task.n_outputs == 1 else "classifier"
            raise InputError(f"The frozen {type(inner).__name__} must be a {kind} here.")
        piped = wrapped and any(name.endswith("steps") for name in backbone.get_params())
        reader = backbone if piped else inner  # a pipeline's earlier steps make other columns
        all_dtypes = dict(rows.frame.dtypes) | rows.schema.dtypes
        dtypes = {name: all_dtypes[name] for name in _input_columns(_feature_names(reader), rows)}
        if isinstance(task, Classification):
            weights = task.threshold_factors.tolist() if task.threshold else None
            task = replace(task, weights=weights)
        sample, failures = rows.take(trial_rows(len(rows))), []
        for form in _forms(reader, rows):
            estimator = clone(backbone) if wrapped else inner
            frozen = cls(estimator, form, TableEncoder({}), TermEncoder({}), task, dtypes=dtypes)
            try:
                if wrapped:
                    y = np.eye(task.n_outputs)[targets] if task.n_outputs > 1 else targets[:, None]
                    estimator.fit(frozen._inputs(rows), task.decode(y))
                answers = np.asarray(estimator.predict(frozen._inputs(sample)))
                if len(answers) != len(sample):
                    raise ValueError(f"it gave {len(answers)} predictions for {len(sample)} rows")
            except NotFittedError as error:
                raise InputError(
                    f"The frozen {type(inner).__name__} is not fitted. Fit it first, or give "
                    "it without FrozenEstimator."
                ) from error
            except Exception as error:  # each library has errors of its own
                failures.append(error)
            else:
                return frozen._checked(sample, answers)._with_occlusion(rows, targets)
        raise InputError(
            f"The frozen {type(inner).__name__} cannot read X ({failures[0]}). Give X as that "
            "model takes it, or freeze a pipeline that prepares X for it."
        ) from failures[0]

    def _checked(self, rows: Rows, answers: np.ndarray) -> Self:
        """Check the model's `answers` for these rows, and record how it predicts."""
        task, name = self.task, type(self.estimator).__name__
        if not isinstance(task, Classification):
            if answers.size != len(rows) or pd.isna(answers).any() or answers.dtype.kind in "OUS":
                raise InputError(
                    f"The frozen {name} does not predict one number for each row, but such as "
                    f"{answers[0].tolist()!r}. Wrap it in a model that does."
                )
            return self
        _class_indices(self.estimator, task)
        if not hasattr(self.estimator, "classes_") and _as_probabilities(answers, task) is not None:
            return replace(self, predicts_shares=True)
        unknown = [label for label in answers.ravel().tolist() if label not in task.labels]
        if unknown or answers.size != len(rows):
            raise InputError(
                f"The frozen {name} predicts {(unknown or answers.tolist())[0]!r}, but the classes "
                f"of y are {task.labels}. Give y as that model was given it, or wrap the model in "
                "one whose predict gives a class or its probability."
            )
        if task.threshold:  # the task's threshold overrides the model's
            return self
        proba, decided = self._shares(self._inputs(rows)), task.encode(answers.ravel())
        task = replace(task, weights=_threshold_weights(proba, decided))
        return replace(self, task=task, own_threshold=bool((decided != proba.argmax(axis=1)).any()))

    def _with_occlusion(self, rows: Rows, targets: np.ndarray) -> Self:
        occlusion = Occlusion.fit(rows, targets, self.task.n_outputs)
        stand_ins = {
            name: original_cells(rows, name, dtype).take(stand_in_rows(rows, name)).tolist()
            for name, dtype in self.dtypes.items()
            if name in occlusion.stand_ins and name not in occlusion.words and cast_is_lossy(dtype)
        }
        return replace(self, occlusion=occlusion, stand_ins=stand_ins)

    def _frame(self, rows: Rows) -> pd.DataFrame:
        columns = {name: original_cells(rows, name, dtype) for name, dtype in self.dtypes.items()}
        return pd.DataFrame({name: cells.reset_index(drop=True) for name, cells in columns.items()})

    def _in_form(self, frame: pd.DataFrame) -> Any:
        if self.form == "texts":
            return frame.iloc[:, 0].fillna("")
        return frame.to_numpy() if self.form == "array" else frame

    def _inputs(self, rows: Rows) -> Any:
        return self._in_form(self._frame(rows))

    def attribute(self, rows: Rows) -> Attributions:
        return self.occlusion.attribute(rows, self.predict, self._predict_changes)

    def _predict_changes(self, rows: Rows, changes: pd.DataFrame) -> np.ndarray:
        frame = self._frame(rows)

        def extend(name: str, edits: pd.DataFrame) -> pd.Series:
            dtype = frame[name].dtype
            if name in self.stand_ins:
                stand_ins = pd.Series(self.stand_ins[name], dtype=self.dtypes[name])
                new = stand_ins.take(edits["place"].to_numpy(np.int64))
            else:
                new = cast(convert(edits["cell"], rows.schema.kinds[name]), dtype)
            return pd.concat([frame[name], new], ignore_index=True)

        inputs = self._in_form(with_changes(frame, changes, extend))
        return self._answer(lambda: self._predict_inputs(inputs, self.own_threshold))

    def _predictions(self, rows: Rows) -> np.ndarray:
        return self._predict_inputs(self._inputs(rows), True)

    def _shares(self, inputs: Any) -> np.ndarray:
        assert isinstance(self.task, Classification)
        if self.predicts_shares:
            answers = np.asarray(self.estimator.predict(inputs))
            return np.asarray(_as_probabilities(answers, self.task))
        indices = _class_indices(self.estimator, self.task)
        return np.asarray(self._outputs(inputs), np.float64)[:, indices]

    def _predict_inputs(self, inputs: Any, by_predict: bool) -> np.ndarray:
        """Return the predictions. With `by_predict`, the class from `predict` is made likeliest."""
        if not isinstance(self.task, Classification):
            return self._outputs(inputs)
        proba = self.task.apply_weights(self._shares(inputs))
        if by_predict and not (self.predicts_shares or self.task.threshold):
            predicted = self.task.encode(np.ravel(self.estimator.predict(inputs)))
            rows = np.flatnonzero(predicted != proba.round(8).argmax(axis=1))
            proba[rows, predicted[rows]] = _LEAD * proba[rows].max(axis=1)
        return proba / proba.sum(axis=1, keepdims=True)

    def save(self, folder: Path) -> None:
        super().save(folder)
        stand_ins = self.stand_ins.items()
        description = {
            "dtypes": {name: dtype_to_json(name, dtype) for name, dtype in self.dtypes.items()},
            "own_threshold": self.own_threshold,
            "predicts_shares": self.predicts_shares,
            "stand_ins": {name: cells_to_json(name, cells) for name, cells in stand_ins},
        }
        write_json(folder / "guide_frozen.json", description)

    @classmethod
    def load(cls, files: SavedFiles) -> Self:
        saved = files.json("guide_frozen.json")
        saved["dtypes"] = {
            name: pd.CategoricalDtype(**dtype)
            if isinstance(dtype, dict)
            else pd.api.types.pandas_dtype(dtype)
            for name, dtype in saved["dtypes"].items()
        }
        stand_ins = saved["stand_ins"].items()
        saved["stand_ins"] = {name: cells_from_json(cells) for name, cells in stand_ins}
        return cls(**vars(ScikitLearnBackbone.load(files)), **saved)


def original_cells(rows: Rows, name: str, dtype: Any) -> pd.Series:
    """Return a column as given if it has the `dtype` seen at fit, or else converted and cast."""
    cells = rows.given_cells(name)
    if cells is not None:
        if isinstance(dtype, pd.CategoricalDtype):
            if isinstance(cells.dtype, pd.CategoricalDtype) and not dtype.ordered:
                # The categories seen at fit keep their codes, which some models rely on.
                new = cells.cat.remove_unused_categories().cat.categories
                if new.dtype == dtype.categories.dtype:
                    return cells.cat.set_categories(dtype.categories.union(new, sort=False))
        elif cells.dtype == dtype:
            return cells
        elif dtype == np.dtype(object) and (isinstance(rows.given, OneRow) or cells.dtype == "str"):
            return pd.Series(list(rows.given[name]), dtype=object)
    return cast(rows.frame[name], dtype)


def cast(cells: pd.Series, dtype: Any) -> pd.Series:
    return pd.Series(_in_dtype(cells, dtype))


def _in_dtype(cells: pd.Series, dtype: Any) -> Any:
    """Cast converted cells to their dtype at fit, or to the nearest one that can hold them."""
    if isinstance(dtype, pd.CategoricalDtype):
        if isinstance(cells.dtype, pd.CategoricalDtype):
            codes = category_indices(cells, map(plain, dtype.categories.tolist()))
        else:
            codes = dtype.categories.get_indexer(pd.Index(cells))
        return pd.Categorical.from_codes(codes, dtype=dtype)
    if isinstance(dtype, pd.DatetimeTZDtype):
        return cells.dt.tz_localize("UTC").astype(dtype)
    if isinstance(dtype, pd.PeriodDtype):
        return cells.dt.to_period(dtype.freq)
    needs_nan = isinstance(dtype, np.dtype) and dtype.kind in "biu" and cells.hasnans
    if dtype.kind == "b" and (needs_nan or not set(cells.dropna().unique()) <= {True, False}):
        return cells.astype(object).infer_objects()
    if dtype.kind in "iu":
        limits = np.iinfo(getattr(dtype, "numpy_dtype", dtype))
        if needs_nan or (cells % 1).any() or cells.min() < limits.min or cells.max() > limits.max:
            return cells
    return cells.astype(dtype)


def cast_is_lossy(dtype: Any) -> bool:
    """Return whether cells of this dtype can lose information when converted and cast back."""
    return not isinstance(dtype, pd.CategoricalDtype) and dtype.kind in "Oiu"


def cells_to_json(name: str, cells: Iterable[Any]) -> list[Any]:
    saved: list[Any] = []
    for cell in (value.item() if isinstance(value, np.generic) else value for value in cells):
        if cell is None or isinstance(cell, str | int):
            saved.append(cell)
        elif (kind := type(cell).__name__) in _FROM_TEXT:
            saved.append([kind, str(cell)])
        else:
            raise InputError(
                f"A saved model cannot hold the {kind} cells of {name!r}, which the frozen model "
                "needs. Fit that model on strings, numbers or dates."
            )
    return saved


def cells_from_json(saved: Iterable[Any]) -> list[Any]:
    return [_FROM_TEXT[cell[0]](cell[1]) if isinstance(cell, list) else cell for cell in saved]


def dtype_to_json(name: str, dtype: Any) -> Any:
    if not isinstance(dtype, pd.CategoricalDtype):
        return str(dtype)
    categories = dtype.categories.tolist()
    if categories != list(map(plain, categories)):
        raise InputError(
            f"A saved model cannot hold the {dtype.categories.dtype} categories of {name!r}, which "
            "the frozen model needs. Fit that model with strings or numbers as categories."
        )
    return {"categories": categories, "ordered": bool(dtype.ordered)}
