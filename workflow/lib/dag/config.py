"""Lay the user's settings over the preset's, and check them before any job runs."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml
from jsonschema import Draft202012Validator, ValidationError
from jsonschema.exceptions import best_match

from selor.errors import InputError, suggest
from workflow.lib.dag.methods import BUILT_IN, POST_HOC, of_kind
from workflow.lib.datasets.sources import is_text, task_of

ROOT = Path(__file__).resolve().parents[3]
Config = dict[str, Any]

_PRESETS = ROOT / "workflow" / "presets"
_SCHEMAS = ROOT / "workflow" / "schemas"
_WORDS: dict[str, dict[str, Any]] = {
    "boolean": {"true": True, "false": False},
    "null": {"null": None, "none": None, "": None},
}
WHERE_JOBS_RUN = ("device", "preload", "resources", "max_runtime", "partitions", "tf32")
FOLDERS = ("data_dir", "results_dir", "ratings_dir", "record_dir")
RECORDING = ("record_as", "record_dir", "record_exhibits")
_NO_BEARING_ON_SCORES = {
    *("preset", "datasets", "methods", "sources", "experiments", "custom_methods"),
    *(*FOLDERS, *RECORDING, *WHERE_JOBS_RUN),
}


def _read(path: Path) -> Any:
    return yaml.load(
        path.read_text(encoding="utf-8"), getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    )


def preset_file(name: object) -> Path:
    known = sorted(path.stem for path in _PRESETS.glob("*.yaml"))
    if name not in known:
        raise InputError(f"Config key preset: there is no preset {name!r}. {suggest(name, known)}")
    return _PRESETS / f"{name}.yaml"


def _typed(text: str) -> Any:
    """The number or Boolean that a string spells, or else the string."""
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return _WORDS["boolean"].get(text.lower(), text)


def _coerce(value: Any, schema: Any) -> Any:
    """Values in the schema's types. Nested `--config` values are strings, and so is YAML's 1e-5."""
    if not isinstance(schema, dict):
        return value
    if isinstance(value, Mapping):
        named, other = schema.get("properties", {}), schema.get("additionalProperties")
        return {key: _coerce(part, named.get(key, other)) for key, part in value.items()}
    if isinstance(value, list):
        return [_coerce(part, schema.get("items")) for part in value]
    types = schema.get("type", [])
    types = [types] if isinstance(types, str) else types
    if isinstance(value, str):
        if schema.get("x-any-type"):
            return _typed(value)
        for name in types:
            if value.lower() in _WORDS.get(name, {}):
                return _WORDS[name][value.lower()]
        if "array" in types:
            return _coerce([part.strip() for part in value.split(",")], schema)
    if {"number", "integer"} & set(types) and not isinstance(value, bool):
        try:
            number = float(value)
        except (TypeError, ValueError):
            return value
        if number - number != 0:  # NaN passes every bound
            return str(value)
        return int(number) if number.is_integer() else number
    return value


def _message(error: ValidationError) -> str:
    path = [str(part) for part in error.absolute_path]
    if error.validator == "additionalProperties":
        assert isinstance(error.schema, dict) and isinstance(error.instance, dict)
        known = error.schema["properties"]
        unknown = next(str(key) for key in error.instance if key not in known)
        return f"Config key {'.'.join([*path, unknown])} is unknown. {suggest(unknown, known)}"
    fix = "See its comment in config.yaml."
    if error.validator_value == "array":
        fix = f"Write a list, such as [{error.instance}]."
    return f"Config key {'.'.join(path)}: {error.message}. {fix}"


def _references(config: Config) -> Iterator[tuple[str, list[str], str]]:
    """Each key that names entries of another, with the names and that other key."""
    yield "datasets", config["datasets"], "sources"
    yield "priors", list(config["priors"]), "sources"
    for key in ("table_backbones", "text_backbones"):
        yield key, config[key], "backbones"
    experiments = config["experiments"]
    yield "experiments.validity.backbone", [experiments["validity"]["backbone"]], "backbones"
    for name, experiment in experiments.items():
        yield f"experiments.{name}.datasets", list(experiment.get("datasets", [])), "sources"


def _check_methods(config: Config) -> None:
    if taken := sorted(BUILT_IN.keys() & config["custom_methods"].keys()):
        raise InputError(f"Config key custom_methods: {taken[0]!r} is built in. Rename yours.")
    post_hoc = of_kind(POST_HOC)
    predicting = [*(name for name in BUILT_IN if name not in post_hoc), *config["custom_methods"]]
    for key, names, known in (
        ("methods", config["methods"], predicting),
        ("explainers.methods", config["explainers"]["methods"], post_hoc),
    ):
        for name in names:
            if name not in known:
                raise InputError(f"Config key {key}: {name!r} is unknown. {suggest(name, known)}")


def _check_backbones(config: Config) -> None:
    for name, own in config["backbones"].items():
        if own.get("frozen") and "encoder" not in own:
            raise InputError(
                f"Config key backbones.{name}.frozen is for a pretrained encoder, and this "
                "backbone has none. Give it an encoder, or remove the key."
            )
        fine_tuned = "encoder" in own and not own.get("frozen")
        if own.get("atom_embeddings") == "pretrained" and not fine_tuned:
            raise InputError(
                f"Config key backbones.{name}.atom_embeddings: 'pretrained' needs an encoder that "
                "is fine-tuned. Set it to 'base' for this backbone."
            )
        if own.get("fine_tune_first") and not own.get("frozen"):
            raise InputError(
                f"Config key backbones.{name}.fine_tune_first is for an encoder that is frozen "
                "afterwards. Give this backbone an encoder and frozen: true, or remove the key."
            )


def _check_marks(config: Config) -> None:
    for name, source in config["sources"].items():
        if source.get("marks") and (not is_text(source) or task_of(source) != "classify"):
            raise InputError(
                f"Config key sources.{name}.marks: only a data set of classes with text_columns "
                "can have marks. Name its text columns, or remove the marks."
            )


def checked(config: Mapping[str, Any]) -> Config:
    """The config with its values in their proper types, or an error that names the bad key."""
    schema = _read(_SCHEMAS / "config.schema.yaml")
    schema["properties"]["sources"]["additionalProperties"] = _read(_SCHEMAS / "source.schema.yaml")
    result = _coerce(config, schema)
    if error := best_match(Draft202012Validator(schema).iter_errors(result)):
        raise InputError(_message(error))
    for key, names, section in _references(result):
        for name in names:
            if name not in result[section]:
                raise InputError(
                    f"Config key {key}: {name!r} is not under {section}. "
                    + suggest(name, result[section])
                )
    _check_methods(result)
    _check_backbones(result)
    _check_marks(result)
    return result


def _merged(base: Any, overlay: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(overlay, dict)):
        return overlay
    return base | {key: _merged(base.get(key), value) for key, value in overlay.items()}


def _differences(given: Any, usual: Any) -> Any:
    if not (isinstance(given, dict) and isinstance(usual, dict)):
        return given
    changed = (key for key in given if key not in usual or given[key] != usual[key])
    return {key: _differences(given[key], usual.get(key)) for key in changed}


def resolved(given: Mapping[str, Any]) -> Config:
    """config.yaml, then the preset, then what the user gave.

    `configfile:` cannot do this, as Snakemake skips it in a workflow that is used as a module.
    """
    defaults, overlay = _read(ROOT / "config.yaml"), dict(given)
    if overlay.keys() >= {"sources", "backbones", "experiments", "split_seed", "device"}:
        # A whole copy of config.yaml would undo the preset, so only its edits count.
        overlay = _differences(overlay, defaults)
    preset = _read(preset_file(overlay.get("preset", defaults["preset"])))
    config = checked(_merged(_merged(defaults, preset), overlay))
    if "methods" not in overlay:
        config["methods"] += list(config["custom_methods"])
    return config


def assignments(key: str, value: Any) -> list[str]:
    """A setting as `key=value`, or a section as one of those for each setting in it."""
    if not isinstance(value, dict):
        return [f"{key}={value if isinstance(value, str) else json.dumps(value)}"]
    return [text for name, part in value.items() for text in assignments(f"{key}.{name}", part)]


def beyond_preset(config: Config) -> Config:
    """The settings that differ from the preset's."""
    return _differences(config, resolved({"preset": config["preset"]}))


def changed_settings(config: Config) -> list[str]:
    """As `key=value`, the settings that bear on scores and differ from the preset's."""
    used = {*config["table_backbones"], *config["text_backbones"]}
    used.add(config["experiments"]["validity"]["backbone"])
    backbones = {name: own for name, own in config["backbones"].items() if name in used}
    changed = beyond_preset(config | {"backbones": backbones})
    keys = (key for key in changed if key not in _NO_BEARING_ON_SCORES)
    return [text for key in keys for text in assignments(key, changed[key])]
