"""Sweeps: the same runs under other values of one setting (docs/reproduce.md).

A *variant* is the config with one setting changed. A stage that the setting reaches keeps its files
in the variant's folder. Every other stage is the main run's, and is not run again.
"""

import hashlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from selor.errors import InputError
from workflow.lib.dag.config import (
    FOLDERS,
    RECORDING,
    WHERE_JOBS_RUN,
    Config,
    checked,
    merged,
    nested,
)

# A run's path has a wildcard for each of these, so their values need no variant.
_IN_PATHS = (
    *("max_rows", "label_noise", "atoms.words", "atoms.lacks", "connective", "max_length"),
    *("sampling.rules", "table_backbones", "text_backbones"),
)
_NOT_OF_A_STAGE = (
    *("preset", "datasets", "methods", "seeds", "sweep_seeds", "retrain", "sweeps", "experiments"),
    *("explainers", "counted.rows", *FOLDERS, *RECORDING, *WHERE_JOBS_RUN),
)
# The paper's sweeps, by their name under `experiments`.
PAPERS = {
    "rules": "sampling.rules",
    "length": "max_length",
    "words": "atoms.words",
    "noise": "label_noise",
}


@dataclass(frozen=True)
class Point:
    """One value of a sweep's setting."""

    value: Any
    config: Config
    variant: str  # the start of its stages' paths, or "" if their wildcards tell the value


def value_of(config: Config, setting: str) -> Any:
    """Return a dotted setting's value, or "default" if the config leaves it to the code."""
    value: Any = config
    for key in setting.split("."):
        value = value.get(key, "default") if isinstance(value, dict) else "default"
    return value


def _folder_name(setting: str, value: Any) -> str:
    name = f"{setting}={value if isinstance(value, str) else json.dumps(value, sort_keys=True)}"
    if re.fullmatch(r"[\w.=+-]{1,100}", name, re.ASCII):
        return name
    return (
        f"{re.sub(r'[^A-Za-z0-9_.]', '', setting)}={hashlib.sha256(name.encode()).hexdigest()[:8]}"
    )


def _check_setting(name: str, setting: str) -> None:
    if any(f"{setting}.".startswith(f"{key}.") for key in _NOT_OF_A_STAGE):
        raise InputError(
            f"Config key sweeps.{name}.setting: {setting} does not change how a method is fitted, "
            "so it cannot be swept. Name a setting such as generator.dropout."
        )
    if setting.split(".")[0] == "sources" and setting.split(".")[2:3] != ["split"]:
        raise InputError(
            f"Config key sweeps.{name}.setting: of a data set, only its split can be swept. To "
            "compare other files or columns, give each its own entry under sources."
        )


def points_of(config: Config, name: str, setting: str, values: list[Any]) -> Iterator[Point]:
    """Yield the main run's point, and then each other value's."""
    _check_setting(name, setting)
    seen = [value_of(config, setting)]
    yield Point(seen[0], config, "")
    for given in values:
        try:
            changed = checked(merged(config, nested(setting, given)))
        except InputError as error:
            raise InputError(
                f"The sweep {name} cannot take the value {given!r}. {error}"
            ) from error
        if (value := value_of(changed, setting)) not in seen:
            seen.append(value)
            variant = "" if setting in _IN_PATHS else f"_sweeps/{_folder_name(setting, value)}/"
            yield Point(value, changed, variant)
