"""The estimators that give each row a rule, by the paper's method or one of its variants."""

import copy
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from selor.backbones.interface import BackboneSettings, is_encoder, is_scikit_learn
from selor.base.estimator import RuleClassifier, RuleEstimator, RuleRegressor
from selor.base.explanations import Explanations
from selor.base.model import SelorModel
from selor.base.parameters import Check, Number, check_backbone, check_boolean, check_device, one_of
from selor.errors import InputError, require_full
from selor.rules.connectives import CONNECTIVES
from selor.rules.pool import AtomSettings


@dataclass(kw_only=True, eq=False, repr=False)
class SelorEstimator(RuleEstimator[SelorModel]):
    """See `SelorClassifier` for the parameters."""

    consequent: str = "counted"
    backbone: Any = "auto"
    fine_tune: bool = True
    connective: str = "and"
    require_support: bool = True
    length_penalty: float | str = "auto"
    device: str = "auto"

    _checks: ClassVar[dict[str, Check]] = RuleEstimator._checks | {
        "consequent": one_of("counted", "neural", "additive"),
        "backbone": check_backbone,
        "fine_tune": check_boolean,
        "connective": one_of(*CONNECTIVES),
        "require_support": check_boolean,
        "length_penalty": Number(0, auto=True),
        "device": check_device,
    }

    def _check_parameters(self) -> None:
        super()._check_parameters()
        neural = self.consequent == "neural"
        if self.connective != "and" and not neural:
            raise InputError(
                f"{self.consequent.title()} consequents join atoms with 'and' only. For "
                f"{self.connective!r}, set consequent='neural'."
            )
        if neural and getattr(self, "class_weight", None) is not None:
            raise InputError(
                "class_weight weighs a rule's counts, but neural consequents do not predict from "
                "counts. Use consequent='counted', or give a threshold instead."
            )
        if self.consequent != "counted" and is_scikit_learn(self.backbone):
            raise InputError(
                f"{self.consequent.title()} consequents train through a network, which "
                f"{type(self.backbone).__name__} is not. "
                "Use consequent='counted', or a backbone such as 'mlp'."
            )
        if not (self.fine_tune or is_encoder(self.backbone)):
            raise InputError(
                "fine_tune=False keeps a Hugging Face encoder as it is, but the backbone is not "
                "one. Name one, such as backbone='sentence-transformers/all-MiniLM-L6-v2'. To keep "
                "a fitted scikit-learn model as it is, wrap it in FrozenEstimator."
            )

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Learn which rule to give a row, and keep a book of those rules with their counts.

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
        self._check_parameters()
        fit = getattr(self, f"_fit_{self.consequent}")
        return self._set_fitted(fit(X, y, groups), {})

    @property
    def _backbone_settings(self) -> BackboneSettings:
        return BackboneSettings(self.backbone, self.fine_tune, str(self.device), bool(self.verbose))

    # These three methods import on demand, so that a loaded model needs no training code.
    def _fit_counted(self, X: Any, y: Any, groups: Any) -> SelorModel:
        from selor.counted.fitting import fit_counted_model
        from selor.counted.settings import COUNTED_ATOMS, SearchSettings

        training = self._start_fit(X, y, groups, COUNTED_ATOMS)
        names = "max_length", "min_support", "length_penalty"
        settings = SearchSettings(**{name: getattr(self, name) for name in names})
        return fit_counted_model(training, self._backbone_settings, settings)

    def _fit_additive(self, X: Any, y: Any, groups: Any) -> SelorModel:
        from selor.counted.settings import COUNTED_ATOMS

        training = self._start_fit(X, y, groups, COUNTED_ATOMS)
        require_full("torch", "transformers" * is_encoder(self.backbone))
        from selor.neural.additive_fitting import AdditiveSettings, fit_additive_model

        names = "max_length", "min_support", "length_penalty"
        settings = AdditiveSettings(**{name: getattr(self, name) for name in names})
        return fit_additive_model(training, self._backbone_settings, settings)

    def _fit_neural(self, X: Any, y: Any, groups: Any) -> SelorModel:
        training = self._start_fit(
            X, y, groups, AtomSettings(), connective=self.connective, follow_target=False
        )
        require_full("torch", "transformers" * is_encoder(self.backbone))
        from selor.neural.fitting import fit_neural_model

        return fit_neural_model(
            training,
            self._backbone_settings,
            int(self.max_length),
            self.min_support,
            self.require_support,
            self.length_penalty,
        )

    @property
    def rule_book_(self) -> Explanations:
        """Every rule that the model can give, each with its prediction and counts, widest first.

        It is read like the result of `explain`, and leaves out the rules that `without` bans.
        """
        check_is_fitted(self)
        if self.model_.holds_rows:
            raise AttributeError(
                "This model has no rule_book_, because it can give any rule. It was fitted with "
                "require_support=False, or saved before version 0.4. Fit it again, with "
                "require_support=True, to get a book."
            )
        return self.model_.explain_book()

    def without(self, names: str | Iterable[str]) -> Self:
        """Return a copy that bans these columns, words, phrases or printed atoms, without a refit.

        No rule cites them. In a counted model, a banned column, word or phrase also stops deciding.
        A frozen model is the thing explained, so it still reads them, and `uncited` names them. A
        neural or additive generator also reads them. Other columns can stand in for a banned
        one, so a ban is no guarantee of fairness. A new fit or a clone has no bans: use
        `exclude` there.
        """
        check_is_fitted(self)
        return copy.copy(self)._set_fitted(self.model_.without(names), self.notes_)


