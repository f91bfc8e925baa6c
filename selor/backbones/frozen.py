"""A user's fitted model as the backbone. It gets rows as the user gave them, and is never refitted.

Cells as a user's own model knows them, which need not be as SELOR reads them.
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
from selor.columns.kinds import category_places, plain
from selor.data.frames import OneRow
from selor.data.rows import Rows
from selor.errors import InputError
from selor.io.files import SavedFiles, write_json
from selor.rules.task import Classification, Task

_LEAD = 1.05  # of the class that the model names, over the one to which it gives most probability
_NAMES = ("feature_names_in_", "feature_names_", "feature_names")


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


def frozen_inside(backbone: Any) -> Any:
    """The fitted model that a backbone is or holds, as a calibrator may; None if there is none."""
    parts = backbone.get_params().values()
    frozen = (part.estimator for part in (backbone, *parts) if isinstance(part, FrozenEstimator))
    whole = isinstance(backbone, FrozenEstimator)
    return next((model for model in frozen if whole or hasattr(model, "predict")), None)


def _class_places(estimator: Any, task: Classification) -> list[int]:
    classes = np.asarray(getattr(estimator, "classes_", task.labels)).tolist()
    if len(classes) != task.n_outputs or any(label not in classes for label in task.labels):
        raise InputError(
            f"The frozen model's classes are {classes}, but those of y are {task.labels}. "
            "Give y as that model was given it, with rows of each class."
        )
    return [classes.index(label) for label in task.labels]


def _names(estimator: Any) -> list[str]:
    found: list[Any] = [getattr(estimator, attribute, None) for attribute in _NAMES]
    return next((list(map(str, own)) for own in found if pd.api.types.is_list_like(own)), [])


def _columns(names: list[str], rows: Rows) -> list[str]:
    """The columns that the model `names`, in its order; else all. LightGBM writes _ for a space."""
    given = list(rows.schema.kinds)
    spellings = {name.replace(" ", "_"): name for name in given} | {name: name for name in given}
    if not any(name in spellings for name in names):
        return given
    if absent := [name for name in names if name not in spellings]:
        raise InputError(
            f"The frozen model reads the column {absent[0]!r}, which X lacks or exclude hides. "
            "Give it all its columns; `without` keeps one out of the rules."
        )
    return [spellings[name] for name in names]


def _forms(estimator: Any, rows: Rows) -> list[str]:
    """The forms of input to try, in turn."""
    if not set(_names(estimator)).isdisjoint(rows.schema.kinds):
        return ["frame"]
    if list(rows.schema.kinds.values()) == ["text"]:
        return ["texts", "frame", "array"]
    unnamed = hasattr(estimator, "n_features_in_") and not hasattr(estimator, "feature_names_in_")
    return ["array", "frame"] if unnamed else ["frame", "array"]


def _as_shares(answers: np.ndarray, task: Classification) -> np.ndarray | None:
    """A `predict` that gives probabilities, as a native booster's does, as (rows, classes)."""
    if answers.dtype.kind != "f" or ((answers < 0) | (answers > 1)).any():
        return None
    if answers.size == len(answers) and task.n_outputs == 2:
        return np.column_stack([1 - answers.ravel(), answers.ravel()])
    return answers if answers.shape[1:] == (task.n_outputs,) else None


def _threshold_weights(shares: np.ndarray, named: np.ndarray) -> list[float] | None:
    """For two classes, the weights under which the likelier one is that which the model names."""
    if shares.shape[1] != 2 or len(set(named)) < 2:
        return None
    cut = (shares[named == 0, 1].max() + shares[named == 1, 1].min()) / 2
    errors = [np.sum((shares[:, 1] > own) != named) for own in (cut, 0.5)]
    return [float(cut), float(1 - cut)] if 0 < cut < 1 and errors[0] < errors[1] else None


