"""What the estimators share."""

import copy
import logging
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, replace
from typing import Any, Generic, Self, TypeVar

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_regressor
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from selor.data.extremes import note_extremes
from selor.data.frames import as_frame
from selor.data.holding_out import group_numbers
from selor.display.plots import plot_shares
from selor.explanations import Explanations
from selor.io.files import PathLike
from selor.logic.atom import Atom
from selor.logic.task import Regression, Task
from selor.model import inputs
from selor.model.fitted import FittedModel, Model
from selor.model.parameters import Parameters
from selor.model.saving import save_model
from selor.model.summary import Summary, bars
from selor.model.targets import as_at_fit, classification_of, labels_of, values_of, weights_of

log = logging.getLogger(__name__)

Fitted = TypeVar("Fitted", bound=FittedModel)


class RuleEstimator(BaseEstimator, ABC, Generic[Fitted]):
    """An estimator that gives each row a rule, and predicts what the rule does."""

    model_: Fitted
    notes_: dict[str, Any]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    @abstractmethod
    def _checked(self, y: Any, rows: int) -> np.ndarray: ...

    @abstractmethod
    def _task(self, y: np.ndarray) -> Task: ...

    @abstractmethod
    def _parameters(self) -> Parameters: ...

    def _training(
        self, X: Any, y: Any, groups: Any, sample_weight: Any = None
    ) -> tuple[pd.DataFrame, np.ndarray, Task, Any, np.ndarray | None]:
        """What `fit` was given, checked: the rows, encoded targets, task, parameters and groups."""
        params = self._parameters()
        params.check()
        frame = inputs.training_frame(X)
        if inputs.is_lone_column(X) and str(params.text_columns) == "auto":
            params = replace(params, text_columns=list(frame.columns))
        y = self._checked(y, len(frame))
        # Amounts are standardised by the rows that count, but every label is a class.
        counting = weights_of(sample_weight, len(y)) > 0
        task = self._task(y[counting] if is_regressor(self) else y)
        return frame, task.encode(y), task, params, group_numbers(groups, len(frame))

    def _adopt(self, model: Fitted, notes: Mapping[str, Any]) -> Self:
        self.model_, self.notes_ = model, dict(notes)
        self.n_features_in_ = len(model.columns)
        self.__dict__.pop("feature_names_in_", None)
        if model.columns != inputs.array_names(len(model.columns)):
            self.feature_names_in_ = np.array(model.columns, dtype=object)
        return self

    def _aligned(self, X: Any) -> Any:
        if not hasattr(self, "model_"):  # the check itself takes as long as a list needs for a row
            check_is_fitted(self)
        return inputs.aligned(X, self.model_.columns, type(self).__name__)

    def _truth(self, y: Any, rows: int) -> np.ndarray:
        evidence = self.model_.evidence
        return self._checked(as_at_fit(y, evidence.schema, evidence.task), rows)

    def predict(self, X: Any) -> np.ndarray:
        """For each row, the prediction of the rule that `explain` gives it."""
        explanations = self.explain(X)
        return explanations.predictions[explanations.chosen]

    def explain(self, X: Any, contrast: bool = False) -> Explanations:
        """For each row, its prediction, the rule that decided it, and the rule's counts.

        Parameters
        ----------
        X : as in `fit`
            A DataFrame's columns are found by name, and further ones are ignored.
        contrast : bool, default=False
            Also find each row's strongest rule for another class, as ``Explanation.contrast``.
            Classification only.

        Returns
        -------
        Explanations
            A sequence of `Explanation`, in the rows' order, with ``to_frame(index=True)``.
        """
        aligned = self._aligned(X)
        model, explanations = self.model_, self.model_.explain(aligned, contrast)
        if inputs.is_lone_column(aligned):
            aligned = as_frame(aligned, next(iter(model.evidence.schema.kinds), model.columns[0]))
        elif aligned is X:
            aligned = X.copy(deep=False)  # later changes to X must not show
        return replace(explanations, given=aligned, labels=inputs.own_index(X, model.columns))

    def summary(self, X: Any) -> pd.DataFrame:
        """How often each column or word is cited, for which class, and decides uncited.

        Returns
        -------
        DataFrame
            Shares of X's rows, indexed by column or word, the most used first: ``cited``,
            ``cited_for_<label>`` for each class, and ``uncited``, which is empty if the model does
            not work that out. Regression has ``cited_for_low`` and ``cited_for_high``, for a
            prediction below or above the training mean.
        """
        return Summary().add(self.explain(X)).to_frame()

    def plot_summary(self, X: Any, top: int = 15, ax: Any = None) -> Any:
        """Draw the first `top` lines of `summary` as bars, and return the Matplotlib axes."""
        return plot_shares(*bars(self.summary(X), top), ax)

    def save(self, folder: PathLike, notes: Mapping[str, Any] | None = None) -> None:
        """Write the model as a folder for `selor.load`, atomically and without pickle.

        Parameters
        ----------
        folder : path
            New, empty, or an earlier model, which is replaced.
        notes : dict, optional
            Anything that JSON holds; the loaded model has it as ``notes_``. By default, the notes
            that this model was loaded with.
        """
        check_is_fitted(self)
        notes = self.notes_ if notes is None else notes
        save_model(self.model_, folder, self._parameters().to_json(), notes)


