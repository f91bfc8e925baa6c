"""The hardware, versions and commit behind a result."""

import json
import platform
import re
import subprocess
from contextlib import suppress
from importlib import metadata
from pathlib import Path

_ROOT = Path(__file__).resolve().parents[3]
_PACKAGES = (
    *("selor", "snakemake", "torch", "transformers", "numpy", "pandas", "numba"),
    *("scikit-learn", "lime", "anchor-exp"),
)


def processor() -> str:
    with suppress(OSError):
        if found := re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text()):
            return found[1]
    return platform.processor() or platform.machine()


def versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for package in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            found[package] = metadata.version(package)
    return found


def commit() -> str:
    """Of the checkout, or of the git URL that the package was installed from."""
    with suppress(OSError, subprocess.CalledProcessError):
        if (_ROOT / ".git").exists():
            command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
            return subprocess.check_output(command, cwd=_ROOT, text=True).strip()
    with suppress(metadata.PackageNotFoundError, KeyError):
        origin = json.loads(metadata.distribution("selor").read_text("direct_url.json") or "{}")
        return origin["vcs_info"]["commit_id"]
    return "unknown"
