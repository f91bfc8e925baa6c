"""The estimators' parameters: the checks that each estimator declares, and their saved form."""

import math
import os
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from selor.backbones.interface import is_module, is_scikit_learn
from selor.columns.kinds import plain
from selor.errors import InputError, suggest

Check = Callable[[str, Any], object]  # takes a name and a value; raises `InputError` if invalid

_BY_LABEL = ("class_weight", "threshold")
_NOT_SAVED = "<not saved: "


@dataclass(frozen=True)
class Number:
    """The check for a finite number of at least `least`."""

    least: int
    whole: bool = False
    auto: bool = False  # whether "auto" is accepted too

    def __call__(self, name: str, value: Any) -> None:
        if self.auto and isinstance(value, str) and value == "auto":
            return
        number_type = Integral if self.whole else Real
        numeric = isinstance(value, number_type) and not isinstance(value, bool)
        if not (numeric and self.least <= value < math.inf):
            expected = "'auto' or " * self.auto + f"a {'whole ' * self.whole}number"
            raise InputError(f"{name} must be {expected} of at least {self.least}, not {value!r}.")


def one_of(*options: str) -> Check:
    def check(name: str, value: Any) -> None:
        if value not in options:
            raise InputError(f"{value!r} is not a {name}. {suggest(value, options)}")

    return check


def check_boolean(name: str, value: Any) -> None:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False, not {value!r}.")


def check_seed(name: str, value: Any) -> None:
    if not isinstance(value, np.random.RandomState | None):
        Number(0, whole=True)(name, value)


def check_device(name: str, value: Any) -> None:
    if str(value).partition(":")[0] not in ("auto", "cpu", "cuda"):
        raise InputError(f"{value!r} is not a {name}. Use 'auto', 'cpu' or 'cuda'.")


def check_backbone(name: str, value: Any) -> None:
    if isinstance(value, str) and value.startswith(_NOT_SAVED):
        raise InputError(
            f"The {name} is {value}: a folder keeps a fitted model, but not the object "
            f"to fit it again. Give it anew with set_params({name}=...)."
        )
    if isinstance(value, type):
        raise InputError(f"{name} is a class. Give an instance: {value.__name__}().")
    is_name = isinstance(value, str | os.PathLike) and value
    if not (is_name or is_scikit_learn(value) or is_module(value)):
        raise InputError(
            f"{value!r} is not a {name}. Give 'auto', 'mlp', 'bag', a Hugging Face name "
            "or folder, a torch module or a scikit-learn estimator."
        )


def names_in(names: Any) -> list[str]:
    """Return one name or several as a list of strings. An atom's name is its printed form."""
    if names is None:
        return []
    several = isinstance(names, Iterable) and not isinstance(names, str)
    return [str(name) for name in (names if several else [names])]


def _saved_form(name: str, value: Any) -> Any:
    if value is None or isinstance(value, str):
        return value
    match name:
        case "backbone" if isinstance(value, os.PathLike):
            return os.fspath(value)
        case "backbone":
            return f"{_NOT_SAVED}{type(value).__name__}>"
        case "device":
            return str(value)
        case "text_columns" | "exclude" | "extra_atoms":
            return names_in(value)
        case "atom_penalties":
            return {str(key): float(cost) for key, cost in value.items()}
        case "class_weight" | "threshold":  # as pairs, since JSON's keys are all strings
            return [[plain(label), float(number)] for label, number in value.items()]
        case "monotonic_cst" if isinstance(value, Mapping | pd.Series):
            return {str(column): int(direction) for column, direction in value.items()}
        case "monotonic_cst":
            return list(map(int, value))
        case "random_state" if isinstance(value, np.random.RandomState):
            return None
    return value.item() if isinstance(value, np.generic) else value


def params_to_json(params: Mapping[str, Any]) -> dict[str, Any]:
    return {name: _saved_form(name, value) for name, value in params.items()}


def params_from_json(saved: Mapping[str, Any], accepted: Collection[str]) -> dict[str, Any]:
    """Turn saved parameters into arguments for a constructor that takes the `accepted` names."""
    return {
        name: (dict if name in _BY_LABEL else tuple)(value) if isinstance(value, list) else value
        for name, value in saved.items()
        if name in accepted
    }
