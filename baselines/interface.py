"""The inputs and outputs that all baselines share. This module does not import torch."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from selor.data.rows import Rows
from selor.errors import InputError
from selor.rules.atom import Atom
from selor.rules.rule import Rule

if TYPE_CHECKING:
    from selor.backbones.features import Features

OK = "ok"
# LIME or Anchor wanted more model rows than `budget`. The rule is LIME's from fewer samples, or
# Anchor's best candidate so far.
OUT_OF_BUDGET = "out of budget"
BELOW_PRECISION = "below precision"  # the rule is Anchor's most precise candidate
# Nothing has positive weight in SENN or LIME, as with an empty text. The rule is `always`.
NO_SUPPORT = "no supporting condition"


@dataclass(frozen=True)
class Split:
    rows: Rows
    targets: np.ndarray  # class numbers
    features: Features | None = None  # for methods with a backbone


@dataclass(frozen=True)
class Reason:
    """An explanation, read as a rule that is true of its row."""

    rule: Rule
    prediction: int  # the class number that it explains
    status: str = OK
    stated: float | None = None  # the frequency or precision that the method itself claims

    def to_dict(self) -> dict[str, Any]:
        """Return the fields for JSON. A baseline's rule is always a conjunction."""
        return vars(self) | {"rule": [atom.to_dict() for atom in self.rule.atoms]}

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> Self:
        rule = Rule(map(Atom.from_dict, fields["rule"]))
        return cls(rule, fields["prediction"], fields["status"], fields["stated"])


def require_positive(settings: object, *names: str) -> None:
    for name in names:
        if (value := getattr(settings, name)) < 1:
            raise InputError(f"{name} of {type(settings).__name__} is {value}. Make it 1 or more.")
