"""`selor reproduce` and `selor estimate`: run or price the workflow, in the current folder."""

import os
import sys
from pathlib import Path
from typing import NoReturn

from platformdirs import site_config_path, user_config_path

from selor.errors import import_extra

ESTIMATING = "SELOR_ESTIMATE"  # the environment variable that has the workflow price its jobs
_ESTIMATE_HELP = """\
usage: selor estimate [TARGET] [Snakemake's arguments]

Print the jobs, GPU hours, CPU hours and disk of what is left to run, by stage. Nothing is run.

example:
  selor estimate table9 --config preset=paper device=cuda"""
_PACKAGE = Path(__file__).resolve().parents[1]


def workflow_folder() -> Path:
    """Return the workflow's folder: inside the package in a wheel, and beside it in a checkout."""
    packaged = _PACKAGE / "pipeline"
    return packaged if packaged.is_dir() else _PACKAGE.parent


def _profile(name: str) -> str:
    """Resolve "slurm" to the packaged profile, unless the user has a profile of that name."""
    if name.rstrip("/") not in ("slurm", "profiles/slurm"):
        return name
    searched = Path(), user_config_path("snakemake"), site_config_path("snakemake")
    if any(any((folder / name).glob("*.yaml")) for folder in searched):
        return name
    import_extra("snakemake_executor_plugin_slurm", "slurm")
    return str(workflow_folder() / "profiles" / "slurm")


def snakemake_arguments(args: list[str]) -> list[str]:
    end = args.index("--") if "--" in args else len(args)
    theirs: list[str] = []
    for word in args[:end]:
        if word.startswith("--profile="):
            word = "--profile=" + _profile(word.removeprefix("--profile="))
        theirs.append(_profile(word) if theirs[-1:] == ["--profile"] else word)
    # Ours come last: an option that takes many values would swallow a target after it.
    ours = ["--snakefile", str(workflow_folder() / "Snakefile")]
    if not any(word.startswith(("--cores", "-c", "--jobs", "-j", "--profile")) for word in theirs):
        ours += ["--cores", "all"]
    return [*theirs, *ours, *args[end:]]


def main(args: list[str]) -> NoReturn:
    """Replace this process by Snakemake, so that Ctrl-C and `kill` stop it cleanly."""
    launcher = workflow_folder() / "workflow" / "launcher.py"
    os.execv(sys.executable, [sys.executable, "-P", str(launcher), *snakemake_arguments(args)])


def estimate(args: list[str]) -> NoReturn:
    """Plan the run as Snakemake would, and print what it would cost."""
    if {"-h", "--help"} & set(args):
        print(_ESTIMATE_HELP)
        sys.exit()
    os.environ[ESTIMATING] = "1"
    end = args.index("--") if "--" in args else len(args)
    main([*args[:end], "--dry-run", "--quiet", "host", *args[end:]])
