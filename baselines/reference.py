"""Two baselines without explanations: the majority class, and a practitioner's first choice."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression

from selor.backbones.features import TableEncoder
from selor.backbones.terms import TermEncoder
from selor.columns.kinds import category_indices, on_number_line
from selor.data.rows import Rows
from selor.rules.task import Classification

from .classical import Classical, frequent_categories
from .interface import Split

_MAX_CATEGORIES = 255  # the most that boosting takes
_MAX_TERMS = 500_000


def fit_majority(task: Classification, training: Split, seed: int) -> Classical:
    """Fit a model that predicts the training rows' class shares for every row."""
    prior = DummyClassifier(strategy="prior", random_state=seed)
    return Classical.fit(prior, lambda rows: np.zeros((len(rows), 1)), task, training)


def fit_reference(task: Classification, training: Split, seed: int) -> Classical:
    """Fit gradient boosting or, if any column is text, logistic regression."""
    rows = training.rows
    if rows.schema.columns("text"):
        regression = LogisticRegression(C=10, solver="newton-cg", random_state=seed)
        return Classical.fit(regression, _terms_and_cells(rows), task, training)
    boosting = HistGradientBoostingClassifier(
        l2_regularization=1,  # without it, a rare class makes the leaves' values diverge
        categorical_features=[kind == "category" for kind in rows.schema.kinds.values()],
        # Early stopping sets aside a stratified share, which needs two rows of each class.
        early_stopping=False if 1 in np.bincount(training.targets) else "auto",
        random_state=seed,
    )
    return Classical.fit(boosting, _cells(rows), task, training)


def _terms_and_cells(training: Rows) -> Callable[[Rows], sparse.csr_array]:
    terms, table = TermEncoder.fit(training, _MAX_TERMS), TableEncoder.fit(training, "piecewise")
    return lambda rows: sparse.hstack(
        [terms.transform(rows), sparse.csr_array(table.transform(rows))], "csr", np.float64
    )


def _cells(training: Rows) -> Callable[[Rows], np.ndarray]:
    categories = {
        name: frequent_categories(training.frame[name], _MAX_CATEGORIES)
        for name in training.schema.columns("category")
    }
    empty = training.frame.isna().all()  # boosting cannot bin a column without a value

    def column(rows: Rows, name: str) -> np.ndarray:
        if empty[name]:
            return np.zeros(len(rows))
        if name not in categories:
            return on_number_line(rows.frame[name])
        codes = category_indices(rows.frame[name], categories[name])
        return np.where(codes < 0, np.nan, codes)

    return lambda rows: np.column_stack([column(rows, name) for name in training.schema.kinds])
