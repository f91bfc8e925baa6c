"""The scikit-learn estimators for scorecards."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from selor.logic.atom import Atom
from selor.model.base_estimator import Regressing
from selor.model.parameters import CardParameters
from selor.model.targets import weights_of
from selor.model.whole_estimator import WholeClassifying, WholeEstimator


class CardEstimator(WholeEstimator):
    """See `ScorecardClassifier` for the parameters."""

    def __init__(
        self,
        *,
        max_rules: int = 30,
        max_length: int = 2,
        min_support: int | str = "auto",
        monotonic_cst: Mapping[str, int] | Sequence[int] | None = None,
        text_columns: str | Sequence[str] = "auto",
        exclude: str | Sequence[str | Atom] = (),
        extra_atoms: str | Sequence[str | Atom] = (),
        atom_penalties: Mapping[Any, float] | None = None,
        random_state: int | np.random.RandomState | None = 0,
        verbose: bool = False,
    ) -> None:
        self.max_rules = max_rules
        self.max_length = max_length
        self.min_support = min_support
        self.monotonic_cst = monotonic_cst
        self.text_columns = text_columns
        self.exclude = exclude
        self.extra_atoms = extra_atoms
        self.atom_penalties = atom_penalties
        self.random_state = random_state
        self.verbose = verbose

    def _parameters(self) -> CardParameters:
        params = self.get_params() | {"backbone": "auto", "device": "cpu"}
        if isinstance(self.monotonic_cst, pd.Series):
            params["monotonic_cst"] = self.monotonic_cst.to_dict()
        return CardParameters.of(params)

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Choose the rules and their points, and count the rows that each rule holds of.

        Parameters
        ----------
        X, y, groups
            As for `SelorClassifier.fit`.
        sample_weight : array-like of shape (rows,), optional
            What each row counts for in the fit; only the ratios matter. The counts stay plain.

        Returns
        -------
        self
        """
        from selor.model.card_fitting import fit_card  # a loaded card needs no training code

        training = self._training(X, y, groups, sample_weight)
        return self._adopt(fit_card(*training, weights_of(sample_weight, len(training[0]))), {})

    @property
    def intercept_(self) -> float:
        """The total of a row of which no rule holds."""
        check_is_fitted(self)
        card: Any = self.model_.evidence
        return card.points[-1]


class ScorecardClassifier(WholeClassifying, CardEstimator):
    """A classifier of two classes in which every rule that holds adds points to the log-odds.

    All rules speak for one class: that of the threshold, or else the rarer.

    Parameters
    ----------
    max_rules : int, default=30
        The most rules. The size is chosen on held-out rows.
    max_length : int, default=2
        The most atoms in a rule. A set of categories is one atom.
    min_support : int or "auto", default="auto"
        The fewest training rows that a rule may hold of.
    monotonic_cst : dict or array-like of shape (columns,), optional
        As in scikit-learn: with 1, the probability of ``classes_[1]`` never falls as the column
        rises, and with -1 it never rises.
    threshold : dict, optional
        ``{"bad": 0.25}`` predicts "bad" from that probability up.
    text_columns, exclude, extra_atoms, atom_penalties, random_state, verbose
        As for `SelorClassifier`. A penalty is paid for each row that its rule holds of.

    Attributes
    ----------
    intercept_ : float
        The total of a row of which no rule holds.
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

    class_weight = None

    def __init__(
        self,
        *,
        max_rules: int = 30,
        max_length: int = 2,
        min_support: int | str = "auto",
        monotonic_cst: Mapping[str, int] | Sequence[int] | None = None,
        threshold: Mapping[Any, float] | None = None,
        text_columns: str | Sequence[str] = "auto",
        exclude: str | Sequence[str | Atom] = (),
        extra_atoms: str | Sequence[str | Atom] = (),
        atom_penalties: Mapping[Any, float] | None = None,
        random_state: int | np.random.RandomState | None = 0,
        verbose: bool = False,
    ) -> None:
        super().__init__(
            max_rules=max_rules,
            max_length=max_length,
            min_support=min_support,
            monotonic_cst=monotonic_cst,
            text_columns=text_columns,
            exclude=exclude,
            extra_atoms=extra_atoms,
            atom_penalties=atom_penalties,
            random_state=random_state,
            verbose=verbose,
        )
        self.threshold = threshold

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


class ScorecardRegressor(Regressing, CardEstimator):
    """A regressor that adds, to an intercept, the points of every rule that holds.

    It takes the parameters of `ScorecardClassifier`, except `threshold`. The points are in the
    target's own units, and a constraint speaks of the prediction.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"rooms": [1, 2, 3, 4] * 50, "garden": [True] * 100 + [False] * 100})
    >>> card = ScorecardRegressor().fit(X, 200 + 100 * X["garden"])
    >>> card.intercept_, [(str(reason.rule), reason.points) for reason in card.rules_]
    (200.0, [('garden == True', 100.0)])
    """
