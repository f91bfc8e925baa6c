"""Self-explaining models that predict through a logic rule."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from selor.card_estimators import ScorecardClassifier, ScorecardRegressor
    from selor.errors import InputError
    from selor.estimators import SelorClassifier, SelorRegressor, load
    from selor.explanation import Explanation
    from selor.explanations import Explanations
    from selor.list_estimators import RuleListClassifier, RuleListRegressor
    from selor.logic.atom import Atom
    from selor.logic.rule import Rule

__version__ = "0.4.0"
__all__ = [
    "Atom",
    "Explanation",
    "Explanations",
    "InputError",
    "Rule",
    "RuleListClassifier",
    "RuleListRegressor",
    "ScorecardClassifier",
    "ScorecardRegressor",
    "SelorClassifier",
    "SelorRegressor",
    "load",
]

# Imported on first use, so that `import selor` and `selor --help` answer at once.
_HOMES = {
    "Atom": "selor.logic.atom",
    "Explanation": "selor.explanation",
    "Explanations": "selor.explanations",
    "InputError": "selor.errors",
    "Rule": "selor.logic.rule",
    "RuleListClassifier": "selor.list_estimators",
    "RuleListRegressor": "selor.list_estimators",
    "ScorecardClassifier": "selor.card_estimators",
    "ScorecardRegressor": "selor.card_estimators",
    "SelorClassifier": "selor.estimators",
    "SelorRegressor": "selor.estimators",
    "load": "selor.estimators",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'selor' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
