"""Start Snakemake with arguments as people type them. `make setup` installs it as `snakemake`.

Options such as `--resources` take every word up to the next option, so stock Snakemake fails on
`snakemake --resources gpu=1 all`. This launcher moves such a target to the front. It also joins
repeated `--config` options, of which Snakemake keeps only the last, and expands dotted keys.
"""

import json
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import yaml

_GATHERED = dict.fromkeys(("--config", "-C"), "--config")
_GATHERED |= dict.fromkeys(("--configfile", "--configfiles"), "--configfile")
_DEPLOYMENT_METHODS = ("conda", "apptainer", "env-modules")
_TRIGGERS = ("code", "input", "mtime", "params", "software-env")


def _is_pair(word: str) -> bool:
    return "=" in word


def _is_config_file(word: str) -> bool:
    return word.endswith((".yaml", ".yml", ".json")) or Path(word).is_file()


# For each option that takes any number of values: whether a word can be one of them.
_ACCEPTS: dict[str, Callable[[str], bool]] = {
    **dict.fromkeys(("--resources", "--res", "--config", "-C"), _is_pair),
    **dict.fromkeys(("--set-threads", "--set-resources", "--set-resource-scopes"), _is_pair),
    **dict.fromkeys(("--default-resources", "--default-res"), _is_pair),
    **dict.fromkeys(("--configfile", "--configfiles"), _is_config_file),
    **dict.fromkeys(("--sdm", "--software-deployment-method"), _DEPLOYMENT_METHODS.__contains__),
    "--rerun-triggers": _TRIGGERS.__contains__,
}


def targets_first(arguments: list[str]) -> list[str]:
    """Return the arguments, with each word that its option cannot take moved to the front."""
    if "--" in arguments:
        return arguments
    start = next((i for i, word in enumerate(arguments) if word.startswith("-")), len(arguments))
    targets, rest = arguments[:start], []
    accepts, n_values = None, 0
    for word in arguments[start:]:
        if word.startswith("-"):
            accepts, n_values = _ACCEPTS.get(word), -1
        # An option keeps its first value even if it is invalid, so that Snakemake can report it.
        elif accepts and n_values and not accepts(word):
            targets.append(word)
            continue
        rest.append(word)
        n_values += 1
    return targets + rest


def _undotted(setting: str) -> str:
    """Turn `generator.dropout=0.1` into `generator={"dropout": 0.1}`."""
    key, _, text = setting.partition("=")
    first, *rest = key.split(".")
    if not rest or not _is_pair(setting):
        return setting
    value = text
    with suppress(yaml.YAMLError):  # Snakemake too takes what is no YAML as a string
        value = yaml.load(text, yaml.BaseLoader)
    for name in reversed(rest):
        value = {name: value}  # type: ignore[assignment]
    return f"{first}={json.dumps(value, ensure_ascii=False)}"


def one_config(arguments: list[str]) -> list[str]:
    """Gather the values of each `--config`, and of each `--configfile`, behind the first one."""
    end = arguments.index("--") if "--" in arguments else len(arguments)
    groups: list[list[str]] = [[]]
    gathered: dict[str, list[str]] = {}
    current = groups[0]
    for word in arguments[:end]:
        option, joined, value = word.partition("=")
        if name := _GATHERED.get(option):
            if name not in gathered:
                groups.append(gathered.setdefault(name, [name]))
            current = gathered[name]
            if joined:  # the form --config=a=1 takes one value, so a target may follow
                current.append(value)
                current = groups[0]
        elif word.startswith("-"):
            groups.append(current := [word])
        else:
            current.append(word)
    gathered.get("--config", [])[1:] = map(_undotted, gathered.get("--config", [])[1:])
    return [word for group in groups for word in group] + arguments[end:]


if __name__ == "__main__":
    from snakemake.cli import main

    sys.argv[:] = ["snakemake", *one_config(targets_first(sys.argv[1:]))]
    main()