@dataclass(frozen=True, eq=False, kw_only=True)
class FrozenBackbone(ScikitLearnBackbone):
    """Its `form` is "frame", "texts" or "array". Its task's weights stand for its threshold."""

    name: ClassVar[str] = "frozen"
    dtypes: dict[str, Any]  # of the columns that it gets, in their order
    own_threshold: bool = False  # whether it named another class than its likeliest at fit
    predicts_shares: bool = False  # whether its `predict` gives probabilities, not labels
    stand_ins: dict[str, list[Any]] = field(default_factory=dict)  # the occlusion's, as given

    @classmethod
    def of(cls, backbone: Any, rows: Rows, targets: np.ndarray, task: Task) -> Self:
        """What lies around a frozen model, such as a calibrator, is fitted on the rows as given."""
        inner, wrapped = frozen_inside(backbone), not isinstance(backbone, FrozenEstimator)
        if hasattr(inner, "__sklearn_tags__") and is_regressor(inner) != (task.n_outputs == 1):
            wanted = "regressor" if task.n_outputs == 1 else "classifier"
            raise InputError(f"The frozen {type(inner).__name__} must be a {wanted} here.")
        piped = wrapped and any(name.endswith("steps") for name in backbone.get_params())
        reader = backbone if piped else inner  # a pipeline's earlier steps make other columns
        given = dict(rows.frame.dtypes) | rows.schema.dtypes
        dtypes = {name: given[name] for name in _columns(_names(reader), rows)}
        if isinstance(task, Classification):
            task = replace(
                task, weights=task.threshold_factors.tolist() if task.threshold else None
            )
        tried, failures = rows.take(trial_rows(len(rows))), []
        for form in _forms(reader, rows):
            estimator = clone(backbone) if wrapped else inner
            frozen = cls(estimator, form, TableEncoder({}), TermEncoder({}), task, dtypes=dtypes)
            try:
                if wrapped:
                    as_rows = (
                        np.eye(task.n_outputs)[targets] if task.n_outputs > 1 else targets[:, None]
                    )
                    estimator.fit(frozen._inputs(rows), task.decode(as_rows))
                answers = np.asarray(estimator.predict(frozen._inputs(tried)))
                if len(answers) != len(tried):
                    raise ValueError(f"it gave {len(answers)} predictions for {len(tried)} rows")
            except NotFittedError as error:
                raise InputError(
                    f"The frozen {type(inner).__name__} is not fitted. Fit it first, or give "
                    "it without FrozenEstimator."
                ) from error
            except Exception as error:  # each library has errors of its own
                failures.append(error)
            else:
                return frozen._checked(tried, answers)._with_occlusion(rows, targets)
        raise InputError(
            f"The frozen {type(inner).__name__} cannot read X ({failures[0]}). Give X as that "
            "model takes it, or freeze a pipeline that prepares X for it."
        ) from failures[0]

    def _checked(self, rows: Rows, answers: np.ndarray) -> Self:
        """With what its `answers` for these rows show of the model."""
        task, name = self.task, type(self.estimator).__name__
        if not isinstance(task, Classification):
            if answers.size != len(rows) or pd.isna(answers).any() or answers.dtype.kind in "OUS":
                raise InputError(
                    f"The frozen {name} does not predict one number for each row, but such as "
                    f"{answers[0].tolist()!r}. Wrap it in a model that does."
                )
            return self
        _class_places(self.estimator, task)
        if not hasattr(self.estimator, "classes_") and _as_shares(answers, task) is not None:
            return replace(self, predicts_shares=True)
        strange = [label for label in answers.ravel().tolist() if label not in task.labels]
        if strange or answers.size != len(rows):
            raise InputError(
                f"The frozen {name} predicts {(strange or answers.tolist())[0]!r}, but the classes "
                f"of y are {task.labels}. Give y as that model was given it, or wrap the model in "
                "one whose predict gives a class or its probability."
            )
        if task.threshold:  # it takes the place of the model's own
            return self
        shares, named = self._shares(self._inputs(rows)), task.encode(answers.ravel())
        task = replace(task, weights=_threshold_weights(shares, named))
        return replace(self, task=task, own_threshold=bool((named != shares.argmax(axis=1)).any()))

    def _with_occlusion(self, rows: Rows, targets: np.ndarray) -> Self:
        occlusion = Occlusion.fit(rows, targets, self.task.n_outputs)
        stand_ins = {
            name: original_cells(rows, name, dtype).take(stand_in_rows(rows, name)).tolist()
            for name, dtype in self.dtypes.items()
            if name in occlusion.stand_ins and name not in occlusion.words and keeps_more(dtype)
        }
        return replace(self, occlusion=occlusion, stand_ins=stand_ins)

    def _frame(self, rows: Rows) -> pd.DataFrame:
        columns = {name: original_cells(rows, name, dtype) for name, dtype in self.dtypes.items()}
        return pd.DataFrame({name: own.reset_index(drop=True) for name, own in columns.items()})

    def _in_form(self, frame: pd.DataFrame) -> Any:
        if self.form == "texts":
            return frame.iloc[:, 0].fillna("")
        return frame.to_numpy() if self.form == "array" else frame

    def _inputs(self, rows: Rows) -> Any:
        return self._in_form(self._frame(rows))

    def attribute(self, rows: Rows) -> Attributions:
        return self.occlusion.attribute(rows, self.predict, self._ask)

    def _ask(self, rows: Rows, changes: pd.DataFrame) -> np.ndarray:
        frame = self._frame(rows)

        def joined(name: str, own: pd.DataFrame) -> pd.Series:
            dtype = frame[name].dtype
            if name in self.stand_ins:
                usual = pd.Series(self.stand_ins[name], dtype=self.dtypes[name])
                new = usual.take(own["place"].to_numpy(np.int64))
            else:
                new = cast(convert(own["cell"], rows.schema.kinds[name]), dtype)
            return pd.concat([frame[name], new], ignore_index=True)

        inputs = self._in_form(with_changes(frame, changes, joined))
        return self._answer(lambda: self._decided(inputs, self.own_threshold))

    def _predictions(self, rows: Rows) -> np.ndarray:
        return self._decided(self._inputs(rows), True)

    def _shares(self, inputs: Any) -> np.ndarray:
        assert isinstance(self.task, Classification)
        if self.predicts_shares:
            return np.asarray(_as_shares(np.asarray(self.estimator.predict(inputs)), self.task))
        places = _class_places(self.estimator, self.task)
        return np.asarray(self._outputs(inputs), np.float64)[:, places]

    def _decided(self, inputs: Any, by_predict: bool) -> np.ndarray:
        """Its outputs. With `by_predict`, the class that its own `predict` names is in the lead."""
        if not isinstance(self.task, Classification):
            return self._outputs(inputs)
        shares = self.task.weighed(self._shares(inputs))
        if by_predict and not (self.predicts_shares or self.task.threshold):
            named = self.task.encode(np.ravel(self.estimator.predict(inputs)))
            rows = np.flatnonzero(named != shares.round(8).argmax(axis=1))
            shares[rows, named[rows]] = _LEAD * shares[rows].max(axis=1)
        return shares / shares.sum(axis=1, keepdims=True)

    def save(self, folder: Path) -> None:
        super().save(folder)
        description = {
            "dtypes": {name: dtype_to_json(name, dtype) for name, dtype in self.dtypes.items()},
            "own_threshold": self.own_threshold,
            "predicts_shares": self.predicts_shares,
            "stand_ins": {name: cells_to_json(name, own) for name, own in self.stand_ins.items()},
        }
        write_json(folder / "guide_frozen.json", description)

    @classmethod
    def load(cls, files: SavedFiles) -> Self:
        saved = files.json("guide_frozen.json")
        saved["dtypes"] = {
            name: pd.CategoricalDtype(**own)
            if isinstance(own, dict)
            else pd.api.types.pandas_dtype(own)
            for name, own in saved["dtypes"].items()
        }
        stand_ins = saved["stand_ins"].items()
        saved["stand_ins"] = {name: cells_from_json(own) for name, own in stand_ins}
        return cls(**vars(ScikitLearnBackbone.load(files)), **saved)


