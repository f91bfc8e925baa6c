"""The scikit-learn estimator that all models extend."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_regressor
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from selor.base import inputs
from selor.base.explanations import Explanations
from selor.base.inputs import (
    classification_of,
    labels_of,
    read_targets_as_fitted,
    values_of,
    warn_of_extreme_targets,
    weights_of,
)
from selor.base.model import FittedModel
from selor.base.parameters import Check, Number, check_seed, params_to_json
from selor.base.priors import apply_priors
from selor.base.reports import Summary
from selor.base.saving import save_model
from selor.base.training_set import TrainingSet, warn_of_unspaced_scripts
from selor.data.frames import as_frame
from selor.data.holding_out import group_numbers, note_copies
from selor.data.rows import Rows
from selor.errors import InputError
from selor.io.files import PathLike
from selor.rules.atom import Atom
from selor.rules.connectives import connective_named
from selor.rules.pool import AtomSettings
from selor.rules.task import Regression, Task

log = logging.getLogger(__name__)

Fitted = TypeVar("Fitted", bound=FittedModel)


# The dataclass writes the constructor, which only stores the parameters, as scikit-learn requires.
@dataclass(kw_only=True, eq=False, repr=False)
class RuleEstimator(BaseEstimator, ABC, Generic[Fitted]):
    """An estimator that gives each row a rule, and predicts the rule's consequent."""

    max_length: int = 4
    min_support: int | str = "auto"
    text_columns: str | Sequence[str] = "auto"
    exclude: str | Sequence[str | Atom] = ()
    extra_atoms: str | Sequence[str | Atom] = ()
    atom_penalties: Mapping[Any, float] | None = None
    random_state: int | np.random.RandomState | None = 0
    verbose: bool = False

    # Parameters that name columns, words or classes are checked against the data instead.
    _checks: ClassVar[dict[str, Check]] = {
        "max_length": Number(1, whole=True),
        "min_support": Number(1, whole=True, auto=True),
        "random_state": check_seed,
    }

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    @abstractmethod
    def _check_y(self, y: Any, rows: int) -> np.ndarray: ...

    @abstractmethod
    def _task(self, y: np.ndarray) -> Task: ...

    def _check_parameters(self) -> None:
        for name, check in self._checks.items():
            check(name, getattr(self, name))

    def _start_fit(
        self,
        X: Any,
        y: Any,
        groups: Any,
        atoms: AtomSettings,
        *,
        sample_weight: Any = None,
        connective: str = "and",
        follow_target: bool = True,
    ) -> TrainingSet:
        """Check what `fit` was given, read the columns, apply the priors, and build the atoms.

        With `follow_target`, thresholds lie where the target changes, rather than at quantiles.
        """
        self._check_parameters()
        frame = inputs.training_frame(X)
        y = self._check_y(y, len(frame))
        weights = weights_of(sample_weight, len(y))
        kept = np.flatnonzero(weights)
        # Amounts are standardised by the rows that have a weight, but every label is a class.
        task = self._task(y[kept] if is_regressor(self) else y)
        all_targets, groups = task.encode(y), group_numbers(groups, len(frame))
        targets = task.winsorised(all_targets)[kept]
        if not is_regressor(self) and not np.ptp(targets):
            raise InputError("Only one class has rows with a sample_weight. Weigh both classes.")
        if self.min_support != "auto" and int(self.min_support) > len(kept):
            raise InputError(
                f"min_support is {self.min_support:,}, but X has only {len(kept):,} rows. Lower it."
            )

        lone_text = inputs.is_lone_column(X) and str(self.text_columns) == "auto"
        allowed = apply_priors(
            frame if len(kept) == len(frame) else frame.iloc[kept],
            list(frame.columns) if lone_text else self.text_columns,
            self.exclude,
            self.extra_atoms,
            atoms,
            (targets, task) if follow_target else None,
            targets,
        )
        rows = allowed.visible_rows
        rows.groups = allowed.rows.groups = None if groups is None else groups[kept]
        warn_of_unspaced_scripts(rows)
        note_copies(rows.frame, targets)

        pool = connective_named(connective).usable(allowed.pool, rows.schema)
        if absent := [atom for atom in allowed.extra if atom not in pool.numbers]:
            raise InputError(
                f"The extra atom {str(absent[0])!r} is in exclude, or {connective!r} cannot join "
                "it. Drop it from extra_atoms."
            )
        seed = self.random_state
        if seed is None or isinstance(seed, np.random.RandomState):
            seed = check_random_state(seed).randint(2**31)
        return TrainingSet(
            rows=rows,
            uncut_rows=allowed.rows,
            targets=targets,
            weights=weights[kept],
            all_rows=allowed.rows if len(kept) == len(frame) else Rows(frame, rows.schema),
            all_targets=all_targets,
            task=task,
            pool=pool,
            connective=connective_named(connective),
            atom_penalties=self.atom_penalties,
            hidden_words=allowed.hidden_words,
            columns=tuple(frame.columns),
            seed=int(seed),
            excluded=allowed.excluded,
        )

    def _set_fitted(self, model: Fitted, notes: Mapping[str, Any]) -> Self:
        self.model_: Fitted = model
        self.notes_ = dict(notes)
        self.n_features_in_ = len(model.columns)
        self.__dict__.pop("feature_names_in_", None)
        if model.columns != inputs.array_names(len(model.columns)):
            self.feature_names_in_ = np.array(model.columns, dtype=object)
        return self

    def _aligned(self, X: Any) -> Any:
        if not hasattr(self, "model_"):  # the full check is as slow as a list's prediction of a row
            check_is_fitted(self)
        return inputs.aligned(X, self.model_.columns, type(self).__name__)

    def _true_targets(self, y: Any, rows: int) -> np.ndarray:
        return self._check_y(read_targets_as_fitted(y, self.model_.schema, self.model_.task), rows)

    def predict(self, X: Any) -> np.ndarray:
        """Return, for each row, the prediction of the rule that `explain` gives it."""
        explanations = self.explain(X)
        return explanations.predictions[explanations.chosen]

    def explain(self, X: Any, contrast: bool = False) -> Explanations:
        """Return each row's prediction, the rule that decided it, and the rule's counts.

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
            A sequence of `Explanation`, in the rows' order, with ``to_frame()``.
        """
        aligned = self._aligned(X)
        model, explanations = self.model_, self.model_.explain(aligned, contrast)
        if inputs.is_lone_column(aligned):
            aligned = as_frame(aligned, next(iter(model.schema.kinds), model.columns[0]))
        elif aligned is X:
            aligned = X.copy(deep=False)  # later changes to X must not show
        return replace(explanations, given=aligned, labels=inputs.custom_index(X, model.columns))

    def rules(self, X: Any, y: Any = None, unseen: bool | None = None) -> pd.DataFrame:
        """Return a table of the model's rules, and how each performs on the rows of X.

        A SELOR model lists the rules that it chooses for these rows, the most used first. A rule
        list or a scorecard lists all its rules in order.

        Parameters
        ----------
        X, y : as in `fit`
            Without y, the rows are only counted.
        unseen : bool, optional
            Whether none of the rows was given to `fit`. Only then are the intervals filled in.
            A model keeps no rows, so by default it recognises the training rows only if X is all of
            them. Give False if X has some of them.

        Returns
        -------
        DataFrame
            From the training rows: ``rule, prediction, probability, support, class_counts``.
            From X: ``holds``, the rows that the rule is true of, and ``chosen``, those that it
            explains; each with ``_precision``, and ``_low`` and ``_high`` for its 95% interval,
            which is Wilson's or, for a mean, Student's.
            Regression has ``spread`` and ``_mean``, the mean target, instead. A list or a
            scorecard adds ``position``, and a scorecard ``points``.
        """
        X = self._aligned(X)
        y = None if y is None else self._true_targets(y, inputs.row_count(X))
        return self.model_.rule_table(self.model_.read(X), y, unseen)

    def summary(self, X: Any) -> pd.DataFrame:
        """Return how often each column or word is cited, for which class, or decides uncited.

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
        from selor.base.display import bars, plot_shares  # predicting needs no templates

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
        if self.model_.holds_rows:
            log.warning(
                "This model keeps a record of every training row, so share its folder only with "
                "those who may see that data. A new fit with default settings keeps none."
            )
        save_model(self.model_, folder, params_to_json(self.get_params(deep=False)), notes)


class RuleClassifier(ClassifierMixin, RuleEstimator):
    class_weight: Any
    threshold: Any

    def _check_y(self, y: Any, rows: int) -> np.ndarray:
        return labels_of(y, rows)

    def set_params(self, **params: Any) -> Self:
        """Set parameters. As in scikit-learn, they take effect at the next `fit`."""
        if hasattr(self, "model_") and params.get("threshold", self.threshold) != self.threshold:
            log.warning("The model decides by its old threshold until you fit it again.")
        return super().set_params(**params)

    def _task(self, y: np.ndarray) -> Task:
        if self.class_weight is not None and self.threshold is not None:
            log.warning("The threshold alone decides the class, so class_weight has no effect.")
        return classification_of(y, self.class_weight, self.threshold)

    @property
    def classes_(self) -> np.ndarray:
        """The sorted labels, in the order of the columns of `predict_proba`."""
        check_is_fitted(self)
        task = self.model_.task
        return task.decode(np.eye(task.n_outputs))

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the (rows, classes) probabilities that each row's rule gives `classes_`."""
        explanations = self.explain(X)
        return explanations.consequents[explanations.chosen]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy on these rows."""
        predicted = self.predict(X)
        truth = self._true_targets(y, len(predicted))
        return float(accuracy_score(truth, predicted, sample_weight=sample_weight))


class RuleRegressor(RegressorMixin, RuleEstimator):
    def _check_y(self, y: Any, rows: int) -> np.ndarray:
        return values_of(y, rows)

    def _task(self, y: np.ndarray) -> Task:
        if (task := Regression.of(y)).usual:
            warn_of_extreme_targets(y, task.usual)
        return task

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return R² on these rows."""
        predicted = self.predict(X)
        truth = self._true_targets(y, len(predicted))
        return float(r2_score(truth, predicted, sample_weight=sample_weight))
