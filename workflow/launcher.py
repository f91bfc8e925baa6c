"""Start Snakemake with its targets first. `make setup` installs this as the .venv's `snakemake`.

Options such as `--resources` take every word up to the next option, so stock Snakemake fails on
`snakemake --resources gpu=1 all`. This launcher moves such a target to the front.
"""

import sys
from collections.abc import Callable
from pathlib import Path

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


if __name__ == "__main__":
    from snakemake.cli import main

    sys.argv[:] = ["snakemake", *targets_first(sys.argv[1:])]
    main()