def original_cells(rows: Rows, name: str, dtype: Any) -> pd.Series:
    """A column as it was given, if it has the `dtype` of fit. Else it is read, and cast to that."""
    given = rows.given_cells(name)
    if given is not None:
        if isinstance(dtype, pd.CategoricalDtype):
            if isinstance(given.dtype, pd.CategoricalDtype) and not dtype.ordered:
                # The old categories keep their codes, which some models go by.
                new = given.cat.remove_unused_categories().cat.categories
                if new.dtype == dtype.categories.dtype:
                    return given.cat.set_categories(dtype.categories.union(new, sort=False))
        elif given.dtype == dtype:
            return given
        elif dtype == np.dtype(object) and (isinstance(rows.given, OneRow) or given.dtype == "str"):
            return pd.Series(list(rows.given[name]), dtype=object)
    return cast(rows.frame[name], dtype)


def cast(cells: pd.Series, dtype: Any) -> pd.Series:
    return pd.Series(_in_dtype(cells, dtype))


def keeps_more(dtype: Any) -> bool:
    """Whether cells of this dtype may hold what is lost when they are read and cast back."""
    return not isinstance(dtype, pd.CategoricalDtype) and dtype.kind in "Oiu"


def cells_to_json(name: str, cells: Iterable[Any]) -> list[Any]:
    saved: list[Any] = []
    for cell in (own.item() if isinstance(own, np.generic) else own for own in cells):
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


def _in_dtype(cells: pd.Series, dtype: Any) -> Any:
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
