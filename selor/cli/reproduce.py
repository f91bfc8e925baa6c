"""`selor reproduce`: the packaged workflow, in the current folder."""

import subprocess
import sys
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]


def workflow_folder() -> Path:
    """A wheel carries the workflow inside the package; a checkout has it beside."""
    packaged = _PACKAGE / "pipeline"
    return packaged if packaged.is_dir() else _PACKAGE.parent


def main(args: list[str]) -> int:
    folder = workflow_folder()
    # Ours come last: an option that takes many values would swallow a target after it.
    end = args.index("--") if "--" in args else len(args)
    ours = ["--snakefile", str(folder / "Snakefile")]
    if not any(word.startswith(("--cores", "-c", "--jobs", "-j", "--profile")) for word in args):
        ours += ["--cores", "all"]
    launcher = [sys.executable, "-P", str(folder / "workflow" / "launcher.py")]
    return subprocess.run([*launcher, *args[:end], *ours, *args[end:]], check=False).returncode
