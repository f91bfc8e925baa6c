"""Snakemake, with one repair. `make setup` makes this the `snakemake` of the project's own .venv.

Options such as `--resources` take every word up to the next option, so stock Snakemake fails on
`snakemake --resources gpu=1 all`. This moves such a swallowed target to the front.
"""

import sys
from collections.abc import Callable
from pathlib import Path

_METHODS = ("conda", "apptainer", "env-modules")
_TRIGGERS = ("code", "input", "mtime", "params", "software-env")


def _is_pair(word: str) -> bool:
    return "=" in word


def _is_config_file(word: str) -> bool:
    return word.endswith((".yaml", ".yml", ".json")) or Path(word).is_file()


# For each option that takes any number of values: whether a word can be one of them.
_TAKES: dict[str, Callable[[str], bool]] = {
    **dict.fromkeys(("--resources", "--res", "--config", "-C"), _is_pair),
    **dict.fromkeys(("--set-threads", "--set-resources", "--set-resource-scopes"), _is_pair),
    **dict.fromkeys(("--default-resources", "--default-res"), _is_pair),
    **dict.fromkeys(("--configfile", "--configfiles"), _is_config_file),
    **dict.fromkeys(("--sdm", "--software-deployment-method"), _METHODS.__contains__),
    "--rerun-triggers": _TRIGGERS.__contains__,
}


def targets_first(arguments: list[str]) -> list[str]:
    """The arguments, with each word that its option cannot take moved to the front."""
    if "--" in arguments:
        return arguments
    options = next((i for i, word in enumerate(arguments) if word.startswith("-")), len(arguments))
    targets, rest = arguments[:options], []
    takes, values = None, 0
    for word in arguments[options:]:
        if word.startswith("-"):
            takes, values = _TAKES.get(word), -1
        # An option's first value stays, right or wrong, so that Snakemake can say what it lacks.
        elif takes and values and not takes(word):
            targets.append(word)
            continue
        rest.append(word)
        values += 1
    return targets + rest


if __name__ == "__main__":
    from snakemake.cli import main

    sys.argv[:] = ["snakemake", *targets_first(sys.argv[1:])]
    main()
