"""A row's strongest evidence against its prediction."""

import numpy as np

from selor.counted.settings import SearchSettings
from selor.counted.terms import atom_terms, search_terms
from selor.data.rows import Rows
from selor.errors import InputError
from selor.logic.evidence import Evidence
from selor.logic.search import Terms, opposing_rules
from selor.logic.task import Regression

_ATOM_COST = 0.02  # each atom must raise the other class's assured share by this much


def contrast_rules(
    rows: Rows,
    evidence: Evidence,
    allowed: np.ndarray,
    predicted: np.ndarray,
    settings: SearchSettings,
) -> np.ndarray:
    """(rows, length): each row's surest rule for another class than its `predicted` class number.

    The rule meets the same demands as one that predicts. A row without any gets NULLs.
    """
    settings = settings.resolved(evidence)
    terms = search_terms(settings, atom_terms(evidence, settings), allowed)
    return contrasts_on_terms(rows, evidence, predicted, terms)


def contrasts_on_terms(
    rows: Rows, evidence: Evidence, predicted: np.ndarray, terms: Terms
) -> np.ndarray:
    if isinstance(evidence.task, Regression):
        raise InputError("A contrast is a rule for another class. In regression, leave it out.")
    terms, matrix = terms._replace(costs=terms.costs + _ATOM_COST), evidence.matrix_of(rows)
    rules = opposing_rules(evidence, matrix, np.asarray(predicted), terms)
    return evidence.tidy(rules, matrix, np.arange(len(rows)))[0]
