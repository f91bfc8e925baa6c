"""The estimators' parameters: checked before a fit, and as a saved model holds them."""

import math
import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any, Self

import numpy as np

from selor.columns.kinds import plain
from selor.errors import InputError, suggest
from selor.logic.connectives import connective_named
from selor.model.fitted import names_in

_CONSEQUENTS = ("counted", "neural")
_BUILT_IN = ("auto", "mlp", "bag")
_BY_LABEL = ("class_weight", "threshold")
_NOT_SAVED = "<not saved: "


def is_scikit_learn(backbone: Any) -> bool:
    return hasattr(backbone, "fit") and hasattr(backbone, "get_params")


def is_encoder(backbone: Any) -> bool:
    """Whether it is the name or folder of a Hugging Face model."""
    return isinstance(backbone, str | os.PathLike) and backbone not in _BUILT_IN


def _is_module(backbone: Any) -> bool:
    return hasattr(backbone, "forward") and hasattr(backbone, "state_dict")


def _require(name: str, value: Any, kind: type, least: int, auto: bool = False) -> None:
    if auto and isinstance(value, str) and value == "auto":
        return
    number: Any = value
    if isinstance(value, bool) or not (isinstance(value, kind) and least <= number < math.inf):
        wanted = f"a {'whole ' if kind is Integral else ''}number of at least {least}"
        either = "'auto' or " if auto else ""
        raise InputError(f"{name} must be {either}{wanted}, not {value!r}.")


@dataclass(frozen=True)
class Parameters:
    """See `SelorClassifier`."""

    consequent: str
    backbone: Any
    connective: str
    max_length: int
    min_support: Any
    require_support: bool
    length_penalty: Any
    text_columns: Any
    exclude: Any
    extra_atoms: Any
    atom_penalties: Any
    device: str
    random_state: Any
    verbose: bool
    class_weight: Any = None  # classifiers only
    threshold: Any = None  # likewise
    fine_tune: bool = True

    def check(self) -> None:
        if self.consequent not in _CONSEQUENTS:
            raise InputError(
                f"{self.consequent!r} is not a consequent. {suggest(self.consequent, _CONSEQUENTS)}"
            )
        if connective_named(self.connective).name != "and" and self.consequent != "neural":
            raise InputError(
                f"Counted consequents join atoms with 'and' only. For {self.connective!r}, "
                "set consequent='neural'."
            )
        if self.class_weight is not None and self.consequent == "neural":
            raise InputError(
                "class_weight weighs a rule's counts, but neural consequents do not predict from "
                "counts. Use consequent='counted', or give a threshold instead."
            )
        _require("max_length", self.max_length, Integral, 1)
        _require("min_support", self.min_support, Integral, 1, auto=True)
        for name in ("require_support", "fine_tune"):
            if not isinstance(getattr(self, name), bool | np.bool_):
                raise InputError(f"{name} must be True or False, not {getattr(self, name)!r}.")
        _require("length_penalty", self.length_penalty, Real, 0, auto=True)
        if not isinstance(self.random_state, np.random.RandomState | None):
            _require("random_state", self.random_state, Integral, 0)
        if str(self.device).partition(":")[0] not in ("auto", "cpu", "cuda"):
            raise InputError(f"{self.device!r} is not a device. Use 'auto', 'cpu' or 'cuda'.")
        self._check_backbone()

    def _check_backbone(self) -> None:
        backbone = self.backbone
        if isinstance(backbone, str) and backbone.startswith(_NOT_SAVED):
            raise InputError(
                f"The backbone is {backbone}: a folder keeps a fitted model, but not the object "
                "to fit it again. Give it anew with set_params(backbone=...)."
            )
        if isinstance(backbone, type):
            raise InputError(f"backbone is a class. Give an instance: {backbone.__name__}().")
        if is_scikit_learn(backbone):
            if self.consequent == "neural":
                raise InputError(
                    f"Neural consequents train through a network, which {type(backbone).__name__} "
                    "is not. Use consequent='counted', or a backbone such as 'mlp'."
                )
        elif not (_is_module(backbone) or (isinstance(backbone, str | os.PathLike) and backbone)):
            raise InputError(
                f"{backbone!r} is not a backbone. Give 'auto', 'mlp', 'bag', a Hugging Face name "
                "or folder, a torch module or a scikit-learn estimator."
            )
        if not (self.fine_tune or is_encoder(backbone)):
            raise InputError(
                "fine_tune=False keeps a Hugging Face encoder as it is, but the backbone is not "
                "one. Name one, such as backbone='sentence-transformers/all-MiniLM-L6-v2'. To keep "
                "a fitted scikit-learn model as it is, wrap it in FrozenEstimator."
            )

    def to_json(self) -> dict[str, Any]:
        saved = {
            name: value.item() if isinstance(value, np.generic) else value
            for name, value in vars(self).items()
        }
        named = isinstance(self.backbone, str | os.PathLike)
        unsaved = f"{_NOT_SAVED}{type(self.backbone).__name__}>"
        saved["backbone"] = os.fspath(self.backbone) if named else unsaved
        saved["device"] = str(self.device)
        for name in ("text_columns", "exclude", "extra_atoms"):
            if not isinstance(saved[name], str):
                saved[name] = names_in(saved[name])
        if self.atom_penalties is not None:
            saved["atom_penalties"] = {str(k): float(v) for k, v in self.atom_penalties.items()}
        if isinstance(self.random_state, np.random.RandomState):
            saved["random_state"] = None
        for name in _BY_LABEL:
            if isinstance(saved[name], Mapping):  # as pairs, since JSON's keys are all strings
                saved[name] = [[plain(label), float(own)] for label, own in saved[name].items()]
            elif saved[name] is None:
                del saved[name]
        return saved


@dataclass(frozen=True)
class ListParameters(Parameters):
    """See `RuleListClassifier`."""

    max_rules: int = field(kw_only=True)

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        return cls("counted", connective="and", require_support=True, length_penalty=0, **given)

    def check(self) -> None:
        _require("max_rules", self.max_rules, Integral, 1)
        super().check()


@dataclass(frozen=True)
class CardParameters(ListParameters):
    """See `ScorecardClassifier`."""

    monotonic_cst: Any = None

    def to_json(self) -> dict[str, Any]:
        own = self.monotonic_cst
        if isinstance(own, Mapping):
            own = {str(name): int(direction) for name, direction in own.items()}
        elif own is not None:
            own = list(map(int, own))
        return super().to_json() | {"monotonic_cst": own}


def from_json(saved: Mapping[str, Any], known: Collection[str]) -> dict[str, Any]:
    """Arguments for a constructor that has the `known` parameters."""
    return {
        name: (dict if name in _BY_LABEL else tuple)(value) if isinstance(value, list) else value
        for name, value in saved.items()
        if name in known
    }
