"""The scikit-learn estimators for scorecards."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from selor.base.estimator import RuleRegressor
from selor.base.inputs import training_frame, weights_of
from selor.columns.names import listed
from selor.data.count_tables import are_counts, listed_rows
from selor.errors import InputError
from selor.glassbox.estimator import GlassboxClassifier, GlassboxEstimator
from selor.glassbox.fitting import GLASSBOX_ATOMS
from selor.rules.task import Task


@dataclass(kw_only=True, eq=False, repr=False)
class ScorecardEstimator(GlassboxEstimator):
    """See `ScorecardClassifier` for the parameters."""

    max_rules: int = 30
    max_length: int = 2
    monotonic_cst: Mapping[str, int] | Sequence[int] | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Choose the rules and their points, and count the rows that each rule covers.

        Parameters
        ----------
        X, y, groups
            As for `SelorClassifier.fit`.
        sample_weight : array-like of shape (rows,), optional
            Each row's weight in the fit. Only the ratios matter, and the rules' counts stay
            unweighted, unless X is a table of counts. That gives the card of the rows it counts.

        Returns
        -------
        self
        """
        # Imported here, because a loaded scorecard needs no training code.
        from selor.glassbox.scorecards.fitting import fit_scorecard

        multiplicities = None
        if sample_weight is not None:
            frame = training_frame(X)
            targets, weights = self._check_y(y, len(frame)), weights_of(sample_weight, len(frame))
            if groups is None and are_counts(frame, targets, weights):
                rows, multiplicities = listed_rows(weights)
                X, y, sample_weight = frame.take(rows), targets[rows], multiplicities
        training = self._start_fit(X, y, groups, GLASSBOX_ATOMS, sample_weight=sample_weight)
        training = replace(training, multiplicities=multiplicities)
        card = fit_scorecard(training, self._settings(training), self.monotonic_cst)
        return self._set_fitted(card, {})

    @property
    def intercept_(self) -> float:
        """The total of a row that no rule covers."""
        check_is_fitted(self)
        card: Any = self.model_
        return card.points[-1]


@dataclass(kw_only=True, eq=False, repr=False)
class ScorecardClassifier(ScorecardEstimator, GlassboxClassifier):
    """A classifier of two classes in which every rule that holds adds points to the log-odds.

    All rules add points for one class: the one that `threshold` names, or else the rarer by
    weight.

    Parameters
    ----------
    max_rules : int, default=30
        The most rules. The size is chosen on held-out rows.
    max_length : int, default=2
        The most atoms in a rule. A set of categories is one atom.
    min_support : int or "auto", default="auto"
        The fewest training rows that a rule may cover. With "auto", a single atom of overwhelming
        evidence needs only ten.
    monotonic_cst : dict or array-like of shape (columns,), optional
        As in scikit-learn: with 1, the probability of ``classes_[1]`` never falls as the column
        rises, and with -1 it never rises. A sign that runs against a clear trend is refused.
    threshold : dict, optional
        ``{"bad": 0.25}`` predicts "bad" from that probability up.
    text_columns, exclude, extra_atoms, atom_penalties, random_state, verbose
        As for `SelorClassifier`. A penalty is paid for each row that its rule covers.

    Attributes
    ----------
    intercept_ : float
        The total of a row that no rule covers.
    rules_ : list of Reason
        The rules, most points first.
    classes_, n_features_in_, feature_names_in_, notes_
        As for `SelorClassifier`.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"age": range(300), "pet": ["cat", "dog", "fish"] * 100})
    >>> y = ["walks" if pet == "dog" else "stays" for pet in X["pet"]]
    >>> card = ScorecardClassifier().fit(X, y)
    >>> [str(reason.rule) for reason in card.explain({"age": 30, "pet": "dog"})[0].reasons]
    ['pet == dog']
    """

    threshold: Mapping[Any, float] | None = None
    class_weight = None  # not a parameter: a scorecard's probabilities are unweighted

    def _task(self, y: np.ndarray) -> Task:
        if (task := super()._task(y)).n_outputs > 2:
            raise InputError(
                f"Only binary classification is supported by a scorecard, but y has "
                f"{task.n_outputs} classes: {listed(task.decode(np.eye(task.n_outputs)))}. Use "
                "RuleListClassifier or SelorClassifier, or set one class against the rest."
            )
        return task

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


class ScorecardRegressor(RuleRegressor, ScorecardEstimator):
    """A regressor that adds, to an intercept, the points of every rule that holds.

    It takes the parameters of `ScorecardClassifier`, except `threshold`. The points are in the
    target's own units, and a constraint refers to the prediction.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"rooms": [1, 2, 3, 4] * 50, "garden": [True] * 100 + [False] * 100})
    >>> card = ScorecardRegressor().fit(X, 200 + 100 * X["garden"])
    >>> card.intercept_, [(str(reason.rule), reason.points) for reason in card.rules_]
    (200.0, [('garden == True', 100.0)])
    """
