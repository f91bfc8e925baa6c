"""Self-explaining models that predict through a logic rule."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from selor.base.explanation import Explanation
    from selor.base.explanations import Explanations
    from selor.errors import InputError
    from selor.estimators import SelorClassifier, SelorRegressor
    from selor.glassbox.lists.estimators import RuleListClassifier, RuleListRegressor
    from selor.glassbox.scorecards.estimators import ScorecardClassifier, ScorecardRegressor
    from selor.loading.load import load
    from selor.rules.atom import Atom
    from selor.rules.rule import Rule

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
    "Atom": "selor.rules.atom",
    "Explanation": "selor.base.explanation",
    "Explanations": "selor.base.explanations",
    "InputError": "selor.errors",
    "Rule": "selor.rules.rule",
    "RuleListClassifier": "selor.glassbox.lists.estimators",
    "RuleListRegressor": "selor.glassbox.lists.estimators",
    "ScorecardClassifier": "selor.glassbox.scorecards.estimators",
    "ScorecardRegressor": "selor.glassbox.scorecards.estimators",
    "SelorClassifier": "selor.estimators",
    "SelorRegressor": "selor.estimators",
    "load": "selor.loading.load",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'selor' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
