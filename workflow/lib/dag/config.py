"""Choose the preset, and check the config before any job runs."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml
from jsonschema import Draft202012Validator, ValidationError
from jsonschema.exceptions import best_match

from selor.errors import InputError, suggest

ROOT = Path(__file__).resolve().parents[3]
Config = dict[str, Any]

_PRESETS = ROOT / "workflow" / "presets"
_SCHEMAS = ROOT / "workflow" / "schemas"
_WORDS: dict[str, dict[str, Any]] = {
    "boolean": {"true": True, "false": False},
    "null": {"null": None, "none": None, "": None},
}
_NO_BEARING_ON_SCORES = {
    *("preset", "datasets", "methods", "data_dir", "results_dir", "ratings_dir"),
    *("device", "preload", "resources", "sources", "experiments"),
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
        if "array" in types:
            return _coerce([part.strip() for part in value.split(",")], schema)
        for name in types:
            if value.lower() in _WORDS.get(name, {}):
                return _WORDS[name][value.lower()]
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
    return result


def _merged(base: Any, overlay: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(overlay, dict)):
        return overlay
    return base | {key: _merged(base.get(key), value) for key, value in overlay.items()}


def changed_keys(config: Config) -> list[str]:
    """The top-level keys that bear on scores, and differ from the preset's own values."""
    own = checked(_merged(_read(ROOT / "config.yaml"), _read(preset_file(config["preset"])) or {}))
    return [key for key in own if key not in _NO_BEARING_ON_SCORES and own[key] != config[key]]
