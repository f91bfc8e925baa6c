"""The scikit-learn estimators, and opening a saved one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from selor.card_estimators import ScorecardClassifier, ScorecardRegressor
from selor.io.files import PathLike
from selor.list_estimators import RuleListClassifier, RuleListRegressor
from selor.logic.atom import Atom
from selor.logic.task import Classification
from selor.model import parameters, saving
from selor.model.base_estimator import Classifying, Regressing, SelorEstimator
from selor.model.card_model import CardModel
from selor.model.list_model import ListModel
from selor.model.whole_estimator import WholeEstimator


class SelorClassifier(Classifying, SelorEstimator):
    """A classifier whose every prediction is a short rule, true of the row, with its counts.

    Parameters
    ----------
    consequent : {"counted", "neural"}, default="counted"
        "counted" searches for the rule whose exact training counts best match the backbone, and
        predicts from those counts. "neural" is the paper's method: a network generates the rule,
        and another estimates what follows from it.
    backbone : str, path, torch module or scikit-learn estimator, default="auto"
        What reads the whole row and picks the rule. "mlp" and "bag" are small networks for cells
        and for words; any other string is a Hugging Face name or folder. A
        module maps a (rows, features) tensor to an embedding. An estimator needs "counted".
        A copy of it is fitted, unless it is wrapped in ``FrozenEstimator``: then the rules explain
        that fitted model.
    fine_tune : bool, default=True
        False keeps a Hugging Face encoder as it is, and trains a small network on its embeddings.
        The encoder then reads each training text once.
    connective : {"and", "or", "ordered_and"}, default="and"
        The last two need "neural", and "ordered_and" exactly one text column.
    max_length : int, default=4
        The most atoms in a rule.
    min_support : int or "auto", default="auto"
        The fewest training rows that a rule may cover. With "neural" it bounds only the rules
        that the estimator is pretrained on, unless `require_support` is set.
    require_support : bool, default=False
        With "neural", bar the generator, by exact counts, from atoms that would take its rule under
        `min_support` rows. Counted rules always meet the minimum, so there it changes nothing.
    length_penalty : float or "auto", default="auto"
        What each atom of a rule costs, in log loss. With "neural", "auto" is 0.
    class_weight : "balanced" or dict, optional
        What a training row of each class counts for when a rule predicts; "balanced" gives all
        classes the same total. The counts that are shown stay plain. Needs "counted".
    threshold : dict, optional
        With two classes, ``{"bad": 0.25}`` predicts "bad" from that probability up. The rules
        then give the reasons for that decision, and their probabilities stay the counted ones.
    text_columns : "auto" or list of str, default="auto"
        The columns that are read as words. "auto" takes those with varied strings of several words.
    exclude : list of str, default=()
        Columns, words or printed atoms that no rule may cite. The columns and words are kept from
        the backbone too.
    extra_atoms : list of str or Atom, default=()
        Further conditions that rules may cite, such as ``"age >= 65"``.
    atom_penalties : dict, optional
        From a column, word or printed atom to what citing it costs, on top of `length_penalty`.
    device : {"auto", "cpu", "cuda"}, default="auto"
        Where networks run.
    random_state : int, RandomState or None, default=0
    verbose : bool, default=False
        Show progress bars on stderr.

    Attributes
    ----------
    classes_ : ndarray
        The sorted labels, in the order of the columns of `predict_proba`.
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
        class_weight: str | Mapping[Any, float] | None = None,
        threshold: Mapping[Any, float] | None = None,
        text_columns: str | Sequence[str] = "auto",
        exclude: str | Sequence[str | Atom] = (),
        extra_atoms: str | Sequence[str | Atom] = (),
        atom_penalties: Mapping[Any, float] | None = None,
        device: str = "auto",
        random_state: int | np.random.RandomState | None = 0,
        verbose: bool = False,
    ) -> None:
        super().__init__(
            consequent=consequent,
            backbone=backbone,
            fine_tune=fine_tune,
            connective=connective,
            max_length=max_length,
            min_support=min_support,
            require_support=require_support,
            length_penalty=length_penalty,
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

    def agreement(self, X: Any) -> float:
        """The share of X's rows where the rule's prediction is the backbone's. Needs "counted"."""
        X = self._aligned(X)
        return self.model_.agreement(self.model_.read(X))


class SelorRegressor(Regressing, SelorEstimator):
    """A regressor that predicts the mean target of the training rows that a short rule covers.

    It takes the parameters of `SelorClassifier` but `class_weight` and `threshold`. Penalties are
    in units of squared error, on a target scaled to variance 1.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"rooms": [1, 2, 3, 4] * 50, "garden": [True] * 100 + [False] * 100})
    >>> model = SelorRegressor().fit(X, 200 + 100 * X["garden"])
    >>> explanation = model.explain(X)[0]
    >>> print(explanation.rule, "=>", round(explanation.prediction), explanation.support)
    garden == True => 300 100
    """


def load(folder: PathLike, device: str = "cpu") -> SelorEstimator | WholeEstimator:
    """Open a model that ``model.save``, ``selor fit`` or the workflow wrote.

    Parameters
    ----------
    folder : path
    device : {"cpu", "cuda", "auto"}, default="cpu"
        Where the model's networks run, wherever they were trained.

    Returns
    -------
    estimator
        Of the class that was saved.

    Raises
    ------
    InputError
        If the folder is not a model, is damaged, or has a newer format.
    """
    model, manifest = saving.load_with_manifest(folder)
    classifies = isinstance(model.evidence.task, Classification)
    kind: Any = SelorClassifier if classifies else SelorRegressor
    if isinstance(model, CardModel):
        kind = ScorecardClassifier if classifies else ScorecardRegressor
    elif isinstance(model, ListModel):
        kind = RuleListClassifier if classifies else RuleListRegressor
    elif device != "cpu":
        model = replace(model, reasoner=model.reasoner.to(device))
    arguments = parameters.from_json(manifest["params"], kind().get_params())
    return kind(**arguments)._adopt(model, manifest["notes"])
