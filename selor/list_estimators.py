"""The scikit-learn estimators for rule lists."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from selor.logic.atom import Atom
from selor.model.base_estimator import Regressing
from selor.model.parameters import ListParameters
from selor.model.whole_estimator import WholeClassifying, WholeEstimator


class ListEstimator(WholeEstimator):
    """See `RuleListClassifier` for the parameters."""

    def __init__(
        self,
        *,
        max_rules: int = 60,
        max_length: int = 4,
        min_support: int | str = "auto",
        backbone: Any = "auto",
        text_columns: str | Sequence[str] = "auto",
        exclude: str | Sequence[str | Atom] = (),
        extra_atoms: str | Sequence[str | Atom] = (),
        atom_penalties: Mapping[Any, float] | None = None,
        device: str = "auto",
        random_state: int | np.random.RandomState | None = 0,
        verbose: bool = False,
    ) -> None:
        self.max_rules = max_rules
        self.max_length = max_length
        self.min_support = min_support
        self.backbone = backbone
        self.text_columns = text_columns
        self.exclude = exclude
        self.extra_atoms = extra_atoms
        self.atom_penalties = atom_penalties
        self.device = device
        self.random_state = random_state
        self.verbose = verbose

    def _parameters(self) -> ListParameters:
        return ListParameters.of(self.get_params(deep=False))

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Fit the backbone, learn a list from it, and count the rows that each rule decides.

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
        self._fit_with_backbone(X, y, groups)
        return self

    def _fit_with_backbone(self, X: Any, y: Any, groups: Any) -> Callable[[Any], np.ndarray]:
        """Fit, and hand over the backbone, which the model does not keep."""
        from selor.model.list_fitting import fit_list  # a loaded list needs no training code

        model, backbone = fit_list(*self._training(X, y, groups))
        self._adopt(model, {})
        return backbone


class RuleListClassifier(WholeClassifying, ListEstimator):
    """A classifier that is one short list of rules, of which the first that holds decides.

    A backbone guides the search for the list, and is then dropped.

    Parameters
    ----------
    max_rules : int, default=60
        The most rules, with the closing "always". A shorter list wins where it is as good.
    max_length : int, default=4
        The most atoms in a rule. A set of categories is one atom.
    min_support : int or "auto", default="auto"
        The fewest training rows that a rule may decide.
    class_weight : dict, "balanced" or None, default=None
        What a row of each class weighs in the search and in a rule's probabilities. The counts
        stay plain.
    threshold : dict, optional
        With two classes, ``{"bad": 0.25}`` predicts "bad" from that probability up.
    backbone : str, path, torch module or scikit-learn estimator, default="auto"
        The model whose answers the list learns: any that `SelorClassifier` takes.
    text_columns, exclude, extra_atoms, atom_penalties, device, random_state, verbose
        As for `SelorClassifier`. A penalty is paid for each row that its rule decides.

    Attributes
    ----------
    rules_ : list of Explanation
        In order, ending with "always". Their counts are those of the rows that each decides.
    classes_, n_features_in_, feature_names_in_, notes_
        As for `SelorClassifier`.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"age": range(200), "pet": ["cat", "dog"] * 100})
    >>> y = ["walks" if pet == "dog" else "stays" for pet in X["pet"]]
    >>> model = RuleListClassifier().fit(X, y)
    >>> len(model.rules_), model.predict(pd.DataFrame({"age": [30], "pet": ["dog"]})).tolist()
    (2, ['walks'])
    """

    def __init__(
        self,
        *,
        max_rules: int = 60,
        max_length: int = 4,
        min_support: int | str = "auto",
        class_weight: Mapping[Any, float] | str | None = None,
        threshold: Mapping[Any, float] | None = None,
        backbone: Any = "auto",
        text_columns: str | Sequence[str] = "auto",
        exclude: str | Sequence[str | Atom] = (),
        extra_atoms: str | Sequence[str | Atom] = (),
        atom_penalties: Mapping[Any, float] | None = None,
        device: str = "auto",
        random_state: int | np.random.RandomState | None = 0,
        verbose: bool = False,
    ) -> None:
        super().__init__(
            max_rules=max_rules,
            max_length=max_length,
            min_support=min_support,
            backbone=backbone,
            text_columns=text_columns,
            exclude=exclude,
            extra_atoms=extra_atoms,
            atom_penalties=atom_penalties,
            device=device,
            random_state=random_state,
            verbose=verbose,
        )
        self.class_weight = class_weight
        self.threshold = threshold


class RuleListRegressor(Regressing, ListEstimator):
    """A list of rules, each of which predicts the mean target of the training rows that it decides.

    It takes the parameters of `RuleListClassifier`, except `class_weight` and `threshold`.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"rooms": [1, 2, 3, 4] * 50, "garden": [True] * 100 + [False] * 100})
    >>> model = RuleListRegressor().fit(X, 200 + 100 * X["garden"])
    >>> sorted((round(rule.prediction), rule.support) for rule in model.rules_)
    [(200, 100), (300, 100)]
    """
