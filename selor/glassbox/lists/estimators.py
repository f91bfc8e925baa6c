"""The scikit-learn estimators for rule lists."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from selor.backbones.interface import BackboneSettings
from selor.base.estimator import RuleRegressor
from selor.base.parameters import Check, check_backbone, check_device
from selor.glassbox.estimator import GlassboxClassifier, GlassboxEstimator
from selor.glassbox.fitting import GLASSBOX_ATOMS


@dataclass(kw_only=True, eq=False, repr=False)
class RuleListEstimator(GlassboxEstimator):
    """See `RuleListClassifier` for the parameters."""

    backbone: Any = "auto"
    device: str = "auto"

    _checks: ClassVar[dict[str, Check]] = GlassboxEstimator._checks | {
        "backbone": check_backbone,
        "device": check_device,
    }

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
        """Fit, and return the backbone's predict function, since the model does not keep it."""
        from selor.glassbox.lists.fitting import fit_list  # a loaded list needs no training code

        training = self._start_fit(X, y, groups, GLASSBOX_ATOMS)
        backbone_settings = BackboneSettings(
            self.backbone, True, str(self.device), bool(self.verbose)
        )
        model, backbone = fit_list(training, backbone_settings, self._settings(training))
        self._set_fitted(model, {})
        return backbone


@dataclass(kw_only=True, eq=False, repr=False)
class RuleListClassifier(RuleListEstimator, GlassboxClassifier):
    """A classifier that is one short list of rules, where the first rule that holds decides.

    The list learns from a backbone's predictions, and the backbone is then dropped.

    Parameters
    ----------
    max_rules : int, default=60
        The most rules, including the closing "always". A shorter list wins if it is as good.
    max_length : int, default=4
        The most atoms in a rule. A set of categories is one atom.
    min_support : int or "auto", default="auto"
        The fewest training rows that a rule may decide.
    class_weight : dict, "balanced" or None, default=None
        The weight of each class in the search and in a rule's decision. The training counts and
        the probabilities stay unweighted.
    threshold : dict, optional
        With two classes, ``{"bad": 0.25}`` predicts "bad" from that probability up.
    backbone : str, path, torch module or scikit-learn estimator, default="auto"
        The model whose predictions the list learns: any that `SelorClassifier` takes.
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

    class_weight: Mapping[Any, float] | str | None = None
    threshold: Mapping[Any, float] | None = None


class RuleListRegressor(RuleRegressor, RuleListEstimator):
    """A list of rules, each of which predicts the mean target of the training rows that it decides.

    It takes the parameters of `RuleListClassifier`, except `class_weight` and `threshold`.
    `Explanation.interval` is calibrated on lists that were learned without some of the rows.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"rooms": [1, 2, 3, 4] * 50, "garden": [True] * 100 + [False] * 100})
    >>> model = RuleListRegressor().fit(X, 200 + 100 * X["garden"])
    >>> sorted((round(rule.prediction), rule.support) for rule in model.rules_)
    [(200, 100), (300, 100)]
    """
