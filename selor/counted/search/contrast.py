"""A row's strongest evidence against its prediction."""

import numpy as np

from selor.counted.search.beam import Criteria, opposing_rules
from selor.counted.search.criteria import atom_criteria, search_criteria
from selor.counted.search.settings import SearchSettings
from selor.data.rows import Rows
from selor.errors import InputError
from selor.logic.evidence import Evidence
from selor.logic.task import Regression

_BEAM = 6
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
    criteria = search_criteria(settings, atom_criteria(evidence, settings), allowed)
    return contrasts_on_criteria(rows, evidence, predicted, criteria)


def contrasts_on_criteria(
    rows: Rows, evidence: Evidence, predicted: np.ndarray, criteria: Criteria
) -> np.ndarray:
    if isinstance(evidence.task, Regression):
        raise InputError("A contrast is a rule for another class. In regression, leave it out.")
    criteria, matrix = (
        criteria._replace(
            costs=criteria.costs + _ATOM_COST, spread=0.0, beam=max(_BEAM, criteria.beam)
        ),
        evidence.matrix_of(rows),
    )
    rules = opposing_rules(evidence, matrix, np.asarray(predicted), criteria)
    return evidence.tidy(rules, matrix, np.arange(len(rows)))[0]