class SelorEstimator(RuleEstimator[Model]):
    """See `SelorClassifier` for the parameters."""

    def __init__(
        self,
        *,
        consequent: str = "counted",
        backbone: Any = "auto",
        fine_tune: bool = True,
        connective: str = "and",
        max_length: int = 4,
        min_support: int | str = "auto",
        require_support: bool = False,
        length_penalty: float | str = "auto",
        text_columns: str | Sequence[str] = "auto",
        exclude: str | Sequence[str | Atom] = (),
        extra_atoms: str | Sequence[str | Atom] = (),
        atom_penalties: Mapping[Any, float] | None = None,
        device: str = "auto",
        random_state: int | np.random.RandomState | None = 0,
        verbose: bool = False,
    ) -> None:
        self.consequent = consequent
        self.backbone = backbone
        self.fine_tune = fine_tune
        self.connective = connective
        self.max_length = max_length
        self.min_support = min_support
        self.require_support = require_support
        self.length_penalty = length_penalty
        self.text_columns = text_columns
        self.exclude = exclude
        self.extra_atoms = extra_atoms
        self.atom_penalties = atom_penalties
        self.device = device
        self.random_state = random_state
        self.verbose = verbose

    def _parameters(self) -> Parameters:
        names = [field.name for field in fields(Parameters) if hasattr(self, field.name)]
        return Parameters(**{name: getattr(self, name) for name in names})

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Learn which rule to give a row, and count the rows for every rule's evidence.

        Parameters
        ----------
        X : DataFrame, 2-D array, or list or Series of strings
            Raw cells, from pandas or polars: numbers, strings, Booleans, dates, texts, or missing.
        y : array-like of shape (rows,)
            Matched to X by position. No target may be missing.
        groups : array-like of shape (rows,), optional
            The patient, customer or other case that each row belongs to. Wherever the fit holds
            rows out, it holds out a group's rows together.

        Returns
        -------
        self
        """
        from selor.model.fitting import fit_model  # a loaded model needs none of the training code

        return self._adopt(fit_model(*self._training(X, y, groups)), {})

    def rules(self, X: Any, y: Any = None, unseen: bool | None = None) -> pd.DataFrame:
        """Each rule chosen for a row of X, and how it does on these rows; most used first.

        Parameters
        ----------
        X, y : as in `fit`
            Without y, the rows are only counted.
        unseen : bool, optional
            Whether none of the rows was given to `fit`. Only then are the intervals filled in.
            By default the rows are compared with the training rows.

        Returns
        -------
        DataFrame
            From the training rows: ``rule, prediction, probability, support, class_counts``.
            From X: ``holds``, the rows that the rule is true of, and ``chosen``, those that it
            explains; each with ``_precision``, and ``_low`` and ``_high`` for its 95% interval.
            Regression has ``spread`` and ``_mean``, the mean target, instead.
        """
        from selor.model.rule_table import rule_table

        X = self._aligned(X)
        y = None if y is None else self._truth(y, inputs.row_count(X))
        return rule_table(self.model_, X, y, unseen)

    def without(self, names: str | Iterable[str]) -> Self:
        """A copy that never cites these columns, words or printed atoms. Nothing is retrained.

        The backbone still sees them, so this is no guarantee of fairness; `exclude` hides them.
        """
        check_is_fitted(self)
        return copy.copy(self)._adopt(self.model_.without(names), self.notes_)


class Classifying(ClassifierMixin, RuleEstimator):
    class_weight: Any
    threshold: Any

    def _checked(self, y: Any, rows: int) -> np.ndarray:
        return labels_of(y, rows)

    def set_params(self, **params: Any) -> Self:
        """As in scikit-learn, the parameters take effect at the next `fit`."""
        if hasattr(self, "model_") and params.get("threshold", self.threshold) != self.threshold:
            log.warning("The model decides by its old threshold until you fit it again.")
        return super().set_params(**params)

    def _task(self, y: np.ndarray) -> Task:
        if self.class_weight is not None and self.threshold is not None:
            log.warning(
                "With class_weight, the threshold applies to the weighted probability, which "
                "overstates how often a rare class occurs. You probably want only one of the two."
            )
        return classification_of(y, self.class_weight, self.threshold)

    @property
    def classes_(self) -> np.ndarray:
        """The sorted labels, in the order of the columns of `predict_proba`."""
        check_is_fitted(self)
        task = self.model_.evidence.task
        return task.decode(np.eye(task.width))

    def predict_proba(self, X: Any) -> np.ndarray:
        """(rows, classes): for each row, the probabilities that its rule gives `classes_`."""
        explanations = self.explain(X)
        return explanations.consequents[explanations.chosen]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy on these rows."""
        found = self.predict(X)
        return float(accuracy_score(self._truth(y, len(found)), found, sample_weight=sample_weight))


class Regressing(RegressorMixin, RuleEstimator):
    def _checked(self, y: Any, rows: int) -> np.ndarray:
        return values_of(y, rows)

    def _task(self, y: np.ndarray) -> Task:
        if (task := Regression.of(y)).usual:
            note_extremes(y, task.usual)
        return task

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² on these rows."""
        found = self.predict(X)
        return float(r2_score(self._truth(y, len(found)), found, sample_weight=sample_weight))
