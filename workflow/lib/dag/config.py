"""Merge the user's settings into the preset's, and validate them before any job runs."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import yaml
from jsonschema import Draft202012Validator, ValidationError
from jsonschema.exceptions import best_match

from selor.errors import InputError, suggest
from workflow.lib.dag.methods import BUILT_IN, CONTROL, POST_HOC, of_kind
from workflow.lib.datasets.sources import is_text, task_of

ROOT = Path(__file__).resolve().parents[3]
Config = dict[str, Any]

_PRESETS = ROOT / "workflow" / "presets"
_SCHEMAS = ROOT / "workflow" / "schemas"
_LITERALS: dict[str, dict[str, Any]] = {
    "boolean": {"true": True, "false": False},
    "null": {"null": None, "none": None, "": None},
}
WHERE_JOBS_RUN = ("device", "preload", "resources", "max_runtime", "partitions", "tf32")
FOLDERS = ("data_dir", "results_dir", "ratings_dir", "record_dir")
RECORDING = ("record_as", "record_dir", "record_exhibits")
_IRRELEVANT_TO_SCORES = {
    *("preset", "datasets", "methods", "sources", "experiments", "custom_methods", "sweeps"),
    *(*FOLDERS, *RECORDING, *WHERE_JOBS_RUN),
}


def _read(path: Path) -> Any:
    return yaml.load(
        path.read_text(encoding="utf-8"), getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    )


def preset_file(name: object) -> Path:
    names = sorted(path.stem for path in _PRESETS.glob("*.yaml"))
    if name not in names:
        raise InputError(f"Config key preset: there is no preset {name!r}. {suggest(name, names)}")
    return _PRESETS / f"{name}.yaml"


def _parse_scalar(text: str) -> Any:
    """Return the number or Boolean that a string spells, or else the string."""
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return _LITERALS["boolean"].get(text.lower(), text)


def _coerce(value: Any, schema: Any) -> Any:
    """Cast values to the schema's types: nested `--config` values and YAML's 1e-5 are strings."""
    if not isinstance(schema, dict):
        return value
    if isinstance(value, Mapping):
        properties, other = schema.get("properties", {}), schema.get("additionalProperties")
        return {key: _coerce(part, properties.get(key, other)) for key, part in value.items()}
    if isinstance(value, list):
        return [_coerce(part, schema.get("items")) for part in value]
    types = schema.get("type", [])
    types = [types] if isinstance(types, str) else types
    if isinstance(value, str):
        if schema.get("x-any-type"):
            return _parse_scalar(value)
        for name in types:
            if value.lower() in _LITERALS.get(name, {}):
                return _LITERALS[name][value.lower()]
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
        valid = error.schema["properties"]
        unknown = next(str(key) for key in error.instance if key not in valid)
        return f"Config key {'.'.join([*path, unknown])} is unknown. {suggest(unknown, valid)}"
    fix = "See its comment in config.yaml."
    if error.validator_value == "array":
        fix = f"Write a list, such as [{error.instance}]."
    return f"Config key {'.'.join(path)}: {error.message}. {fix}"


def _references(config: Config) -> Iterator[tuple[str, list[str], str]]:
    """Yield each key that refers to entries of a section, with those names and the section."""
    yield "datasets", config["datasets"], "sources"
    yield "priors", list(config["priors"]), "sources"
    for key in ("table_backbones", "text_backbones"):
        yield key, config[key], "backbones"
    experiments = config["experiments"]
    yield "experiments.validity.backbone", [experiments["validity"]["backbone"]], "backbones"
    for name, sweep in config["sweeps"].items():
        yield f"sweeps.{name}.datasets", list(sweep.get("datasets", [])), "sources"
    for name, experiment in experiments.items():
        yield f"experiments.{name}.datasets", list(experiment.get("datasets", [])), "sources"


def _check_methods(config: Config) -> None:
    if taken := sorted(BUILT_IN.keys() & config["custom_methods"].keys()):
        raise InputError(f"Config key custom_methods: {taken[0]!r} is built in. Rename yours.")
    labels = {method.title for method in BUILT_IN.values()}
    for name, entry in config["custom_methods"].items():
        if (label := entry.get("label", name)) in labels:
            raise InputError(
                f"Config key custom_methods.{name}.label: another method is called {label!r}. "
                "Give each a label of its own."
            )
        labels.add(label)
    post_hoc, others = of_kind(POST_HOC), of_kind(POST_HOC, CONTROL)
    predicting = [*(name for name in BUILT_IN if name not in others), *config["custom_methods"]]
    for key, names, valid in (
        ("methods", config["methods"], predicting),
        *(
            (f"sweeps.{n}.methods", s.get("methods", []), predicting)
            for n, s in config["sweeps"].items()
        ),
        ("explainers.methods", config["explainers"]["methods"], post_hoc),
    ):
        for name in names:
            if name not in valid:
                raise InputError(f"Config key {key}: {name!r} is unknown. {suggest(name, valid)}")


def _check_backbones(config: Config) -> None:
    for name, backbone in config["backbones"].items():
        if backbone.get("frozen") and "encoder" not in backbone:
            raise InputError(
                f"Config key backbones.{name}.frozen is for a pretrained encoder, and this "
                "backbone has none. Give it an encoder, or remove the key."
            )
        fine_tuned = "encoder" in backbone and not backbone.get("frozen")
        if backbone.get("atom_embeddings") == "pretrained" and not fine_tuned:
            raise InputError(
                f"Config key backbones.{name}.atom_embeddings: 'pretrained' needs an encoder that "
                "is fine-tuned. Set it to 'base' for this backbone."
            )
        if backbone.get("fine_tune_first") and not backbone.get("frozen"):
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


@cache
def _schema() -> dict[str, Any]:
    schema = _read(_SCHEMAS / "config.schema.yaml")
    schema["properties"]["sources"]["additionalProperties"] = _read(_SCHEMAS / "source.schema.yaml")
    return schema


def checked(config: Mapping[str, Any]) -> Config:
    """Return the config with its values cast, or raise an error that names the invalid key."""
    schema = _schema()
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


def merged(base: Any, overlay: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(overlay, dict)):
        return overlay
    return base | {key: merged(base.get(key), value) for key, value in overlay.items()}


def nested(setting: str, value: Any) -> Config:
    """Return the config that holds nothing but one dotted setting."""
    key, _, rest = setting.partition(".")
    return {key: nested(rest, value) if rest else value}


def _differences(value: Any, default: Any) -> Any:
    if not (isinstance(value, dict) and isinstance(default, dict)):
        return value
    changed = (key for key in value if key not in default or value[key] != default[key])
    return {key: _differences(value[key], default.get(key)) for key in changed}


def resolved(user_config: Mapping[str, Any]) -> Config:
    """Merge config.yaml, the preset and the user's settings, each overriding the one before.

    `configfile:` cannot do this, as Snakemake skips it in a workflow that is used as a module.
    """
    defaults = _read(ROOT / "config.yaml")
    overlay: Config = {}
    for setting, value in user_config.items():
        overlay = merged(overlay, nested(str(setting), value))
    if overlay.keys() >= {"sources", "backbones", "experiments", "split_seed", "device"}:
        # A whole copy of config.yaml would undo the preset, so only its edits count.
        overlay = _differences(overlay, defaults)
    preset = _read(preset_file(overlay.get("preset", defaults["preset"])))
    config = checked(merged(merged(defaults, preset), overlay))
    if "methods" not in overlay:
        config["methods"] += list(config["custom_methods"])
    return config


def assignments(key: str, value: Any) -> list[str]:
    """Format a setting as `key=value`, or a section as one such string for each setting."""
    if not isinstance(value, dict):
        return [f"{key}={value if isinstance(value, str) else json.dumps(value)}"]
    return [text for name, part in value.items() for text in assignments(f"{key}.{name}", part)]


def beyond_preset(config: Config) -> Config:
    """Return the settings that differ from the preset's."""
    return _differences(config, resolved({"preset": config["preset"]}))


def changed_settings(config: Config) -> list[str]:
    """List, as `key=value`, the settings that affect scores and differ from the preset's."""
    used = {*config["table_backbones"], *config["text_backbones"]}
    used.add(config["experiments"]["validity"]["backbone"])
    backbones = {name: entry for name, entry in config["backbones"].items() if name in used}
    changed = beyond_preset(config | {"backbones": backbones})
    keys = (key for key in changed if key not in _IRRELEVANT_TO_SCORES)
    return [text for key in keys for text in assignments(key, changed[key])]