@dataclass(kw_only=True, eq=False, repr=False)
class SelorClassifier(SelorEstimator, RuleClassifier):
    """A classifier whose every prediction is a short rule, true of the row, with its counts.

    Parameters
    ----------
    consequent : {"counted", "neural", "additive"}, default="counted"
        "counted" searches for the rule whose exact training counts best match the backbone, and
        predicts from those counts. "neural" is the paper's method: a network generates the rule,
        and another estimates what follows from it. With "additive", the same network generates the
        rule, and the sum of its atoms' weights decides.
    backbone : str, path, torch module or scikit-learn estimator, default="auto"
        The model that reads the whole row and picks the rule. "mlp" and "bag" are small networks
        for cells and for words; any other string is a Hugging Face name or folder. A module maps a
        (rows, features) tensor to an embedding. An estimator needs "counted". A copy of it is
        fitted, unless it is wrapped in ``FrozenEstimator``: then the rules explain it as it is.
    fine_tune : bool, default=True
        False keeps a Hugging Face encoder as it is, and trains a small network on its embeddings.
        The encoder then reads each training text once.
    connective : {"and", "or", "ordered_and"}, default="and"
        The last two need "neural", and "ordered_and" exactly one text column.
    max_length : int, default=4
        The most atoms in a rule.
    min_support : int or "auto", default="auto"
        The fewest training rows that a rule may cover.
    require_support : bool, default=True
        False lets a "neural" generator give any rule, as in the paper, even one that covers no
        row. The model must then keep a record of each training row. The others ignore it.
    length_penalty : float or "auto", default="auto"
        What each atom of a rule costs, in log loss. With "neural", "auto" is 0.
    class_weight : "balanced" or dict, optional
        The weight of each class's training rows when a rule picks its class; "balanced" gives all
        classes the same total. Counts and probabilities stay unweighted. Not with "neural".
    threshold : dict, optional
        With two classes, ``{"bad": 0.25}`` predicts "bad" from that probability up. The rules
        then give the reasons for that decision, and their probabilities stay the counted ones.
    text_columns : "auto" or list of str, default="auto"
        The columns that are read as words. "auto" takes those with varied strings of several words.
    exclude : list of str, default=()
        Columns, words, phrases or printed atoms that no rule may cite. All but the atoms are kept
        from the backbone too.
    extra_atoms : list of str or Atom, default=()
        Further conditions that rules may cite, such as ``"age >= 65"``.
    atom_penalties : dict, optional
        Maps a column, word or printed atom to the cost of citing it, on top of `length_penalty`.
    device : {"auto", "cpu", "cuda"}, default="auto"
        Where networks run.
    random_state : int, RandomState or None, default=0
    verbose : bool, default=False
        Show progress bars on stderr.

    Attributes
    ----------
    classes_ : ndarray
        The sorted labels, in the order of the columns of `predict_proba`.
    rule_book_ : Explanations
        Every rule that the model can give.
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Absent after fitting on an array, whose columns are called x0, x1, ...
    notes_ : dict
        The notes that the model was saved with.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"age": range(200), "pet": ["cat", "dog"] * 100})
    >>> y = ["walks" if pet == "dog" else "stays" for pet in X["pet"]]
    >>> model = SelorClassifier().fit(X, y)
    >>> explanation = model.explain(pd.DataFrame({"age": [30], "pet": ["dog"]}))[0]
    >>> print(explanation.rule, "=>", explanation.prediction, explanation.class_counts)
    pet == dog => walks {'stays': 0, 'walks': 100}
    """

    class_weight: str | Mapping[Any, float] | None = None
    threshold: Mapping[Any, float] | None = None

    def agreement(self, X: Any) -> float:
        """Return the share of rows whose rule predicts what the backbone does. Needs "counted"."""
        X, model = self._aligned(X), self.model_
        if (backbone := getattr(model.chooser, "deciding_backbone", None)) is None:
            raise InputError(
                "This model's backbone only picks rules, and has no prediction of its own to "
                "agree with. Use consequent='counted'."
            )
        if not len(rows := model.read(X)):
            raise InputError("X has no rows. Give rows to compare the predictions on.")
        explanations = model.explain_rows(rows)
        predicted = explanations.classes[explanations.chosen]
        return float(np.mean(predicted == backbone.predict(model.visible(rows)).argmax(axis=1)))


class SelorRegressor(RuleRegressor, SelorEstimator):
    """A regressor that predicts the mean target of the training rows that a short rule covers.

    It takes the parameters of `SelorClassifier` except `class_weight` and `threshold`. Penalties
    are in units of squared error, on a target scaled to variance 1.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"rooms": [1, 2, 3, 4] * 50, "garden": [True] * 100 + [False] * 100})
    >>> model = SelorRegressor().fit(X, 200 + 100 * X["garden"])
    >>> explanation = model.explain(X)[0]
    >>> print(explanation.rule, "=>", round(explanation.prediction), explanation.support)
    garden == True => 300 100
    """
